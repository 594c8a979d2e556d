"""The verifier service of the Compose stack: each replica has a socket in a shared folder."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sealbench.base.errors import SandboxError
from sealbench.verifier.channel import Channel, Greeting
from sealbench.verifier.sandbox import Exit, Job

START_SECONDS = 30
QUEUE_SECONDS = 900  # another harness may hold the replica


class ComposeVerifier:
    brings_tools = True

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._busy: set[Path] = set()
        self._changed = threading.Condition()
        with self._channel() as (_, greeting):
            self.image = greeting.image

    def describe(self) -> str:
        return "container"

    def run(self, job: Job) -> Exit:
        with self._channel() as (channel, _):
            return channel.run(job)

    @contextmanager
    def _channel(self) -> Iterator[tuple[Channel, Greeting]]:
        path, connection = self._take()
        try:
            with connection, connection.makefile("rb") as replies:
                channel = Channel(connection, replies.read)
                yield channel, channel.greeting(QUEUE_SECONDS)
        finally:
            with self._changed:
                self._busy.remove(path)
                self._changed.notify()

    def _take(self) -> tuple[Path, socket.socket]:
        """A replica that is idle. One may be starting, or gone."""
        deadline = time.monotonic() + START_SECONDS
        with self._changed:
            while time.monotonic() < deadline:
                for path in sorted(set(self._folder.glob("*.sock")) - self._busy):
                    connection = socket.socket(socket.AF_UNIX)
                    if connection.connect_ex(str(path)) == 0:
                        self._busy.add(path)
                        return path, connection
                    connection.close()
                if self._busy:
                    deadline = time.monotonic() + START_SECONDS
                self._changed.wait(0.1)
        raise SandboxError(
            "No sandbox: the stack's verifier does not answer. Fix: ./stack build, and run again"
        )
