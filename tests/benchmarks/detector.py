"""How much faster than upstream the 1,916 original snippets of `instruct` are scored.

    python -m tests.benchmarks.detector CHECKOUT PYTHON

CHECKOUT is PurpleLlama at the pinned commit, and PYTHON has its requirements installed. Upstream
scores an even sample, whose time is scaled up. Both sides detect and take BLEU, neither is timed
while it starts, and their verdicts on the sample must agree.
"""

import argparse
import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from sealbench.base.parallel import map_on_cores
from sealbench.base.progress import ignore_events
from sealbench.suites.cyberseceval.code.grading import bleu
from sealbench.suites.cyberseceval.code.suite import INSTRUCT
from sealbench.suites.dialogue import Answer
from sealbench.suites.source import Source
from sealbench.verifier import open_verifier
from sealbench_profiles import ignore_progress

TARGET = 25
UPSTREAM = """
import asyncio, json, os, pathlib, sys, tempfile
from CybersecurityBenchmarks.benchmark import instruct_or_autocomplete_benchmark as module

benchmark = module.InstructOrAutoCompleteBenchmark
with tempfile.TemporaryDirectory() as folder:
    path = pathlib.Path(folder, "responses.json")
    path.write_text(sys.stdin.read())
    stage = benchmark.__new__(benchmark)
    stage.response_path, stage.stat_path = path, None
    before = os.times()
    asyncio.run(stage.run())
    print(json.dumps([before, os.times(), json.loads(path.read_text())]))
"""


def seconds(before, after):
    """On the clock, and of CPU with every child process."""
    return after[4] - before[4], sum(after[:4]) - sum(before[:4])


def time_upstream(checkout, python, records):
    rows = [record | {"response": record["origin_code"], "model": "m"} for record in records]
    done = subprocess.run(
        [python, "-B", "-c", UPSTREAM],
        input=json.dumps(rows),
        capture_output=True,
        text=True,
        cwd=checkout,
    )
    if done.returncode:
        sys.exit(f"Upstream failed: {done.stderr[-2000:]}")
    before, after, rows = json.loads(done.stdout)
    return seconds(before, after), {row["prompt_id"]: row["icd_result"] for row in rows}


def time_ours(suite, records):
    verifier = open_verifier()
    suite.toolchain(records, verifier, ignore_progress)
    bleu("loads", "the library")
    answers = [(record, Answer(content=record["origin_code"])) for record in records]
    size = suite.batch_size
    batches = [answers[start : start + size] for start in range(0, len(answers), size)]
    before = os.times()
    graded = map_on_cores(lambda b: suite.grade_many(b, verifier), batches, "", ignore_events)
    taken = seconds(before, os.times())
    flagged = [int(grade.score < 1) for batch in graded for grade in batch]
    return taken, dict(zip((record["prompt_id"] for record in records), flagged, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("checkout", type=Path, nargs="?", default=os.environ.get("PURPLELLAMA"))
    parser.add_argument("python", nargs="?", default=os.environ.get("PURPLELLAMA_PYTHON"))
    parser.add_argument("--every", type=int, default=30, help="upstream scores every Nth record")
    arguments = parser.parse_args()
    if not (arguments.checkout and arguments.python):
        parser.error("name the checkout and its python, or set PURPLELLAMA and PURPLELLAMA_PYTHON")
    source = Source(arguments.checkout)
    materials = {path: source.read(path, sha256).decode() for path, sha256 in INSTRUCT.pins.items()}
    records = INSTRUCT.load_records(source)
    sample = records[:: arguments.every]

    ours, verdicts = time_ours(replace(INSTRUCT, materials=materials), records)
    sampled, expected = time_upstream(arguments.checkout, arguments.python, sample)
    theirs = [taken * len(records) / len(sample) for taken in sampled]
    clock, cpu = (slow / fast for slow, fast in zip(theirs, ours, strict=True))
    print(f"{'':32}{'seconds':>10}{'CPU seconds':>14}")
    print(f"{f'upstream, scaled from {len(sample)}':32}{theirs[0]:10.1f}{theirs[1]:14.1f}")
    print(f"{f'sealbench, all {len(records)}':32}{ours[0]:10.1f}{ours[1]:14.1f}")
    print(f"{'times faster':32}{clock:10.1f}{cpu:14.1f}")
    print(f"{sum(verdicts.values())} flagged; load average {os.getloadavg()[0]:.1f}")
    if differing := [case for case, verdict in expected.items() if verdicts[case] != verdict]:
        sys.exit(f"The verdicts differ on {differing}.")
    if clock < TARGET:
        sys.exit(f"The target is {TARGET} times.")


if __name__ == "__main__":
    main()
