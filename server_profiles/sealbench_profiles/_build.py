"""Finds the pinned llama-server for a back end, and builds it into the cache."""

import hashlib
import json
import os
import platform
import shutil
from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import psutil
from uv import find_uv_bin

from sealbench_profiles._backend import USE_THE_CPU, Backend, asked_backend, choose_backend
from sealbench_profiles._cache import cache_folder, sole_writer
from sealbench_profiles._channel import ask_agent, server_channel
from sealbench_profiles._errors import SetupError
from sealbench_profiles._machine import cpu_field, usable_cores
from sealbench_profiles._progress import OnProgress, ignore_progress
from sealbench_profiles._recipe.cuda import Cuda, build_cuda, prove_cuda
from sealbench_profiles._recipe.job import BuildFailed, Job, link_tree, make_once
from sealbench_profiles._recipe.packages import PACKAGE, fetch_source, fetch_tools, pins
from sealbench_profiles._recipe.programs import (
    build_programs,
    compiler,
    program_arguments,
    program_inputs,
)
from sealbench_profiles._recipe.vulkan import (
    SHADER_COMPILER,
    VULKAN_ARGUMENTS,
    build_vulkan,
    prove_vulkan,
    vulkan_inputs,
)

IN_THE_IMAGE = Path("/opt/llama/bin/llama-server")
BYTES_PER_COMPILER = 2 * 1024**3


@dataclass(frozen=True)
class ServerBinary:
    path: Path
    package: str | None = None  # None for a server of the user's own
    cmake_arguments: tuple[str, ...] = ()
    image: str | None = None  # the ID of the stack's server image
    toolchain: str | None = None  # known for a build of this machine's

    @property
    def backend(self) -> str | None:
        """What it was built for: cpu, cuda or vulkan. Unknown for the user's own."""
        given = [argument.lower() for argument in self.cmake_arguments]
        gpus = (name for name in ("cuda", "vulkan") if f"-dggml_{name}=on" in given)
        return next(gpus, "cpu") if given else None


@dataclass(frozen=True)
class _Part:
    """The programs, or a GPU's plug-in. Each is built once, whatever it is joined with."""

    folder: Path
    product: str
    arguments: Sequence[str]
    toolchain: str
    build: Callable[[Job, Path, Path, Path], None]
    prove: Callable[[Job, Path], object] | None = None


def pinned_server(backend: Backend = "auto") -> ServerBinary:
    """The build that suits this machine. It may not exist yet."""
    if server_channel():
        return ServerBinary(IN_THE_IMAGE, PACKAGE)
    if folder := os.environ.get("SEALBENCH_SERVER_BUILD"):
        server = _built_elsewhere(Path(folder).absolute())
        return _as_asked(server, backend, "SEALBENCH_SERVER_BUILD names", "unset it")
    return _joined(_parts(backend))


def build_server(progress: OnProgress = ignore_progress, backend: Backend = "auto") -> ServerBinary:
    """Return the pinned server, building it first if this machine has not yet."""
    if channel := server_channel():
        built = ask_agent(channel, "build")
        arguments = tuple(built["cmake_arguments"])
        server = ServerBinary(IN_THE_IMAGE, built["package"], arguments, built["image"] or None)
        return _as_asked(server, backend, "The stack has", "choose with ./stack or ./stack --cpu")
    if (server := pinned_server(backend)).path.exists():
        return server
    parts = _parts(backend)
    for part in reversed(parts):  # a GPU's toolchain is the likelier to fail
        _build(part, progress)
    with sole_writer(folder := server.path.parents[1], progress):
        if not server.path.exists():
            shutil.rmtree(folder, ignore_errors=True)
            make_once(folder, partial(_link_parts, parts))
    return server


def check_gpu_found(server: ServerBinary, devices: Sized) -> None:
    """Raise if this machine built for a GPU that the server cannot open, and would do without."""
    if server.toolchain and server.backend != "cpu" and not devices:
        raise SetupError(
            f"The server was built for {server.backend}, but finds no GPU; "
            f"`{server.path} --list-devices` may say why. "
            f"Fix: restart after a driver update, unset *_VISIBLE_DEVICES, or {USE_THE_CPU}"
        )


def pinned_source(progress: OnProgress = ignore_progress) -> Path:
    """The folder that holds llama_cpp and vendor/llama.cpp, downloaded first if need be."""
    return _fetched(fetch_source, ["source", "binding"], progress)


def pinned_tools(progress: OnProgress = ignore_progress) -> Path:
    """The folder that holds CMake and Ninja, downloaded first if need be."""
    return _fetched(fetch_tools, ["tools"], progress)


def compiler_jobs() -> int:
    """How many compilers this machine can run at a time."""
    return max(1, min(usable_cores(), psutil.virtual_memory().total // BYTES_PER_COMPILER))


def own_server(path: Path) -> ServerBinary:
    if server_channel():
        raise SetupError(
            "The stack runs only its own server. Start yours, and name it with --endpoint."
        )
    found = shutil.which(path.absolute()) or shutil.which(path)
    if found is None:
        raise SetupError(f"{path} is not an executable file. Name a llama-server binary.")
    return ServerBinary(Path(found).absolute())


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


def _as_asked(server: ServerBinary, backend: Backend, origin: str, fix: str) -> ServerBinary:
    if (asked := asked_backend(backend)) not in ("auto", server.backend):
        raise SetupError(f"{origin} a {server.backend} server, not a {asked} one. Fix: {fix}")
    return server


def _parts(backend: Backend) -> list[_Part]:
    choice = choose_backend(backend)
    try:
        if choice.cuda:
            return [_programs(), _cuda(choice.cuda)]
        return [_programs(), _vulkan()] if choice.backend == "vulkan" else [_programs()]
    except BuildFailed as error:
        raise SetupError(str(error)) from error


def _programs() -> _Part:
    # They are tuned to this CPU, and a home folder can be shared.
    inputs = [*program_inputs(), cpu_field("flags") or cpu_field("Features")]
    folder, toolchain = _named("servers", "cpu", inputs), f"C++ compiler {compiler().version}"
    return _Part(folder, "llama-server", program_arguments(), toolchain, build_programs)


def _cuda(cuda: Cuda) -> _Part:
    return _Part(
        _named("plugins", "cuda", cuda.inputs),
        "libggml-cuda.so",
        cuda.arguments,
        f"CUDA {cuda.release.version}",
        partial(build_cuda, cuda=cuda),
        partial(prove_cuda, cuda=cuda),
    )


def _vulkan() -> _Part:
    folder, product = _named("plugins", "vulkan", vulkan_inputs()), "libggml-vulkan.so"
    return _Part(folder, product, VULKAN_ARGUMENTS, SHADER_COMPILER, build_vulkan, prove_vulkan)


def _named(shelf: str, kind: str, inputs: Sequence[str]) -> Path:
    digest = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()
    return cache_folder(shelf) / f"{kind}-{digest[:12]}"


def _joined(parts: Sequence[_Part]) -> ServerBinary:
    names = [part.folder.name for part in parts]
    folder = _named("servers", names[-1].partition("-")[0], names) if parts[1:] else parts[0].folder
    return ServerBinary(
        folder / "bin" / "llama-server",
        PACKAGE,
        tuple(argument for part in parts for argument in part.arguments),
        toolchain=", ".join(part.toolchain for part in parts),
    )


def _link_parts(parts: Sequence[_Part], folder: Path) -> None:
    for part in parts:
        link_tree(part.folder, folder)


def _build(part: _Part, progress: OnProgress) -> None:
    work = part.folder.with_suffix(".partial")  # kept after a stop, so that the build goes on
    way_out = USE_THE_CPU if part.prove else "name your own build with --llama-server"
    with sole_writer(part.folder, progress):
        if (part.folder / "bin" / part.product).exists():
            return
        with _job(part.folder, progress, way_out) as job:
            if part.prove:
                part.prove(job, work)
            job = replace(job, tools=pinned_tools(progress))
            part.build(job, pinned_source(progress), work, work / "out")
            # A ninja that is stopped from outside can exit with 0.
            if not (work / "out/bin" / part.product).exists():
                raise BuildFailed(f"The build ended without {part.product}")
        shutil.rmtree(part.folder, ignore_errors=True)
        (work / "out").rename(part.folder)
        shutil.rmtree(work)


def _fetched(fetch: Callable[[Job, Path], None], sets: list[str], progress: OnProgress) -> Path:
    folder = _named("downloads", sets[0], [*map(pins, sets), platform.machine()])
    if not folder.exists():
        with sole_writer(folder, progress), _job(folder, progress, "check the network") as job:
            make_once(folder, partial(fetch, job))
    return folder


@contextmanager
def _job(folder: Path, progress: OnProgress, way_out: str) -> Iterator[Job]:
    log = folder.with_suffix(".log")
    log.unlink(missing_ok=True)
    try:
        yield Job(log, progress, compiler_jobs(), uv=find_uv_bin())
    except (BuildFailed, OSError) as error:
        raise SetupError(
            f"{str(error).rstrip('.')}. The log is {log}. Fix: mend it and run again, or {way_out}"
        ) from error
