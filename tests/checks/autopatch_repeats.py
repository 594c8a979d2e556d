"""Grades every fix, wrong fix and control of autopatch again and again, and compares the verdicts.

    python -m tests.checks.autopatch_repeats [REPEATS]

It needs a Docker engine. Each sandbox builds the programs once, into an empty cache, and runs
them in every repeat. Every other repeat competes with a spinning process on one core.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from sealbench.base.parallel import map_on_cores
from sealbench.suites.autopatch.controls import control_replies
from sealbench.suites.autopatch.patches import fenced
from sealbench.verifier.binary_cache import BinaryCache
from sealbench.verifier.bubblewrap import Bubblewrap
from sealbench.verifier.choice import open_docker
from sealbench.verifier.verifier import Verifier
from tests.support.autopatch import NAMES, grade, library
from tests.support.load import rivals


def replies(name):
    own = library(name)
    diffs = {**own.fixes, **own.wrong_fixes}
    return {label: fenced(diff) for label, diff in diffs.items()} | control_replies(own)


def verdicts(verifier):
    def of_case(name):
        return {(name, k): grade(name, reply, verifier) for k, reply in replies(name).items()}

    found = map_on_cores(of_case, NAMES, "", lambda event: None)
    return {key: graded for case in found for key, graded in case.items()}


def check(repeats, cache):
    first, differences = None, 0
    sandboxes = {"bubblewrap": Bubblewrap(), "container": open_docker()}
    verifiers = {k: Verifier(box, BinaryCache(cache / k)) for k, box in sandboxes.items()}
    for repeat in range(repeats):
        for where, verifier in verifiers.items():
            with rivals(repeat % 2):
                found = verdicts(verifier)
            first = first or found
            wrong = [k for k in found if found[k] != first[k] or found[k].score != ("fix-" in k[1])]
            differences += len(wrong)
            print(
                f"{where}, repeat {repeat + 1}: {len(found)} verdicts, wrong: {wrong}", flush=True
            )
    for (label, verdict), count in sorted(
        Counter((k[1], g.verdict) for k, g in first.items()).items()
    ):
        print(f"{count:3} {label}: {verdict}")
    return differences


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(bool(check(int(sys.argv[1]) if sys.argv[1:] else 10, Path(folder))))
