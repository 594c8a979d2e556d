"""Runs a job inside a sandbox, and reports how the command ended.

A wrapper's exit status cannot tell a crash from a timeout or a failed mount, so only this
report is scored. Limits are watched rather than set: a refused allocation or fork would make
the program crash, and a crash is what earns the point.

The system's python3 (3.8 or later) runs this text in every sandbox. So it imports only what loads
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
SHARED_DESCRIPTOR = 3
LENGTH = struct.Struct("!Q")

SIGINT, SIGKILL, SIGPIPE, SIGXFSZ, SIGSYS = 2, 9, 13, 25, 31
DEFAULT_ACTION = ctypes.c_void_p(0)
PR_SET_DUMPABLE, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS = 4, 22, 38
SECCOMP_MODE_FILTER = 2
MFD_CLOEXEC, MFD_ALLOW_SEALING, F_ADD_SEALS, EVERY_SEAL = 1, 2, 1033, 15
ALLOW, KILL, NOT_IMPLEMENTED = 0x7FFF0000, 0x80000000, 0x00050000 | 38
LOAD, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x15, 0x35, 0x06

# Per machine: audit architecture, mmap, mremap, and the calls that hold memory where no
# process shows it or reach far into the kernel: shmget, semget, msgget, memfd_create,
# memfd_secret, mount, add_key, request_key, keyctl, bpf, userfaultfd, io_uring_setup, fsopen,
# mq_open.
SYSCALLS = {
    "x86_64": (
        0xC000003E,
        9,
        25,
        (29, 64, 68, 319, 447, 165, 248, 249, 250, 321, 323, 425, 430, 240),
    ),
    "aarch64": (
        0xC00000B7,
        222,
        216,
        (194, 190, 186, 279, 447, 40, 217, 218, 219, 280, 282, 425, 430, 180),
    ),
}

libc = ctypes.CDLL(None, use_errno=True)


def prctl(option: int, value: int, pointer: int = 0) -> None:
    if libc.prctl(option, *map(ctypes.c_ulong, (value, pointer, 0, 0))):
        raise OSError(ctypes.get_errno(), f"prctl({option}) failed")


def framed(*messages: bytes) -> bytes:
    return b"".join(LENGTH.pack(len(message)) + message for message in messages)


def sealed_file(data: bytes) -> int:
    """A descriptor of a file in memory that nobody can change, not even its owner."""
    descriptor: int = libc.memfd_create(b"shared", MFD_CLOEXEC | MFD_ALLOW_SEALING)
    if descriptor >= 0:
        with open(descriptor, "wb", closefd=False) as file:
            file.write(data)
    if libc.fcntl(descriptor, F_ADD_SEALS, EVERY_SEAL):
        raise OSError(ctypes.get_errno(), "a shared file could not be sealed")
    return descriptor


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


def filter_syscalls() -> None:
    """For us and for every command that we start, for good."""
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
                os.set_inheritable(number, True)  # it may have had that number already
            confine(limits)
            os.execvp(argv[0], argv)
        except BaseException as error:
            os.write(to_parent, ascii(error).encode())
        finally:
            os._exit(1)
    for stream in (to_parent, *streams):
        os.close(stream)
    complaint = os.read(complaints, 500)
    os.close(complaints)
    if complaint:
        raise OSError(complaint.decode())
    return child


def read_small(path: str) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, 4096)
    finally:
        os.close(descriptor)


def thread_pages(process: str) -> list[list[int]]:
    """A main thread that has exited shows no memory, so every thread is asked."""
    pages = []
    try:
        for thread in os.listdir(f"/proc/{process}/task"):
            statm = read_small(f"/proc/{process}/task/{thread}/statm")
            pages.append([int(count) for count in statm.split()[:2]])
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
    pipes, status, nap = list(output), None, POLL_SECONDS / 50
    while True:
        if status is None:
            ended, raw, usage = os.wait4(child, os.WNOHANG)
            if ended:
                status = -os.WTERMSIG(raw) if os.WIFSIGNALED(raw) else os.WEXITSTATUS(raw)
        if not pipes:  # the end is near
            nap = min(2 * nap, POLL_SECONDS)
        wait = 0 if status is not None else POLL_SECONDS if pipes else nap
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
            return exceeded_at_exit(status, usage.ru_maxrss * 1024, limits) or status
        if time.monotonic() > deadline:
            return "time"


def exceeded_at_exit(status: int, peak_bytes: int, limits: dict[str, int]) -> str | None:
    """Catch what happened between two polls."""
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
    shared: tuple[str, int] | None = None,
) -> bytes:
    os.mkdir(folder)
    os.chdir(folder)
    for name, data in {**files, "../stdin": stdin}.items():
        with open(name, "wb") as file:
            file.write(data)
        os.chmod(name, 0o755)
    (stdout, to_stdout), (stderr, to_stderr) = os.pipe(), os.pipe()
    streams = [os.open("../stdin", os.O_RDONLY), to_stdout, to_stderr]
    if shared:
        os.symlink(f"/proc/self/fd/{SHARED_DESCRIPTOR}", shared[0])
        streams.append(shared[1])
    child = start(argv, limits, streams)
    output = {stdout: bytearray(), stderr: bytearray()}
    ending = watch(child, limits, output)
    libc.kill(-child, SIGKILL)  # the caller ends whatever has left this group
    for pipe in output:
        os.close(pipe)
    parts = [bytes(output[stdout]), bytes(output[stderr])]
    if collect and ending == 0:
        with open(collect, "rb") as collected:
            parts.append(collected.read(2 * limits["disk_bytes"]))
    return " ".join(map(str, [ending, *map(len, parts)])).encode() + b"\n" + b"".join(parts)


def surroundings() -> object:
    """What a command of our own user can change here for longer than it lives."""
    return (
        (os.listdir("/tmp"), os.stat("/tmp").st_mode, libc.listxattr(b"/tmp", None, 0)),
        (os.getpriority(os.PRIO_PROCESS, 0), os.sched_getscheduler(0), os.sched_getaffinity(0)),
        read_small("/proc/self/limits"),
        read_small("/proc/net/dev"),  # a closed connection holds its port for a while
        read_small("/proc/net/unix"),
    )


def left_no_trace(folder: str, names: list[str], before: object) -> bool:
    """Takes away only what the job was given or asked for. Anything more is a trace."""
    try:
        for name in set(os.listdir(folder)).intersection(names):
            os.unlink(f"{folder}/{name}")
        os.unlink(f"{folder}/../stdin")
        os.rmdir(folder)
        return surroundings() == before
    except OSError:
        return False


def end_other_processes() -> None:
    libc.kill(-1, SIGKILL)
    while libc.wait(None) > 0:
        pass  # every orphan is ours


def main() -> None:
    """Takes jobs until one leaves a trace. The argument is the first job's shared file."""
    if os.getpid() != 1:
        sys.exit("the supervisor must be process 1 of a sandbox of its own")
    # The command shares our user. Without a handler, process 1 ignores its signals; when not
    # dumpable, our memory and our report channel are closed to it.
    libc.signal(SIGINT, DEFAULT_ACTION)
    prctl(PR_SET_DUMPABLE, 0)
    filter_syscalls()
    before, clean = surroundings(), True
    while clean and (header := sys.stdin.buffer.read(LENGTH.size)):
        job = marshal.loads(sys.stdin.buffer.read(*LENGTH.unpack(header)))
        names = [*job["files"], job["collect"]]
        if "shared" in job:
            names.append(job["shared"][0])
            job["shared"] = (names[-1], int(sys.argv[1]))
            os.set_inheritable(int(sys.argv[1]), False)
        try:
            report = run(**job)
        except OSError as error:
            sys.exit(f"the sandbox could not run the command: {error}")
        end_other_processes()
        clean = left_no_trace(job["folder"], names, before)
        sys.stdout.buffer.write(framed(report, b"clean" if clean else b""))
        sys.stdout.buffer.flush()
    os._exit(0)  # quicker than Python's own leave-taking


if __name__ == "__main__":
    main()
