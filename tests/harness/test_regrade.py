import json
from pathlib import Path

import pytest

from sealbench.suites.blueteam.case import read_case
from tests.support import judged
from tests.support.bags import payload, read
from tests.support.blueteam import write_case
from tests.support.endpoint import Http
from tests.support.studies import FINALS, answer, rows_of, write_cases, write_study

WHY = ("--reason", "Its logs allow two readings")


def write_correction(change=lambda record: None):
    """Case 2 shows the same attack, but its truth now calls that benign."""
    record = read_case(write_case("fixed", 2)).as_record()
    record["truth"] = read_case(write_case("fixed", 9, incident=False)).truth
    change(record)
    Path("fixed.json").write_text(json.dumps([record]))
    return "fixed.json"


@pytest.fixture
def bundle(run_scripted, endpoint):
    """The model misses the incident of case 2, and so earns 75%."""
    endpoint.on_case = answer
    write_cases("main.json")
    options = ("--suite", "blueteam", "--epochs", 2)
    return run_scripted(*options, file="main.json", label="close").json


def test_an_excluded_case_leaves_the_score_but_not_the_bundle(bundle, sealbench):
    ran = sealbench("score", bundle["bundle"], "--exclude", "CASE-2", *WHY, "--out", "less")

    assert (ran.json["earned"]["score"], ran.json["earned"]["of"]) == (1, 3)
    assert (ran.json["parent"], ran.json["parent_score"]) == (bundle["bundle_id"], 0.75)
    assert f"case-2 ({WHY[1]})" in payload("less/less.zip")["report.html"].decode()
    keys = [row["key"] for row in read("less/less.zip", "unscored.jsonl")]
    assert keys[-2:] == ["case 2", "case 2 pass 1"]
    assert sealbench("reproduce", ran.json["bundle"]).code == 0


@pytest.mark.slow
def test_regrades_chain_redact_and_pass_their_cases_on(bundle, sealbench, run_scripted, endpoint):
    sealbench("score", bundle["bundle"], "--exclude", 0, *WHY, "--out", "a")
    ran = sealbench("score", "a/a.zip", "--prompts", write_correction(), "--out", "b")

    assert (ran.json["earned"]["score"], ran.json["overturned"]) == (1, 2)
    revisions = [(each["action"], each["name"]) for each in ran.json["cases"]["revisions"]]
    assert revisions == [("excluded", "case-0"), ("corrected", "case-2")]
    assert sealbench("reproduce", "b/b.zip").code == 0
    redacted = sealbench("export", "b/b.zip", "--redact").json["bundle"]
    assert sealbench("reproduce", redacted).code == 4
    assert WHY[1].encode() not in Path(redacted).read_bytes()
    endpoint.requests.clear()
    run_scripted(file="b/b.zip", label="best", out="rival")
    assert set(endpoint.asked) == {1, 2, 3}
    assert sealbench("compare", "b/b.zip", "rival/rival.zip").code == 0


@pytest.mark.slow
def test_bad_input_is_refused_and_nothing_is_written(bundle, sealbench):
    def refusal(*options):
        ran = sealbench("score", bundle["bundle"], "--out", "new", *options)
        assert ran.code == 2
        assert not Path("new").exists()
        return ran.json["error"]

    reworded = write_correction(lambda record: record.update(task="Case 2. Look again."))
    assert "changes the question of 'case-2'" in refusal("--prompts", reworded)
    renamed = write_correction(lambda record: record.update(name="other"))
    assert "no reply to its 'other'" in refusal("--prompts", renamed)
    assert "corrects none" in refusal("--prompts", "main.json")
    assert "needs --reason" in refusal("--exclude", "case-1")
    assert "no case 'case-7'" in refusal("--exclude", "case-7", *WHY)
    assert "no case to score" in refusal(*(f"--exclude={n}" for n in range(4)), *WHY)


@pytest.mark.slow
def test_the_cases_of_a_responses_file_can_be_revised_too(bundle, sealbench):
    sealbench("score", "out/full/responses.json", "--suite", "blueteam", "--out", "a")

    options = ("--exclude", "case-1", *WHY, "--prompts", write_correction())
    ran = sealbench("score", "a/a.zip", *options, "--out", "b")

    assert (ran.json["earned"]["score"], ran.json["earned"]["of"]) == (1, 3)
    assert sealbench("reproduce", "b/b.zip").code == 0


@pytest.mark.slow
def test_a_built_in_case_that_is_corrected_is_no_longer_called_built_in(sealbench, endpoint):
    model = ("--endpoint", endpoint.url, "--model", "m", "--category", "logs", "--limit", 3)
    sealbench("run", "--suite", "blueteam", *model, "--out", "out")
    records = read("out/out.zip", "upstream/prompts.json")
    asked = [row["name"] for row in read("out/out.zip", "upstream/responses.json")]
    next(r for r in records if r["name"] == asked[2])["truth"]["truth.toml"] += "\n# checked\n"
    Path("all.json").write_text(json.dumps(records))

    options = ("--prompts", "all.json", "--exclude", asked[0], *WHY)
    ran = sealbench("score", "out/out.zip", *options, "--out", "new")

    assert (ran.json["cases"]["origin"], ran.json["counts"]["cases"]) == ("bundle", 2)
    assert sealbench("reproduce", "new/new.zip").code == 0


@pytest.mark.slow
def test_a_regraded_study_says_how_its_ranking_and_its_finalists_moved(sealbench, endpoint):
    file = write_study(endpoint, ("best", "close", "idle"), more=FINALS)
    parent, requests = sealbench("study", file, "--out", "out").json, len(endpoint.requests)

    options = ("--prompts", write_correction(), "--exclude", "case-0", *WHY)
    ran = sealbench("score", parent["bundle"], *options, "--out", "new")

    assert (ran.code, ran.json["parent"]) == (0, parent["bundle_id"])
    moves = [(m["model"], m["rank_before"], m["rank"]) for m in ran.json["moves"]]
    assert moves[:3] == [("close", 2, 1), ("best", 1, 2), ("idle", 3, 2)]
    assert (parent["finalists"], ran.json["finalists"]) == (["best", "close"], ["close"])
    assert ("blueteam-holdout", "best", "complete", 1) in rows_of(ran)
    assert len(endpoint.requests) == requests
    assert {path.name for path in Path("new").iterdir()} <= {"new.zip", ".lock"}
    assert sealbench("reproduce", "new/new.zip").code == 0


@pytest.mark.slow
def test_a_study_takes_a_new_judge_whole_or_not_at_all(sealbench, endpoint, monkeypatch):
    judged.register(monkeypatch)
    endpoint.on_probe = lambda request: "good"
    suites = f'[[suites]]\nname = "first"\njudge = "{endpoint.url},model=kind"\n'
    models = (f'[models.{m}]\nendpoint = "{endpoint.url}"\nmodel = "{m}"\n' for m in "ab")
    Path("study.toml").write_text(suites + "".join(models))
    sealbench("study", "study.toml", "--out", "out")
    command = ("score", "out/out.zip", "--out", "new", "--judge", f"{endpoint.url},model=harsh")

    endpoint.on_probe = lambda request: Http(401, {})
    assert (sealbench(*command).code, list(Path("new").rglob("*.zip"))) == (3, [])
    endpoint.on_probe = lambda request: "bad"
    moves = sealbench(*command).json["moves"]

    assert [(move["score_before"], move["score"]) for move in moves] == [(1, 0), (1, 0)]
    assert sealbench("reproduce", "new/new.zip").code == 0
    late = ("--endpoint", endpoint.url, "--model", "late", "--judge", "self")
    assert sealbench("run", *late, "--prompts", "new/new.zip").json["cases"]["suite"] == "first"
