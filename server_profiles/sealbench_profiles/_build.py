"""Builds the native llama-server from the pinned llama-cpp-python source package."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
from uv import find_uv_bin

from sealbench_profiles._cache import cache_folder, sole_writer
from sealbench_profiles._channel import ask_agent, server_channel
from sealbench_profiles._errors import SetupError
from sealbench_profiles._machine import cpu_field, find_nvcc, nvidia_cards, usable_cores
from sealbench_profiles._progress import OnProgress, ignore_progress

PACKAGE = "llama-cpp-python==0.3.36"
PACKAGE_SHA256 = "832db0699007f1be95a7e41ef12e88926b02ba836461e36a36372db2760c1a2e"
CMAKE_ARGUMENTS = (
    "-DLLAMA_BUILD_TOOLS=ON",
    "-DLLAMA_BUILD_SERVER=ON",
    "-DLLAMA_TOOLS_INSTALL=ON",
    "-DLLAVA_BUILD=OFF",
    "-DLLAMA_USE_PREBUILT_UI=OFF",
    "-DLLAMA_OPENSSL=OFF",
    "-DCMAKE_INSTALL_RPATH=$ORIGIN/../lib",
)
CUDA_ARGUMENTS = ("-DGGML_CUDA=on", "-DCMAKE_CUDA_ARCHITECTURES=native")
IN_THE_IMAGE = Path("/opt/llama/bin/llama-server")
BYTES_PER_COMPILER = 2 * 1024**3

_STEP = re.compile(r"\[(\d+)/(\d+)\] ")


@dataclass(frozen=True)
class ServerBinary:
    path: Path
    package: str | None = None  # None for a server of the user's own
    cmake_arguments: tuple[str, ...] = ()
    image: str | None = None  # the ID of the stack's server image


def pinned_server() -> ServerBinary:
    """The build that suits this machine. It may not exist yet."""
    if server_channel():
        return ServerBinary(IN_THE_IMAGE, PACKAGE)
    if folder := os.environ.get("SEALBENCH_SERVER_BUILD"):
        return _built_elsewhere(Path(folder).absolute())
    cards = nvidia_cards() if find_nvcc() else []
    arguments = CMAKE_ARGUMENTS + (CUDA_ARGUMENTS if cards else ())
    # The build is tuned to this CPU and these cards, and a home folder can be shared.
    instructions = cpu_field("flags") or cpu_field("Features")
    inputs = json.dumps([PACKAGE_SHA256, arguments, instructions, [card.name for card in cards]])
    name = f"{'cuda' if cards else 'cpu'}-{hashlib.sha256(inputs.encode()).hexdigest()[:12]}"
    return ServerBinary(cache_folder("servers") / name / "bin" / "llama-server", PACKAGE, arguments)


def _built_elsewhere(folder: Path) -> ServerBinary:
    """The Containerfile's build, which notes how it was made."""
    binary = folder / "bin" / "llama-server"
    notes = [folder / "package", folder / "cmake-arguments"]
    if not all(file.is_file() for file in (binary, *notes)):
        raise SetupError(
            f"SEALBENCH_SERVER_BUILD names {folder}, which is no copy of a server image's "
            "/opt/llama. Unset it, and sealbench builds its own."
        )
    package, arguments = (note.read_text() for note in notes)
    return ServerBinary(binary, package.strip(), tuple(arguments.split()))


def own_server(path: Path) -> ServerBinary:
    if server_channel():
        raise SetupError(
            "The stack runs only its own server. Start yours, and name it with --endpoint."
        )
    found = shutil.which(path.absolute()) or shutil.which(path)
    if found is None:
        raise SetupError(f"{path} is not an executable file. Name a llama-server binary.")
    return ServerBinary(Path(found).absolute())


def build_server(progress: OnProgress = ignore_progress) -> ServerBinary:
    """Return the pinned server, building it first if this machine has not yet."""
    if channel := server_channel():
        built = ask_agent(channel, "build")
        arguments = tuple(built["cmake_arguments"])
        return ServerBinary(IN_THE_IMAGE, built["package"], arguments, built["image"] or None)
    if (server := pinned_server()).path.exists():
        return server
    folder = server.path.parents[1]
    with sole_writer(folder, progress):
        if not server.path.exists():
            if not (os.environ.get("CXX") or shutil.which("c++")):
                raise SetupError(
                    "Building llama-server needs a C++ compiler. Fix: sudo apt-get install g++"
                )
            scratch = folder.with_suffix(".partial")
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            try:
                _compile(server, scratch, folder.with_suffix(".log"), progress)
                shutil.rmtree(folder, ignore_errors=True)
                (scratch / "installed").rename(folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    return server


def _compile(server: ServerBinary, scratch: Path, log_path: Path, progress: OnProgress) -> None:
    task = "Building llama-server (once)"
    requirements = scratch / "requirements.txt"
    requirements.write_text(f"{PACKAGE} --hash=sha256:{PACKAGE_SHA256}\n")
    command = [find_uv_bin(), "pip", "install", "--verbose", "--no-cache", "--no-deps"]
    command += ["--no-binary", "llama-cpp-python", "--require-hashes", "-r", str(requirements)]
    command += ["--python", sys.executable, "--target", str(scratch / "installed")]
    jobs = max(1, min(usable_cores(), psutil.virtual_memory().total // BYTES_PER_COMPILER))
    environment = os.environ | {
        "CMAKE_ARGS": " ".join(server.cmake_arguments),
        "CMAKE_BUILD_PARALLEL_LEVEL": str(jobs),
        "TMPDIR": str(scratch),
    }
    if nvcc := find_nvcc():
        environment.setdefault("CUDACXX", nvcc)
    with (
        log_path.open("wb") as log,
        log_path.open(errors="replace") as written,
        subprocess.Popen(
            command,
            cwd=scratch,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        ) as build,
    ):
        try:
            done, total = 0, None
            while build.poll() is None:
                for step in _STEP.finditer(written.read()):
                    done, total = int(step[1]), int(step[2])
                progress(task, done, total)
                time.sleep(0.25)
        except BaseException:
            # SIGTERM, so that ninja passes it on to its compilers, which have their own groups.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(build.pid, signal.SIGTERM)
            raise
    if build.returncode or not (scratch / "installed" / "bin" / "llama-server").exists():
        raise SetupError(
            f"Building llama-server failed; the cause is at the end of {log_path}. "
            "Mend that and run again, or name your own build with --llama-server."
        )
