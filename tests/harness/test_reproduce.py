import json
import subprocess
from dataclasses import replace
from pathlib import Path

import bagit
import pytest

from sealbench.bundle.consistency import read_result
from sealbench.bundle.reproduce import reproduce
from sealbench.scoring.evaluation import evaluate
from sealbench.suites.grade import Grade
from sealbench.verifier.binary_cache import BinaryCache
from sealbench.verifier.sandbox import Exit
from sealbench.verifier.verifier import Verifier
from tests.support import bags
from tests.support.scores import score_with, solving

SANDBOX = {"failure": "model", "cause": "sandbox", "evidence": ""}
ANSWERS = ["1", "0", "0", "1"]


@pytest.fixture
def honest(endpoint, run_scripted):
    endpoint.on_case = lambda number, request: json.dumps({"answer": ANSWERS[number]})
    bundle = run_scripted(cases=4).json["bundle"]
    endpoint.close()
    return bundle


@pytest.fixture
def files(honest):
    return bags.payload(honest)


@pytest.fixture
def check(sealbench):
    def run(files):
        forged = bags.reseal(files, "forged.zip")
        assert sealbench("verify", forged).code == 0
        ran = sealbench("reproduce", forged)
        return ran.code, {(d["file"], d["case"]) for d in ran.json.get("differences", [])}

    return run


def raise_scores_everywhere(files, cases):
    """The careful forger: every file and hash is made anew from the false verdicts."""
    honest, _ = read_result(Path(bags.reseal(files, "honest.zip")))
    false = {"grade": Grade(score=1.0, outcome="solved")}
    results = [r.model_copy(update=false) if r.id.case in cases else r for r in honest.run.samples]
    run = replace(honest.run, samples=results).explained(honest.run.baselines)
    for name, content in evaluate(run, honest.provenance, honest.summary.gates).files().items():
        files[name] = content if isinstance(content, bytes) else b"".join(content)


def test_an_honest_bundle_reproduces_and_other_tools_accept_it(honest, sealbench, tmp_path):
    bag = bags.unpack(honest, tmp_path / "unpacked")
    bagit.Bag(str(bag)).validate()
    subprocess.run(["sha256sum", "-c", "manifest-sha256.txt"], cwd=bag, check=True)
    for bundle in (honest, bag):
        ran = sealbench("reproduce", bundle)
        assert (ran.code, ran.json["status"], ran.json["rescored"]) == (0, "reproduced", 4)
        assert ran.json["summary"]["stats"] == {
            "constraint_satisfaction": {"python": {"label": 0.5}}
        }


def test_scores_edited_in_every_file_fail_by_case(files, check, sealbench):
    raise_scores_everywhere(files, [1, 2])
    assert check(files) == (1, {("cases.jsonl", 1), ("cases.jsonl", 2)})
    shown = sealbench("reproduce", "forged.zip", as_json=False).stdout
    assert "case 1: the bundle says 1.0 (solved), but the reply scores 0.0 (wrong)" in shown


@pytest.mark.parametrize(
    ("name", "change", "case"),
    [
        ("upstream/judge_responses.json", lambda rows: rows[2].update(score=1.0), 2),
        ("upstream/responses.json", lambda rows: rows[1].update(response="other"), 1),
        ("upstream/stats.json", lambda stats: stats.clear(), None),
        ("upstream/prompts.json", lambda records: records[0].update(answer="2"), None),
        ("summary.json", lambda summary: summary["counts"].update(clean=5), None),
        ("provenance.json", lambda facts: facts["harness"].update(methodology="patched"), None),
        ("cases.jsonl", lambda rows: rows.pop(1), 1),
        ("cases.jsonl", lambda rows: rows[1].update(tries=[], fault=SANDBOX), 1),
        ("provenance.json", lambda facts: facts["verifier"].update(unbuildable=[1]), None),
        ("cases.jsonl", lambda rows: rows.append(rows[0]), None),
        ("cases.jsonl", lambda rows: rows[2].update(kind="pending", grade=None), 2),
    ],
)
def test_any_edited_file_fails_by_name(files, check, name, change, case):
    bags.edit(files, name, change)
    code, found = check(files)
    assert code == 1
    assert (name, case) in found


@pytest.mark.parametrize(("revision", "code"), [(0, 1), (1, 1), (99, 4)])
def test_supplied_cases_cannot_pass_for_the_built_in_ones(files, check, revision, code):
    claim = {"origin": "built-in", "revision": revision}
    for name in ("provenance.json", "summary.json"):
        bags.edit(files, name, lambda facts: facts["cases"].update(claim))
    assert check(files) == (code, {("upstream/prompts.json", None)})


def test_under_another_toolchain_a_differing_verdict_is_inconclusive(files, check):
    other = {"version": "Python 3.99.0"}
    bags.edit(
        files, "provenance.json", lambda p: p["verifier"]["toolchain"]["python"].update(other)
    )
    assert check(files) == (0, set())
    raise_scores_everywhere(files, [1])
    assert check(files) == (4, {("cases.jsonl", 1)})
    bags.edit(files, "upstream/stats.json", lambda stats: stats.clear())
    assert check(files)[0] == 1


def test_a_forgery_cannot_hide_behind_a_grader_or_a_limit(files, check):
    raise_scores_everywhere(files, [1])
    bags.edit(files, "provenance.json", lambda facts: facts["harness"].update(grader_version=99))
    assert check(files)[0] == 1
    bags.edit(
        files,
        "cases.jsonl",
        lambda rows: rows[1]["grade"].update(outcome="killed", detail="time limit"),
    )
    assert check(files)[0] == 2


def test_a_verdict_that_varies_is_inconclusive(honest, verifier, tmp_path):
    class FlakyOnce:
        flaked, image = False, None

        def run(self, job):
            if job.argv[-1] == "0" and not self.flaked:
                self.flaked = True
                return Exit(0, None, b"1", b"", None)
            return verifier.sandbox.run(job)

    result = reproduce(tmp_path / honest, Verifier(FlakyOnce()))
    assert result.status == "inconclusive"
    assert "varies" in result.differences[0].detail


@pytest.mark.parametrize("slow_input", ["key0", "success"])
def test_a_program_that_was_slow_when_sealed_is_inconclusive(verifier, tmp_path, slow_input):
    class Busy:
        describe, image = verifier.sandbox.describe, None

        def run(self, job):
            slow = job.argv[-1] == slow_input
            return Exit(None, "time", b"", b"", None) if slow else verifier.sandbox.run(job)

    sealed = score_with(Verifier(Busy(), BinaryCache(tmp_path / "cache")), solving({0}, 1))
    assert reproduce(sealed.bundle, verifier).status == "inconclusive"


def test_a_program_that_the_machine_killed_for_memory_is_run_again(verifier, tmp_path):
    class ShortOfMemoryOnce:
        describe, image, killed = verifier.sandbox.describe, None, False

        def run(self, job):
            if job.argv[-1] == "key0" and not self.killed:
                self.killed = True
                return Exit(None, "memory", b"", b"", None)
            return verifier.sandbox.run(job)

    tools = Verifier(ShortOfMemoryOnce(), BinaryCache(tmp_path / "cache"))
    assert score_with(tools, solving({0}, 1)).summary.mean == 1


def test_a_newer_or_malformed_bundle_gets_a_message(files, sealbench):
    bags.edit(files, "cases.jsonl", lambda rows: rows[1]["grade"].update(score=10**400))
    ran = sealbench("reproduce", bags.reseal(files, "odd.zip"))
    assert ran.code == 2
    assert "cases.jsonl, line 2" in ran.json["error"]
    bags.edit(files, "provenance.json", lambda facts: facts.update(format_version=99))
    assert "Upgrade" in sealbench("reproduce", bags.reseal(files, "new.zip")).json["error"]


def test_verify_and_reproduce_name_a_changed_file(honest, sealbench, tmp_path):
    bag = bags.unpack(honest, tmp_path / "unpacked")
    (bag / "data/summary.json").write_text("{}")
    for command in ("verify", "reproduce"):
        ran = sealbench(command, bag)
        assert ran.code == 1
        assert ran.json["problems"] == [{"path": "data/summary.json", "reason": "changed"}]
