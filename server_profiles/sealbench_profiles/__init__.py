"""Profiles, their models, and the llama-server that serves them."""

from sealbench_profiles._backend import BACKENDS, Backend, asked_backend, choose_backend
from sealbench_profiles._build import (
    ServerBinary,
    build_server,
    check_gpu_found,
    own_server,
    pinned_server,
)
from sealbench_profiles._by_hash import find_model, remember_model
from sealbench_profiles._channel import server_channel
from sealbench_profiles._clock import reads_clock
from sealbench_profiles._devices import Device, list_devices
from sealbench_profiles._errors import LockRefused, ServerDidNotStart, SetupError
from sealbench_profiles._fit import BusyGpu, Fit, Shortage, fit, lighter_fit, most_slots
from sealbench_profiles._lookup import load_any_profile, load_profile, profile_files
from sealbench_profiles._machine import (
    Gpu,
    Machine,
    available_memory_mib,
    gpu_makers,
    gpu_memory_in_use,
    more_memory_advice,
    observe_machine,
    usable_cores,
)
from sealbench_profiles._model import (
    ModelFile,
    file_at_hand,
    model_parts,
    prepare_model,
    profile_for_gguf,
    read_model_header,
)
from sealbench_profiles._process import SYSTEM_CONFIG
from sealbench_profiles._profile import (
    EndpointProfile,
    ModelSource,
    Profile,
)
from sealbench_profiles._progress import OnProgress, ignore_progress
from sealbench_profiles._replayer import Replayer
from sealbench_profiles._request import RequestSettings
from sealbench_profiles._server import Placement, Server, claim_port
from sealbench_profiles._settings import (
    BUDGET_MESSAGE,
    MAX_SEED,
    MAX_TOKENS,
    SET_BY_THE_RUN,
    THINK_TAG,
    UNLIMITED,
    Settings,
    fair_budget,
)
from sealbench_profiles._stores.everywhere import names_stored_model, stored_models
from sealbench_profiles._stores.huggingface import profile_for_hf
from sealbench_profiles._stores.lmstudio import profile_for_lmstudio
from sealbench_profiles._stores.ollama import profile_for_ollama
from sealbench_profiles._stores.stored import StoredModel
from sealbench_profiles._vision import Vision, check_projector, read_vision
from sealbench_profiles._vulkan_devices import vulkan_devices

__all__ = [
    "BACKENDS",
    "BUDGET_MESSAGE",
    "MAX_SEED",
    "MAX_TOKENS",
    "SET_BY_THE_RUN",
    "SYSTEM_CONFIG",
    "THINK_TAG",
    "UNLIMITED",
    "Backend",
    "BusyGpu",
    "Device",
    "EndpointProfile",
    "Fit",
    "Gpu",
    "LockRefused",
    "Machine",
    "ModelFile",
    "ModelSource",
    "OnProgress",
    "Placement",
    "Profile",
    "Replayer",
    "RequestSettings",
    "Server",
    "ServerBinary",
    "ServerDidNotStart",
    "Settings",
    "SetupError",
    "Shortage",
    "StoredModel",
    "Vision",
    "asked_backend",
    "available_memory_mib",
    "build_server",
    "check_gpu_found",
    "check_projector",
    "choose_backend",
    "claim_port",
    "fair_budget",
    "file_at_hand",
    "find_model",
    "fit",
    "gpu_makers",
    "gpu_memory_in_use",
    "ignore_progress",
    "lighter_fit",
    "list_devices",
    "load_any_profile",
    "load_profile",
    "model_parts",
    "more_memory_advice",
    "most_slots",
    "names_stored_model",
    "observe_machine",
    "own_server",
    "pinned_server",
    "prepare_model",
    "profile_files",
    "profile_for_gguf",
    "profile_for_hf",
    "profile_for_lmstudio",
    "profile_for_ollama",
    "read_model_header",
    "read_vision",
    "reads_clock",
    "remember_model",
    "server_channel",
    "stored_models",
    "usable_cores",
    "vulkan_devices",
]
