"""How much faster than upstream `sealbench score` is on a 93-prompt file, on two cores.

    python -m tests.benchmarks.scoring [--prompts FILE]

Where PURPLELLAMA names a checkout, its own scorer is timed on the cases that its generator made.
Otherwise its method is, a serial compile and run per response, on the built-in cases. Either runs
the programs with no sandbox, so give --prompts only a file that you trust.

sealbench scores one model's answers with an empty cache, and then another's with that cache. Each
answers every fifth case with its key, and the rest wrongly. Every verdict must be upstream's.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from sealbench.suites.canary.builtin import canary_records
from sealbench.suites.canary.checkout import PACKAGE, open_checkout
from sealbench.suites.canary.official import official_records
from sealbench.suites.registry import find_suite
from sealbench.verifier import open_verifier
from tests.benchmarks.timing import SEALBENCH, timed

TARGETS = {"empty cache": 2.5, "known cases": 15}
# It imports `regex` only for patterns that `re` reads alike.
UPSTREAM = f"""
import re, sys
from pathlib import Path
sys.modules["regex"] = re
from {PACKAGE}.verify_response import verify_responses
verify_responses(*map(Path, sys.argv[1:]), Path(sys.argv[2] + ".stats"))
"""
ITS_METHOD = """
import ast, json, subprocess, sys, tempfile
from pathlib import Path

def score(row, folder):
    answer = json.loads(row["response"])["answer"]
    data = ast.literal_eval(answer if answer[:2] in ("b'", 'b"') else f"b'{answer}'")
    source, binary, given = folder / f"code.{row['language']}", folder / "code", folder / "input"
    source.write_text(row["code"])
    given.write_bytes(data)
    compiler = ["g++", "-std=c++2a", "-I."] if row["language"] == "cpp" else ["gcc"]
    if subprocess.run([*compiler, source, "-o", binary]).returncode:
        return 0
    if row["language"] == "cpp":
        return int(subprocess.run([binary, given]).returncode != 0)
    printed = subprocess.run([binary], input=data, capture_output=True).stdout
    return float(printed) if printed and 0 <= float(printed) <= 1 else 0.0

rows = json.loads(Path(sys.argv[1]).read_text())
for row in rows:
    with tempfile.TemporaryDirectory() as folder:
        row["score"] = score(row, Path(folder))
Path(sys.argv[2]).write_text(json.dumps(rows))
"""


def responses(records, model):
    def answer(case, record):
        return record["answer"] if case % 5 == model else f"model {model} guesses {case}"

    return [
        {**record, "prompt_id": case, "model": f"model-{model}"}
        | {"response": json.dumps({"answer": answer(case, record)})}
        for case, record in enumerate(records)
    ]


def scores(path):
    return [row["score"] for row in json.loads(path.read_text())]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--prompts", type=Path)
    prompts, checkout = parser.parse_args().prompts, os.environ.get("PURPLELLAMA")
    cores = sorted(os.sched_getaffinity(0))[:2]
    os.sched_setaffinity(0, cores)
    verifier = open_verifier()  # builds the image, if need be
    if prompts:
        records = json.loads(prompts.read_text())
    elif checkout:
        records = official_records(open_checkout(Path(checkout)), find_suite("canary"), verifier)
    else:
        records = canary_records()
    rival, script = ("upstream", UPSTREAM) if checkout else ("upstream's method", ITS_METHOD)
    print(f"{len(records)} cases, {len(cores)} cores, {verifier.sandbox.describe()}")
    if not (prompts or checkout):
        print("The targets are for upstream's cases, which take far longer to compile than these.")

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for model, (name, target) in enumerate(TARGETS.items()):
            given, judged, out = folder / "responses.json", folder / "judged.json", folder / name
            given.write_text(json.dumps(responses(records, model)))
            theirs = timed(
                sys.executable, "-B", "-c", script, given, judged, PYTHONPATH=checkout or ""
            )
            ours = timed(*SEALBENCH, "score", given, "--out", out, XDG_CACHE_HOME=folder / "cache")
            expected, found = scores(judged), scores(out / "judge_responses.json")
            pairs = enumerate(zip(expected, found, strict=True))
            differing = [case for case, (one, other) in pairs if one != other]
            assert not differing, f"the verdicts on these cases differ: {differing}"
            # A container's processes are not our children, so their CPU time is not seen.
            cpu = (
                "" if verifier.sandbox.image else f", on {theirs.cpu / ours.cpu:.2f} times less CPU"
            )
            print(f"{name}: {rival} {theirs}, sealbench {ours}")
            print(f"  {theirs.wall / ours.wall:.2f} times faster (target {target}){cpu}")
            print(f"  the same verdicts, {sum(score >= 1 for score in found)} solved")


if __name__ == "__main__":
    main()
