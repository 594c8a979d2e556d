"""Builds the server by sealbench's recipe from a pack's source, with the machine's own CUDA."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from subprocess import PIPE, STDOUT

from sealbench_profiles import ServerBinary, SetupError
from sealbench_profiles._backend import choose_backend
from sealbench_profiles._build import compiler_jobs
from sealbench_profiles._recipe.cuda import RELEASES, Cuda, build_cuda, prove_cuda
from sealbench_profiles._recipe.job import BuildFailed, Job
from sealbench_profiles._recipe.packages import PACKAGE
from sealbench_profiles._recipe.programs import build_programs, compiler, program_arguments


@dataclass(frozen=True)
class InstalledCuda(Cuda):
    cublas_arguments: tuple[str, ...] = ()  # for a toolkit that came without cuBLAS

    @property
    def arguments(self):
        return (*super().arguments, *self.cublas_arguments)


def build_from_pack(pack, backend, progress):
    """A stopped build goes on from its objects, and a finished one is not built again."""
    # By version, since a newer pack may be unpacked over this one, with the same file times.
    work = pack / "build" / PACKAGE.partition("==")[2]
    work.mkdir(parents=True, exist_ok=True)
    out = work / "server"
    job = Job(work / "build.log", progress, compiler_jobs(), tools=pack / "tools")
    try:
        arguments, toolchain = program_arguments(), f"C++ compiler {compiler().version}"
        if backend == "cuda":
            cuda = installed_cuda(work, out)
            arguments += cuda.arguments
            toolchain += f", the machine's own CUDA {cuda.release.version}"
            prove_cuda(job, work, cuda)
            build_cuda(job, pack / "source", work, out, cuda)
        build_programs(job, pack / "source", work, out)
    except BuildFailed as error:
        raise SetupError(f"{str(error).rstrip('.')}. The log is {job.log}.") from error
    return ServerBinary(out / "bin/llama-server", PACKAGE, arguments, toolchain=toolchain)


def installed_cuda(work, out):
    """How to build for this machine's GPU with its own toolkit."""
    cuda = choose_backend("cuda").cuda
    nvcc = shutil.which("nvcc") or shutil.which("nvcc", path="/usr/local/cuda/bin")
    if not nvcc:
        raise SetupError("A pack has no CUDA toolkit, and none is installed. Put nvcc on PATH.")
    # What is on PATH may be a link or a script, so nvcc is asked where it lies.
    home = re.search(r"_HERE_=(.+)", _output(nvcc, "--dryrun", "-E", "-x", "cu", os.devnull))
    version = re.search(r"release ((\d+)\.\d+)", _output(nvcc, "--version"))
    release = next((r for r in RELEASES if version and r.major == int(version[2])), None)
    if not (home and release):
        majors = " or ".join(str(release.major) for release in RELEASES)
        raise SetupError(f"{nvcc} is no working nvcc of CUDA {majors}. Put one on PATH.")
    toolkit = Path(home[1], "nvcc").resolve().parents[1]
    has_cublas = any(Path(root, "include/cublas_v2.h").exists() for root in (toolkit, "/usr"))
    return InstalledCuda(
        replace(release, version=version[1]),
        cuda.architectures,
        cuda.run_probe,
        toolkit,
        () if has_cublas else _borrow_cublas(release.major, work / "cublas", out / "bin"),
    )


def _borrow_cublas(major, headers, libraries):
    """Link to the cuBLAS that this Python has for PyTorch, and return CMake's arguments."""
    places = _output(sys.executable, "-c", "import nvidia; print(*nvidia.__path__, sep='\\n')")
    found = [
        library.parents[1]
        for place in places.splitlines()
        for library in Path(place).glob(f"*/lib/libcublas.so.{major}")
    ]
    if not found:
        raise SetupError(
            f"Neither the CUDA toolkit nor this Python has cuBLAS {major}. "
            "Install the toolkit's libcublas-dev, or NVIDIA's cuBLAS wheel."
        )
    files = {name: f"lib{name}.so.{major}" for name in ("cublas", "cublasLt")}
    # Only cuBLAS's own headers: those beside them may be of another version of the toolkit.
    links = {headers / header.name: header for header in found[0].glob("include/cublas*.h")}
    links |= {libraries / file: found[0] / "lib" / file for file in files.values()}
    for link, target in links.items():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(target)
    named = (f"-DCUDA_{name}_LIBRARY={libraries / file}" for name, file in files.items())
    return (f'-DCMAKE_CUDA_FLAGS=-I"{headers}"', *named)


def _output(*command):
    return subprocess.run(command, stdout=PIPE, stderr=STDOUT, text=True).stdout
