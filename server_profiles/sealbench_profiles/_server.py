"""Runs llama-server on loopback for as long as a `with` block lasts."""

import contextlib
import hashlib
import os
import re
import secrets
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

import httpx
import psutil
from pydantic import BaseModel

from sealbench_profiles._build import ServerBinary
from sealbench_profiles._errors import ServerDidNotStart, SetupError
from sealbench_profiles._hashing import file_sha256
from sealbench_profiles._model import ModelFile
from sealbench_profiles._progress import OnProgress, ignore_progress
from sealbench_profiles._settings import Settings

HOST = "127.0.0.1"
LOAD_SECONDS = 900
STOP_SECONDS = 3
SYSTEM_CONFIG = Path("/etc/llama.cpp/config.ini")

_OWN_LIBRARY = re.compile(r"lib(llama|ggml|mtmd)")
_BUFFER = re.compile(r"(\S+) +(?:model|KV|RS|output|compute) buffer size = +([\d.]+) MiB")
_SYSTEM_BUFFER = re.compile(r"^(CPU|AMX|BLAS)|_Host$")


class Placement(BaseModel, frozen=True):
    """Where the server says that it put the model."""

    gpu_layers: int
    gpu_mib: int
    system_mib: int


def read_placement(log: str) -> Placement | None:
    buffers = [(device, float(size)) for device, size in _BUFFER.findall(log)]
    if not buffers:
        return None
    on_gpu = sum(size for device, size in buffers if not _SYSTEM_BUFFER.search(device))
    offloaded = re.search(r"offloaded (\d+)/\d+ layers", log)
    return Placement(
        gpu_layers=int(offloaded[1]) if offloaded and on_gpu else 0,
        gpu_mib=round(on_gpu),
        system_mib=round(sum(size for _, size in buffers) - on_gpu),
    )


def _hash_of_code(pid: int) -> str:
    """One hash over a running program and the llama.cpp libraries that it has loaded."""
    process = psutil.Process(pid)
    mapped = (Path(region.path) for region in process.memory_maps())
    files = {Path(process.exe()), *(path for path in mapped if _OWN_LIBRARY.match(path.name))}
    return hashlib.sha256("".join(sorted(map(file_sha256, files))).encode()).hexdigest()


def claim_port(port: int | None) -> int:
    """Return `port` if it is free, or any free port."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port or 0))
        except OSError as error:
            raise SetupError(
                f"Port {port} is not free ({error.strerror}). "
                "Name another --port (0 takes any free one), or use --endpoint for what is there."
            ) from error
        return int(probe.getsockname()[1])


class Server:
    def __init__(
        self,
        binary: ServerBinary,
        model: ModelFile,
        settings: Settings,
        log_path: Path,
        port: int | None = None,
    ) -> None:
        self.binary, self.model, self.settings = binary, model, settings
        self.flags = settings.flags()
        if binary.package:  # an older build of the user's lacks this flag
            # Mapped, the file is held beside the copies made of it, and pages in mid-run.
            self.flags += ["--load-mode", "none"]
        # Without a key, any web page that the user opens could query this port.
        self.key = secrets.token_urlsafe(32)
        self._port = claim_port(port)
        self.url = f"http://{HOST}:{self._port}/v1"
        self._log_path = log_path
        self._log_start = 0
        self.code_sha256 = ""  # known once it has started
        self._process: subprocess.Popen[bytes] | None = None
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self, progress: OnProgress = ignore_progress) -> None:
        """Return once the model is loaded."""
        self.stop()
        empty = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="sealbench-"))
        # LLAMA_* variables and the user's llama.cpp/config.ini would be hidden settings.
        environment = {k: v for k, v in os.environ.items() if not k.startswith("LLAMA_")}
        environment |= {"LLAMA_API_KEY": self.key, "XDG_CONFIG_HOME": empty}
        # setpriv has the kernel end the server even when we are killed outright.
        command = ["setpriv", "--pdeathsig", "KILL", "--", str(self.binary.path), *self.flags]
        # Replies then name the model by its hash, not by a path in the user's home.
        command += ["--model", str(self.model.path), "--alias", f"sha256-{self.model.sha256[:16]}"]
        command += ["--host", HOST, "--port", str(self._port)]
        if template := self.settings.template_override(self.model.header.chat_template):
            Path(empty, "template.jinja").write_text(template, encoding="utf-8")
            command += ["--chat-template-file", f"{empty}/template.jinja"]
        # The kernel watches the thread that started it, so that one must last as long.
        parent_thread = self._cleanup.enter_context(ThreadPoolExecutor(1))
        with self._log_path.open("ab") as log:
            self._log_start = log.tell()
            self._process = parent_thread.submit(
                subprocess.Popen[bytes],
                command,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            ).result()
        self._wait_until_ready(progress)
        try:
            self.code_sha256 = _hash_of_code(self._process.pid)
        except psutil.Error as error:
            raise ServerDidNotStart(f"llama-server ended at once: {self.log_errors()}") from error

    def stop(self) -> None:
        if self._process is not None:
            self._process.terminate()
            try:
                self.has_ended(within=STOP_SECONDS)
            finally:
                self._process.kill()
                self._process.wait()
        self._cleanup.close()

    def has_ended(self, within: float) -> bool:
        """A dying server drops its connections a moment before it is gone."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            if self._process is not None:
                self._process.wait(within)
        return not self.running

    def log(self) -> str:
        """What the server has logged since it last started."""
        with self._log_path.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace")

    def placement(self) -> Placement | None:
        return read_placement(self.log())

    def log_errors(self) -> str:
        """The first of the closing errors, since the later ones only follow from it."""
        lines = self.log().replace(f"{self.model.path.parent}/", "").splitlines()[-60:]
        errors = [line for line in lines if re.search(r"(?i)error|failed|out of memory", line)]
        return " | ".join(line.strip()[:200] for line in errors[:3] or lines[-3:])

    def _wait_until_ready(self, progress: OnProgress) -> None:
        deadline = time.monotonic() + LOAD_SECONDS
        headers = {"Authorization": f"Bearer {self.key}"}
        with httpx.Client(headers=headers, trust_env=False, timeout=5) as client:
            while self.running:
                progress(f"Loading {self.model.path.name}", 0, None)
                try:
                    if client.get(f"{self.url}/models").is_success and (
                        client.get(f"{self.url}/health").is_success
                    ):
                        return
                except httpx.TransportError:
                    pass  # not listening yet
                if time.monotonic() > deadline:
                    raise ServerDidNotStart(f"llama-server was not ready after {LOAD_SECONDS} s")
                time.sleep(0.05)
        raise ServerDidNotStart(f"llama-server ended while loading: {self.log_errors()}")
