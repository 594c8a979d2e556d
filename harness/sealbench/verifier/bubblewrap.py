"""A sandbox made of Linux namespaces: a fresh one for each job."""

import os
import shutil
import subprocess
import tempfile
import threading
import weakref
from pathlib import Path

from sealbench.errors import SandboxError
from sealbench.verifier.sandbox import (
    GRACE_SECONDS,
    TOOLS_FOLDER,
    Exit,
    Job,
    decode_report,
    encode_job,
    supervisor_source,
    tool_folder,
)

NOBODY = 65534
# The distribution's own files. /usr/local and /usr/src hold what people put there.
SYSTEM_FOLDERS = (
    *("/usr/bin", "/usr/include", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share"),
    *("/bin", "/lib", "/lib64", "/etc/alternatives"),
)
INSTALL = "sudo apt-get install bubblewrap python3"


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
        self._supervisor = supervisor_source()
        self._readable_copies: dict[Path, Path] = {}
        self._copying = threading.Lock()
        try:
            self.run(Job(["true"]))
        except SandboxError as error:
            raise SandboxError(
                f"No sandbox: bubblewrap cannot run a job here ({error}). It needs "
                f"/usr/bin/python3 ({INSTALL}) and unprivileged user namespaces, which "
                "containers and Ubuntu's AppArmor rules deny by default; see docs/sandbox.md."
            ) from error

    def describe(self) -> str:
        return self._ask("--version").strip()

    def run(self, job: Job) -> Exit:
        # The kernel exempts root from the process limit, even behind --uid.
        user = NOBODY if os.geteuid() == 0 else None
        try:
            done = subprocess.run(
                self._command(job),
                input=encode_job(job),
                capture_output=True,
                timeout=job.limits.seconds + GRACE_SECONDS,
                cwd="/",
                env={},
                user=user,
                group=user,
                extra_groups=[] if user else None,
                start_new_session=True,  # Ctrl-C is for us, not a failure of the sandbox
            )
        except subprocess.TimeoutExpired:
            raise SandboxError("the sandbox did not report in time") from None
        except OSError as error:
            raise SandboxError(f"bubblewrap did not start: {error}") from error
        return decode_report(done.stdout, done.stderr.decode(errors="replace"))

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
            command += ["--size", str(2 * job.limits.disk_bytes)]
        command += ["--tmpfs", "/tmp"]
        command += ["--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/"]
        return [*command, "python3", "-I", "-S", "-c", self._supervisor]
