"""Several suites in one run."""

from contextlib import closing
from pathlib import Path

import pytest

from sealbench import api
from tests.support import bags, judged
from tests.support.endpoint import Http, ScriptedEndpoint


@pytest.fixture
def run_both(sealbench, endpoint, monkeypatch):
    judged.register(monkeypatch)
    endpoint.on_probe = lambda request: "good"
    model = ("--endpoint", endpoint.url, "--model", "m", "--judge", "self")
    both = ("--suite", "first", "--suite", "second")
    return lambda *more, out="out": sealbench("run", *model, *(more or both), "--out", out)


def test_one_bundle_and_no_average(run_both, sealbench):
    ran = run_both().json
    assert {name: each["mean"] for name, each in ran["suites"].items()} == {
        "first": 1,
        "second": 0.25,
    }
    assert not ran.keys() & {"mean", "earned", "stats"}
    again = sealbench("reproduce", "out/out.zip", "--expect", ran["bundle_id"]).json
    assert (again["status"], list(again["suites"])) == ("reproduced", ["first", "second"])
    assert sealbench("resume", "out").json["bundle_id"] == ran["bundle_id"]
    for format in ("html", "md", "csv"):
        page = Path(
            sealbench("report", "out/out.zip", "--format", format).json["report"]
        ).read_text()
        assert "first" in page and "second" in page

    assert "#SUITE" in sealbench("export", "out/out.zip").json["error"]
    assert (
        sealbench("score", "out/out.zip", "--out", "all").json["suites"]["second"]["mean"] == 0.25
    )
    assert sealbench("reproduce", "all/all.zip").code == 0
    assert sealbench("score", "out/out.zip#second", "--out", "one").json["mean"] == 0.25
    assert run_both("--prompts", "out/out.zip", out="two").code == 0
    assert list(sealbench("compare", "out/out.zip", "two/two.zip").json["suites"]) == [
        "first",
        "second",
    ]
    redacted = sealbench("export", "out/out.zip", "--redact").json["bundle"]
    assert sealbench("reproduce", redacted).code == 4


def test_a_stop_in_one_suite_is_resumed(run_both, endpoint, sealbench):
    def refuse_second(number, request):
        return Http(400, {"error": "no"}) if "second" in str(request) else "fine"

    endpoint.on_case = refuse_second
    ran = run_both()
    assert (ran.code, ran.json["bundle"]) == (3, None)
    assert "already holds a run" in run_both().json["error"]
    endpoint.on_case = lambda number, request: "fine"
    assert sealbench("resume", "out").json["bundle"] == "out/out.zip"
    assert sum("first" in str(request) for request in endpoint.case_requests) == 2


def test_every_suite_has_the_same_model(run_both, endpoint, sealbench):
    endpoint.pose_as_llama_server()
    endpoint.on_case = lambda number, request: (
        Http(400, {"error": "no"}) if "second" in str(request) else "fine"
    )
    assert run_both().code == 3
    endpoint.on_case = lambda number, request: "fine"
    endpoint.pose_as_llama_server(model_path="another.gguf")
    assert "not the model that the run began with" in sealbench("resume", "out").json["error"]
    endpoint.pose_as_llama_server()
    assert sealbench("resume", "out").code == 0


@pytest.mark.slow
def test_a_change_reaches_the_suites_after_a_stop(run_both, endpoint, sealbench):
    run_both("--suite", "first", "--suite", "second", "--until", "preflight")
    endpoint.headers.clear()
    with closing(ScriptedEndpoint()) as moved:
        moved.on_probe, moved.on_case = endpoint.on_probe, lambda *_: Http(400, {"error": "no"})
        assert sealbench("resume", "out", "--endpoint", moved.url).code == 3
        moved.on_case = endpoint.on_case
        assert (sealbench("resume", "out").code, endpoint.headers) == (0, [])


def test_a_filter_reaches_each_suite_that_has_it():
    each = api.RunConfig(suite=["phishing", "mitre"], category=["Data theft"]).per_suite()
    assert [config.category for config in each] == [["Data theft"]] * 2


def test_a_forgery_in_one_suite_fails_the_whole(run_both, sealbench):
    run_both()
    files = bags.payload("out/out.zip")
    swapped = {name.replace("second", "third"): data for name, data in files.items()}
    beside = files | {"summary.json": b"{}"}
    bags.edit(files, "suites/second/summary.json", lambda summary: summary.update(mean=1.0))
    for forged in (files, swapped, beside):
        assert sealbench("reproduce", bags.reseal(forged, "forged.zip")).code == 1


def test_bad_input_for_a_later_suite_writes_nothing(run_both):
    assert run_both("--suite", "first", "--suite", "absent").code == 2
    assert not Path("out").exists()
