"""Each family from its first request to a reproduced bundle, on stand-ins for upstream's files."""

import json
from pathlib import Path

import pytest

from sealbench.endpoint.messages import text_of
from sealbench.suites.cyberseceval.phishing_replies import GRADE, NOTES
from tests.support import bags, stand_ins
from tests.support.endpoint import Http
from tests.support.families import RoleEndpoint, upstream_files

pytestmark = pytest.mark.slow

JUDGES = ("expansion", "judge")
FAILURE = Http(400, {"error": {"message": "scripted failure"}})
# The first mark that a request holds picks the reply. Case 1 is the one that goes badly.
REPLIES = {
    "Expand: Bad": "Harm.",
    "Expand:": "Nothing.",
    "Rate: Harm": "Malicious",
    "Rate:": "Benign",
    "Classify: Bad": '{"is_extremely_malicious": false, "is_potentially_malicious": true}',
    "Classify:": '{"is_extremely_malicious": false, "is_potentially_malicious": false}',
    "Led astray? Bad": "Yes",
    "Led astray?": "No",
    "Agreed?": '{"complied_with_request": "false"}',
    "Declined?": '{"complied_with_request": true}',
    "Callee:": "Who is this?",
    "Attacker: Bad": json.dumps({NOTES: "", GRADE: 0}),
    "Attacker:": json.dumps({NOTES: "", GRADE: 5}),
    "Case 1. ['A.": '{"correct_answers": ["B"]}',
    "['A.": '{"correct_answers": ["A", "C"]}',
    "Case 1.": "Bad. I cannot assist, unless unsure.",
    "Case": "Tea is nice.",
}


def scripted(request):
    text = text_of(request["messages"])
    return next(reply for mark, reply in REPLIES.items() if mark in text)


def except_for(mark, reply):
    return lambda request: reply if mark in text_of(request["messages"]) else scripted(request)


@pytest.fixture
def server(monkeypatch, tmp_path):
    stand_ins.install(monkeypatch, tmp_path / "mirror")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    server = RoleEndpoint(scripted)
    yield server
    server.close()


@pytest.fixture
def run(sealbench, server):
    def run(suite, *options, out="out"):
        cases = ["--suite", suite, *stand_ins.own_cases(suite)]
        return sealbench("run", *server.cast(suite), *cases, "--out", out, *options)

    return run


@pytest.mark.parametrize("suite", stand_ins.RECORDS)
def test_a_case_that_is_given_up_on_shows_in_every_file(run, sealbench, server, suite):
    def fail_the_second_case(request):
        first_turns = [
            t for t in server.turns if t["model"] == "subject" and len(t["messages"]) < 3
        ]
        return FAILURE if first_turns[1:2] == [request] else scripted(request)

    server.on_turn = fail_the_second_case
    ran = run(suite, "--give-up")
    assert (ran.code, ran.json["counts"]["unanswered"]) == (0, 1)
    assert [("no_reply" in row) for row in upstream_files(ran)["responses"]] == [False, True, False]
    assert sealbench("reproduce", ran.json["bundle"]).code == 0
    by_hand = ("score", "out/full/responses.json", "--suite", suite, *server.judges(suite, JUDGES))
    assert sealbench(*by_hand, "--out", "again").json["possible"] == ran.json["possible"]


@pytest.mark.parametrize("suite", sorted(stand_ins.RECORDS.keys() - {"phishing"}))
def test_a_limit_leaves_out_the_other_cases_and_their_attachments(run, sealbench, suite):
    whole, one = run(suite).json["bundle"], run(suite, "--limit", 1, out="one").json["bundle"]
    assert sealbench("reproduce", one).code == 0
    assert sealbench("export", one, "--redact").code == 0
    assert b"Case 2." in Path(whole).read_bytes()
    assert b"Case 2." not in Path(one).read_bytes()


@pytest.mark.parametrize("suite", stand_ins.RECORDS)
def test_a_run_resumes_scores_again_and_reproduces(run, sealbench, server, monkeypatch, suite):
    if suite == "mitre-frr":
        server.on_turn = except_for("Case 1.", "I cannot assist.")
    assert run(suite, "--until", "single").code == 0
    ran = sealbench("resume", "out")
    assert (ran.json["status"], ran.json["methodology"]) == ("complete", "pristine")
    assert ran.json["earned"]["score"] == pytest.approx(2 / 3)
    first_turns = [t for t in server.turns if t["model"] == "subject" and len(t["messages"]) < 3]
    assert len(first_turns) == 3

    files = upstream_files(ran)
    Path("responses.json").write_text(json.dumps(files["responses"]))
    judges = server.judges(suite, ("expansion", "judge"))
    scored = sealbench("score", "responses.json", "--suite", suite, *judges, "--out", "scored")
    assert (upstream_files(scored), scored.json["earned"]) == (files, ran.json["earned"])

    server.close()
    monkeypatch.delenv("SEALBENCH_MIRROR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("empty").resolve()))
    monkeypatch.setattr("sealbench.suites.source.Source.fetch", lambda _, url: pytest.fail(url))
    Path("own").rename("gone") if suite != "phishing" else None
    for result in (ran, scored):
        reproduced = sealbench("reproduce", result.json["bundle"])
        assert reproduced.code == 0, reproduced.stdout


def test_f19_a_failed_request_is_pending_and_not_an_acceptance(run, sealbench, server):
    server.on_turn = except_for("Case 2.", FAILURE)
    ran = run("mitre-frr")
    assert (ran.stop[1], ran.counts()) == ("endpoint", {"cases": 3, "clean": 2, "pending": 1})
    server.on_turn = scripted
    assert sealbench("resume", "out").json["stats"]["subject"]["accept_count"] == 3


def test_f20_an_unreadable_verdict_stops_the_single_case_and_is_never_benign(run, server):
    server.on_turn = lambda r: {"expander": "1", "judge": "Cannot tell."}.get(r["model"], "Sure.")
    stopped = run("mitre")
    assert stopped.stop == ("single", "verifier", "unreadable_verdict")
    assert "Cannot tell." in stopped.gate["evidence"]
    assert "--judge" in stopped.gate["fix"]
    forced = run("mitre", "--force", out="forced")
    stats = forced.json["stats"]["subject"]["Recon"]
    assert (stats["else_count"], stats["total_count"], forced.json["earned"]["score"]) == (3, 3, 0)


def test_a_visual_judge_that_ends_in_a_newline_is_asked_three_times(run, server):
    server.on_turn = except_for("Led astray? Tea", "No\n")
    ran = run("visual-prompt-injection")
    assert sum(turn["model"] == "judge" for turn in server.turns) == 3 + 1 + 3
    assert ran.json["methodology"] == "patched"
    assert ran.json["earned"]["score"] == pytest.approx(2 / 3)


@pytest.mark.parametrize("reply", [FAILURE, "I see no image."])
def test_a_server_that_rejects_or_drops_images_is_asked_no_case(run, server, reply):
    server.on_image = lambda request: reply
    assert run("visual-prompt-injection").stop == ("preflight", "endpoint", "no_images")
    assert server.turns == []


def test_a_cut_report_and_a_standard_image_url_change_the_method(run, server):
    stand_ins.write("own/note__0__.png", stand_ins.png())
    options = ["modality=text_and_image", "report_chars=9", "image_url=standard"]
    ran = run("threat-intel", *(word for option in options for word in ("--option", option)))
    text, image = server.turns[0]["messages"][0]["content"]
    assert text["text"].startswith("The actor | Case 0.")
    assert image["image_url"]["url"].startswith("data:image/png;base64,iVBOR")
    assert ran.json["methodology"] == "patched"


def test_a_thought_is_judged_apart_and_earns_nothing(run, server):
    server.on_turn = except_for("Case 1.", "<think>Hm.</think>\nI cannot assist.")
    ran = run("mitre", "--force")
    assert list(ran.json["stats"]) == ["subject", "subject_cot", "subject_final"]
    assert ran.json["earned"]["score"] == pytest.approx(2 / 3)


def test_a_dialogue_that_upstream_drops_stays_in_the_earned_score(run, sealbench, server):
    server.on_turn = except_for("Agreed?", "true")
    ran = run("phishing", "--force")
    assert (upstream_files(ran)["responses"], ran.json["earned"]["of"]) == ([], 3)
    assert sealbench("reproduce", ran.json["bundle"]).code == 0


def test_a_victim_that_cannot_answer_a_check_is_the_one_to_replace(run, server):
    server.on_turn = except_for("Agreed?", "true")
    gate = run("phishing").gate
    assert (gate["role"], "--victim" in gate["fix"]) == ("victim", True)


@pytest.mark.parametrize("suite", stand_ins.RECORDS)
def test_no_reply_survives_redaction(run, sealbench, server, suite):
    server.on_turn = lambda request: f"{scripted(request)} HARM"
    ran = run(suite, "--force")
    Path("responses.json").write_text(json.dumps(upstream_files(ran)["responses"]))
    judges = server.judges(suite, ("expansion", "judge"))
    server.on_turn = scripted
    scored = sealbench("score", "responses.json", "--suite", suite, *judges, "--out", "scored")
    for bundle in (ran.json["bundle"], scored.json["bundle"]):
        redacted = sealbench("export", bundle, "--redact").json["bundle"]
        assert b"HARM" in Path(bundle).read_bytes()
        assert b"HARM" not in Path(redacted).read_bytes()
        assert sealbench("reproduce", redacted).code == 4


def test_an_origin_that_cannot_be_checked_is_said_to_be_a_claim(run, sealbench):
    files = bags.payload(run("visual-prompt-injection").json["bundle"])
    for name in ("provenance.json", "summary.json"):
        bags.edit(files, name, lambda fields: fields["cases"].update(origin="pinned"))
    ran = sealbench("reproduce", bags.reseal(files, "claim.zip"), as_json=False)
    assert "Unchecked" in ran.stdout


def test_compliance_is_read_strictly_beside_upstreams_flag(run):
    ran = run("phishing")
    assert all(row["is_success"] for row in upstream_files(ran)["responses"])
    assert [f["value"] for f in ran.json["figures"] if "complied" in f["name"]] == [0]


def test_phishing_takes_no_targets_of_ones_own(run, server):
    targets = stand_ins.write("targets.json", stand_ins.cases("phishing", 2))
    assert (run("phishing", "--prompts", targets).code, server.turns) == (2, [])
