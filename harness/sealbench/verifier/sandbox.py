"""What every sandbox does: run one command on given bytes, within limits, and report on it."""

import hashlib
import io
import marshal
import re
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path
from typing import Protocol

from platformdirs import user_cache_path

from sealbench.base.errors import SandboxError
from sealbench.verifier.supervisor import PATIENCE, STARVED

MIB = 1024 * 1024
GRACE_SECONDS = 60  # for the sandbox to start, or to report
WORK_FOLDER = "/tmp/job"
TOOLS_FOLDER = "/opt/sealbench"

_REPORT = re.compile(rb"(?:(-?\d+)|([a-z]+))((?: \d+){2,3})\n")


@dataclass(frozen=True)
class Limits:
    seconds: float = 5  # on a core or asleep; not waiting for a busy machine
    memory_bytes: int = 2048 * MIB
    tasks: int = 64
    disk_bytes: int = 64 * MIB
    output_bytes: int = MIB
    sanitized: bool = False  # it may reserve any amount of address space, for AddressSanitizer


@dataclass(frozen=True, eq=False)
class SharedFile:
    """Too large to send with each job. The sandbox keeps one copy, which nothing can change."""

    name: str
    data: bytes = field(repr=False)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


@dataclass(frozen=True)
class Job:
    """A command, run in WORK_FOLDER with only `files` in it."""

    argv: Sequence[str]
    files: Mapping[str, bytes] = field(default_factory=dict)
    stdin: bytes = b""
    limits: Limits = field(default_factory=Limits)
    collect: str | None = None  # a file to bring back
    tool: str | None = None  # a pinned tool that the job sees, read-only, at TOOLS_FOLDER/NAME
    shared: SharedFile | None = None  # one more file in its folder
    program: str | None = None  # jobs of one program may follow each other in one sandbox

    @property
    def report_seconds(self) -> float:
        """How long a sandbox that works can take to report on it."""
        return PATIENCE * self.limits.seconds + GRACE_SECONDS


@dataclass(frozen=True)
class Exit:
    """How the command itself ended, never how the sandbox around it did."""

    status: int | None  # negative for a signal; None when `exceeded` is set
    exceeded: str | None  # time, memory, processes, disk or output
    stdout: bytes
    stderr: bytes
    collected: bytes | None

    @property
    def timed_out(self) -> bool:
        return self.exceeded == "time"

    def describe(self) -> str:
        if self.status is None:
            return f"past the {self.exceeded} limit"
        if self.status < 0:
            return f"signal {-self.status} ({signal.strsignal(-self.status)})"
        return f"exit {self.status}"


class Sandbox(Protocol):
    """Jobs share nothing, and `run` may be called from several threads."""

    brings_tools: bool  # if not, a job's tool must first be set up in its `tool_folder`
    image: str | None  # the ID of its container image, if it has one and knows it

    def describe(self) -> str: ...

    def run(self, job: Job) -> Exit:
        """Raise SandboxError unless the command really ran."""


def tool_folder(name: str) -> Path:
    return user_cache_path("sealbench") / "tools" / name


@cache
def supervisor_source() -> str:
    return files(__package__).joinpath("supervisor.py").read_text(encoding="utf-8")


def encode_job(job: Job) -> bytes:
    """The supervisor's standard input."""
    fields = {
        "folder": WORK_FOLDER,
        "argv": list(job.argv),
        "files": dict(job.files),
        "stdin": job.stdin,
        "limits": vars(job.limits),
        "collect": job.collect,
        **({"shared": (job.shared.name, job.shared.digest)} if job.shared else {}),
    }
    return marshal.dumps(fields, 2)  # from version 3 on, equal values can give other bytes


def encode_report(done: Exit) -> bytes:
    """A line with how the command ended and the lengths of its outputs, and then those outputs."""
    parts = [done.stdout, done.stderr, *([] if done.collected is None else [done.collected])]
    line = " ".join(map(str, [done.exceeded or done.status, *map(len, parts)]))
    return b"".join([line.encode(), b"\n", *parts])


def decode_report(report: bytes, complaints: str) -> Exit:
    """Read the supervisor's standard output. No whole report means that the sandbox failed."""
    line = _REPORT.match(report)
    lengths = [int(length) for length in line[3].split()] if line else []
    if line is None or line.end() + sum(lengths) != len(report):
        last_line = complaints.strip().rpartition("\n")[2]
        raise SandboxError(last_line or "the sandbox ended without a report")
    if line[2] == STARVED.encode():
        raise SandboxError(
            f"this machine is too busy: a program got less than 1/{PATIENCE} of a core. "
            "Fix: stop other work, and try again"
        )
    outputs = io.BytesIO(report[line.end() :])
    stdout, stderr, *collected = map(outputs.read, lengths)
    return Exit(
        status=int(line[1]) if line[1] else None,
        exceeded=line[2].decode() if line[2] else None,
        stdout=stdout,
        stderr=stderr,
        collected=collected[0] if collected else None,
    )
