"""A llama-server or llama-replay process on this machine."""

import contextlib
import hashlib
import re
import secrets
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

import psutil
from pydantic import Field

from sealbench_profiles._build import ServerBinary
from sealbench_profiles._environment import server_environment
from sealbench_profiles._hashing import file_sha256
from sealbench_profiles._machine import usable_cores
from sealbench_profiles._model import ModelFile
from sealbench_profiles._settings import Settings, Table
from sealbench_profiles._vision import BATCH, read_vision

STOP_SECONDS = 3
REPLAY_PROGRAM = "llama-replay"
SYSTEM_CONFIG = Path("/etc/llama.cpp/config.ini")

_OWN_LIBRARY = re.compile(r"lib(llama|ggml|mtmd)")


class Launch(Table):
    """All that a start takes. It holds validated values, never a flag."""

    model: Path
    projector: Path | None = None
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    settings: Settings
    template: str | None
    key: str = Field(pattern=r"^[\w-]{32,64}$")

    @classmethod
    def of(cls, model: ModelFile, settings: Settings) -> Self:
        return cls(
            model=model.path.absolute(),
            projector=model.projector.path.absolute() if model.projector else None,
            sha256=model.sha256,
            settings=settings,
            template=settings.template_override(model.header.chat_template),
            # Without a key, any web page that the user opens could query the server's port.
            key=secrets.token_urlsafe(32),
        )


def server_flags(binary: ServerBinary, settings: Settings, projector: Path | None) -> list[str]:
    """Every flag but those that name a file, an address or the model."""
    flags = settings.flags()
    if not settings.threads and usable_cores() < (psutil.cpu_count(logical=False) or 0):
        flags += ["--threads", str(usable_cores())]  # llama.cpp counts cores that it may not use
    if settings.lock_memory:
        # llama.cpp does not lock the weights that it has repacked for the CPU.
        flags += ["--load-mode", "mlock", "--no-repack"]
    elif binary.package:  # an older build of the user's lacks this flag
        # Mapped, the file is held beside the copies made of it, and pages in mid-run.
        flags += ["--load-mode", "none"]
    if projector and settings.gpu_layers == 0:
        flags += ["--no-mmproj-offload"]
    if projector and (batch := read_vision(projector).batch) != BATCH:
        flags += ["--ubatch-size", str(batch)]
    return flags


class LocalProcess:
    def __init__(
        self,
        binary: ServerBinary,
        launch: Launch,
        listen: list[str],
        log: int,
        replays: int | None = None,
    ) -> None:
        """Start the server, or llama-replay on the socket `replays`. Both take the same flags."""
        program = binary.path if replays is None else binary.path.with_name(REPLAY_PROGRAM)
        self._cleanup = contextlib.ExitStack()
        empty = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="sealbench-"))
        # The user's llama.cpp/config.ini would be hidden settings.
        environment = server_environment() | {"LLAMA_API_KEY": launch.key, "XDG_CONFIG_HOME": empty}
        # setpriv has the kernel end the server even when we are killed outright.
        command = ["setpriv", "--pdeathsig", "KILL", "--", str(program)]
        command += server_flags(binary, launch.settings, launch.projector)
        command += ["--model", str(launch.model.absolute())]
        if launch.projector:
            command += ["--mmproj", str(launch.projector.absolute())]
        # Replies then name the model by its hash, not by a path in the user's home.
        command += ["--alias", f"sha256-{launch.sha256[:16]}", *listen]
        if launch.template:
            Path(empty, "template.jinja").write_text(launch.template, encoding="utf-8")
            command += ["--chat-template-file", f"{empty}/template.jinja"]
        # The kernel watches the thread that started it, so that one must last as long.
        parent_thread = self._cleanup.enter_context(ThreadPoolExecutor(1))
        self._process = parent_thread.submit(
            subprocess.Popen[bytes],
            command,
            cwd=empty,  # llama.cpp loads plug-ins from its working folder
            env=environment,
            stdin=subprocess.DEVNULL if replays is None else replays,
            stdout=log if replays is None else replays,
            stderr=log,
            start_new_session=True,
        ).result()

    def has_ended(self, within: float) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(within)
        return self._process.poll() is not None

    def code_sha256(self) -> str | None:
        """One hash over the program and the llama.cpp libraries it has loaded, while it runs."""
        try:
            process = psutil.Process(self._process.pid)
            mapped = (Path(region.path) for region in process.memory_maps())
            files = {Path(process.exe()), *(f for f in mapped if _OWN_LIBRARY.match(f.name))}
        except psutil.Error:
            return None
        return hashlib.sha256("".join(sorted(map(file_sha256, files))).encode()).hexdigest()

    def locked_mib(self) -> float:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        locked = re.search(r"VmLck:\s+(\d+) kB", status)
        return int(locked[1]) / 1024 if locked else 0

    def stop(self) -> None:
        self._process.terminate()
        try:
            self.has_ended(within=STOP_SECONDS)
        finally:
            self._process.kill()
            self._process.wait()
            self._cleanup.close()
