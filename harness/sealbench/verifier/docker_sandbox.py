"""The verifier image on a Docker engine, outside Compose.

A container lasts for the whole run. Since it takes one job at a time, another starts when all
are busy. Jobs travel over its standard input, and when that closes it ends and the engine
removes it, even if we were killed outright.
"""

import contextlib
import socket
import weakref
from collections import deque
from typing import TYPE_CHECKING, Any

from sealbench.base.errors import SandboxError
from sealbench.verifier.channel import DISK_BYTES, MEMORY_BYTES, TASKS, Channel
from sealbench.verifier.sandbox import GRACE_SECONDS, Exit, Job

if TYPE_CHECKING:
    from docker import DockerClient

LABEL = "sealbench.verifier"
# The same as the verifier service has in compose.yaml.
CONFINEMENT: dict[str, Any] = {
    "network_mode": "none",
    "read_only": True,
    "init": False,
    "cap_drop": ["ALL"],
    "cap_add": ["CAP_SETGID", "CAP_SETUID"],
    "security_opt": ["no-new-privileges:true"],
    "tmpfs": {"/tmp": f"exec,size={DISK_BYTES >> 20}m,mode=1777"},
    "mem_limit": MEMORY_BYTES,
    "memswap_limit": MEMORY_BYTES,
    "pids_limit": TASKS,
    "sysctls": {"net.ipv4.tcp_max_tw_buckets": "0"},
}
STDOUT = 1


class _Output:
    """The engine sends a container's output in chunks, each behind an 8-byte header."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._received = bytearray()

    def read(self, length: int) -> bytes:
        while len(self._received) < length:
            header = self._exactly(8)
            chunk = self._exactly(int.from_bytes(header[4:]))
            if header[0] != STDOUT:
                raise EOFError(chunk.decode(errors="replace").strip().rpartition("\n")[2])
            self._received += chunk
        data = bytes(self._received[:length])
        del self._received[:length]
        return data

    def _exactly(self, length: int) -> bytes:
        data = b""
        while len(data) < length:
            if not (more := self._connection.recv(length - len(data))):
                raise EOFError("it has ended")
            data += more
        return data


class _Container:
    def __init__(self, client: "DockerClient", image: str) -> None:
        api = client.api
        unlogged: Any = {"type": "none"}
        settings = api.create_host_config(auto_remove=True, log_config=unlogged, **CONFINEMENT)
        try:
            name = api.create_container(
                image, stdin_open=True, hostname="sandbox", labels=[LABEL], host_config=settings
            )["Id"]
            streams: list[Any] = []
            self.remove = weakref.finalize(self, _remove, client, name, streams)
            wanted = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
            streams.append(api.attach_socket(name, wanted))
            api.start(name)
        except OSError as error:
            raise SandboxError(f"the verifier container did not start: {error}") from error
        connection = getattr(streams[0], "_sock", streams[0])
        self.channel = Channel(connection, _Output(connection).read)
        self.greeting = self.channel.greeting(GRACE_SECONDS)


def _remove(client: "DockerClient", name: str, streams: list[Any]) -> None:
    with contextlib.suppress(OSError):  # it, or the engine, has gone already
        client.api.remove_container(name, force=True)
    for stream in streams:
        stream._response.close()


class DockerSandbox:
    brings_tools = True

    def __init__(self, client: "DockerClient", image: str) -> None:
        """`image` is the ID of a local image. Raises SandboxError unless it really runs a job."""
        self._client = client
        self.image: str | None = image
        self._idle = deque([_Container(client, image)])
        self.code = self._idle[0].greeting.code
        self.run(Job(["true"]))

    def describe(self) -> str:
        return "container"

    def run(self, job: Job) -> Exit:
        assert self.image
        try:
            container = self._idle.pop()
        except IndexError:
            container = _Container(self._client, self.image)
        try:
            done = container.channel.run(job)
        except BaseException:
            container.remove()  # a report may still be on its way
            raise
        self._idle.append(container)
        return done

    def close(self) -> None:
        """Happens by itself when the sandbox is dropped, and at exit."""
        while self._idle:
            self._idle.pop().remove()
