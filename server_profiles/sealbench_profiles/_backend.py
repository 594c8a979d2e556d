"""Chooses the back end that the server is built for, and the CUDA toolkit that suits the GPUs."""

import os
import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from sealbench_profiles._errors import SetupError
from sealbench_profiles._machine import nvidia_capabilities, nvidia_gpus
from sealbench_profiles._recipe.cuda import RELEASES, Cuda, Release
from sealbench_profiles._vulkan_devices import vulkan_devices

Backend = Literal["auto", "cpu", "cuda", "vulkan"]
BACKENDS: tuple[Backend, ...] = get_args(Backend)
USE_THE_CPU = "use the CPU with --backend cpu (for make, SEALBENCH_BACKEND=cpu)"

_ARCHITECTURE = re.compile(r"(\d{2,3})[af]?(-real|-virtual)?")


@dataclass(frozen=True)
class Choice:
    backend: Literal["cpu", "cuda", "vulkan"]
    cuda: Cuda | None = None
    passed_over: SetupError | None = None  # why `auto` leaves an NVIDIA GPU unused


def asked_backend(backend: Backend) -> Backend:
    """SEALBENCH_BACKEND stands in for `auto`."""
    named = os.environ.get("SEALBENCH_BACKEND", "").strip().lower() or "auto"
    for known in BACKENDS:
        if known == (named if backend == "auto" else backend):
            return known
    wrong = f"SEALBENCH_BACKEND is {named!a}" if backend == "auto" else f"{backend!a} was asked for"
    raise SetupError(f"{wrong}, which is no back end. Fix: name one of {', '.join(BACKENDS)}")


def choose_backend(backend: Backend = "auto") -> Choice:
    match asked_backend(backend):
        case "cpu":
            return Choice("cpu")
        case "cuda":
            return Choice("cuda", _cuda())
        case "vulkan":
            _check_vulkan()
            return Choice("vulkan")
    if nvidia_gpus():
        try:
            return Choice("cuda", _cuda())
        except SetupError as error:
            return Choice("cpu", passed_over=error)
    # An integrated GPU shares the CPU's memory, and is seldom worth the build.
    discrete = any(device.kind == "discrete" for device in vulkan_devices())
    return Choice("vulkan" if discrete and platform.machine() == "x86_64" else "cpu")


def _cuda() -> Cuda:
    gpus = nvidia_gpus()
    driver = gpus[0].driver if gpus else None
    if named := re.findall(r"[^\s;,]+", os.environ.get("CUDA_ARCHITECTURES", "")):
        found = [_ARCHITECTURE.fullmatch(name) for name in named]
        if not all(found):
            raise SetupError(
                f"CUDA_ARCHITECTURES is {' '.join(named)!a}. "
                "Fix: unset it, or name compute capabilities as in 86-real;89-real"
            )
        release = cuda_release(driver, [int(match[1]) for match in found if match])
        return Cuda(release, tuple(named), run_probe=bool(gpus))
    if not gpus:
        raise SetupError(
            f"No NVIDIA GPU answers nvidia-smi. Fix: install NVIDIA's driver, or {USE_THE_CPU}"
        )
    capabilities = nvidia_capabilities()
    release = cuda_release(driver, capabilities)
    return Cuda(release, tuple(f"{capability}-real" for capability in capabilities))


def cuda_release(driver: str | None, capabilities: Sequence[int]) -> Release:
    """The newest pinned toolkit that builds for all of these GPUs and runs on this driver."""
    machine = platform.machine()
    able = [
        release
        for release in RELEASES
        if machine in release.machines and all(c in release.capabilities for c in capabilities)
    ]
    major = (driver or "").partition(".")[0]
    running = [r for r in able if not major.isdigit() or int(major) >= r.oldest_driver]
    if able and not running:
        raise SetupError(
            f"NVIDIA's driver {driver} is too old for CUDA {able[-1].version}. "
            f"Fix: update it to {able[-1].oldest_driver} or later, or {USE_THE_CPU}"
        )
    if not (running and capabilities):
        named = " and ".join(f"{capability / 10:.1f}" for capability in capabilities) or "unknown"
        raise SetupError(
            f"No pinned CUDA toolkit builds for compute capability {named} on {machine}. "
            f"Fix: try --backend vulkan, or {USE_THE_CPU}"
        )
    return running[0]


def _check_vulkan() -> None:
    if platform.machine() != "x86_64":
        raise SetupError(f"The Vulkan build needs an x86-64 machine. Fix: {USE_THE_CPU}")
    if not vulkan_devices():
        raise SetupError(
            "No Vulkan driver answers. "
            f"Fix: sudo apt-get install mesa-vulkan-drivers, or {USE_THE_CPU}"
        )
