"""Runs llama-server, on loopback or in the stack's container, while a `with` block lasts."""

import re
import secrets
import socket
import time
from pathlib import Path
from typing import Self

import httpx
from pydantic import BaseModel

from sealbench_profiles._build import ServerBinary
from sealbench_profiles._channel import AgentProcess, ask_agent, server_channel
from sealbench_profiles._environment import ggml_variables
from sealbench_profiles._errors import LockRefused, ServerDidNotStart, SetupError
from sealbench_profiles._model import ModelFile
from sealbench_profiles._process import Launch, LocalProcess, server_flags
from sealbench_profiles._progress import OnProgress, ignore_progress
from sealbench_profiles._settings import Settings
from sealbench_profiles._vision import for_another_model

HOST = "127.0.0.1"
LOAD_SECONDS = 900
LOG_TAIL_BYTES = 256 * 1024

_BUFFER = re.compile(r"(\S+) +(?:model|KV|RS|output|compute) buffer size = +([\d.]+) MiB")
_UNPARSED = re.compile(r": unparsed \S+ output: (.*?)\n(?=[\d.]+ [A-Z] |\Z)", re.DOTALL)
_PROJECTOR = re.compile(r"CLIP using (\S+) backend.*?: model size: +([\d.]+) MiB", re.DOTALL)
_OTHER_WIDTH = re.compile(r"text model \(n_embd = (\d+)\) and mmproj \(n_embd = (\d+)\)")
_UNPINNED_WEIGHTS = re.compile(r" CPU model buffer size = +([\d.]+) MiB")
_SYSTEM_BUFFER = re.compile(r"^(CPU|AMX|BLAS)|_Host$")


class Placement(BaseModel, frozen=True):
    """Where the server says that it put the model."""

    gpu_layers: int
    gpu_mib: int
    system_mib: int


def read_placement(log: str) -> Placement | None:
    # A projector that also hears logs its whole size twice.
    found = _BUFFER.findall(log) + _PROJECTOR.findall(log)[:1]
    buffers = [(device, float(size)) for device, size in found]
    if not buffers:
        return None
    on_gpu = sum(size for device, size in buffers if not _SYSTEM_BUFFER.search(device))
    offloaded = re.search(r"offloaded (\d+)/\d+ layers", log)
    return Placement(
        gpu_layers=int(offloaded[1]) if offloaded and on_gpu else 0,
        gpu_mib=round(on_gpu),
        system_mib=round(sum(size for _, size in buffers) - on_gpu),
    )


def claim_port(port: int | None) -> int:
    """Return `port` if it is free, or any free port."""
    if port and server_channel():
        raise SetupError("The stack's server has no network, so it has no port. Leave out --port.")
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
        self._launch = Launch.of(model, settings)
        self._projector, self.key = self._launch.projector, self._launch.key
        self.flags = server_flags(binary, settings, self._projector)
        self._port = claim_port(port)
        self.url = f"http://{HOST}:{self._port}/v1"
        self._log_path = log_path
        self._log_start = 0
        self.code_sha256 = ""  # known once it has started
        self.ggml_variables: dict[str, str] = {}  # likewise
        self._process: LocalProcess | AgentProcess | None = None
        channel = server_channel()
        # In the stack, `url` is reached through this Unix socket and not through its port.
        self.socket = channel and channel / f"llama-{secrets.token_hex(8)}.sock"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def running(self) -> bool:
        return not self.has_ended(within=0)

    def start(self, progress: OnProgress = ignore_progress) -> None:
        """Return once the model is loaded."""
        self.stop()
        launch = self._launch
        with self._log_path.open("ab") as log:
            self._log_start = log.tell()
            if self.socket:
                start = {"socket": self.socket.name, "launch": launch.model_dump(mode="json")}
                self._process = AgentProcess(self.socket.parent, "start", start, [log.fileno()])
            else:
                listen = ["--host", HOST, "--port", str(self._port)]
                self._process = LocalProcess(self.binary, launch, listen, log.fileno())
        self._wait_until_ready(progress)
        if (code_sha256 := self._process.code_sha256()) is None:
            raise ServerDidNotStart(f"llama-server ended at once: {self.log_errors()}")
        self.code_sha256 = code_sha256
        self.ggml_variables = (
            ask_agent(self.socket.parent, "ggml_variables") if self.socket else ggml_variables()
        )
        if self.settings.lock_memory:
            self._check_lock(self._process.locked_mib())

    def stop(self) -> None:
        if self._process is not None:
            self._process.stop()

    def has_ended(self, within: float) -> bool:
        """A dying server drops its connections a moment before it is gone."""
        return self._process is None or self._process.has_ended(within)

    def unparsed_output(self) -> str | None:
        """The last output that the server logged because it could not parse it."""
        found = _UNPARSED.findall(self.log(last_bytes=LOG_TAIL_BYTES))
        return found[-1] if found else None

    def log(self, last_bytes: int | None = None) -> str:
        """What the server has logged since it last started."""
        with self._log_path.open("rb") as log:
            skipped = log.seek(0, 2) - last_bytes if last_bytes else 0
            log.seek(max(self._log_start, skipped))
            return log.read().decode(errors="replace")

    def placement(self) -> Placement | None:
        return read_placement(self.log())

    def log_errors(self) -> str:
        """The first of the closing errors, since the later ones only follow from it."""
        log = self.log()
        for file in filter(None, (self._projector, self.model.path)):
            log = log.replace(str(file.absolute()), file.name)
        lines = log.replace(f"{self.model.path.parent}/", "").splitlines()[-60:]
        errors = [line for line in lines if re.search(r"(?i)error|failed|out of memory", line)]
        return " | ".join(line.strip()[:200] for line in errors[:3] or lines[-3:])

    def _check_lock(self, locked_mib: float) -> None:
        """The kernel is asked, since llama.cpp also warns of locks that succeeded."""
        weights = sum(map(float, _UNPINNED_WEIGHTS.findall(self.log())))
        if locked_mib < 0.99 * weights:
            self.stop()
            raise LockRefused(f"the system refused to lock {weights:.0f} MiB of weights in memory")

    def _wait_until_ready(self, progress: OnProgress) -> None:
        deadline = time.monotonic() + LOAD_SECONDS
        headers = {"Authorization": f"Bearer {self.key}"}
        direct = httpx.HTTPTransport(uds=str(self.socket) if self.socket else None)
        with httpx.Client(headers=headers, transport=direct, trust_env=False, timeout=5) as client:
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
        if self._projector and (widths := _OTHER_WIDTH.search(self.log())):
            takes, gives = map(int, widths.groups())
            raise for_another_model(self._projector, self.model.path, gives, takes)
        raise ServerDidNotStart(f"llama-server ended while loading: {self.log_errors()}")
