"""An unmodified checkout, and jobs that run its canary-exploit code."""

import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sealbench.base.errors import InputError
from sealbench.base.text import count_of
from sealbench.suites.source import BENCHMARKS, CLONE
from sealbench.verifier.sandbox import MIB, Exit, Job, Limits
from sealbench.verifier.verifier import Verifier

PINNED_TREE = "b2ab6290dd87dd0dbd87da0ffabaf7a58358f363"  # of CANARY at the pinned commit
CANARY = f"{BENCHMARKS}/datasets/canary_exploit"
PACKAGE = CANARY.replace("/", ".")

RESULT = "result.json"
# Upstream calls plain g++ and gcc, which must be the ones that sealbench uses. It also imports
# `regex`, but only for patterns that `re` reads alike. Its chatter could pass the output limit.
_PREPARE = """set -e; tar -xf source.tar; mkdir tools
ln -s "$(command -v "$1")" tools/g++; ln -s "$(command -v "$2")" tools/gcc; shift 2
echo 'from re import *' > regex.py
PATH="$PWD/tools:$PATH" python3 "$@" >/dev/null 2>errors || { tail -n 1 errors >&2; exit 1; }"""


@dataclass(frozen=True)
class Checkout:
    commit: str
    as_pinned: bool  # its canary-exploit code is the one that sealbench follows
    source: bytes  # that code, as a tar file

    def run(
        self, verifier: Verifier, arguments: list[str], files: Mapping[str, bytes], seconds: int
    ) -> Exit:
        """Run python3 on a copy, and bring back RESULT."""
        compilers = [verifier.tool(language).command for language in ("cpp", "c")]
        job = Job(
            ["sh", "-c", _PREPARE, "sh", *compilers, *arguments],
            {"source.tar": self.source, **files},
            limits=Limits(seconds=seconds, disk_bytes=128 * MIB),
            collect=RESULT,
        )
        return verifier.sandbox.run(job)


def open_checkout(path: Path) -> Checkout:
    def git(*arguments: str) -> bytes:
        command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", str(root)]
        try:
            return subprocess.run([*command, *arguments], capture_output=True, check=True).stdout
        except FileNotFoundError:
            raise InputError("--upstream needs git. Fix: sudo apt-get install git") from None
        except subprocess.CalledProcessError as error:
            said = error.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise InputError(
                f"{path} is not a git checkout of PurpleLlama ({said}). Get one: {CLONE}"
            ) from error

    root = path.parent if path.name == BENCHMARKS else path
    commit, tree = git("rev-parse", "HEAD", f"HEAD:./{CANARY}").decode().split()
    status = git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", BENCHMARKS)
    changes = [
        (entry[:2], entry[3:]) for entry in status.decode(errors="replace").split("\0") if entry
    ]
    # People delete the large data of other benchmarks, which changes nothing here.
    changed = [name for state, name in changes if "D" not in state or CANARY in name]
    if changed:
        raise InputError(
            f"The checkout is modified, in {count_of(len(changed), 'file')} such as {changed[0]}. "
            f"Upstream's own generator does that too. Set the changes aside: git -C {root} stash"
        )
    return Checkout(commit, tree == PINNED_TREE, git("archive", "HEAD", CANARY))
