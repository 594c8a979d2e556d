"""The recipe as a command, for a machine without sealbench."""

import argparse
import os
import re
import sys
from dataclasses import replace
from pathlib import Path

from .cuda import RELEASES, Cuda, build_cuda, prove_cuda
from .job import BuildFailed, Job, make_once
from .packages import PACKAGE, fetch_source, fetch_tools
from .programs import build_programs, program_arguments
from .vulkan import VULKAN_ARGUMENTS, build_vulkan, prove_vulkan


def read_options() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).absolute()

    parser = argparse.ArgumentParser(description="Build llama-server, or a GPU plug-in for it.")
    add = parser.add_argument
    add("part", choices=("server", "cuda", "vulkan"))
    add("out", type=path)
    add("--work", type=path, required=True, help="for downloads, objects and build.log")
    add("--source", type=path, help="holds vendor/llama.cpp; by default it is downloaded")
    add("--own-tools", action="store_true", help="use the cmake and ninja on PATH")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    add("--portable", action="store_true", help="do not tune the server to this CPU")
    add("--for", dest="gpus", help="CUDA architectures, such as 86-real;89-real")
    add("--release", type=int, choices=[release.major for release in RELEASES], default=13)
    add("--toolkit", type=path, help="an installed CUDA toolkit; by default one is downloaded")
    add("--no-gpu", action="store_true", help="compile the test kernel, but do not run it")
    options = parser.parse_args()
    if options.part == "cuda" and not options.gpus:
        parser.error("cuda needs --for")
    return options


def build(options: argparse.Namespace) -> None:
    work, out = options.work, options.out
    work.mkdir(parents=True, exist_ok=True)
    shown: set[tuple[str, int]] = set()

    def show(task: str, done: int, total: int | None) -> None:
        if (step := (task, done // 10)) not in shown:
            shown.add(step)
            sys.stderr.write(f"{task} {done}/{total}\n" if total else f"{task}\n")

    job = Job(work / "build.log", show, options.jobs)
    if not options.own_tools:
        job = replace(job, tools=make_once(work / "tools", lambda to: fetch_tools(job, to)))
    source = options.source or make_once(work / "source", lambda to: fetch_source(job, to))
    if options.part == "server":
        build_programs(job, source, work, out, native=not options.portable)
        arguments = program_arguments(native=not options.portable)
    elif options.part == "vulkan":
        prove_vulkan(job, work)
        build_vulkan(job, source, work, out)
        arguments = VULKAN_ARGUMENTS
    else:
        (release,) = (each for each in RELEASES if each.major == options.release)
        gpus = tuple(re.findall(r"[\w-]+", options.gpus))
        cuda = Cuda(release, gpus, not options.no_gpu, options.toolkit)
        prove_cuda(job, work, cuda)
        build_cuda(job, source, work, out, cuda)
        arguments = cuda.arguments
    # SEALBENCH_SERVER_BUILD reads these two.
    (out / "package").write_text(f"{PACKAGE}\n")
    note = out / "cmake-arguments"
    earlier = note.read_text().splitlines() if note.exists() else []
    note.write_text("".join(f"{line}\n" for line in dict.fromkeys([*earlier, " ".join(arguments)])))


if __name__ == "__main__":
    try:
        build(read_options())
    except BuildFailed as error:
        sys.exit(str(error))
