"""Sets up the pinned semgrep: one static executable, taken from its wheel."""

import hashlib
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from filelock import FileLock

from sealbench.base.errors import SandboxError
from sealbench.verifier.sandbox import Sandbox, tool_folder
from sealbench_profiles import OnProgress, ignore_progress

VERSION = "1.51.0"  # upstream's. Later ones give other verdicts, or scan nothing.
TOOL = f"semgrep-{VERSION}"
EXECUTABLE = "osemgrep"  # semgrep-core acts as the whole scanner only under this name
RELEASE_SHA256 = (
    "595ade2eead340cc0b43589ba04086f4188ce52d008279ffa1cde3bf422131c8",
    "aa911c9609c8599bea74b329ad44bbc560f33525f6e8144a15383079cb770aa2",
    "c0347884daedf3150682972c957a04cd847b9a7fa8c24bbfe04622897948244c",
    "c7d5cefe9c50345764d633d2d24b357f6753708928a5cf5c9fb807bf80d7e1a0",
    "f1386c233981cfbf5668352daf2d35d3bb370bf918a9d8180455d7a8ec2dc5e8",
)
EXECUTABLE_SHA256 = (  # in the wheels for x86_64 and aarch64
    "eac2485fe211d15313841f5c78cef332beca02508745f59b325e99f82d76410c",
    "fc2d9cae85701ad78b0bae03a05d869dbf88ca79e6e2ab052f4ed8f7f19fc704",
)


def set_up_semgrep(sandbox: Sandbox, progress: OnProgress = ignore_progress) -> None:
    folder = tool_folder(TOOL)
    if sandbox.brings_tools or _is_whole(folder / EXECUTABLE):
        return
    progress(f"Setting up semgrep {VERSION} (once)", 0, None)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            if not _is_whole(folder / EXECUTABLE):
                _unpack_wheel(Path(scratch)).rename(folder / EXECUTABLE)
    except OSError as error:
        raise SandboxError(
            f"Could not set up semgrep in {folder}: {error}. "
            "Fix: set XDG_CACHE_HOME to a writable folder with 300 MB free"
        ) from error


def _is_whole(executable: Path) -> bool:
    try:
        stat = executable.stat()
        return _sha256(executable, stat.st_ino, stat.st_ctime_ns) in EXECUTABLE_SHA256
    except OSError:
        return False


@cache
def _sha256(path: Path, *version: int) -> str:
    """Read again only when `version` shows that the file has changed."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _unpack_wheel(scratch: Path) -> Path:
    from uv import find_uv_bin

    hashes = " ".join(f"--hash=sha256:{sha256}" for sha256 in RELEASE_SHA256)
    command = [find_uv_bin(), "pip", "install", "--no-cache", "--no-deps", "--no-build"]
    command += ["--require-hashes", "-r", "-", "--python", sys.executable, "--target", str(scratch)]
    done = subprocess.run(
        command, input=f"semgrep=={VERSION} {hashes}", capture_output=True, text=True, cwd=scratch
    )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2].strip()
        raise SandboxError(
            f"Could not install semgrep {VERSION} ({cause}). It is fetched once from the Python "
            "package index: run `sealbench setup` with a network, or copy "
            f"{tool_folder(TOOL)} from another machine."
        )
    executable = scratch / "semgrep" / "bin" / "semgrep-core"
    executable.chmod(0o755)
    return executable
