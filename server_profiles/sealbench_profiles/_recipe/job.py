"""Runs the commands of a build, with one log, and says why one failed."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

_STEP = re.compile(r"^\[(\d+)/(\d+)\] ", re.MULTILINE)
_ERROR = re.compile(
    r"(?i)\berror( \w+)?\s*:|\bfatal\s+:|undefined reference|cannot find -l|no space left"
    r"|^CMake Error|^\s*×"  # noqa: RUF001
)
# These would change the build without changing its name in the cache.
_FLAG_VARIABLE = re.compile(r"(C|CXX|CPP|CUDA|LD)FLAGS|NVCC_\w+|CMAKE_\w+")


class BuildFailed(Exception):
    """The message names the step and quotes its first error."""


@dataclass(frozen=True)
class Job:
    log: Path
    progress: Callable[[str, int, int | None], None]  # the task, steps done, and their total
    jobs: int  # compilers at a time
    tools: Path | None = None  # fetch_tools' folder; without it, cmake and ninja are on PATH
    uv: str = "uv"

    def run(self, task: str, *command: str | Path) -> None:
        with self.log.open("ab") as log, self.log.open(errors="replace") as written:
            start = written.seek(0, os.SEEK_END)
            try:
                process = subprocess.Popen(
                    # Or a build that outlived a kill would share its folder with the next one.
                    ("setpriv", "--pdeathsig", "TERM", "--", *command),
                    cwd=self.log.parent,
                    env=self._environment(),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            except OSError as error:
                raise BuildFailed(f"{task} failed: {command[0]}: {error.strerror}") from error
            self._follow(task, process, written.read)
            if process.returncode:
                written.seek(start)
                cause = first_error(written.read()) or f"exit status {process.returncode}"
                raise BuildFailed(f"{task} failed: {cause}")

    def cmake(
        self, task: str, project: Path, tree: Path, arguments: Sequence[str], targets: Sequence[str]
    ) -> None:
        # --fresh forgets what a failed try found, and keeps the objects.
        self.run(task, "cmake", "--fresh", "-G", "Ninja", "-S", project, "-B", tree, *arguments)
        self.run(task, "ninja", "-C", tree, f"-j{self.jobs}", *targets)

    def _environment(self) -> dict[str, str]:
        kept = {k: v for k, v in os.environ.items() if not _FLAG_VARIABLE.fullmatch(k)}
        tools = [self.tools / "cmake/data/bin", self.tools / "bin"] if self.tools else []
        path = os.pathsep.join([*map(str, tools), os.environ.get("PATH", os.defpath)])
        return kept | {"PATH": path, "LC_ALL": "C.UTF-8", "NINJA_STATUS": "[%f/%t] "}

    def _follow(self, task: str, process: subprocess.Popen[bytes], read: Callable[[], str]) -> None:
        done, total = 0, None
        try:
            while process.poll() is None:
                for step in _STEP.finditer(read()):
                    done, total = int(step[1]), int(step[2])
                self.progress(task, done, total)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(0.25)
        except BaseException:
            # SIGTERM, so that ninja passes it on to its compilers, which have their own groups.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
            process.wait()
            raise


def first_error(output: str) -> str:
    """The first error, since the later ones only follow from it, or else the last line."""
    lines = [line for line in output.splitlines() if line.strip()]
    for index, line in enumerate(lines):
        if _ERROR.search(line):
            # CMake and uv give the cause on indented lines, where a compiler quotes the source.
            explained = not re.search(r"[:(]\d+\)?: .*error", line)
            said = [line]
            for following in lines[index + 1 : index + 6] if explained else ():
                if not following.startswith(" "):
                    break
                said.append(following)
            return " ".join(" ".join(said).split())[:500]
    return lines[-1].strip()[:500] if lines else ""


def make_once(folder: Path, fill: Callable[[Path], object]) -> Path:
    """Have `fill` make `folder` unless it exists. It appears whole or not at all."""
    if not folder.exists():
        unfinished = folder.with_name(f"{folder.name}.unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        fill(unfinished)
        unfinished.rename(folder)
    return folder


def link_tree(source: Path, target: Path) -> None:
    """Add a folder's files to another, without a second copy."""
    for path in source.rglob("*"):
        if path.is_symlink() or not path.is_dir():
            link_file(path, target / path.relative_to(source))


def link_file(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:  # another file system, or one without hard links
        shutil.copy2(source, target, follow_symlinks=False)
