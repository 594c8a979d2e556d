"""How long scoring takes in the container, against bubblewrap. Run it with `make bench-sandbox`.

A round opens the sandbox and, with an empty cache, compiles cases of the built-in canary suite
and tries every control on them, on all cores. Rounds alternate, so that other work on the
machine weighs on both.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from sealbench.base.progress import ignore_events
from sealbench.scoring.grading import measure_baselines
from sealbench.suites.canary.builtin import canary_records
from sealbench.suites.cases import Selection, make_cases
from sealbench.suites.registry import find_suite
from sealbench.verifier.binary_cache import BinaryCache
from sealbench.verifier.bubblewrap import Bubblewrap
from sealbench.verifier.choice import open_docker
from sealbench.verifier.verifier import Verifier


def score(open_sandbox, cases, limit):
    with tempfile.TemporaryDirectory() as cache:
        started = time.monotonic()
        verifier = Verifier(open_sandbox(), BinaryCache(Path(cache)))
        slots = cases.sample_ids(Selection(limit=limit))
        return measure_baselines(cases, slots, verifier, ignore_events), time.monotonic() - started


def main(limit=93, rounds=3):
    cases = make_cases(find_suite("canary"), canary_records(), origin="built-in")
    open_docker().close()  # builds the image, if need be
    ratios = []
    for _ in range(rounds):
        (here, bare), (there, contained) = (
            score(s, cases, limit) for s in (Bubblewrap, open_docker)
        )
        ratios.append(contained / bare)
        verdicts = "the same" if here == there else "OTHER"
        print(f"bubblewrap {bare:.1f} s, container {contained:.1f} s, {verdicts} verdicts")
    print(f"{limit} cases: the container takes {statistics.median(ratios):.2f} times as long")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
