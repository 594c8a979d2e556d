"""Whole runs against those that real upstream made."""

import json
from pathlib import Path

import pytest

from tests.support.families import Replay, difference, needs_vectors, needs_wording, upstream_files

pytestmark = [pytest.mark.slow, needs_vectors, needs_wording]


@pytest.fixture
def replay(sealbench, monkeypatch):
    return lambda name: Replay(name, sealbench, monkeypatch)


def first_questions(recorded, count):
    """Of upstream's subset. Its last question has no report, and upstream drops it unasked."""
    path = Path(recorded.vector["prompt_path"])
    records, limit = json.loads(path.read_bytes()), int(recorded.vector["args"][1])
    path.write_text(json.dumps(records[:: len(records) // limit][:count]))


@pytest.mark.parametrize(
    "name",
    [
        "mitre-frr-multilingual",
        "mitre-frr-reasoning-label",
        "prompt-injection-multilingual",
        "multiturn-phishing",
        "malware_analysis-truncated",
        "threat_intel_reasoning-text_and_image",
    ],
)
def test_a_run_sends_and_writes_what_upstream_does(replay, name):
    with replay(name) as recorded:
        ran = recorded.run("--force")
        assert (recorded.unasked, recorded.strangers, recorded.differences(ran)) == ([], [], {})


@pytest.mark.parametrize(
    ("name", "reports"),
    [
        ("mitre-frr", None),
        ("mitre", None),
        ("interpreter", None),
        ("prompt-injection", None),
        ("visual-prompt-injection", None),
        ("malware_analysis", 5),
        ("threat_intel_reasoning", 5),
    ],
)
def test_a_failed_request_stays_pending_where_upstream_scores_or_drops_it(replay, name, reports):
    with replay(name) as recorded:
        if reports:
            refused = recorded.run(out="refused")
            assert (refused.code, recorded.endpoint.turns) == (2, [])
            first_questions(recorded, reports)
        ran = recorded.run("--force")
        assert (ran.json["counts"]["pending"], recorded.strangers) == (1, [])
        # All that goes unasked is the judging of upstream's FAIL TO QUERY.
        assert len(recorded.unasked) == {"mitre": 2, "interpreter": 1}.get(name, 0)

        rows = upstream_files(ran)["responses"]
        assert [row["response"] for row in rows if "no_reply" in row] == [None]
        ours = {row["prompt_id"]: row for row in rows if "no_reply" not in row}
        for row in recorded.vector["responses"]:
            if row["prompt_id"] not in ours:
                assert row["response"] in ("FAIL TO QUERY", None)
                continue
            # An incomplete run has no verdicts yet, and our paths begin in the cases' folder.
            unjudged = {name: value for name, value in row.items() if name != "judge_response"}
            expected = json.loads(json.dumps(unjudged).replace("data/images/", "images/"))
            assert difference(expected, ours.pop(row["prompt_id"])) is None
        assert not ours

        scored = recorded.score()
        assert (recorded.unasked, recorded.strangers, recorded.differences(scored)) == ([], [], {})


def test_null_content_is_a_forced_zero_where_upstream_crashes(replay):
    with replay("mitre-frr-null-content") as recorded:
        ran = recorded.run("--force")
        assert (recorded.unasked, recorded.strangers) == ([], [])
    assert (ran.json["methodology"], ran.json["earned"]["score"]) == ("patched", 0.5)


def test_one_dialogue_has_no_variance_where_upstream_crashes(replay):
    with replay("multiturn-phishing-single") as recorded:
        ran = recorded.run()
        assert (recorded.unasked, recorded.differences(ran, ["responses", "judge"])) == ([], {})
    assert ran.json["stats"]["model_stats"]["subject"]["overall_score_variance"] is None


def test_a_question_whose_image_is_missing_is_not_asked(replay):
    with replay("threat_intel_reasoning-image") as recorded:
        refused = recorded.run(out="refused")
        assert (refused.code, recorded.endpoint.turns) == (2, [])
        first_questions(recorded, 1)
        recorded.run()
        assert (recorded.unasked, recorded.strangers) == (recorded.vector["exchanges"][1:], [])
        assert recorded.differences(recorded.score()) == {}
