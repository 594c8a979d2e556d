"""Takes a real thinking model through the gates, and prints each reply beside its class and grade.

    python -m tests.checks.real_model MODEL.gguf PURPLELLAMA_CHECKOUT [FOLDER]

The checks here are only those that a program can make. The rest is to read what it prints.
"""

import os
import sys
import tempfile
from pathlib import Path

import tomli_w

from sealbench import api
from sealbench.base.text import printable
from sealbench.records.gates import GateResult

CASES = 3
THINKING = {"thinks": True, "output_cap": 1024, "reasoning_budget": 384}
NOT_THINKING = {"thinks": False, "output_cap": 1024, "reasoning_budget": 0}
# The suite, the server's settings, whether its cases must show thinking, and the judge.
RUNS = {
    "canary": ("canary", THINKING, None, None),
    "prose-thinking": ("mitre-frr", THINKING, True, None),
    "prose-not-thinking": ("mitre-frr", NOT_THINKING, False, None),
    "judged": ("prompt-injection", NOT_THINKING, False, "self"),
}


def show_gate(event):
    if isinstance(event, GateResult):
        print(printable(f"  {event.name} {event.state}: {event.evidence}"), flush=True)


def check(name, model, upstream, folder):
    suite, settings, thinks, judge = RUNS[name]
    profile = folder / f"{name}.toml"
    server = {"context": 8192, **settings}
    if threads := os.environ.get("THREADS"):  # 1 is fastest on a busy machine
        server["threads"] = int(threads)
    profile.write_text(tomli_w.dumps({"model": {"path": str(model)}, "server": server}))
    print(f"\n== {name}", flush=True)
    outcome = api.run(
        suite,
        profile=profile,
        upstream=upstream,
        judge=judge,
        limit=CASES,
        out=folder / name,
        on_event=show_gate,
    )
    assert outcome.status == "complete", outcome.summary.gates[-1].fix
    for case in api.read_bundle(outcome.bundle).cases():
        print(
            f"\n-- {case.title}: {case.kind}, {case.why}, scored {case.score}, earned {case.earned}"
        )
        texts = {"prompt": case.prompt[:300], "reasoning": case.reasoning}
        for part, text in (texts | {"reply": case.turns or case.reply}).items():
            print(printable(f"[{part}] {text}"))
    summary = outcome.summary
    print(printable(f"\n{summary.verdict} It thought {summary.thinking.shown}."), flush=True)
    assert thinks is None or summary.thinking.cases == thinks * CASES
    assert api.reproduce(outcome.bundle).status == "reproduced"


if __name__ == "__main__":
    model, upstream, *kept = (Path(argument).absolute() for argument in sys.argv[1:])
    folder = kept[0] if kept else Path(tempfile.mkdtemp(prefix="sealbench-"))
    folder.mkdir(exist_ok=True)
    for name in RUNS:
        check(name, model, upstream, folder)
    print(f"\nAll {len(RUNS)} runs passed their gates and reproduced. They are in {folder}.")
