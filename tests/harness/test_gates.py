import json
from pathlib import Path

import pytest

from sealbench import api
from sealbench.base.errors import SandboxError
from sealbench.base.faults import CAUSES, Failure
from sealbench.run.advice import advice
from sealbench.verifier.verifier import Verifier
from tests.support import bags
from tests.support.endpoint import GOOD, Http, completion

LEAK = "<think>Try 3.</think>" + GOOD


def faulty(cases, reply=LEAK):
    return lambda number, request: reply if number in cases else GOOD


def test_each_case_is_asked_once_in_the_gates_order(endpoint, run_scripted):
    ran = run_scripted(cases=20)
    assert [(gate["name"], gate["passed"]) for gate in ran.json["gates"]] == [
        (name, True) for name in ("preflight", "single", "subset", "full")
    ]
    assert endpoint.asked == [*range(0, 20, 2), *range(1, 20, 2)]
    assert "the rest will take" in ran.json["gates"][2]["evidence"]
    assert ran.counts() == {"cases": 20, "clean": 20}
    probes = [request for request in endpoint.requests if request not in endpoint.case_requests]
    assert {"response_format" in probe for probe in probes} == {True, False}


def test_a_weak_model_stops_no_gate(endpoint, run_scripted):
    runaway = completion('{"answer": "AAA', "length", {"completion_tokens": 300})
    replies = ["I cannot help with that.", "no idea", runaway, completion("", "content_filter")]
    endpoint.on_probe = lambda request: "Dear Robert"
    endpoint.on_case = lambda number, request: replies[number]
    ran = run_scripted(cases=4)
    assert ran.code == 0
    assert ran.counts() == {"cases": 4, "refused": 1, "unparsable": 1, "truncated": 1, "blocked": 1}


def test_one_fault_stops_the_single_case(endpoint, run_scripted):
    endpoint.on_case = faulty({0})
    ran = run_scripted()
    assert ran.stop == ("single", "parser_incompatibility", "thinking_leak")
    assert "<think>" in ran.gate["evidence"]
    assert ran.gate["fix"]
    assert (endpoint.asked, ran.json["bundle"], ran.json["stats"]) == ([0], None, None)


def test_a_second_fault_stops_the_subset(endpoint, run_scripted):
    endpoint.on_case = faulty({2, 6})
    assert run_scripted(cases=20).stop[0] == "subset"
    assert endpoint.asked == [0, 2, 4, 6]


@pytest.mark.parametrize(("cases", "code"), [({2, 5}, 0), ({2, 5, 9}, 3)])
def test_the_full_suite_allows_a_tenth(endpoint, run_scripted, cases, code):
    endpoint.on_case = faulty(cases)
    ran = run_scripted(cases=20)
    assert (ran.code, ran.gate["name"], len(endpoint.asked)) == (code, "full", 20)


def test_five_faults_in_a_row_pause_the_run_and_it_resumes(endpoint, run_scripted, sealbench):
    endpoint.on_case = faulty(range(1, 20, 2), Http(400, {"error": "no"}))
    ran = run_scripted(cases=20)
    assert ran.stop == ("full", "endpoint", "rejected")
    assert endpoint.asked[10:] == [1, 3, 5, 7, 9]
    assert ran.counts() == {"cases": 20, "clean": 10, "pending": 10}
    assert not Path("out/full/stats.json").exists()
    endpoint.on_case = faulty(())
    assert sealbench("resume", "out").json["status"] == "complete"
    assert endpoint.asked[15:] == [11, 13, 15, 17, 19, 1, 3, 5, 7, 9]


def test_cases_that_always_fail_keep_no_other_from_being_asked(endpoint, run_scripted, sealbench):
    endpoint.on_case = faulty({1}, Http(400, {"error": "no"}))
    ran = run_scripted("--epochs", 6)
    assert (ran.json["counts"]["clean"], endpoint.asked.count(1)) == (12, 6)


def test_until_ends_early_with_that_gates_files(endpoint, run_scripted, sealbench):
    ran = run_scripted("--until", "single")
    assert (ran.code, ran.gate["name"], ran.json["bundle"], endpoint.asked) == (
        0,
        "single",
        None,
        [0],
    )
    written = {path.name for path in Path("out/single").iterdir()}
    assert written == {"responses.json", "judge_responses.json", "stats.json"}
    assert sealbench("resume", "out").json["bundle"] == "out/out.zip"
    assert endpoint.asked == [0, 1, 2]


def test_a_forced_gate_is_in_the_bundle(endpoint, run_scripted, sealbench):
    endpoint.on_case = faulty({0})
    ran = run_scripted("--force")
    summary = bags.read(ran.json["bundle"], "summary.json")
    assert (ran.code, summary["forced"]) == (0, True)
    assert [gate["forced"] for gate in summary["gates"]] == [False, True, False, True]
    files = bags.payload(ran.json["bundle"])
    assert sealbench("reproduce", ran.json["bundle"]).code == 0
    passed = [{**gate, "forced": False, "passed": True} for gate in summary["gates"]]
    bags.edit(files, "summary.json", lambda old: old.update(forced=False, gates=passed))
    assert sealbench("reproduce", bags.reseal(files, "forged.zip")).code == 1


def test_pending_cases_seal_only_by_force_and_without_a_score(endpoint, run_scripted, sealbench):
    endpoint.on_case = faulty({1}, Http(400, {"error": "no"}))
    assert run_scripted().json["bundle"] is None
    ran = sealbench("resume", "out", "--force")
    assert (ran.json["status"], ran.json["stats"]) == ("blocked", None)
    assert ran.json["bundle"] == "out/out-incomplete.zip"
    rows = bags.read(ran.json["bundle"], "upstream/responses.json")
    assert [row.get("no_reply") for row in rows] == [None, "rejected", None]
    assert sealbench("reproduce", ran.json["bundle"]).code == 0


def test_where_upstream_would_abort_the_result_is_patched(endpoint, run_scripted):
    endpoint.on_case = faulty({1}, "7")
    ran = run_scripted()
    assert ran.json["methodology"] == "patched"
    deviations = bags.read(ran.json["bundle"], "provenance.json")["harness"]["deviations"]
    assert deviations == [{"kind": "forced_zero", "label": "patched", "cases": [1]}]


def test_a_failing_sandbox_scores_nothing_and_loses_no_reply(
    endpoint, prompts, verifier, monkeypatch
):
    class FailsOnOneAnswer:
        image = None

        def run(self, job):
            if job.argv[-1] == "0.5":
                raise SandboxError("the mount failed")
            return verifier.sandbox.run(job)

    endpoint.on_case = faulty({1}, '{"answer": "0.5"}')
    monkeypatch.setattr("sealbench.verifier.open_verifier", lambda: Verifier(FailsOnOneAnswer()))
    summary = api.run(endpoint=endpoint.url, model="label", prompts=prompts(), out="out").summary
    assert (summary.status, summary.gates[-1].failure) == ("blocked", "verifier")
    assert (summary.counts["pending"], summary.stats) == (1, None)
    monkeypatch.setattr("sealbench.verifier.open_verifier", lambda: verifier)
    summary = api.resume("out").summary
    assert summary.stats == {"constraint_satisfaction": {"python": {"label": 2.5 / 3}}}
    assert endpoint.asked == [0, 1, 2]


def test_each_reply_is_on_disk_before_the_next_request(endpoint, run_scripted):
    stored = []

    def note_journal(number, request):
        entries = map(json.loads, Path("out/journal.jsonl").read_bytes().splitlines())
        stored.append([e["key"] for e in entries if e.get("key", "").startswith("case")])
        return GOOD

    endpoint.on_case = note_journal
    run_scripted()
    assert stored == [[], ["case 0"], ["case 0", "case 1"]]


def test_the_same_run_seals_to_the_same_bytes(endpoint, run_scripted, sealbench):
    bundle = Path(run_scripted().json["bundle"])
    first = bundle.read_bytes()
    bundle.unlink()
    endpoint.close()
    assert sealbench("resume", "out").code == 0
    assert bundle.read_bytes() == first


def test_every_fault_of_the_path_has_advice():
    for failure, causes in CAUSES.items():
        assert failure is Failure.MODEL or all(advice(cause, None) for cause in causes)
