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
import secrets
import select
import signal
import socket
import struct
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING or __package__:
    from sealbench.verifier import supervisor
else:
    import supervisor

PROTOCOL = 1
FILES = ("service.py", "supervisor.py")
LENGTH = struct.Struct("!Q")
JOB_USERS = range(20000, 60000)  # within what a rootless engine maps
WATCHER = 19999
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "PWD": "/"}
OPEN_TO_ALL = ("/dev/mqueue", "/dev/shm")
WIPE = "chmod -Rf u+rwx /tmp; exec find /tmp -mindepth 1 -delete"


def fingerprint() -> str:
    sources = (Path(__file__).with_name(name).read_bytes() for name in FILES)
    return hashlib.sha256(b"\0".join(sources)).hexdigest()


def framed(*messages: bytes) -> bytes:
    return b"".join(LENGTH.pack(len(message)) + message for message in messages)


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


def supervise(job: bytes, to_service: int) -> None:
    with os.fdopen(to_service, "wb") as channel:
        try:
            answer = framed(supervisor.run(**marshal.loads(job)), b"")
        except OSError as error:
            answer = framed(b"", f"the sandbox could not run the command: {error}".encode())
        channel.write(answer)


def wipe() -> None:
    supervisor.drop_other_users()
    os.execv("/bin/sh", ["sh", "-c", WIPE])


def clear_away(user: int) -> None:
    os.waitpid(fork_for(user, lambda: os.kill(-1, signal.SIGKILL)), 0)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()  # every orphan is ours
    os.waitpid(fork_for(user, wipe), 0)
    if any(Path("/tmp").iterdir()):
        sys.exit("the verifier could not wipe a job's files, so it takes no more jobs")


def answer(job: bytes, requests: BinaryIO) -> bytes:
    """The report and the complaint. A client that hangs up ends its job."""
    user = secrets.choice(JOB_USERS)
    from_watcher, to_service = os.pipe()
    watcher = fork_for(user, lambda: supervise(job, to_service))
    os.close(to_service)
    with os.fdopen(from_watcher, "rb") as channel:
        abandoned = requests in select.select([channel, requests], [], [])[0]
        frames = b"" if abandoned else channel.read()
    os.kill(watcher, signal.SIGKILL)
    clear_away(user)
    return frames or framed(b"", b"")


def serve(requests: BinaryIO, send: Callable[[bytes], object], greeting: bytes) -> None:
    with contextlib.suppress(EOFError, ConnectionError):
        send(framed(greeting))
        while True:
            send(answer(read_frame(requests.read), requests))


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
