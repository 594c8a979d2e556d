"""Runs one job as the first process of a sandbox, and reports how the command ended.

A wrapper's exit status cannot tell a crash from a timeout or a failed mount, so only this
report is scored. Limits are watched rather than set: a refused allocation or fork would make
the program crash, and a crash is what earns the point.

The system's python3 runs this text, so it uses the standard library of Python 3.8 alone.
"""

from __future__ import annotations

import base64
import contextlib
import ctypes
import json
import os
import resource
import select
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

POLL_SECONDS = 0.005
STACK_BYTES = 8 << 20
ADDRESS_SPACE_BYTES = 32 << 30

PR_SET_DUMPABLE, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS = 4, 22, 38
SECCOMP_MODE_FILTER = 2
ALLOW, KILL, NOT_IMPLEMENTED = 0x7FFF0000, 0x80000000, 0x00050000 | 38
LOAD, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x15, 0x35, 0x06

# Per machine: audit architecture, mmap, mremap, and the calls that hold memory where no
# process shows it or reach far into the kernel: shmget, semget, msgget, memfd_create,
# memfd_secret, mount, add_key, request_key, keyctl, bpf, userfaultfd, io_uring_setup, fsopen.
SYSCALLS = {
    "x86_64": (0xC000003E, 9, 25, (29, 64, 68, 319, 447, 165, 248, 249, 250, 321, 323, 425, 430)),
    "aarch64": (
        0xC00000B7,
        222,
        216,
        (194, 190, 186, 279, 447, 40, 217, 218, 219, 280, 282, 425, 430),
    ),
}

libc = ctypes.CDLL(None, use_errno=True)


def prctl(option: int, value: int, pointer: int = 0) -> None:
    if libc.prctl(option, *map(ctypes.c_ulong, (value, pointer, 0, 0))):
        raise OSError(ctypes.get_errno(), f"prctl({option}) failed")


def syscall_filter() -> bytes:
    """Refuse the listed calls, and end a program that maps between 8 GiB and 128 TiB at once.

    Whether such a mapping succeeds depends on the machine's memory, and a verdict must not.
    A larger one fails everywhere, so what the program does next is its own fault.
    """
    architecture, mmap, mremap, refused = SYSCALLS[os.uname().machine]
    steps = [
        (LOAD, 0, 0, 4),
        (IF_EQUAL, 1, 0, architecture),
        (RETURN, 0, 0, NOT_IMPLEMENTED),
        (LOAD, 0, 0, 0),
        (IF_AT_LEAST, 0, 1, 0x40000000),  # the x32 numbering of the same calls
        (RETURN, 0, 0, NOT_IMPLEMENTED),
    ]
    for number in refused:
        steps += [(IF_EQUAL, 0, 1, number), (RETURN, 0, 0, NOT_IMPLEMENTED)]
    steps += [
        (IF_EQUAL, 0, 2, mremap),
        (LOAD, 0, 0, 36),  # the high word of mremap's new length
        (IF_AT_LEAST, 5, 7, 2),
        (IF_EQUAL, 0, 6, mmap),
        (LOAD, 0, 0, 32),
        (IF_EQUAL, 4, 0, 0),  # PROT_NONE only reserves addresses, as node does
        (LOAD, 0, 0, 28),  # the high word of mmap's length
        (IF_AT_LEAST, 0, 2, 2),
        (IF_AT_LEAST, 1, 0, 0x8000),
        (RETURN, 0, 0, KILL),
        (RETURN, 0, 0, ALLOW),
    ]
    return b"".join(struct.pack("HBBI", *step) for step in steps)


def confine(limits: dict[str, int]) -> None:
    """Runs in the child. Its rlimits are backstops, set well above what is watched."""
    for name, value in (
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_STACK, STACK_BYTES),
        (resource.RLIMIT_NOFILE, 256),
        (resource.RLIMIT_NPROC, 4 * limits["tasks"]),
        (resource.RLIMIT_FSIZE, 2 * limits["disk_bytes"]),
    ):
        resource.setrlimit(name, (value, value))
    code = syscall_filter()
    steps = ctypes.create_string_buffer(code)
    program = ctypes.create_string_buffer(
        struct.pack("HP", len(code) // 8, ctypes.addressof(steps))
    )
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(program))


def exceeded_resource(limits: dict[str, int]) -> str | None:
    """Add up every other process in the sandbox."""
    tasks = resident = mapped = 0
    for process in Path("/proc").iterdir():
        if not process.name.isdigit() or process.name == "1":
            continue
        with contextlib.suppress(OSError, ValueError):  # it ended meanwhile
            # A main thread that has exited shows no memory, so ask all threads.
            threads = [
                (task / "statm").read_text().split() for task in (process / "task").iterdir()
            ]
            tasks += len(threads)
            mapped += max(int(pages[0]) for pages in threads) * resource.getpagesize()
            resident += max(int(pages[1]) for pages in threads) * resource.getpagesize()
    if tasks > limits["tasks"]:
        return "processes"
    if resident > limits["memory_bytes"] or mapped > ADDRESS_SPACE_BYTES:
        return "memory"
    disk = os.statvfs("/tmp")
    used = (disk.f_blocks - disk.f_bfree) * disk.f_frsize + (disk.f_files - disk.f_ffree) * 4096
    return "disk" if used > limits["disk_bytes"] else None


def watch(
    child: subprocess.Popen[bytes], limits: dict[str, int], output: dict[int, bytearray]
) -> str | None:
    """Collect output until the command ends, or return the first limit that it passes."""
    deadline = time.monotonic() + limits["seconds"]
    pipes = list(output)
    while True:
        ended = child.poll() is not None
        ready = select.select(pipes, [], [], 0 if ended else POLL_SECONDS)[0]
        for pipe in ready:
            chunk = os.read(pipe, 1 << 16)
            output[pipe] += chunk
            if not chunk:
                pipes.remove(pipe)
            if len(output[pipe]) > limits["output_bytes"]:
                return "output"
        exceeded = exceeded_resource(limits)
        if exceeded or (ended and not ready):
            return exceeded
        if time.monotonic() > deadline:
            return "time"


def exceeded_at_exit(status: int, limits: dict[str, int]) -> str | None:
    """Catch what happened between two polls."""
    peak_bytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    if peak_bytes > limits["memory_bytes"] or -status in (signal.SIGSYS, signal.SIGKILL):
        return "memory"
    return "disk" if -status == signal.SIGXFSZ else None


def run(job: dict[str, Any]) -> dict[str, object]:
    folder, limits = Path(job["folder"]), job["limits"]
    folder.mkdir()
    for name, data in job["files"].items():
        (folder / name).write_bytes(base64.b64decode(data))
        (folder / name).chmod(0o755)
    stdin = Path("/tmp/stdin")
    stdin.write_bytes(base64.b64decode(job["stdin"]))
    with stdin.open("rb") as source:
        child = subprocess.Popen(
            job["argv"],
            cwd=folder,
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=lambda: confine(limits),
        )
    assert child.stdout and child.stderr
    stdout, stderr = bytearray(), bytearray()
    pipes = {child.stdout.fileno(): stdout, child.stderr.fileno(): stderr}
    exceeded = watch(child, limits, pipes) or exceeded_at_exit(child.returncode, limits)
    # Whatever left this group dies with the namespace, once the report is written.
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
    collected = None
    if job["collect"] and not exceeded and child.returncode == 0:
        collected = base64.b64encode((folder / job["collect"]).read_bytes()).decode()
    return {
        "status": None if exceeded else child.returncode,
        "exceeded": exceeded,
        "stdout": base64.b64encode(stdout).decode(),
        "stderr": base64.b64encode(stderr).decode(),
        "collected": collected,
    }


def main() -> None:
    # The command shares our user. Without a handler, process 1 ignores its signals; when not
    # dumpable, our memory and our report channel are closed to it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    prctl(PR_SET_DUMPABLE, 0)
    try:
        report = run(json.load(sys.stdin))
    except (OSError, subprocess.SubprocessError) as error:
        report = {"error": f"the sandbox could not run the command: {error}"}
    json.dump(report, sys.stdout)


if __name__ == "__main__":
    main()
