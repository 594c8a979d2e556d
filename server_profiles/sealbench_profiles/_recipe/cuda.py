"""Builds the CUDA plug-in, from a pinned toolkit that needs only NVIDIA's driver."""

import os
import platform
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from .job import Job, link_file, link_tree, make_once
from .packages import HERE, fetch_toolkit, pins
from .plugin import PLUGIN_ARGUMENTS, build_plugin
from .programs import Compiler, compiler


@dataclass(frozen=True)
class Release:
    """A pinned toolkit, and what it needs."""

    major: int
    version: str
    oldest_driver: int
    capabilities: range  # compute capabilities, times ten
    newest_gcc: int
    machines: tuple[str, ...]


RELEASES = (
    Release(13, "13.0", 580, range(75, 122), 15, ("x86_64", "aarch64")),
    Release(12, "12.9", 525, range(50, 122), 14, ("x86_64",)),
)
# The glibc that first declared each of these, as noexcept, which CUDA's headers then contradict.
_GLIBC_FUNCTIONS = {"sinpi": (2, 41), "cospi": (2, 41), "rsqrt": (2, 42)}


@dataclass(frozen=True)
class Cuda:
    release: Release
    architectures: tuple[str, ...]  # as CMake names them: 89-real
    run_probe: bool = True  # false where the GPU is in another machine
    toolkit: Path | None = None  # an installed one of that release, in place of the pinned one

    @property
    def arguments(self) -> tuple[str, ...]:
        return (
            *PLUGIN_ARGUMENTS,
            "-DGGML_CUDA=ON",
            f"-DCMAKE_CUDA_ARCHITECTURES={';'.join(self.architectures)}",
            "-DGGML_CUDA_FA_QUANTS=f16-f16,q8_0-q8_0,q4_0-q4_0",  # the cache types of a profile
            # This links to the driver's library, of which the wheels have no stub.
            "-DGGML_CUDA_NO_VMM=ON",
            "-DGGML_CUDA_NCCL=OFF",
            # Drivers before 550 cannot read compressed kernels.
            f"-DGGML_CUDA_COMPRESSION_MODE={'size' if self.release.major > 12 else 'none'}",
        )

    @property
    def inputs(self) -> list[str]:
        """All that decides what is built."""
        packages = (pins(f"{name}-{self.release.major}") for name in ("cuda", "cublas"))
        return [pins("source"), *packages, *self.arguments, self.host_compiler().version]

    def host_compiler(self) -> Compiler:
        """The default g++, or an older one where nvcc would refuse it."""
        if named := os.environ.get("CUDAHOSTCXX"):
            return compiler(named)
        newest = self.release.newest_gcc
        older = (f"g++-{major}" for major in range(newest, 8, -1))
        if (default := compiler()).major > newest and (
            name := next(filter(shutil.which, older), "")
        ):
            return compiler(name)
        return default


def build_cuda(job: Job, source: Path, work: Path, out: Path, cuda: Cuda) -> None:
    """Call `prove_cuda` first."""
    toolkit = _toolkit(job, work, cuda)
    if not cuda.toolkit:
        name = f"cublas-{cuda.release.major}"
        cublas = make_once(
            work / name, lambda to: fetch_toolkit(job, "Downloading cuBLAS", name, to)
        )
        link_tree(cublas, toolkit)
        _add_linker_names(toolkit, cuda.release)
        for library in ("cudart", "cublas", "cublasLt"):
            file = f"lib{library}.so.{cuda.release.major}"
            link_file(toolkit / "lib" / file, out / "bin" / file)
    places = (
        f"-DCUDAToolkit_ROOT={toolkit}",
        f"-DCMAKE_CUDA_COMPILER={toolkit}/bin/nvcc",
        f"-DCMAKE_CUDA_HOST_COMPILER={cuda.host_compiler().path}",
        f"-DCMAKE_CXX_COMPILER={cuda.host_compiler().path}",
        f"-DCMAKE_INSTALL_RPATH=$ORIGIN{f';{toolkit}/lib64' if cuda.toolkit else ''}",
    )
    task = "Building the CUDA kernels (once)"
    build_plugin(job, task, "cuda", source, work, out, (*cuda.arguments, *places))


def prove_cuda(job: Job, work: Path, cuda: Cuda) -> None:
    """Fetch only the compiler, then build and run a small kernel."""
    work.mkdir(parents=True, exist_ok=True)
    toolkit = _toolkit(job, work, cuda)
    codes = (f"--generate-code={_code(architecture)}" for architecture in cuda.architectures)
    probe, host = work / "probe", f"-ccbin={cuda.host_compiler().path}"
    task = f"Compiling a test kernel with CUDA {cuda.release.version}"
    job.run(task, toolkit / "bin/nvcc", host, *codes, HERE / "probe.cu", "-o", probe)
    if cuda.run_probe:
        job.run("Running a test kernel on the GPU", probe)


def _toolkit(job: Job, work: Path, cuda: Cuda) -> Path:
    pinned = work / f"cuda-{cuda.release.major}"
    return cuda.toolkit or make_once(pinned, lambda to: _fetch_compiler(job, cuda.release, to))


def _code(architecture: str) -> str:
    number, _, kind = architecture.partition("-")
    return f"arch=compute_{number},code={'compute' if kind == 'virtual' else 'sm'}_{number}"


def _fetch_compiler(job: Job, release: Release, toolkit: Path) -> None:
    task = f"Downloading the compiler of CUDA {release.version}"
    fetch_toolkit(job, task, f"cuda-{release.major}", toolkit)
    (toolkit / "lib64").symlink_to("lib")
    glibc = tuple(map(int, platform.libc_ver()[1].split(".")[:2]))
    for header in toolkit.glob("include/crt/math_functions.h*"):
        header.write_bytes(agree_with_glibc(header.read_bytes(), glibc))


def agree_with_glibc(header: bytes, glibc: tuple[int, ...]) -> bytes:
    """Mark as noexcept the functions that this glibc declares too, as llama.cpp's docs advise."""
    for name, since in _GLIBC_FUNCTIONS.items():
        if glibc >= since:
            declaration = rf"(double +{name}|float +{name}f)\((const )?\w+ \w\)(?! __NV_)"
            header = re.sub(declaration.encode(), rb"\g<0> noexcept(true)", header)
    return header


def _add_linker_names(toolkit: Path, release: Release) -> None:
    for library in toolkit.glob(f"lib/*.so.{release.major}"):
        if not library.with_suffix("").exists():
            library.with_suffix("").symlink_to(library.name)
