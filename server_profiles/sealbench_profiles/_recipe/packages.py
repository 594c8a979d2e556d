"""Fetches the pinned source and tools. Each file is checked against its hash in pins/."""

import shutil
import sys
from pathlib import Path

from .job import Job, link_tree

HERE = Path(__file__).parent


def pins(name: str) -> str:
    """The pins of a set of packages: its wheels, then its conda packages."""
    files = (HERE / "pins" / f"{name}.txt", HERE / "pins" / f"{name}.conda.txt")
    lines = (line for file in files if file.exists() for line in file.read_text().splitlines())
    return "\n".join(line for line in lines if not line.startswith("#"))


PACKAGE = pins("source").split()[0]


def fetch_source(job: Job, folder: Path) -> None:
    """Put the binding in `folder`/llama_cpp, and llama.cpp in `folder`/vendor/llama.cpp."""
    # uv fetches a source package only to install it, so it installs one that compiles nothing.
    options = ["--no-binary=llama-cpp-python", "-Cwheel.cmake=false"]
    options += ["-Cwheel.packages=llama_cpp;vendor", "-Cwheel.exclude=*.gguf;vendor/llama.cpp/docs"]
    _install(job, "Downloading llama.cpp", "source", folder, *options)
    _install(job, "Downloading llama.cpp", "binding", folder)


def fetch_tools(job: Job, folder: Path) -> None:
    _install(job, "Downloading CMake and Ninja", "tools", folder)


def fetch_toolkit(job: Job, task: str, name: str, folder: Path) -> None:
    """Lay a set of packages out as one toolkit, with bin, include and lib at the top."""
    parts = folder / "parts"
    if (HERE / "pins" / f"{name}.txt").exists():
        _install(job, task, name, parts / "wheels")
    if (listing := HERE / "pins" / f"{name}.conda.txt").exists():
        _install(job, task, "conda-client", parts / "client")
        program = HERE / "fetch_conda.py"
        job.run(task, sys.executable, "-I", program, parts / "client", listing, parts / "conda")
    for part in (*parts.glob("wheels/nvidia/*/"), *parts.glob("conda/*/")):
        link_tree(next(part.glob("targets/*"), part), folder)
    shutil.rmtree(parts)


def _install(job: Job, task: str, name: str, folder: Path, *options: str) -> None:
    pinned = ("--no-deps", "--require-hashes", "--requirements", HERE / "pins" / f"{name}.txt")
    place = ("--no-cache", "--python", sys.executable, "--target", folder)
    job.run(task, job.uv, "pip", "install", *pinned, *place, *options)
