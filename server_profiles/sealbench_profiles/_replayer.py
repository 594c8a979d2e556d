"""Runs llama-replay, on this machine or in the stack's container, while a `with` block lasts."""

import json
import select
import socket
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any, Self

from sealbench_profiles._build import ServerBinary
from sealbench_profiles._channel import AgentProcess, server_channel
from sealbench_profiles._errors import SetupError
from sealbench_profiles._model import ModelFile
from sealbench_profiles._process import REPLAY_PROGRAM, Launch, LocalProcess
from sealbench_profiles._settings import Settings

TICK_SECONDS = 0.2


class Replayer:
    """Reads a reply's tokens through a model. _recipe/project/replay.cpp is the other end."""

    def __init__(self, binary: ServerBinary, model: ModelFile, settings: Settings) -> None:
        launch, channel = Launch.of(model, settings), server_channel()
        if not (channel or binary.path.with_name(REPLAY_PROGRAM).exists()):
            raise SetupError(f"{binary.path.parent} has no {REPLAY_PROGRAM}. Fix: build it again")
        self._socket, theirs = socket.socketpair()
        with ExitStack() as stack, theirs:
            stack.enter_context(self._socket)
            self._answers = stack.enter_context(self._socket.makefile("rb"))
            self._log = stack.enter_context(tempfile.TemporaryFile())
            files = self._log.fileno(), theirs.fileno()
            process = (
                AgentProcess(channel, "replay", launch.model_dump(mode="json"), files)
                if channel
                else LocalProcess(binary, launch, [], *files)
            )
            stack.callback(process.stop)
            self._cleanup = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def read(self, request: object, tokens: Sequence[int], waiting: Callable[[], None]) -> Any:
        """Give the program's answer. `waiting` is called meanwhile, and may raise to cancel."""
        with suppress(ConnectionError):
            self._socket.sendall(
                json.dumps({"request": request, "tokens": tokens}).encode() + b"\n"
            )
            while not select.select([self._socket], [], [], TICK_SECONDS)[0]:
                waiting()
            if (line := self._answers.readline()).endswith(b"\n"):
                return json.loads(line)
        self._log.seek(0)
        last_words = self._log.read()[-400:].decode(errors="replace").strip().splitlines()[-2:]
        raise SetupError(f"{REPLAY_PROGRAM} ended: {' | '.join(last_words)}")
