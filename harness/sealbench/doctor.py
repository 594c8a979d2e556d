"""What this machine has and lacks, and the fix. It installs nothing."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Literal

from sealbench.base.errors import SandboxError
from sealbench.verifier import engine, open_verifier
from sealbench.verifier.choice import would_build_image
from sealbench.verifier.languages import LANGUAGES
from sealbench_profiles import (
    Backend,
    Gpu,
    Machine,
    SetupError,
    asked_backend,
    build_server,
    check_gpu_found,
    choose_backend,
    gpu_makers,
    list_devices,
    observe_machine,
    pinned_server,
    server_channel,
    vulkan_devices,
)

REFERENCE_COMPILER = ("12", "x86_64")
STACK_DRIVER = 580
CDI_FIX = "run nvidia-ctk cdi generate, and give the server the device nvidia.com/gpu=all"


@dataclass(frozen=True)
class Diagnostic:
    name: str
    state: Literal["ok", "note", "missing"]  # only `missing` stands in the way of a canary run
    detail: str
    fix: str | None = None


def examine_machine(backend: Backend = "auto") -> list[Diagnostic]:
    machine, backend = observe_machine(), asked_backend(backend)
    cpu = f"{machine.cpu}, {machine.cores} cores, {machine.memory_mib / 1024:.0f} GiB"
    serving = _in_the_stack if server_channel() else _native
    return [*_verifier(), Diagnostic("machine", "ok", cpu), *serving(machine, backend)]


def _from_error(name: str, error: Exception, needed: bool = True) -> Diagnostic:
    detail, _, fix = str(error).partition(" Fix: ")
    return Diagnostic(name, "missing" if needed else "note", detail, fix or None)


def _verifier() -> Iterator[Diagnostic]:
    if would_build_image():
        detail = "the verifier image is not built yet; the first run builds it"
        yield Diagnostic("sandbox", "note", detail, "sealbench setup")
        return
    try:
        verifier = open_verifier(build=False)
    except SandboxError as error:
        yield _from_error("sandbox", error)
        return
    yield Diagnostic("sandbox", "ok", verifier.sandbox.describe())
    for language in LANGUAGES:
        try:
            tool = verifier.tool(language)
        except SandboxError as error:
            yield _from_error(language, error, needed=language in ("c", "cpp"))
            continue
        major = tool.version.rpartition(" ")[2].partition(".")[0]
        if language == "cpp" and (major, tool.machine) != REFERENCE_COMPILER:
            detail = f"{tool.version} on {tool.machine}; the reference is g++ 12 on x86_64"
            yield Diagnostic(language, "note", detail, "sudo apt-get install g++-12")
        else:
            yield Diagnostic(language, "ok", tool.version)


def _native(machine: Machine, backend: Backend) -> Iterator[Diagnostic]:
    yield (gpu := gpu_finding(machine.cards, gpu_makers(), backend))
    yield _server("cpu" if gpu.state == "missing" else backend)
    try:
        with closing(engine.connect()) as client:
            info = engine.describe(client)
    except engine.NoEngine as error:
        yield _from_error("docker", error, needed=False)
        return
    yield Diagnostic("docker", "ok", f"{info.name} {info.version}")
    if machine.cards:
        yield stack_gpu_finding(machine.cards, info)


def _names(gpus: Sequence[Gpu]) -> str:
    return ", ".join(f"{gpu.name} ({gpu.memory_mib} MiB)" for gpu in gpus)


def gpu_finding(gpus: Sequence[Gpu], makers: Collection[str], backend: Backend) -> Diagnostic:
    try:
        choice = choose_backend(backend)
    except SetupError as error:
        return _from_error("gpu", error)
    if choice.cuda:
        named = _names(gpus) or ", ".join(choice.cuda.architectures)
        return Diagnostic("gpu", "ok", f"{named}, through CUDA {choice.cuda.release.version}")
    if backend == "cpu":
        return Diagnostic("gpu", "ok", "none is used, since the CPU was asked for")
    if choice.passed_over:
        found = _from_error("gpu", choice.passed_over, needed=False)
        return replace(found, detail=f"{found.detail} So models run on the CPU.")
    found_by_vulkan = ", ".join(
        device.name for device in vulkan_devices() if device.kind != "software"
    )
    if choice.backend == "vulkan" and found_by_vulkan:
        return Diagnostic("gpu", "ok", f"{found_by_vulkan}, through Vulkan")
    if choice.backend == "vulkan":
        detail = "Vulkan has only a software driver, which is slower than the CPU back end"
        return Diagnostic("gpu", "note", detail, "install the GPU's driver, or use --backend cpu")
    if "NVIDIA" in makers:
        detail = "there is an NVIDIA GPU, but its driver does not answer, so models run on the CPU"
        return Diagnostic(
            "gpu", "note", detail, f"install NVIDIA's driver, {STACK_DRIVER} or later"
        )
    if found_by_vulkan:
        detail = f"{found_by_vulkan} is used only when asked for, so models run on the CPU"
        return Diagnostic("gpu", "note", detail, "try --backend vulkan")
    if makers:
        detail = f"the {min(makers)} GPU has no Vulkan driver, so models run on the CPU"
        return Diagnostic("gpu", "note", detail, "sudo apt-get install mesa-vulkan-drivers")
    return Diagnostic(
        "gpu", "note", "no GPU answers nvidia-smi or Vulkan, so models run on the CPU"
    )


def _server(backend: Backend) -> Diagnostic:
    if not shutil.which("setpriv"):
        return Diagnostic(
            "server", "missing", "setpriv is absent", "sudo apt-get install util-linux"
        )
    try:
        server = pinned_server(backend)
    except SetupError as error:
        return _from_error("server", error)
    made = f"for {server.backend}" + (f", with {server.toolchain}" if server.toolchain else "")
    if not server.path.exists():
        setup = "sealbench setup" + ("" if backend == "auto" else f" --backend {backend}")
        return Diagnostic("server", "note", f"not built yet; the first run builds it {made}", setup)
    try:
        check_gpu_found(server, list_devices(server.path))
    except SetupError as error:
        return _from_error("server", error)
    return Diagnostic("server", "ok", f"built from {server.package} {made}")


def stack_gpu_finding(gpus: Sequence[Gpu], info: engine.Engine) -> Diagnostic:
    driver = gpus[0].driver
    if (major := driver.partition(".")[0]).isdigit() and int(major) < STACK_DRIVER:
        detail = f"driver {driver} is too old for the CUDA 13 of the stack's server"
        return Diagnostic("stack gpu", "note", detail, f"update it to {STACK_DRIVER} or later")
    if not info.has_nvidia_toolkit:
        detail = f"{info.name} cannot hand the GPU to a container"
        return Diagnostic("stack gpu", "note", detail, "install the NVIDIA Container Toolkit")
    if info.name == "Podman":
        return Diagnostic("stack gpu", "note", "Podman may leave out the GPU, silently", CDI_FIX)
    return Diagnostic("stack gpu", "ok", f"driver {driver}, with the NVIDIA Container Toolkit")


def _in_the_stack(machine: Machine, backend: Backend) -> Iterator[Diagnostic]:
    try:
        server = build_server(backend=backend)  # there it only asks
        devices = list_devices(server.path)
    except SetupError as error:
        yield _from_error("server", error)
        return
    if devices:
        yield Diagnostic("gpu", "ok", _names(machine.cards) or devices[0].name)
    elif server.backend == "cuda":
        detail = "the server's container was given no usable GPU, so models run on the CPU"
        yield Diagnostic("gpu", "note", detail, f"under Podman, {CDI_FIX}")
    else:
        detail = "this is the CPU stack, so models run on the CPU"
        yield Diagnostic("gpu", "note", detail, "leave out --cpu to use an NVIDIA GPU")
    yield Diagnostic("server", "ok", f"in its container, built from {server.package}")
