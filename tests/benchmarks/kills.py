"""Kills a run of the smoke model fifty times with many requests in flight, and checks its bundle.

No stored reply may be lost or asked again, the bundle must replay as consistent, and its first
tokens must be the likeliest as often as the model's own odds say.
"""

import json
import math
import sys
import tempfile
from collections import Counter
from pathlib import Path

from sealbench import api
from sealbench.bundle.collection import open_result
from sealbench.bundle.read import read_sealed
from sealbench.replay.claims import Claims
from sealbench_profiles import Server, Settings, build_server, load_profile, prepare_model
from tests.checks.gpu.traffic import post
from tests.support import questions
from tests.support.processes import launch, servers_of, wait_for

KILLS, EPOCHS, CAP, CHECKED = 50, 6, 8, 200
SUITE = Path(questions.__file__)


def stored(journal):
    """The keys of the cases' replies, in the journal's whole lines."""
    lines = journal.read_bytes().split(b"\n")[:-1] if journal.exists() else []
    asked = (json.loads(line) for line in lines if b'"key": "case ' in line)
    return [entry["key"] for entry in asked if entry["exchange"]["status"] == 200]


def kill_again_and_again(model, folder):
    (profile := folder / "short.toml").write_text(
        f'[model]\npath = "{model.path}"\n[server]\ncontext = 1024\noutput_cap = {CAP}\nthinks = false'
    )
    out, journal = folder / "out", folder / "out/journal.jsonl"
    start = ("run", "--profile", profile, "--suite", SUITE, "--epochs", EPOCHS, "--out", out)
    for kill in range(KILLS):
        before = stored(journal)
        run = launch(*(("resume", out) if kill else start), "--force", "--give-up")
        wait_for(lambda: len(stored(journal)) > len(before) or run.poll() is not None, 600)  # noqa: B023
        if run.poll() is not None:
            sys.exit(f"The run ended after {kill} kills: {run.communicate()[1][-500:]}")
        run.kill()
        run.communicate()
        wait_for(lambda: not servers_of(model.path))
        assert stored(journal)[: len(before)] == before
    bundle, asked = api.resume(out, force=True).bundle, Counter(stored(journal))
    print(f"{KILLS} kills: {len(asked)} replies, {sum(asked.values()) - len(asked)} stored twice")
    assert max(asked.values()) == 1
    return bundle


def first_tokens(bundle, model, log):
    """Yield whether a reply began with the likeliest token, and that token's chance."""
    with open_result(bundle) as opened:
        claims = Claims(opened, read_sealed(opened), CHECKED)
    odds = {"max_tokens": 1, "n_probs": 1, "post_sampling_probs": True}
    with Server(build_server(), model, Settings(context=1024, gpu_layers=0), log) as server:
        server.start()
        for claim in (claim for each in claims.chosen for claim in claims.of(each, ["model"])):
            reply = post(server, "v1/chat/completions", claim.request | odds)
            (best,) = reply["choices"][0]["logprobs"]["content"][0]["top_probs"]
            yield claim.tokens[0] == best["id"], best["prob"]


def main():
    model = prepare_model(load_profile("smoke").model)
    with tempfile.TemporaryDirectory() as scratch:
        bundle = kill_again_and_again(model, Path(scratch))
        replay = api.replay(bundle, suite=SUITE)
        print(f"Load {api.read_bundle(bundle).summary.load}; {replay.status}: {replay.models[0]}")
        hits, chances = zip(*first_tokens(bundle, model, Path(scratch, "log")), strict=True)
    spread = math.sqrt(sum(chance * (1 - chance) for chance in chances))
    print(
        f"{sum(hits)} of {len(hits)} began with the likeliest; {sum(chances):.1f} ± {spread:.1f} should"
    )
    sys.exit(replay.status != "consistent" or abs(sum(hits) - sum(chances)) > 3 * spread)


if __name__ == "__main__":
    main()
