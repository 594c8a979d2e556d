"""What this machine has and lacks, and the fix. It installs nothing."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from sealbench.errors import SandboxError
from sealbench.verifier import open_verifier
from sealbench.verifier.languages import LANGUAGES
from sealbench_profiles import find_nvcc, observe_machine, pinned_server

REFERENCE_COMPILER = ("12", "x86_64")


@dataclass(frozen=True)
class Finding:
    name: str
    state: Literal["ok", "note", "missing"]  # only `missing` stands in the way of a canary run
    detail: str
    fix: str | None = None


def examine_machine() -> list[Finding]:
    return [*_verifier(), *_server()]


def _from_error(name: str, error: SandboxError, needed: bool = True) -> Finding:
    detail, _, fix = str(error).partition(" Fix: ")
    return Finding(name, "missing" if needed else "note", detail, fix or None)


def _verifier() -> Iterator[Finding]:
    try:
        verifier = open_verifier()
    except SandboxError as error:
        yield _from_error("sandbox", error)
        return
    yield Finding("sandbox", "ok", verifier.sandbox.describe())
    for language in LANGUAGES:
        try:
            tool = verifier.tool(language)
        except SandboxError as error:
            yield _from_error(language, error, needed=language in ("c", "cpp"))
            continue
        major = tool.version.rpartition(" ")[2].partition(".")[0]
        if language == "cpp" and (major, tool.machine) != REFERENCE_COMPILER:
            detail = f"{tool.version} on {tool.machine}; the reference is g++ 12 on x86_64"
            yield Finding(language, "note", detail, "sudo apt-get install g++-12")
        else:
            yield Finding(language, "ok", tool.version)


def _server() -> Iterator[Finding]:
    machine = observe_machine()
    cpu = f"{machine.cpu}, {machine.cores} cores, {machine.memory_mib / 1024:.0f} GiB"
    yield Finding("machine", "ok", cpu)
    cards = ", ".join(f"{card.name} ({card.memory_mib} MiB)" for card in machine.cards)
    if not cards:
        yield Finding("gpu", "note", "no NVIDIA card answers nvidia-smi, so models run on the CPU")
    elif not find_nvcc():
        detail = f"{cards}, but there is no nvcc to build for it, so models run on the CPU"
        yield Finding("gpu", "note", detail, "sudo apt-get install nvidia-cuda-toolkit")
    else:
        yield Finding("gpu", "ok", cards)
    server = pinned_server()
    if not shutil.which("setpriv"):
        yield Finding("server", "missing", "setpriv is absent", "sudo apt-get install util-linux")
    elif server.path.exists():
        yield Finding("server", "ok", f"built from {server.package}")
    else:
        yield Finding("server", "note", "not built yet; the first run builds it", "sealbench setup")
