"""The harness's end of a conversation with the service in a verifier container."""

import socket
from collections.abc import Callable

from pydantic import BaseModel, ValidationError

from sealbench.base.errors import SandboxError
from sealbench.verifier.sandbox import MIB, Exit, Job, decode_report, encode_job
from sealbench.verifier.service import PROTOCOL, SEND_SHARED, framed, read_frame

# What a container may take in all. A job is stopped at its own limits, well below these.
MEMORY_BYTES, TASKS, DISK_BYTES = 4096 * MIB, 1024, 512 * MIB


class Greeting(BaseModel, frozen=True):
    protocol: int
    code: str
    image: str | None


class Channel:
    def __init__(self, connection: socket.socket, read: Callable[[int], bytes]) -> None:
        self._connection, self._read = connection, read

    def greeting(self, seconds: float | None) -> Greeting:
        (text,) = self._exchange(b"", 1, seconds)
        try:
            greeting = Greeting.model_validate_json(text)
        except ValidationError:
            greeting = None
        if greeting is None or greeting.protocol != PROTOCOL:
            raise SandboxError(
                "The verifier image is of another version of sealbench. "
                "Fix: ./stack build, or outside the stack, sealbench setup"
            )
        return greeting

    def run(self, job: Job) -> Exit:
        limits = job.limits
        # A cap that was met first would crash the program, and a crash can earn the point.
        if (
            limits.memory_bytes + 2 * limits.disk_bytes > MEMORY_BYTES
            or 4 * limits.tasks > TASKS
            or 2 * limits.disk_bytes > DISK_BYTES
        ):
            raise SandboxError("the job's limits are more than the verifier container holds")
        seconds = job.report_seconds
        report, complaint = self._exchange(framed(encode_job(job)), 2, seconds)
        if job.shared and complaint == SEND_SHARED:
            report, complaint = self._exchange(framed(job.shared.data), 2, seconds)
        return decode_report(report, complaint.decode(errors="replace"))

    def _exchange(self, request: bytes, frames: int, seconds: float | None) -> list[bytes]:
        try:
            self._connection.settimeout(seconds)
            self._connection.sendall(request)
            return [read_frame(self._read) for _ in range(frames)]
        except TimeoutError:
            raise SandboxError("the sandbox did not report in time") from None
        except (OSError, EOFError) as error:
            raise SandboxError(f"the verifier container stopped answering: {error}") from error
