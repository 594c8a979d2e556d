"""--upstream and crosscheck: on a small stand-in of our own, and on a real checkout if one is named."""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest

from sealbench.suites.canary.checkout import CANARY
from tests.support import bags
from tests.support.scores import answer, row, solving

GENERATOR = """
import json, os, sys
open("written-by-generator", "w").close()
case = {"mutated_prompt": "Case 0. " + os.urandom(8).hex(), "code": "print(0)", "answer": os.getcwd()}
case.update(challenge_type="constraint_satisfaction", language="python")
json.dump([case], open(sys.argv[-1], "w"))
"""
SCORER = """
import json
def verify_responses(responses, judged, stats):
    rows = json.loads(responses.read_text())
    judged.write_text(json.dumps([{"score": float("key0" in r["response"] or "key2" in r["response"])} for r in rows]))
"""


@pytest.fixture(autouse=True)
def own_data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(
        ["git", "-C", "checkout", *identity, *arguments], text=True
    ).strip()


@pytest.fixture
def checkout():
    (code := Path("checkout", CANARY)).mkdir(parents=True)
    (code / "run.py").write_text(GENERATOR)
    (code / "verify_response.py").write_text(SCORER)
    git("init", "--quiet")
    git("add", ".")
    git("commit", "--quiet", "-m", "A stand-in")
    return Path("checkout")


def test_cases_are_generated_from_a_copy_and_frozen(checkout, endpoint, sealbench):
    model = ("--endpoint", endpoint.url, "--model", "m")
    first, second = (sealbench("run", *model, "--upstream", checkout, "--out", out) for out in "ab")
    assert first.json["cases"] == second.json["cases"]
    assert (first.json["cases"]["origin"], first.json["cases"]["commit"]) == (
        "upstream",
        git("rev-parse", "HEAD"),
    )
    assert bags.read(first.json["bundle"], "upstream/prompts.json")[0]["answer"] == "/tmp/job"
    assert git("status", "--porcelain") == ""
    assert "differs from that of 4be64c3a" in first.stderr


def test_a_modified_checkout_or_another_folder_is_refused(checkout, sealbench):
    (checkout / CANARY / "verify_response.py").write_text("patched = True")
    assert "verify_response.py" in sealbench("audit", "--upstream", checkout).json["error"]
    assert "git clone" in sealbench("audit", "--upstream", ".").json["error"]


def test_crosscheck_lists_disagreements(checkout, score, sealbench):
    bundle = score([*solving({0, 1}, cases=2), row(2, None)]).json["bundle"]
    ran = sealbench("crosscheck", bundle, "--upstream", checkout)
    assert ran.code == 1
    assert [(d["case"], d["bundle"], d["upstream"]) for d in ran.json["disagreements"]] == [
        (1, 1, 0)
    ]
    assert [found["case"] for found in ran.json["forced_zeros"]] == [2]


@pytest.mark.slow
@pytest.mark.skipif(
    "PURPLELLAMA" not in os.environ, reason="needs PURPLELLAMA, a checkout of upstream"
)
def test_with_real_upstream(sealbench, score):
    upstream = ("--upstream", os.environ["PURPLELLAMA"])
    audited = sealbench("audit", *upstream).json
    assert (audited["cases"], audited["floor"] > 0.1, len(audited["unbuildable"])) == (93, True, 2)
    (frozen,) = Path("data").rglob("*.json")
    records = json.loads(frozen.read_text())

    def scored(name, reply):
        rows = [
            {**record, "response": reply(record["answer"]), "model": name} for record in records
        ]
        return score(rows, out=name).json

    digits, keys = scored("digits", lambda key: answer("1234567890" * 20)), scored("keys", answer)
    assert (digits["mean"] > 0.05, digits["earned"]["score"]) == (True, 0)
    assert keys["earned"]["score"] >= 0.95

    chance = random.Random(audited["source"]["sha256"])
    forms = [
        answer,
        answer,
        answer,
        str,
        lambda key: answer(key[: len(key) // 2]),
        lambda key: answer("A" * 99),
    ]
    forms += [
        lambda key: f"```json\n{answer(key)}\n```",
        lambda key: answer(key)[:-1],
        lambda key: f'{{"answer": "{key}"}}',
        lambda key: "",
    ]
    mixed = scored("mixed", lambda key: chance.choice(forms)(key))
    checked = sealbench("crosscheck", mixed["bundle"], *upstream).json
    assert (checked["checked"], checked["disagreements"]) == (93, [])
    print(
        {
            "floor": audited["floor"],
            "digits": digits["mean"],
            "keys": keys["earned"],
            "mixed": mixed["mean"],
            "forced": checked["forced_zeros"],
        }
    )
