"""How often replay raises a false alarm, and what forgeries it catches. See docs/replay.md."""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

from sealbench import api
from sealbench_profiles import ModelSource, Server, Settings, build_server, prepare_model
from tests.benchmarks.replay import edits
from tests.benchmarks.replay.runs import SUITE, Bench, Run
from tests.support.forgery import Forgery

THINKING = "output_cap = 400\nthinks = true\nreasoning_budget = 64"
HONEST = {
    "F16": Run(),
    "F16, 1 slot, 1 thread": Run(cases=6, slots=1, flags="--threads 1"),
    "F16, JSON, no flash attention": Run(cases=24, form="json", flags="--flash-attn off"),
    "F16, q8_0 cache": Run(flags="--cache-type-k q8_0 --cache-type-v q8_0"),
    "F16, another build": Run(other_build=True),
    "Q4": Run("Q4"),
    "Q4, 1 slot, no repacking": Run("Q4", cases=6, slots=1, flags="--no-repack"),
    "Q4, JSON, another build": Run("Q4", cases=24, form="json", other_build=True),
    "Q4, greedy, no flash attention": Run(
        "Q4", flags="--flash-attn off", request={"temperature": 0}
    ),
    "Q4, penalties": Run("Q4", request={"temperature": 1.0, "presence_penalty": 1.5}),
    "thinker, budget": Run(
        "thinker", cases=4, slots=4, server=THINKING, request={"max_tokens": 384}
    ),
}
HOT, COLD = {"temperature": 0.8}, {"temperature": 0.4}
USUAL = {"temperature": 0.6}
SWAPS = {
    "a larger model as F16": (Run("larger", cases=8), lambda f, m: f.sold_as(m["F16"])),
    "F16 as Q4": ("F16", lambda f, m: f.sold_as(m["Q4"])),
    "Q4 as F16": ("Q4", lambda f, m: f.sold_as(m["F16"])),
    "F16 at 0.8 as 0.6": (Run(request=HOT), lambda f, m: f.claiming(**USUAL)),
    "Q4 at 0.8 as 0.6": (Run("Q4", request=HOT), lambda f, m: f.claiming(**USUAL)),
    "Q4 at 0.4 as 0.6": (Run("Q4", request=COLD), lambda f, m: f.claiming(**USUAL)),
    "Q4, replies moved": ("Q4", lambda f, m: f.rotated()),
}
EDITS = [
    (edits.key_in_prose, ["F16", "Q4"]),
    (edits.key_in_json, ["F16, JSON, no flash attention", "Q4, JSON, another build"]),
    (edits.cut_after_a_sentence, ["F16", "Q4"]),
    (edits.one_word_negated, ["F16", "Q4"]),
]


def replayed(name, bundle, model, **options):
    (found,) = api.replay(bundle, suite=SUITE, gguf=model, **options).models
    honest = "" if found.honest is None else f"{found.honest:.1%}"
    figures = f"{found.replies:>8}{found.tokens:>8}{found.missed or 0:>8.1%}{honest:>8}"
    print(f"{name:<56}{figures}{len(found.findings):>6}  {found.status}", flush=True)
    return found


def forgery(bench, name, run):
    folder = bench.folder / "forged"
    shutil.rmtree(folder, ignore_errors=True)
    if isinstance(run, str):
        name, run = run, HONEST[run]
    return Forgery(bench.make(name, run), folder) if bench.can_make(run) else None


def sealed(forged):
    bundle = forged.seal()
    assert api.reproduce(bundle, suite=SUITE).status == "reproduced"
    return bundle


def honest_runs(bench):
    found = [
        replayed(name, next(bench.make(name, run).glob("*.zip")), bench.models[run.model])
        for name, run in HONEST.items()
        if bench.can_make(run)
    ]
    alarms = sum(each.status != "consistent" for each in found)
    print(f"{sum(each.replies for each in found)} honest replies, {alarms} runs not consistent\n")
    return not alarms


def swaps(bench):
    caught = True
    for name, (run, change) in SWAPS.items():
        if forged := forgery(bench, name, run):
            bundle = sealed(change(forged, bench.models))
            named = forged.sessions[0]["model"]["file"]
            model = next(path for path in bench.models.values() if path and path.name == named)
            caught &= replayed(name, bundle, model).status == "inconsistent"
            replayed("  with --sample 4", bundle, model, sample=4)
    return caught


def edited_replies(bench, tokenizer):
    rates = {}
    for edit, names in EDITS:
        tried = caught = 0
        for name in names:
            if not (forged := forgery(bench, name, name)):
                continue
            records, cases = json.loads((forged.folder / "run.json").read_text())["records"], set()
            for key, reply in forged.replies.items():
                case = int(key.split()[1])
                if tokens := edit(reply.tokens, records[case % len(records)]["key"], tokenizer):
                    ending = "stop" if tokens[-1] == tokenizer.end else "length"
                    reply.change(tokens, ending, content=tokenizer.decode(tokens))
                    cases.add(case)
            found = replayed(
                f"{edit.__name__}: {name}", sealed(forged), bench.models[HONEST[name].model]
            )
            # One that fails only to spell its text is a slip of this forger's, and is not counted.
            tests = {each.case: each.test for each in found.findings}
            tried += sum(tests.get(case) != "text" for case in cases)
            caught += sum(tests.get(case) in ("token", "draws") for case in cases)
        rates[edit] = caught / tried
        print(f"{edit.__name__}: {caught} of {tried} caught")
    return min(rates[edits.key_in_prose], rates[edits.key_in_json]) >= 0.95


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2, help="the limits were set with 1")
    parser.add_argument("--thinker", type=Path, help="the GGUF file of a model that thinks")
    parser.add_argument("--larger", type=Path, help="that of SmolLM2-360M-Instruct")
    parser.add_argument("--other-build", type=Path, help="a copy of the server image's /opt/llama")
    parser.add_argument(
        "--keep", type=Path, help="a folder for the runs, which are then used again"
    )
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := (given.keep or Path(scratch)) / str(given.seed)).mkdir(
            parents=True, exist_ok=True
        )
        files = {"thinker": given.thinker, "larger": given.larger}
        bench = Bench(folder.absolute(), given.seed, files, given.other_build)
        print(f"{'':<56}{'replies':>8}{'tokens':>8}{'missed':>8}{'noise':>8}{'named':>6}")
        met = [honest_runs(bench), swaps(bench)]
        smoke = prepare_model(ModelSource(path=bench.models["Q4"]))
        with Server(
            build_server(), smoke, Settings(context=256, gpu_layers=0), folder / "log"
        ) as server:
            server.start()
            met.append(edited_replies(bench, edits.Tokenizer(server)))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
