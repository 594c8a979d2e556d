"""The environment that llama-server gets, so that no variable is a hidden setting."""

import os
import re

# llama.cpp reads these: options, plug-in paths, debugging switches and, as AIP_*, its port.
_READ_BY_SERVER = ("LLAMA_", "GGML_", "MTMD_", "AIP_")
# A back end's switches work around a driver's faults, so they pass. No such value is a path.
_SWITCH = re.compile(r"GGML_(CUDA|VK|CPU|OP)_[A-Z0-9_]{1,48}=[\w, ]{0,32}", re.ASCII)
# By default OpenMP's threads spin for milliseconds at each barrier. On a loaded CPU they take the
# core from the thread that they wait for. Fewer threads would help too, but change the replies.
_SHORT_SPIN = {"GOMP_SPINCOUNT": "300"}
# Each token reads through the weights and the cache, which is a little quicker in pages of 2 MiB.
_HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


def ggml_variables() -> dict[str, str]:
    """The GGML_* variables that reach the server. They can change its arithmetic."""
    return {k: v for k, v in sorted(os.environ.items()) if _SWITCH.fullmatch(f"{k}={v}")}


def server_environment() -> dict[str, str]:
    kept = {k: v for k, v in os.environ.items() if not k.startswith(_READ_BY_SERVER)}
    return _SHORT_SPIN | _HUGE_PAGES | kept | ggml_variables()
