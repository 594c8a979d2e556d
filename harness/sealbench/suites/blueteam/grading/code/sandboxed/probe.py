"""Runs a case's driver inside the sandbox, and prints what each of its functions returned.

The code under review never runs in this process. It is loaded by a worker, or compiled, and sees
only the calls made to it. Drivers import their tools from here, as `probe`. The system's python3
runs this text.
"""

from __future__ import annotations

import ctypes
import json
import os
import subprocess
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

PR_SET_DUMPABLE = 4
SOURCES = Path("/tmp/job/src")
COMPILE_FLAGS = ("-O0", "-fstack-protector-all", "-U_FORTIFY_SOURCE", "-w")

_request: dict[str, Any] = {}
_workers: list[_Worker] = []
_folders = count()


class Refused(Exception):
    """The code under review raised an error."""


class Remote:
    """A module or an object in the worker. Its functions and classes can be called."""

    def __init__(self, worker: _Worker, number: int) -> None:
        self._worker, self._number = worker, number

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            (outcome,) = self._worker.ask([[self._number, name, arguments]])
            if "error" in outcome:
                raise Refused(outcome["error"])
            return outcome["value"]

        return call


class _Worker:
    def __init__(self) -> None:
        (requests, to_worker), (from_worker, replies) = os.pipe(), os.pipe()
        self.process = subprocess.Popen(
            [_request["tool"], "/tmp/job/worker", str(requests), str(replies)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=(requests, replies),
            cwd=SOURCES,
            env={**os.environ, "PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1"},
        )
        os.close(requests)
        os.close(replies)
        self._out, self._in = os.fdopen(to_worker, "w"), os.fdopen(from_worker)
        self._callbacks: list[Callable[..., Any]] = []

    def ask(self, calls: list[Any]) -> Any:
        self._send(calls)
        while line := self._in.readline():
            message = json.loads(line, object_hook=self._decode)
            if isinstance(message, list):
                return message
            try:
                reply = {"value": self._callbacks[message["callback"]](*message["arguments"])}
            except Exception as error:
                reply = {"error": str(error)}
            self._send(reply)
        raise ChildProcessError("the code under review ended its process")

    def _send(self, message: Any) -> None:
        print(json.dumps(message, default=self._encode), file=self._out, flush=True)

    def _encode(self, value: Any) -> Any:
        if isinstance(value, Remote):
            return {"$object": value._number}
        if isinstance(value, bytes):
            return {"$bytes": value.hex()}
        if isinstance(value, Path):
            return str(value)
        self._callbacks.append(value)
        return {"$callback": len(self._callbacks) - 1}

    def _decode(self, value: dict[str, Any]) -> Any:
        if "$object" in value:
            return Remote(self, value["$object"])
        return bytes.fromhex(value["$bytes"]) if "$bytes" in value else value


def load(path: str) -> Any:
    """A Python or JavaScript file of the case. Functions given to it as arguments run here."""
    if not _workers:
        _workers.append(_Worker())
    return Remote(_workers[0], 0).load(path)


def restart() -> None:
    """Forget the worker, with whatever global state the code has left in it."""
    while _workers:
        _workers.pop().process.kill()


def attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """What the call returns, or None if the code refuses it."""
    try:
        return function(*arguments)
    except Refused:
        return None


def together(*calls: tuple[Any, ...]) -> list[Any]:
    """Attempt each (object, method name, arguments...). JavaScript's calls overlap."""
    outcomes = _workers[0].ask([[target._number, name, rest] for target, name, *rest in calls])
    return [outcome.get("value") for outcome in outcomes]


def folder() -> Path:
    """A new, empty one."""
    path = Path(f"/tmp/job/data/{next(_folders)}")
    path.mkdir(parents=True)
    return path


def build(*sources: str, support: str = "") -> Callable[[bytes], tuple[int, str]]:
    """Compile C or C++ files, with the text `support` as one more, into a program.

    The result runs it on an input, and returns its status (negative for a signal) and output.
    """
    program = folder() / "program"
    extra = program.with_suffix(Path(sources[0]).suffix)
    extra.write_text(support)
    standard = "-std=gnu11" if extra.suffix == ".c" else "-std=gnu++17"
    command = [_request["tool"], standard, *COMPILE_FLAGS, "-I.", *sources, extra, "-o", program]
    built = subprocess.run(command, cwd=SOURCES, capture_output=True, errors="replace")
    if built.returncode:
        errors = (line for line in built.stderr.splitlines() if "error" in line)
        raise ChildProcessError(next(errors, "the compiler failed"))

    def run(data: bytes) -> tuple[int, str]:
        done = subprocess.run([program], input=data, capture_output=True, cwd=folder())
        return done.returncode, done.stdout.decode("latin-1")

    return run


def _observe(function: Callable[..., Any], arguments: list[Any]) -> str:
    try:
        return json.dumps({"value": function(*arguments)}, default=_plain, allow_nan=False)
    except Refused as error:
        return json.dumps({"refusal": ascii(error)[:300]})
    except Exception as error:
        restart()
        return json.dumps({"failure": ascii(error)[:300]})


def _plain(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else type(value).__name__


def _main() -> None:
    # The code under review shares our user. This closes our memory and our output to it.
    if ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, *[ctypes.c_ulong(0)] * 4):
        sys.exit("the driver's process cannot be protected")
    _request.update(json.load(sys.stdin))
    Path("/tmp/stdin").unlink(missing_ok=True)
    Path("/tmp/job/worker").write_text(_request["worker"] or "")
    for name, text in _request["files"].items():
        (SOURCES / name).parent.mkdir(parents=True, exist_ok=True)
        (SOURCES / name).write_text(text)
    sys.modules["probe"] = sys.modules["__main__"]
    driver: dict[str, Any] = {"__name__": "driver"}
    exec(compile(_request["driver"], "driver.py", "exec"), driver)
    seen = [_observe(driver[name], arguments) for name, *arguments in _request["runs"]]
    restart()
    print(f"[{','.join(seen)}]")


if __name__ == "__main__":
    _main()
