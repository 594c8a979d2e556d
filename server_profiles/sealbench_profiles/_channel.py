"""The harness's end of the socket to the agent in the stack's server container.

A request is a line of JSON with one key, and so is its answer. The agent is in _agent.py.
"""

import contextlib
import json
import os
import socket
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sealbench_profiles._errors import SetupError

AGENT_SOCKET = "agent.sock"
ANSWER_SECONDS = 120


def server_channel() -> Path | None:
    """The folder of sockets that the stack shares with its server. None outside the stack."""
    folder = os.environ.get("SEALBENCH_SERVER_CHANNEL")
    return Path(folder) if folder else None


class AgentGone(SetupError):
    def __init__(self) -> None:
        super().__init__(
            "The stack's server container does not answer. Fix: ./stack build, and run again"
        )


class Conversation:
    """What the agent starts for a conversation ends with it."""

    def __init__(self, folder: Path, files: Sequence[int] = ()) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(ANSWER_SECONDS)
        self._answers = self._socket.makefile("rb")
        self._turn = threading.Lock()
        try:
            self._socket.connect(str(folder / AGENT_SOCKET))
            socket.send_fds(self._socket, [b"\n"], files)
        except OSError as error:
            self.close()
            raise AgentGone from error

    def ask(self, verb: str, argument: object = None) -> Any:
        try:
            with self._turn:
                self._socket.sendall(json.dumps({verb: argument}).encode() + b"\n")
                answer = json.loads(self._answers.readline())
        except (OSError, ValueError) as error:
            raise AgentGone from error
        except BaseException:
            self.close()  # the answer would be taken for that of the next request
            raise
        if "error" in answer:
            raise SetupError(answer["error"])
        return answer["result"]

    def close(self) -> None:
        self._answers.close()
        self._socket.close()


def ask_agent(folder: Path, verb: str) -> Any:
    with contextlib.closing(Conversation(folder)) as conversation:
        return conversation.ask(verb)


class AgentProcess:
    """A program in that container. It uses the files that it is handed, of which one is its log."""

    def __init__(self, folder: Path, verb: str, argument: object, files: Sequence[int]) -> None:
        self._conversation = Conversation(folder, files)
        try:
            self._conversation.ask(verb, argument)
        except BaseException:
            self._conversation.close()
            raise

    def has_ended(self, within: float) -> bool:
        with contextlib.suppress(AgentGone):
            return bool(self._conversation.ask("has_ended", within))
        return True

    def code_sha256(self) -> str | None:
        with contextlib.suppress(AgentGone):
            sha256: str | None = self._conversation.ask("code_sha256")
            return sha256
        return None

    def locked_mib(self) -> float:
        return float(self._conversation.ask("locked_mib"))

    def stop(self) -> None:
        """Returns once its memory is free for the next one."""
        with contextlib.closing(self._conversation), contextlib.suppress(AgentGone):
            self._conversation.ask("stop")
