"""Profiles, their models, and the llama-server that serves them."""

from sealbench_profiles._build import ServerBinary, build_server, own_server, pinned_server
from sealbench_profiles._download import download_path
from sealbench_profiles._errors import ServerDidNotStart, SetupError
from sealbench_profiles._machine import Machine, find_nvcc, observe_machine, usable_cores
from sealbench_profiles._model import ModelFile, prepare_model, profile_for_gguf
from sealbench_profiles._profile import UNLIMITED, ModelSource, Profile, Settings, load_profile
from sealbench_profiles._server import BUDGET_MESSAGE, SYSTEM_CONFIG, Server, claim_port

__all__ = [
    "BUDGET_MESSAGE",
    "SYSTEM_CONFIG",
    "UNLIMITED",
    "Machine",
    "ModelFile",
    "ModelSource",
    "Profile",
    "Server",
    "ServerBinary",
    "ServerDidNotStart",
    "Settings",
    "SetupError",
    "build_server",
    "claim_port",
    "download_path",
    "find_nvcc",
    "load_profile",
    "observe_machine",
    "own_server",
    "pinned_server",
    "prepare_model",
    "profile_for_gguf",
    "usable_cores",
]
