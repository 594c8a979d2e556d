"""Process 1 of the verifier container: runs one job at a time, each under a throwaway user.

A container cannot give a job namespaces of its own without far more privilege than this. So a
job has the whole container, which is wiped before the next. It runs beside supervisor.py, on
the image's own Python, as root with only the capabilities to change user and group.
"""

import contextlib
import fcntl
import hashlib
import itertools
import json
import marshal
import os
import select
import signal
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

if TYPE_CHECKING or __package__:
    from sealbench.verifier import supervisor
else:
    import supervisor

PROTOCOL = 2  # rises when an older image could not take our jobs
FILES = ("service.py", "supervisor.py")
SEND_SHARED = b"send the shared file"
KEPT_FILES = 4
JOB_USERS = range(20000, 60000)  # within what a rootless engine maps
WATCHER = 19999
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "PWD": "/"}
OPEN_TO_ALL = ("/dev/mqueue", "/dev/shm")
WIPE = "chmod -Rf u+rwx /tmp; exec find /tmp -mindepth 1 -delete"

framed, LENGTH = supervisor.framed, supervisor.LENGTH
shared_files: dict[str, int] = {}  # descriptors by digest, the oldest first


def fingerprint() -> str:
    """An image whose own differs from ours is stale, and is built again."""
    sources = (Path(__file__).with_name(name).read_bytes() for name in FILES)
    return hashlib.sha256(b"\0".join(sources)).hexdigest()


def read_frame(read: Callable[[int], bytes]) -> bytes:
    """`read` gives fewer bytes than asked only at the end of the stream."""
    if len(header := read(LENGTH.size)) == LENGTH.size:
        (length,) = LENGTH.unpack(header)
        if len(message := read(length)) == length:
            return message
    raise EOFError("the channel closed")


def fork_for(user: int, work: Callable[[], object]) -> int:
    """The child owns the user's files and may signal its processes, but not the reverse."""
    if child := os.fork():
        return child
    try:
        os.setgroups([])
        os.setresgid(user, user, user)
        os.setresuid(WATCHER, user, 0)
        work()
    finally:
        os._exit(0)


def supervise(job: dict[str, Any], to_service: int) -> None:
    with os.fdopen(to_service, "wb") as channel:
        try:
            supervisor.filter_syscalls()
            answer = framed(supervisor.run(**job), b"")
        except OSError as error:
            answer = framed(b"", f"the sandbox could not run the command: {error}".encode())
        end_processes()
        with contextlib.suppress(OSError):  # most jobs leave only plain files in their folder
            for path in Path("/tmp/job").iterdir():
                path.unlink()
            Path("/tmp/job").rmdir()
            Path("/tmp/stdin").unlink()
        channel.write(answer)


def end_processes() -> None:
    """All those of the user that we act as."""
    with contextlib.suppress(ProcessLookupError):
        os.kill(-1, signal.SIGKILL)


def wipe() -> None:
    supervisor.drop_other_users()
    os.execv("/bin/sh", ["sh", "-c", WIPE])


def clear_away(user: int, reported: bool) -> None:
    """A watcher that reported has ended the job's processes already."""
    if not reported:
        os.waitpid(fork_for(user, end_processes), 0)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()  # every orphan is ours
    if any(Path("/tmp").iterdir()):
        os.waitpid(fork_for(user, wipe), 0)
        if any(Path("/tmp").iterdir()):
            sys.exit("the verifier could not wipe a job's files, so it takes no more jobs")


def answer(job: dict[str, Any], requests: BinaryIO) -> bytes:
    """The report and the complaint. A client that hangs up ends its job."""
    user = JOB_USERS[int.from_bytes(os.urandom(4)) % len(JOB_USERS)]  # `random` slows each fork
    from_watcher, to_service = os.pipe()
    watcher = fork_for(user, lambda: supervise(job, to_service))
    os.close(to_service)
    with os.fdopen(from_watcher, "rb") as channel:
        abandoned = requests in select.select([channel, requests], [], [])[0]
        frames = b"" if abandoned else channel.read()
    os.kill(watcher, signal.SIGKILL)
    clear_away(user, reported=bool(frames))
    return frames or framed(b"", b"")


def keep_shared(data: bytes) -> None:
    if len(shared_files) == KEPT_FILES:
        os.close(shared_files.pop(next(iter(shared_files))))
    shared_files[hashlib.sha256(data).hexdigest()] = supervisor.sealed_file(data)


def serve(requests: BinaryIO, send: Callable[[bytes], object], greeting: bytes) -> None:
    with contextlib.suppress(EOFError, ConnectionError):
        send(framed(greeting))
        while True:
            job = marshal.loads(read_frame(requests.read))
            if "shared" in job:
                name, digest = job["shared"]
                if digest not in shared_files:
                    send(framed(b"", SEND_SHARED))
                    keep_shared(read_frame(requests.read))
                job["shared"] = (name, shared_files[digest])
            send(answer(job, requests))


def listen(folder: Path) -> socket.socket:
    """Take the first name that no other replica holds. The lock lasts as long as we do."""
    for number in itertools.count():
        lock = os.open(folder / f"{number}.lock", os.O_CREAT | os.O_RDWR, 0o600)
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
    pending = folder / f"{number}.new"
    pending.unlink(missing_ok=True)
    listener = socket.create_server(str(pending), family=socket.AF_UNIX)
    pending.chmod(0o666)  # for the harness, whatever its user; a job cannot enter the folder
    pending.replace(pending.with_suffix(".sock"))
    return listener


def write_out(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def main() -> None:
    """Serves a socket in the folder that is named, or else standard input until it closes."""
    if os.getpid() != 1:
        sys.exit("the verifier must be process 1 of a container of its own")
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    image = os.environ.get("SEALBENCH_IMAGE") or None
    greeting = json.dumps({"protocol": PROTOCOL, "code": fingerprint(), "image": image}).encode()
    os.environ.clear()
    os.environ.update(ENVIRONMENT)
    os.umask(0o022)
    for folder in map(Path, OPEN_TO_ALL):
        with contextlib.suppress(FileNotFoundError):
            folder.chmod(0o700)
    if len(sys.argv) == 1:
        serve(sys.stdin.buffer, write_out, greeting)
        return
    listener = listen(Path(sys.argv[1]))
    while True:
        with listener.accept()[0] as connection, connection.makefile("rb") as requests:
            serve(requests, connection.sendall, greeting)


if __name__ == "__main__":
    main()
