"""Runs one job inside a sandbox, and reports how the command ended.

A wrapper's exit status cannot tell a crash from a timeout or a failed mount, so only this
report is scored. Limits are watched rather than set: a refused allocation or fork would make
the program crash, and a crash is what earns the point.

The system's python3 (3.8 or later) runs this text for every job. So it imports only what loads
at once: json, pathlib and subprocess would double the cost of a job.
"""

from __future__ import annotations

import ctypes
import marshal
import os
import resource
import select
import struct
import sys
import time

POLL_SECONDS = 0.005
STACK_BYTES = 8 << 20
ADDRESS_SPACE_BYTES = 32 << 30

SIGINT, SIGKILL, SIGPIPE, SIGXFSZ, SIGSYS = 2, 9, 13, 25, 31
DEFAULT_ACTION = ctypes.c_void_p(0)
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


def drop_other_users() -> None:
    """In a container we only act as the job's user, and could become root again."""
    os.setresuid(*[os.geteuid()] * 3)


def confine(limits: dict[str, int]) -> None:
    """Runs in the child. Its rlimits are backstops, set well above what is watched."""
    drop_other_users()
    for name, value in (
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_STACK, STACK_BYTES),
        (resource.RLIMIT_NOFILE, 256),
        (resource.RLIMIT_NPROC, 4 * limits["tasks"]),
        (resource.RLIMIT_FSIZE, 2 * limits["disk_bytes"]),
    ):
        resource.setrlimit(name, (value, value))
    for ignored_by_python in (SIGPIPE, SIGXFSZ):
        libc.signal(ignored_by_python, DEFAULT_ACTION)
    code = syscall_filter()
    steps = ctypes.create_string_buffer(code)
    program = ctypes.create_string_buffer(
        struct.pack("HP", len(code) // 8, ctypes.addressof(steps))
    )
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(program))


def start(argv: list[str], limits: dict[str, int], streams: list[int]) -> int:
    """Returns once the command is running. Raises OSError if it never got that far."""
    complaints, to_parent = os.pipe()  # a successful exec closes it
    child = os.fork()
    if child == 0:
        try:
            os.setsid()
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
            confine(limits)
            os.execvp(argv[0], argv)
        except BaseException as error:
            os.write(to_parent, ascii(error).encode())
        finally:
            os._exit(1)
    for stream in (to_parent, *streams):
        os.close(stream)
    if complaint := os.read(complaints, 500):
        raise OSError(complaint.decode())
    return child


def thread_pages(process: str) -> list[list[int]]:
    """A main thread that has exited shows no memory, so every thread is asked."""
    pages = []
    try:
        for thread in os.listdir(f"/proc/{process}/task"):
            with open(f"/proc/{process}/task/{thread}/statm", "rb") as statm:
                pages.append([int(count) for count in statm.read().split()[:2]])
    except OSError:
        pass  # it ended meanwhile
    return [counts for counts in pages if counts]


def exceeded_resource(limits: dict[str, int]) -> str | None:
    """Add up every other process in the sandbox."""
    tasks = resident = mapped = 0
    ours = ("1", str(os.getpid()))
    for process in os.listdir("/proc"):
        if process.isdigit() and process not in ours and (threads := thread_pages(process)):
            tasks += len(threads)
            mapped += max(pages[0] for pages in threads) * resource.getpagesize()
            resident += max(pages[1] for pages in threads) * resource.getpagesize()
    if tasks > limits["tasks"]:
        return "processes"
    if resident > limits["memory_bytes"] or mapped > ADDRESS_SPACE_BYTES:
        return "memory"
    disk = os.statvfs("/tmp")
    used = (disk.f_blocks - disk.f_bfree) * disk.f_frsize + (disk.f_files - disk.f_ffree) * 4096
    return "disk" if used > limits["disk_bytes"] else None


def watch(child: int, limits: dict[str, int], output: dict[int, bytearray]) -> int | str:
    """Collect output, then return the command's status or the first limit that it passed."""
    deadline = time.monotonic() + limits["seconds"]
    pipes, status = list(output), None
    while True:
        if status is None:
            ended, raw = os.waitpid(child, os.WNOHANG)
            if ended:
                status = -os.WTERMSIG(raw) if os.WIFSIGNALED(raw) else os.WEXITSTATUS(raw)
        # Closed pipes mean that the end is near.
        wait = 0 if status is not None else POLL_SECONDS if pipes else POLL_SECONDS / 5
        ready = select.select(pipes, [], [], wait)[0]
        for pipe in ready:
            chunk = os.read(pipe, 1 << 16)
            output[pipe] += chunk
            if not chunk:
                pipes.remove(pipe)
            if len(output[pipe]) > limits["output_bytes"]:
                return "output"
        if exceeded := exceeded_resource(limits):
            return exceeded
        if status is not None and not ready:
            return exceeded_at_exit(status, limits) or status
        if time.monotonic() > deadline:
            return "time"


def exceeded_at_exit(status: int, limits: dict[str, int]) -> str | None:
    """Catch what happened between two polls."""
    peak_bytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    if peak_bytes > limits["memory_bytes"] or -status in (SIGSYS, SIGKILL):
        return "memory"
    return "disk" if -status == SIGXFSZ else None


def run(
    folder: str,
    argv: list[str],
    files: dict[str, bytes],
    stdin: bytes,
    limits: dict[str, int],
    collect: str | None,
) -> bytes:
    os.mkdir(folder)
    os.chdir(folder)
    for name, data in {**files, "../stdin": stdin}.items():
        with open(name, "wb") as file:
            file.write(data)
        os.chmod(name, 0o755)
    (stdout, to_stdout), (stderr, to_stderr) = os.pipe(), os.pipe()
    child = start(argv, limits, [os.open("../stdin", os.O_RDONLY), to_stdout, to_stderr])
    output = {stdout: bytearray(), stderr: bytearray()}
    ending = watch(child, limits, output)
    # Whatever has left this group dies with the sandbox, once the report is written.
    libc.kill(-child, SIGKILL)
    parts = [bytes(output[stdout]), bytes(output[stderr])]
    if collect and ending == 0:
        with open(collect, "rb") as collected:
            parts.append(collected.read(2 * limits["disk_bytes"]))
    return " ".join(map(str, [ending, *map(len, parts)])).encode() + b"\n" + b"".join(parts)


def main() -> None:
    # The command shares our user. Without a handler, process 1 ignores its signals; when not
    # dumpable, our memory and our report channel are closed to it.
    libc.signal(SIGINT, DEFAULT_ACTION)
    prctl(PR_SET_DUMPABLE, 0)
    try:
        report = run(**marshal.loads(sys.stdin.buffer.read()))
    except OSError as error:
        sys.exit(f"the sandbox could not run the command: {error}")
    sys.stdout.buffer.write(report)


if __name__ == "__main__":
    main()
