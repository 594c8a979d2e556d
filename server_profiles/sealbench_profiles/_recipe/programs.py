"""Builds llama-server and its tools for the CPU, with the Python binding."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .job import BuildFailed, Job, link_tree
from .packages import HERE, pins

PROGRAMS = ("llama-server", "llama-quantize", "llama-batched-bench", "llama-replay")


@dataclass(frozen=True)
class Compiler:
    path: str
    version: str

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])


def compiler(name: str | None = None) -> Compiler:
    """The C++ compiler of that name, or the default one."""
    name = name or os.environ.get("CXX") or "c++"
    if not (path := shutil.which(name)):
        raise BuildFailed(f"Building needs the C++ compiler {name}. Fix: sudo apt-get install g++")
    return Compiler(path, _version(path))


@cache
def _version(path: str) -> str:
    asked = subprocess.run(
        [path, "-dumpfullversion", "-dumpversion"], capture_output=True, text=True
    )
    if not asked.stdout[:1].isdigit():
        raise BuildFailed(f"{path} is not a C++ compiler. Fix: name g++ in CXX, or unset it")
    return asked.stdout.strip()


def program_arguments(native: bool = True) -> tuple[str, ...]:
    """`native` tunes the kernels to this CPU. Otherwise they need AVX2 on x86-64."""
    return ("-DCMAKE_BUILD_TYPE=Release", f"-DGGML_NATIVE={'ON' if native else 'OFF'}")


def program_inputs() -> list[str]:
    """All that decides what is built, but for the CPU."""
    project = (file.read_text() for file in sorted((HERE / "project").iterdir()))
    return [pins("source"), pins("binding"), *project, *program_arguments(), compiler().version]


def build_programs(job: Job, source: Path, work: Path, out: Path, native: bool = True) -> None:
    tree, task = work / "server-objects", "Building llama-server (once)"
    places = (
        f"-DLLAMA_SOURCE={source}/vendor/llama.cpp",
        f"-DCMAKE_CXX_COMPILER={compiler().path}",
    )
    job.cmake(task, HERE / "project", tree, (*program_arguments(native), *places), PROGRAMS)
    link_tree(tree / "bin", out / "bin")
    if (source / "llama_cpp").exists():  # a trimmed source has no binding
        for package in ("llama_cpp", "diskcache"):
            link_tree(source / package, out / package)
        (out / "llama_cpp/lib").unlink(missing_ok=True)
        (out / "llama_cpp/lib").symlink_to("../bin")
