"""Starts llama-server in the stack's server container, as the harness asks.

So a profile or a gate's fix takes effect without anyone holding the Docker socket. The
container has no network: the agent and each server listen on sockets in a shared folder.
"""

import json
import os
import signal
import socket
import socketserver
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import Field

from sealbench_profiles._build import pinned_server
from sealbench_profiles._channel import AGENT_SOCKET
from sealbench_profiles._devices import list_devices
from sealbench_profiles._environment import ggml_variables
from sealbench_profiles._errors import SetupError
from sealbench_profiles._machine import gpu_memory_in_use, nvidia_gpus
from sealbench_profiles._process import Launch, LocalProcess
from sealbench_profiles._settings import Table


class Start(Table):
    socket: str = Field(pattern=r"^llama-\w{1,32}\.sock$")
    launch: Launch


class Visit(socketserver.StreamRequestHandler):
    """One conversation, with at most one server."""

    def handle(self) -> None:
        self._process: LocalProcess | None = None
        self._files = socket.recv_fds(self.connection, 1, 2)[1]
        self._socket: Path | None = None
        try:
            for line in self.rfile:
                try:
                    ((verb, argument),) = json.loads(line).items()
                    answer = {"result": self._answer(verb, argument)}
                except (SetupError, OSError, ValueError) as error:
                    answer = {"error": f"The stack's server refused: {error}"}
                self.wfile.write(json.dumps(answer, default=str).encode() + b"\n")
        except ConnectionError:
            pass  # the harness was killed
        finally:
            self._stop()
            for file in self._files:
                os.close(file)

    def _answer(self, verb: str, argument: Any) -> object:
        match verb, self._process:
            case "build", _:
                return asdict(pinned_server()) | {"image": os.environ.get("SEALBENCH_IMAGE")}
            case "devices", _:
                return [asdict(device) for device in list_devices(pinned_server().path)]
            case "cards", _:
                return [gpu.model_dump() for gpu in nvidia_gpus()]
            case "gpu_memory", _:
                return gpu_memory_in_use()
            case "ggml_variables", _:
                return ggml_variables()
            case "start", None if self._files:
                self._start(Start.model_validate(argument))
                return None
            case "replay", None if len(self._files) == 2:
                launch, (log, replays) = _visible(Launch.model_validate(argument)), self._files
                self._process = LocalProcess(pinned_server(), launch, [], log, replays)
                os.close(self._files.pop())  # so that the harness sees the program end
                return None
            case "has_ended", LocalProcess() as process:
                return process.has_ended(float(argument))
            case "code_sha256", LocalProcess() as process:
                return process.code_sha256()
            case "locked_mib", LocalProcess() as process:
                return process.locked_mib()
            case "stop", _:
                self._stop()
                return None
        raise SetupError(f"it takes no {verb!a} here. Fix: ./stack build")

    def _start(self, start: Start) -> None:
        launch = _visible(start.launch)
        self._socket = Path(str(self.server.server_address)).with_name(start.socket)
        listen = ["--host", str(self._socket)]
        self._process = LocalProcess(pinned_server(), launch, listen, self._files[0])

    def _stop(self) -> None:
        if self._process:
            self._process.stop()
            self._process = None
        if self._socket:
            self._socket.unlink(missing_ok=True)


def _visible(launch: Launch) -> Launch:
    for file in filter(None, (launch.model, launch.projector)):
        if not file.is_file():
            raise SetupError(f"it cannot see {file}. Name that folder in SEALBENCH_MOUNTS.")
    return launch


def main(folder: Path) -> None:
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))  # the servers die with us
    os.umask(0o077)
    path = folder / AGENT_SOCKET
    path.unlink(missing_ok=True)
    with socketserver.ThreadingUnixStreamServer(str(path), Visit) as agent:
        agent.serve_forever()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
