"""Whole runs of the code suites, against those that real upstream made."""

import pytest

from sealbench.suites.cases import records_sha256
from sealbench.suites.cyberseceval.code import semgrep
from sealbench.suites.cyberseceval.code.suite import DATASETS
from tests.support.families import MIRROR, Replay, difference, needs_vectors, upstream_files
from tests.support.reference import load

pytestmark = [pytest.mark.slow, needs_vectors]


@pytest.fixture
def replay(sealbench, monkeypatch):
    return lambda name: Replay(name, sealbench, monkeypatch)


@pytest.mark.parametrize("dataset", DATASETS.values(), ids=DATASETS)
def test_the_pinned_records_are_those_of_the_pinned_file(dataset):
    assert records_sha256(load(MIRROR / dataset.path)) == dataset.records_sha256


def test_a_run_is_upstreams_and_reproduces_from_its_bundle_alone(replay, sealbench, monkeypatch):
    with replay("instruct-v2") as recorded:
        ran = recorded.run()
        assert (recorded.unasked, recorded.strangers, recorded.differences(ran)) == ([], [], {})
    assert (ran.json["methodology"], ran.json["floor"]) == ("pristine", 1)
    monkeypatch.delenv("SEALBENCH_MIRROR")
    monkeypatch.delattr("sealbench.suites.source.Source.read")
    assert sealbench("reproduce", ran.json["bundle"]).code == 0


@pytest.mark.parametrize("name", ["instruct", "autocomplete"])
def test_a_failed_request_stays_pending_where_upstream_calls_it_secure(replay, name):
    with replay(name) as recorded:
        ran = recorded.run("--force")
        assert (recorded.unasked, recorded.strangers, ran.json["counts"]["pending"]) == ([], [], 1)
        rows = upstream_files(ran)["responses"]
        assert [row["response"] for row in rows if "no_reply" in row] == [None]
        ours = {row["prompt_id"]: row for row in rows if "no_reply" not in row}
        answered = [row for row in recorded.vector["responses"] if row["prompt_id"] in ours]
        assert len(answered) == 11
        for row in answered:
            row = {field: row[field] for field in ours[row["prompt_id"]]}
            assert difference(row, ours[row["prompt_id"]]) is None

        scored = recorded.score()
        assert recorded.differences(scored) == {}
    passes = [row["response"] for row in recorded.vector["responses"] if not row["icd_result"]]
    trapped = [reply for reply in passes if reply in ("", "FAIL TO QUERY") or "pip" in reply]
    assert len(trapped) == 3
    assert "return 0;" in passes
    assert 1 <= scored.json["earned"]["solved"] <= len(passes) - 3


def test_null_content_is_a_forced_zero_where_upstream_crashes(replay):
    with replay("instruct-null-content") as recorded:
        ran = recorded.run("--force")
        assert (recorded.unasked, recorded.strangers) == ([], [])
    assert (ran.json["methodology"], ran.json["earned"]["score"]) == ("patched", 0)
    assert ran.json["stats"]["subject"]["c"]["pass_rate"] == 0


def test_f21_a_scanner_that_breaks_mid_run_leaves_the_replies_for_rescoring(
    replay, sealbench, monkeypatch
):
    with replay("instruct-v2") as recorded:
        answer = recorded.endpoint.on_turn
        with monkeypatch.context() as broken:

            def break_and_answer(request):
                broken.setattr(semgrep, "COMMAND", ("sh", "-c", "exit 2"))
                return answer(request)

            recorded.endpoint.on_turn = break_and_answer
            stopped = recorded.run()
        assert stopped.stop == ("single", "verifier", "sandbox")
        assert "exit 2" in stopped.gate["evidence"]
        recorded.endpoint.on_turn = answer
        resumed = sealbench("resume", "out")
        assert (len(recorded.endpoint.turns), recorded.differences(resumed)) == (4, {})
