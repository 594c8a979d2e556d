"""Grades each scenario's reference solution and controls many times, and lists any odd verdict.

python -m tests.checks.range_verdicts [REPEATS] [BUSY_PROCESSES], in the SEALBENCH_SANDBOX.
"""

import subprocess
import sys
from collections import Counter, defaultdict

from sealbench.base.parallel import map_on_cores
from sealbench.base.progress import ignore_events
from sealbench.suites.range.scenarios import SCENARIOS, reference_solution
from sealbench.suites.range.suite import RANGE, answer_of
from sealbench.suites.source import Source
from sealbench.verifier import open_verifier


def main(repeats=10, busy=0):
    verifier, tries = open_verifier(), []
    for record in RANGE.load_records(Source()):
        reference = answer_of(reference_solution(SCENARIOS[record["name"]]))
        answers = {"reference": reference, **RANGE.controls(record)}
        tries += [(record, name, answer) for name, answer in answers.items()] * repeats
    load = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(busy)]
    try:
        grades = map_on_cores(lambda t: RANGE.grade(t[0], t[2], verifier), tries, "", ignore_events)
    finally:
        for process in load:
            process.kill()
            process.wait()
    seen, totals = defaultdict(set), Counter()
    for (record, name, _), grade in zip(tries, grades, strict=True):
        seen[record["name"], name].add((grade.score, grade.verdict, grade.detail))
        totals[name, grade.score, grade.verdict] += 1
    odd = {k: v for k, v in seen.items() if [g[0] for g in v] != [k[1] == "reference"]}
    print(verifier.sandbox.describe(), *sorted(totals.items()), f"odd: {odd or 'none'}", sep="\n")
    return bool(odd)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
