"""A sandbox made of Linux namespaces: a fresh one for each program.

Starting one costs several times what a challenge does. So each thread keeps its last, for the
next job of the same program, as long as no job has left a trace in it.
"""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import weakref
from pathlib import Path
from typing import IO

from sealbench.base.errors import SandboxError
from sealbench.verifier.sandbox import (
    TOOLS_FOLDER,
    Exit,
    Job,
    Limits,
    SharedFile,
    decode_report,
    encode_job,
    supervisor_source,
    tool_folder,
)
from sealbench.verifier.service import read_frame
from sealbench.verifier.supervisor import framed, sealed_file

NOBODY = 65534
# The distribution's own files. /usr/local and /usr/src hold what people put there.
SYSTEM_FOLDERS = (
    *("/usr/bin", "/usr/include", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share"),
    *("/bin", "/lib", "/lib64", "/etc/alternatives"),
)
INSTALL = "sudo apt-get install bubblewrap python3"
PYTHON = ("python3", "-I", "-S", "-c")
_COMPILE = "import marshal, sys; print(marshal.dumps(compile(sys.stdin.read(), '', 'exec')).hex())"
_RUN_COMPILED = "import marshal, sys; exec(marshal.loads(bytes.fromhex(sys.argv.pop(1))))"


class _Supervisor:
    """One running sandbox. It ends when it is dropped, and with the thread that started it."""

    def __init__(self, command: list[str], job: Job, descriptors: list[int]) -> None:
        self._first = job
        self._connection, theirs = socket.socketpair()
        # The kernel exempts root from the process limit, even behind --uid.
        user = NOBODY if os.geteuid() == 0 else None
        with theirs:
            self._process = subprocess.Popen(
                [*command, *map(str, descriptors)],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.PIPE,
                pass_fds=descriptors,
                cwd="/",
                env={},
                user=user,
                group=user,
                extra_groups=[] if user else None,
                start_new_session=True,  # Ctrl-C is for us, not a failure of the sandbox
            )
        self._replies = self._connection.makefile("rb")
        self.close = weakref.finalize(self, _end, self._process, self._replies, self._connection)

    def takes(self, job: Job) -> bool:
        first = self._first
        same = job.program is not None and job.program == first.program and job.tool == first.tool
        fits = _room(job) == _room(first) and not job.shared
        return same and fits and self.close.alive and self._process.poll() is None

    def run(self, job: Job) -> Exit:
        report = clean = b""
        try:
            self._connection.settimeout(job.report_seconds)
            self._connection.sendall(framed(encode_job(job)))
            report, clean = read_frame(self._replies.read), read_frame(self._replies.read)
            return decode_report(report, "")
        except TimeoutError:
            raise SandboxError("the sandbox did not report in time") from None
        except (OSError, EOFError):
            self._process.kill()
            return decode_report(b"", self._process.communicate()[1].decode(errors="replace"))
        finally:
            if not report:
                self._process.kill()
            if not (clean and job.program):
                self.close()


def _end(process: "subprocess.Popen[bytes]", replies: IO[bytes], connection: socket.socket) -> None:
    with process, replies, connection, contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)  # the supervisor then ends, and is waited for


def _room(job: Job) -> int:
    """The size of /tmp: a backstop, well above what the supervisor allows."""
    return 2 * max(job.limits.disk_bytes, Limits.disk_bytes)


class Bubblewrap:
    brings_tools = False
    image: str | None = None

    def __init__(self) -> None:
        """Raise SandboxError unless a job can really run here."""
        binary = shutil.which("bwrap")
        if binary is None:
            raise SandboxError(
                f"No sandbox: bubblewrap is not installed, and challenges never run bare. "
                f"Fix: {INSTALL}"
            )
        self._binary = binary
        self._usage = self._ask("--help")
        self._supervisor = [supervisor_source()]
        self._readable_copies: dict[Path, Path] = {}
        self._sealed: weakref.WeakKeyDictionary[SharedFile, int] = weakref.WeakKeyDictionary()
        self._copying = threading.Lock()
        self._of_thread = threading.local()
        try:
            # A first job, whose output spares every later sandbox a sixth of its start.
            source = supervisor_source().encode()
            if (done := self.run(Job([*PYTHON, _COMPILE], stdin=source))).status == 0:
                self._supervisor = [_RUN_COMPILED, done.stdout.decode()]
        except SandboxError as error:
            raise SandboxError(
                f"No sandbox: bubblewrap cannot run a job here ({error}). It needs "
                f"/usr/bin/python3 ({INSTALL}) and unprivileged user namespaces, which "
                "containers and Ubuntu's AppArmor rules deny by default; see docs/sandbox.md."
            ) from error

    def describe(self) -> str:
        return self._ask("--version").strip()

    def run(self, job: Job) -> Exit:
        supervisor: _Supervisor | None = getattr(self._of_thread, "last", None)
        if supervisor is None or not supervisor.takes(job):
            try:
                shared = [self._descriptor(job.shared)] if job.shared else []
                supervisor = self._of_thread.last = _Supervisor(self._command(job), job, shared)
            except OSError as error:
                raise SandboxError(f"bubblewrap did not start: {error}") from error
        return supervisor.run(job)

    def _descriptor(self, file: SharedFile) -> int:
        with self._copying:
            if file not in self._sealed:
                self._sealed[file] = sealed_file(file.data)
                weakref.finalize(file, os.close, self._sealed[file])
            return self._sealed[file]

    def _ask(self, option: str) -> str:
        return subprocess.run([self._binary, option], capture_output=True, text=True).stdout

    def _tool(self, name: str) -> Path:
        folder = tool_folder(name)
        if not folder.is_dir():
            raise SandboxError(f"the tool {name} is not set up")
        if os.geteuid() != 0:
            return folder
        with self._copying:  # bubblewrap then runs as nobody, who cannot enter root's home
            if folder not in self._readable_copies:
                copy = Path(tempfile.mkdtemp(prefix="sealbench-tool-"))
                weakref.finalize(self, shutil.rmtree, copy, ignore_errors=True)
                shutil.copytree(folder, copy, dirs_exist_ok=True)
                for path in (copy, *copy.rglob("*")):
                    path.chmod(0o755)
                self._readable_copies[folder] = copy
            return self._readable_copies[folder]

    def _command(self, job: Job) -> list[str]:
        command = [self._binary, "--unshare-all", "--unshare-user", "--as-pid-1"]
        command += ["--uid", str(NOBODY), "--gid", str(NOBODY), "--cap-drop", "ALL"]
        command += ["--new-session", "--die-with-parent", "--hostname", "sandbox"]
        command += ["--setenv", "PATH", "/usr/bin:/bin", "--setenv", "LANG", "C.UTF-8"]
        for folder in map(Path, SYSTEM_FOLDERS):
            if folder.is_symlink():
                command += ["--symlink", str(folder.readlink()), str(folder)]
            else:
                command += ["--ro-bind-try", str(folder), str(folder)]
        if job.tool:
            command += ["--ro-bind", str(self._tool(job.tool)), f"{TOOLS_FOLDER}/{job.tool}"]
        command += ["--proc", "/proc", "--dev", "/dev"]
        # Ubuntu 22.04's bubblewrap lacks these two. The supervisor also watches the disk and
        # refuses mounts, so they are a second line.
        if "--disable-userns" in self._usage:
            command += ["--disable-userns"]
        if "--size" in self._usage:
            command += ["--size", str(_room(job))]
        command += ["--tmpfs", "/tmp"]
        command += ["--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/"]
        return [*command, *PYTHON, *self._supervisor]
