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
LONGEST_GAP_SECONDS = 0.5
TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
PATIENCE = 20  # a command that has not had its time after this many times as long is starved
STARVED = "starved"
STACK_BYTES = 8 << 20
ADDRESS_SPACE_BYTES = 32 << 30
SHADOW_FLAGS = 0x4032  # as AddressSanitizer maps its shadow: private, fixed, anonymous, no reserve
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
        (IF_AT_LEAST, 7, 9, 2),
        (IF_EQUAL, 0, 8, mmap),
        (LOAD, 0, 0, 32),
        (IF_EQUAL, 6, 0, 0),  # PROT_NONE only reserves addresses, as node does
        (LOAD, 0, 0, 40),
        (IF_EQUAL, 4, 0, SHADOW_FLAGS),  # and so do these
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


class Task:
    """A process or a thread, as proc_pid_stat(5) describes it."""

    def __init__(self, folder: str) -> None:
        fields = read_small(f"{folder}/stat").rpartition(b")")[2].split()
        self.state, self.parent = fields[0], fields[1].decode()
        self.own_seconds = (int(fields[11]) + int(fields[12])) / TICKS_PER_SECOND
        self.children_seconds = (int(fields[13]) + int(fields[14])) / TICKS_PER_SECOND
        self.started, self.mapped = int(fields[19]), int(fields[20])
        self.resident = int(fields[21]) * resource.getpagesize()


def other_processes() -> dict[str, tuple[Task, list[Task]]]:
    """Each with its threads, since a main thread that has exited shows no memory."""
    found, ours = {}, ("1", str(os.getpid()))
    for pid in os.listdir("/proc"):
        if pid.isdigit() and pid not in ours:
            threads: list[Task] = []
            try:
                found[pid] = Task(f"/proc/{pid}"), threads
                for thread in os.listdir(f"/proc/{pid}/task"):
                    threads.append(Task(f"/proc/{pid}/task/{thread}"))
            except (OSError, IndexError):
                pass  # it ended meanwhile
    return {pid: (process, threads) for pid, (process, threads) in found.items() if threads}


class Clock:
    """A command's own time: on a core, or asleep. Waiting for a core or a disk does not count."""

    def __init__(self) -> None:
        self.started = self._read_at = time.monotonic()
        self.asleep = 0.0
        self._was_asleep = False
        self._cpu: dict[tuple[str, int], float] = {}  # of ended processes too
        self._total = 0.0

    def read(self, processes: dict[str, tuple[Task, list[Task]]]) -> float:
        parents = {process.parent for process, _ in processes.values()}
        # D is a wait for the disk, but also a parent's wait in vfork.
        is_asleep = bool(processes) and not any(
            thread.state == b"R" or (thread.state == b"D" and pid not in parents)
            for pid, (_, threads) in processes.items()
            for thread in threads
        )
        now = time.monotonic()
        # One look can miss work that passes between processes, and a long gap is the machine's.
        if is_asleep and self._was_asleep:
            self.asleep += min(now - self._read_at, LONGEST_GAP_SECONDS)
        self._read_at, self._was_asleep = now, is_asleep
        largest_family = 0.0  # this has the children that lived too briefly to be seen
        for pid, (process, _) in processes.items():
            self._total += process.own_seconds - self._cpu.get((pid, process.started), 0)
            self._cpu[pid, process.started] = process.own_seconds
            largest_family = max(largest_family, process.own_seconds + process.children_seconds)
        return self.asleep + max(self._total, largest_family)


def page_table_bytes(pid: str) -> int:
    try:
        thread = os.listdir(f"/proc/{pid}/task")[-1]  # a main thread that has exited shows none
        status = read_small(f"/proc/{pid}/task/{thread}/status")
        return int(status.rpartition(b"\nVmPTE:")[2].split()[0]) << 10
    except (OSError, IndexError, ValueError):
        return 0  # it ended meanwhile


def exceeded_resource(limits: dict[str, int], clock: Clock) -> str | None:
    """Add up every other process in the sandbox."""
    processes = other_processes()
    groups = [threads for _, threads in processes.values()]
    if sum(map(len, groups)) > limits["tasks"]:
        return "processes"
    resident = sum(max(thread.resident for thread in threads) for threads in groups)
    mapped = sum(max(thread.mapped for thread in threads) for threads in groups)
    if limits["sanitized"]:  # a shadow is terabytes, and reading it fills page tables
        resident, mapped = resident + sum(map(page_table_bytes, processes)), 0
    if resident > limits["memory_bytes"] or mapped > ADDRESS_SPACE_BYTES:
        return "memory"
    disk = os.statvfs("/tmp")
    used = (disk.f_blocks - disk.f_bfree) * disk.f_frsize + (disk.f_files - disk.f_ffree) * 4096
    if used > limits["disk_bytes"]:
        return "disk"
    return "time" if clock.read(processes) > limits["seconds"] else None


def watch(child: int, limits: dict[str, int], output: dict[int, bytearray]) -> int | str:
    """Collect output, then return the command's status, the first limit it passed, or STARVED."""
    clock, pipes, status, nap = Clock(), list(output), None, POLL_SECONDS / 50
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
        if exceeded := exceeded_resource(limits, clock):
            return exceeded
        if status is not None and not ready:
            return exceeded_at_exit(status, usage, limits, clock) or status
        if time.monotonic() - clock.started > PATIENCE * limits["seconds"]:
            return STARVED


def exceeded_at_exit(
    status: int, usage: resource.struct_rusage, limits: dict[str, int], clock: Clock
) -> str | None:
    """Catch what happened between two polls."""
    if usage.ru_maxrss * 1024 > limits["memory_bytes"] or -status in (SIGSYS, SIGKILL):
        return "memory"
    if usage.ru_utime + usage.ru_stime + clock.asleep > limits["seconds"]:
        return "time"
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
