"""What every sandbox does: run one command on given bytes, within limits, and report on it."""

import base64
import json
import signal
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib.resources import files
from typing import Protocol

from sealbench.errors import SandboxError

MIB = 1024 * 1024
WORK_FOLDER = "/tmp/job"


@dataclass(frozen=True)
class Limits:
    seconds: float = 5
    memory_bytes: int = 2048 * MIB
    tasks: int = 64
    disk_bytes: int = 64 * MIB
    output_bytes: int = MIB


@dataclass(frozen=True)
class Job:
    """A command, run in WORK_FOLDER with only `files` in it."""

    argv: Sequence[str]
    files: Mapping[str, bytes] = field(default_factory=dict)
    stdin: bytes = b""
    limits: Limits = field(default_factory=Limits)
    collect: str | None = None  # a file to bring back


@dataclass(frozen=True)
class Exit:
    """How the command itself ended, never how the sandbox around it did."""

    status: int | None  # negative for a signal; None when `exceeded` is set
    exceeded: str | None  # time, memory, processes, disk or output
    stdout: bytes
    stderr: bytes
    collected: bytes | None

    def describe(self) -> str:
        if self.status is None:
            return f"past the {self.exceeded} limit"
        if self.status < 0:
            return f"signal {-self.status} ({signal.strsignal(-self.status)})"
        return f"exit {self.status}"


class Sandbox(Protocol):
    """Jobs share nothing, and `run` may be called from several threads."""

    def describe(self) -> str: ...

    def run(self, job: Job) -> Exit:
        """Raise SandboxError unless the command really ran."""


@cache
def supervisor_source() -> str:
    return files(__package__).joinpath("supervisor.py").read_text(encoding="utf-8")


def encode_job(job: Job) -> bytes:
    """The supervisor's standard input."""
    return json.dumps(
        {
            "argv": list(job.argv),
            "folder": WORK_FOLDER,
            "files": {name: base64.b64encode(data).decode() for name, data in job.files.items()},
            "stdin": base64.b64encode(job.stdin).decode(),
            "limits": asdict(job.limits),
            "collect": job.collect,
        }
    ).encode()


def encode_report(done: Exit) -> bytes:
    fields = asdict(done)
    return json.dumps(fields, default=lambda data: base64.b64encode(data).decode()).encode()


def decode_report(report: bytes, complaints: str) -> Exit:
    """Read the supervisor's standard output. No report means that the sandbox failed."""
    try:
        fields = json.loads(report)
    except ValueError:
        last_line = complaints.strip().rpartition("\n")[2]
        raise SandboxError(last_line or "the sandbox ended without a report") from None
    if "error" in fields:
        raise SandboxError(fields["error"])
    return Exit(
        status=fields["status"],
        exceeded=fields["exceeded"],
        stdout=base64.b64decode(fields["stdout"]),
        stderr=base64.b64decode(fields["stderr"]),
        collected=None if fields["collected"] is None else base64.b64decode(fields["collected"]),
    )
