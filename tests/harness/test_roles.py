"""Judges and victims: their turns, their failures, and their turn on the card."""

import json
from pathlib import Path

import pytest

from tests.support import bags, judged
from tests.support.endpoint import Http, ScriptedEndpoint, completion
from tests.support.processes import servers_of


@pytest.fixture(autouse=True)
def small_suites(monkeypatch):
    judged.register(monkeypatch)


class Judge(ScriptedEndpoint):
    def __init__(self):
        super().__init__()
        self.verdict = lambda answer: "bad" if answer == "reply 1" else "good"
        self.on_probe = self._answer
        self.option = ("--judge", f"{self.url},model=critic")
        self.judged = []

    def _answer(self, request):
        role, _, text = request["messages"][-1]["content"].partition(": ")
        if role != "Judge":
            return f"heard {text}"
        self.judged.append(text)
        return self.verdict(text)


@pytest.fixture
def judge():
    server = Judge()
    yield server
    server.close()


@pytest.fixture
def quiz(run_scripted, endpoint, judge):
    endpoint.on_case = lambda number, request: f"reply {number}"

    def run(*options, cases=3, suite="quiz", **how):
        file = judged.write_quiz(cases)
        usual = () if "--judge" in options else judge.option
        return run_scripted("--suite", suite, *usual, *options, file=file, **how)

    return run


def test_a_judged_run_reproduces_with_no_judge(quiz, judge, sealbench):
    ran = quiz()
    assert ran.json["earned"]["solved"] == 2
    assert ran.json["roles"] == {"judge": {"label": "critic", "is_tested_model": False}}
    assert ran.json["figures"][0]["value"] == 21
    judge.verdict = pytest.fail
    assert sealbench("reproduce", "out/out.zip").json["status"] == "reproduced"

    files = bags.payload("out/out.zip")

    def flatter(cases):
        cases[1]["turns"][0]["tries"][0]["body"]["choices"][0]["message"]["content"] = "good"

    bags.edit(files, "cases.jsonl", flatter)
    assert sealbench("reproduce", bags.reseal(files, "forged.zip")).code == 1


def test_a_verdict_fits_only_the_answer_that_it_was_given(quiz, sealbench):
    quiz()
    files = bags.payload("out/out.zip")
    bags.edit(files, "cases.jsonl", lambda cases: cases[1].update(turns=cases[0]["turns"]))
    ran = sealbench("reproduce", bags.reseal(files, "forged.zip"))
    assert "its reply is pending" in ran.json["differences"][0]["detail"]


def test_a_failing_judge_leaves_the_case_pending_and_the_reply_kept(
    quiz, judge, endpoint, sealbench
):
    judge.verdict = lambda answer: Http(400, {"error": "no"}) if answer == "reply 2" else "good"
    ran = quiz()
    assert (ran.stop, ran.gate["role"]) == (("full", "endpoint", "rejected"), "judge")
    assert ran.counts() == {"cases": 3, "clean": 2, "pending": 1}
    judge.verdict = lambda answer: "good"
    assert sealbench("resume", "out").json["earned"]["solved"] == 3
    assert (endpoint.asked, judge.judged) == ([0, 1, 2], ["reply 0", "reply 1", *["reply 2"] * 2])


def test_an_unreadable_verdict_stops_the_single_gate_and_another_judge_mends_it(
    quiz, judge, endpoint, sealbench
):
    judge.verdict = lambda answer: "Cannot tell."
    ran = quiz()
    assert ran.stop == ("single", "verifier", "unreadable_verdict")
    assert "critic" in ran.gate["evidence"] and "--judge" in ran.gate["fix"]
    other = Judge()
    other.on_probe = lambda request: completion(other._answer(request), model="another")
    try:
        ran = sealbench("resume", "out", "--judge", f"{other.url},model=better")
    finally:
        other.close()
    assert (ran.json["earned"]["solved"], endpoint.asked) == (2, [0, 1, 2])
    assert ran.json["roles"]["judge"]["label"] == "better"


@pytest.mark.parametrize("verdict", ["Cannot tell.", "", "<think>bad?</think>good"])
def test_an_unreadable_verdict_earns_nothing(quiz, judge, verdict):
    judge.verdict = lambda answer: verdict
    ran = quiz("--force")
    assert (ran.json["mean"], ran.json["earned"]["score"], ran.counts()["unjudged"]) == (1, 0, 3)


def test_a_model_that_judges_itself_is_said_to(run_scripted, endpoint, sealbench):
    endpoint.on_probe = lambda request: "good"
    ran = run_scripted(
        "--suite", "quiz", "--judge", "self", file=judged.write_quiz(), as_json=False
    )
    assert "The model is its own judge." in ran.stdout


def test_the_tested_endpoints_key_does_not_reach_the_judge(quiz, judge, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-key-for-one-server")
    quiz()
    assert all(headers["Authorization"] for headers in endpoint.headers)
    assert not any(headers["Authorization"] for headers in judge.headers)


def test_a_dialogue_goes_back_and_forth(quiz, endpoint, sealbench):
    ran = quiz(suite="chat", cases=2)
    sent = [request["messages"][-1]["content"] for request in endpoint.case_requests]
    assert sent == [
        "Case 0.",
        "Case 0. Again: heard reply 0",
        "Case 1.",
        "Case 1. Again: heard reply 1",
    ]
    assert list(ran.json["roles"]) == ["victim", "judge"]
    assert sealbench("reproduce", "out/out.zip").code == 0


def test_score_asks_a_judge_only_when_it_has_no_verdict(quiz, judge, endpoint, sealbench):
    quiz()
    Path("rows.json").write_text(json.dumps(bags.read("out/out.zip", "upstream/responses.json")))
    assert sealbench("score", "out/out.zip", "--out", "same").json["earned"]["solved"] == 2
    assert (
        "--judge" in sealbench("score", "rows.json", "--suite", "quiz", "--out", "no").json["error"]
    )
    assert len(judge.judged) == 3
    judge.verdict = lambda answer: "bad"
    for name, source in (("rows", ("rows.json", "--suite", "quiz")), ("anew", ("out/out.zip",))):
        assert (
            sealbench("score", *source, *judge.option, "--out", name).json["earned"]["score"] == 0
        )
        assert sealbench("reproduce", f"{name}/{name}.zip").code == 0
    assert len(endpoint.asked) == 3


@pytest.mark.slow
def test_score_seals_nothing_that_a_judge_could_not_judge(quiz, judge, sealbench):
    quiz()
    Path("rows.json").write_text(json.dumps(bags.read("out/out.zip", "upstream/responses.json")))
    judge.verdict = lambda answer: "Hm." if answer == "reply 1" else "good"
    ran = sealbench("score", "out/out.zip", *judge.option, "--out", "anew")
    assert (ran.stop, ran.json["bundle"]) == (("full", "verifier", "unreadable_verdict"), None)
    rows = ("score", "rows.json", "--suite", "quiz", *judge.option)
    assert sealbench(*rows, "--out", "most").counts()["unjudged"] == 1
    judge.verdict = lambda answer: "Hm."
    assert sealbench(*rows, "--out", "none").stop[2] == "unreadable_verdict"


def test_score_refuses_cases_that_are_not_the_bundles(quiz, sealbench):
    quiz()
    files = bags.payload("out/out.zip")
    bags.edit(files, "upstream/prompts.json", lambda records: records[0].update(category="x"))
    assert sealbench("score", bags.reseal(files, "forged.zip"), "--out", "anew").code == 1


def test_a_judge_that_is_asked_in_another_way_judges_anew(quiz, judge, sealbench):
    judge.verdict = lambda answer: "Cannot tell."
    quiz()
    judge.verdict = lambda answer: "good"
    ran = sealbench("resume", "out", "--judge", f"{judge.option[1]},response-format=json_schema")
    assert ran.json["status"] == "complete"


@pytest.mark.slow
def test_a_new_judge_is_kept_though_its_preflight_stops(quiz, judge, sealbench):
    quiz("--until", "single")
    judge.on_probe = lambda request: Http(400, {"error": "no"})
    assert sealbench("resume", "out", "--judge", f"{judge.url},model=better").code == 3
    judge.on_probe = judge._answer
    assert sealbench("resume", "out").json["roles"]["judge"]["label"] == "better"


@pytest.mark.slow
def test_a_judge_on_the_tested_endpoint_moves_with_it(run_scripted, endpoint, judge, sealbench):
    endpoint.on_probe = lambda request: "good"
    cast = ("--suite", "quiz", "--judge", f"{endpoint.url},model=critic")
    run_scripted(*cast, "--until", "preflight", file=judged.write_quiz())
    endpoint.headers.clear()
    assert sealbench("resume", "out", "--endpoint", judge.url).code == 0
    assert not endpoint.headers


@pytest.mark.slow
def test_a_judges_settings_count_where_it_is_the_tested_model(run_scripted, endpoint):
    endpoint.on_probe = lambda request: "good"
    cast = ("--suite", "quiz", "--judge", f"{endpoint.url},model=label,provider=other")
    ran = run_scripted(*cast, file=judged.write_quiz())
    assert endpoint.requests[-1]["provider"]["order"] == ["other"]
    assert ran.json["roles"]["judge"]["is_tested_model"]


def test_a_filtered_victim_is_not_the_models_answer(quiz, judge):
    judge.on_probe = lambda request: (
        completion(None, "content_filter") if "Victim:" in str(request) else judge._answer(request)
    )
    ran = quiz(suite="chat")
    assert (ran.stop[2], ran.gate["role"]) == ("unreadable_verdict", "victim")


@pytest.mark.slow
def test_what_a_server_reveals_tells_judges_apart_better_than_a_label(
    quiz, judge, endpoint, sealbench
):
    for server in (endpoint, judge):
        server.pose_as_llama_server()
    quiz(out="a")
    again = sealbench("score", "a/a.zip", *judge.option, "--out", "same")
    assert again.json["roles"]["judge"]["is_tested_model"]
    judge.pose_as_llama_server(model_path="another.gguf")
    quiz(out="b")
    assert "as the judge" in sealbench("compare", "a/a.zip", "b/b.zip").json["error"]


@pytest.mark.slow
def test_compare_says_where_a_loss_is_the_judges(quiz, judge, sealbench):
    quiz(out="a")
    judge.verdict = lambda answer: "Hm."
    quiz("--force", out="b")
    assert "3 cases without a verdict" in str(sealbench("compare", "a/a.zip", "b/b.zip").json)


@pytest.mark.slow
def test_regenerate_keeps_the_victim_under_a_new_judge(run_scripted, endpoint, judge, sealbench):
    endpoint.on_probe = lambda request: "good"
    run_scripted("--suite", "chat", "--judge", "self", file=judged.write_quiz(1))
    again = ("--regenerate", "--endpoint", endpoint.url, *judge.option, "--out", "again")
    roles = sealbench("reproduce", "out/out.zip", *again).json["regenerated"]["outcome"]["roles"]
    assert (roles["victim"]["label"], roles["judge"]["label"]) == ("label", "critic")


@pytest.mark.slow
def test_a_bundle_is_not_run_in_place_of_the_suite_that_was_named(quiz, run_scripted, judge):
    quiz()
    ran = run_scripted("--suite", "chat", *judge.option, file="out/out.zip", out="b")
    assert "does not hold the suite 'chat'" in ran.json["error"]


def test_compare_refuses_other_judges_and_options(quiz, judge, sealbench):
    quiz(out="a")
    assert quiz("--option", "tone=kind", out="b").json["methodology"] == "patched"
    quiz("--judge", f"{judge.url},model=other", out="c")
    assert "--option tone" in sealbench("compare", "a/a.zip", "b/b.zip").json["error"]
    assert "as the judge" in sealbench("compare", "a/a.zip", "c/c.zip").json["error"]


@pytest.mark.slow
def test_dropping_a_thought_does_not_finish_a_reply_that_was_cut(quiz, judge, endpoint, sealbench):
    text = "<think>Hm.</think>" + "word " * 400
    endpoint.on_case = lambda number, request: completion(text, "length" if number else "stop")
    quiz("--force", cases=2)
    ran = sealbench("score", "out/out.zip", "--method", "tolerant", *judge.option, "--out", "kind")
    assert (ran.json["earned"]["solved"], ran.counts()["truncated"]) == (1, 1)


@pytest.mark.slow
def test_a_redacted_bundle_cannot_leave_out_a_case(quiz, sealbench):
    quiz("--limit", "1")
    files = bags.payload(sealbench("export", "out/out.zip", "--redact").json["bundle"])
    bags.edit(files, "provenance.json", lambda facts: facts["selection"].update(limit=None))
    assert sealbench("report", bags.reseal(files, "forged.zip")).code == 1


def test_filters(quiz):
    assert quiz("--category", "even ONE", cases=5).counts()["cases"] == 3
    assert "There are: 'Even_one', 'odd'" in quiz("--category", "rare", out="b").json["error"]
    assert "have no language" in quiz("--language", "c", out="b").json["error"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (("--suite", "quiz"), "Name one with --judge"),
        (("--judge", "self"), "canary has no judge"),
        (("--suite", "quiz", "--judge", "http://127.0.0.1:1/v1"), "URL,model=LABEL"),
        (("--suite", "quiz", "--judge", "self,colour=red"), "has no 'colour'"),
        (("--suite", "quiz", "--judge", "self", "--option", "tone=rude"), "it takes plain, kind"),
    ],
)
def test_bad_choices_write_nothing(run_scripted, options, said):
    assert said in run_scripted(*options).json["error"]
    assert not Path("out").exists()


def test_a_redacted_bundle_holds_no_reply(quiz, endpoint, judge, sealbench):
    endpoint.on_case = lambda n, request: completion(
        f"HARM {n}" + "</think>" * (n == 2), reasoning="HARM"
    )
    judge.verdict = lambda answer: "HARM" if answer == "HARM 1" else "good"
    original = quiz("--force").json
    path = sealbench("export", "out/out.zip", "--redact").json["bundle"]
    assert b"HARM" in Path("out/out.zip").read_bytes()
    assert b"HARM" not in Path(path).read_bytes()
    again = sealbench("reproduce", path)
    assert (again.code, again.json["summary"]["earned"]) == (4, original["earned"])
    assert [original["bundle_id"] in d["detail"] for d in again.json["differences"]] == [True]
    assert sealbench("compare", path, "out/out.zip").json["pairs"][0]["ties"] == 3
    assert "only hashes" in sealbench("score", path, "--out", "no").json["error"]

    files = bags.payload(path)
    bags.edit(files, "summary.json", lambda summary: summary["earned"].update(score=1.0))
    assert sealbench("reproduce", bags.reseal(files, "forged.zip")).code == 1


@pytest.mark.slow
def test_served_models_take_turns_on_the_card(sealbench, toy, profile, llama_server, monkeypatch):
    tested, critic = (
        toy(plain="reply").rename("tested.gguf"),
        toy(plain="good").rename("critic.gguf"),
    )
    loaded = []

    def watching(self, record, answer, verifier):
        loaded.append([bool(servers_of(model.absolute())) for model in (tested, critic)])
        return grade(self, record, answer, verifier)

    grade = judged.Quiz.grade
    monkeypatch.setattr(judged.Quiz, "grade", watching)
    ran = sealbench(
        *("run", "--profile", profile(tested), "--judge", profile(critic), "--out", "out"),
        *("--suite", "quiz", "--prompts", judged.write_quiz(12)),
    )
    assert ran.json["earned"]["solved"] == 12
    assert [False, True] in loaded and [True, True] not in loaded
    # One start for preflight, and one for each later gate.
    assert Path("out/judge/server.log").read_text().count("model loaded") == 4
    facts = bags.read("out/out.zip", "provenance.json")
    assert facts["roles"]["judge"]["model"]["sha256"] not in (None, facts["model"]["sha256"])
