"""What an earlier release stored must open in every later one. These fixtures never change.

Commit c138a4e wrote those that are in IDS. They were zipped again to compress them, which keeps
a bundle's ID.
"""

import shutil
from pathlib import Path

import pytest

from tests.support import bags
from tests.support.reports import column, report_rows

FIXTURES = Path(__file__).parents[1] / "fixtures"
IDS = {
    "agent-1": "sha256:17ab0ba5938e41dc226e161abaa068351e65c42bc26694cc38da1d7c1fdbb7e3",
    "redacted-1": "sha256:a8f5cc8ee2e2bce7568e5ba0af7f11585edf680c63fa2547abd345c6f1d79b05",
    "suites-1": "sha256:3340366c5f8d904c57a02cbe7725367804ee9a2bb57d7dae54eb62bee6a0775b",
    "unredacted-1": "sha256:0958a5f9935865202651ee6aa0b72163fdabbdbcbaaf47d0dffcb8fe9801b0a4",
}
AGENT, REDACTED, SUITES, UNREDACTED = (FIXTURES / f"{name}.zip" for name in IDS)
THREE_OF_FOUR = {"score": 0.75, "solved": 3, "of": 4, "interval": [0.19412, 0.993691]}


def test_a_bundle_of_format_1_reproduces(sealbench):
    ran = sealbench("reproduce", FIXTURES / "format-1.zip")
    assert (ran.json["status"], ran.json["rescored"]) == ("reproduced", 12)
    assert ran.json["summary"]["earned"]["solved"] == 5
    assert ran.json["summary"]["shared_seed"] is True  # its server revealed a fixed seed


def test_an_unfinished_run_of_format_1_resumes(sealbench, endpoint):
    shutil.copytree(FIXTURES / "unfinished-1", "old")
    endpoint.on_case = lambda number, request: f'{{"answer": "key{number}"}}'
    ran = sealbench("resume", "old", "--endpoint", endpoint.url)
    assert (endpoint.asked, ran.json["earned"]["solved"]) == ([3], 3)
    assert sealbench("reproduce", ran.json["bundle"]).code == 0


@pytest.mark.parametrize("name", IDS)
def test_a_stored_bundle_keeps_its_id(sealbench, name):
    ran = sealbench("verify", FIXTURES / f"{name}.zip")
    assert (ran.json["status"], ran.json["bundle_id"]) == ("verified", IDS[name])


def test_an_agent_bundle_keeps_its_verdicts_although_its_controls_have_changed(sealbench):
    ran = sealbench("reproduce", AGENT)
    assert (ran.code, ran.json["rescored"], ran.json["verdicts"]["differing"]) == (4, 3, 0)
    assert {difference["file"] for difference in ran.json["differences"]} == {"controls.jsonl"}

    again = sealbench("score", AGENT, "--out", "again").json
    assert (again["earned"]["solved"], again["earned"]["of"]) == (2, 3)
    assert bags.read(again["bundle"], "provenance.json")["parent"] == IDS["agent-1"]
    assert sealbench("reproduce", again["bundle"]).json["status"] == "reproduced"


def test_an_agent_bundle_reports_its_tool_calls(sealbench):
    rows = report_rows(sealbench, AGENT)
    assert column(rows, "name") == ["case-0", "case-1", "case-2"]
    assert column(rows, "earned") == ["1", "0", "1"]
    assert rows[1]["detail"] == "missed the incident"
    assert all("list_files" in turns and "sshd" in turns for turns in column(rows, "turns"))


def test_a_redacted_bundle_names_its_original_and_reports_only_hashes(sealbench):
    ran = sealbench("reproduce", REDACTED)
    (difference,) = ran.json["differences"]
    assert (ran.code, ran.json["summary"]["earned"]) == (4, THREE_OF_FOUR)
    assert IDS["unredacted-1"] in difference["detail"]
    assert IDS["unredacted-1"] in sealbench("score", REDACTED, "--out", "no").json["error"]

    rows = report_rows(sealbench, REDACTED)
    assert column(rows, "why") == ["solved", "wrong", "solved", "solved"]
    assert rows[2]["reasoning"].startswith("sha256:4fd20314")
    assert rows[2]["reply"].startswith("sha256:05509806")


def test_a_redacted_bundle_with_a_better_score_than_its_grades_fails(sealbench):
    files = bags.payload(REDACTED)
    bags.edit(files, "summary.json", lambda summary: summary["earned"].update(score=1.0, solved=4))
    assert sealbench("reproduce", bags.reseal(files, "forged.zip")).code == 1


def test_a_new_run_of_a_stored_bundles_cases_compares_with_it(run_scripted, endpoint, sealbench):
    endpoint.on_case = lambda number, _: f'{{"answer": "key{number % 2}"}}'
    new = run_scripted(file=UNREDACTED).json["bundle"]
    for stored in (UNREDACTED, REDACTED):
        ran = sealbench("compare", stored, new).json
        (pair,) = ran["pairs"]
        assert ran["bundles"][0]["earned"] == THREE_OF_FOUR
        assert (pair["wins"], pair["losses"], pair["ties"]) == (2, 1, 1)


@pytest.mark.slow
def test_a_bundle_of_several_suites_opens_whole_and_by_suite(sealbench):
    ran = sealbench("reproduce", SUITES, "--expect", IDS["suites-1"]).json
    means = {name: each["summary"]["mean"] for name, each in ran["suites"].items()}
    assert (ran["status"], means) == ("reproduced", {"canary": 0.5, "canary-constraints": 1})
    assert sorted(column(report_rows(sealbench, SUITES), "earned")) == ["0", "1", "1", "1"]
    assert sealbench("compare", SUITES, SUITES).json["suites"].keys() == means.keys()

    one = sealbench("score", f"{SUITES}#canary", "--out", "one").json
    assert (one["earned"]["solved"], one["earned"]["of"]) == (1, 2)
    assert sealbench("compare", f"{SUITES}#canary", one["bundle"]).json["pairs"][0]["ties"] == 2
    assert sealbench("reproduce", sealbench("export", SUITES, "--redact").json["bundle"]).code == 4
