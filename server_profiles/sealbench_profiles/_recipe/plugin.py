"""Builds a GPU back end as a plug-in for the programs."""

from collections.abc import Sequence
from pathlib import Path

from .job import Job, link_file

PLUGIN_ARGUMENTS = (
    "-DCMAKE_BUILD_TYPE=Release",
    "-DCMAKE_BUILD_WITH_INSTALL_RPATH=ON",
    "-DGGML_BACKEND_DL=ON",
    "-DGGML_CPU=OFF",
    "-DGGML_NATIVE=OFF",
    "-DGGML_CCACHE=OFF",
    "-DLLAMA_ALL_WARNINGS=OFF",
    "-DLLAMA_BUILD_COMMON=OFF",
    "-DLLAMA_BUILD_APP=OFF",
)


def build_plugin(
    job: Job, task: str, name: str, source: Path, work: Path, out: Path, arguments: Sequence[str]
) -> None:
    tree = work / f"{name}-objects"
    job.cmake(task, source / "vendor/llama.cpp", tree, arguments, [f"ggml-{name}"])
    library = f"bin/libggml-{name}.so"
    link_file((tree / library).resolve(), out / library)
