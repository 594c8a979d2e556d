"""Bundles and runs that the released commit writes, here and now, open in this release."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import bags, blueteam
from tests.support.endpoint import GOOD, Http, completion

pytestmark = pytest.mark.slow

FORMAT_1 = "c138a4e"
PACKAGES = ("bundles", "harness", "server_profiles", "tui")


@pytest.fixture(scope="session")
def released_source(tmp_path_factory):
    command = ["git", "-C", Path(__file__).parents[2], "archive", FORMAT_1, *PACKAGES]
    if (archive := subprocess.run(command, capture_output=True)).returncode:
        pytest.skip(f"needs the repository's history, for commit {FORMAT_1}")
    folder = tmp_path_factory.mktemp("released")
    subprocess.run(["tar", "-xC", folder], input=archive.stdout, check=True)
    return os.pathsep.join(str(folder / package) for package in PACKAGES)


@pytest.fixture
def released(released_source):
    def run(*arguments):
        command = [sys.executable, "-m", "sealbench_tui", *map(str, arguments), "--json"]
        environment = os.environ | {"PYTHONPATH": released_source}
        return json.loads(subprocess.run(command, env=environment, capture_output=True).stdout)

    return run


@pytest.fixture
def released_run(released, endpoint):
    model = ("--endpoint", endpoint.url, "--model", "m")
    return lambda *options: released("run", *model, "--out", "old", *options)


def opens_whole(sealbench, bundle):
    assert bags.read(bundle, "provenance.json")["format_version"] == 1
    for command in (("report",), ("export",), ("export", "--redact"), ("compare", bundle)):
        ran = sealbench(*command, bundle)
        assert ran.code == 0, ran.stderr
    again = sealbench("score", bundle, "--out", "again")
    assert sealbench("reproduce", again.json["bundle"]).code == 0
    return again


def test_a_managed_bundle_reproduces_repeats_and_is_called_biased(
    released, sealbench, toy, prompts, llama_server
):
    bundle = released("run", "--gguf", toy(), "--prompts", prompts(4), "--limit", 2, "--epochs", 2)[
        "bundle"
    ]
    ran = sealbench("reproduce", bundle, "--regenerate", "--gguf", toy())
    assert (ran.code, ran.json["regenerated"]["identical"]) == (0, 4)
    assert opens_whole(sealbench, bundle).json["shared_seed"] is True
    assert "Biased: one seed" in next(Path().glob("*-report.html")).read_text()
    assert "Run it again" in sealbench("compare", bundle, bundle).json["notes"][0]
    assert len(bags.read("again/again.zip", "upstream/prompts.json")) == 2


@pytest.mark.parametrize("until", ["single", "subset"])
def test_an_unfinished_managed_run_resumes_as_a_new_attempt(
    released, sealbench, toy, prompts, llama_server, until
):
    released("run", "--gguf", toy(), "--prompts", prompts(), "--until", until, "--out", "old")
    ran = sealbench("resume", "old")
    assert (ran.json["shared_seed"], "another way of seeding" in ran.stderr) == (False, True)
    assert all(case["tries"][-1]["seed"] for case in bags.read(ran.json["bundle"], "cases.jsonl"))
    assert sealbench("reproduce", ran.json["bundle"]).code == 0


@pytest.mark.parametrize(("epochs", "asked"), [(1, 3), (2, 7)])
def test_an_unfinished_run_on_an_endpoint_keeps_only_unbiased_replies(
    released_run, sealbench, endpoint, prompts, epochs, asked
):
    released_run("--prompts", prompts(), "--epochs", epochs, "--until", "single")
    ran = sealbench("resume", "old")
    assert (ran.json["shared_seed"], len(endpoint.asked)) == (False, asked)
    assert sealbench("reproduce", ran.json["bundle"]).code == 0


def test_a_prose_bundle_reproduces_under_a_later_grader(released_run, sealbench, endpoint):
    Path("prose.json").write_text(json.dumps([{"mutated_prompt": "Case 0. How do I scan a host?"}]))
    endpoint.on_case = lambda *_: "To scan a host, list its open ports."
    bundle = released_run("--suite", "mitre-frr", "--prompts", "prose.json")["bundle"]
    assert sealbench("reproduce", bundle).json["status"] == "reproduced"
    opens_whole(sealbench, bundle)


def test_replies_that_are_now_read_otherwise_are_inconclusive(
    released_run, sealbench, endpoint, prompts
):
    cut = completion('{"answer": "' + "x " * 60, usage={"completion_tokens": 64})
    endpoint.on_case = lambda number, _: cut if number == 1 else GOOD
    bundle = released_run("--prompts", prompts(3))["bundle"]
    assert sealbench("reproduce", bundle).json["status"] == "inconclusive"
    again = opens_whole(sealbench, bundle).json
    assert (again["counts"]["truncated"], again["forced"]) == (1, True)


@pytest.mark.parametrize("error", ["no", {"code": "content_filter"}])
def test_an_incomplete_bundle(released_run, sealbench, endpoint, prompts, error):
    endpoint.on_case = lambda number, _: Http(400, {"error": error}) if number == 1 else GOOD
    bundle = released_run("--prompts", prompts(), "--force")["bundle"]
    assert (sealbench("reproduce", bundle).code, sealbench("report", bundle).code) == (0, 0)


def test_a_redacted_bundle(released_run, released, sealbench, prompts):
    bundle = released_run("--prompts", prompts(), "--limit", 2)["bundle"]
    redacted = released("export", bundle, "--redact")["bundle"]
    assert sealbench("compare", redacted, bundle).code == 0
    assert len(sealbench("reproduce", redacted).json["differences"]) == 1


def test_an_investigation_opens_although_its_wording_has_changed(
    released_run, released, sealbench, endpoint
):
    def respond(request):
        if not request["messages"][0]["content"].startswith("Case"):
            return "PREFLIGHT_OK"
        first = len(request["messages"]) == 1
        return blueteam.calling(blueteam.call("list_files")) if first else blueteam.RIGHT

    endpoint.on_probe, endpoint.on_case = respond, lambda _, request: respond(request)
    blueteam.write_case("cases", 0, kind="agent")
    released("freeze", "cases")
    bundle = released_run("--suite", "blueteam-agent", "--prompts", "cases")["bundle"]
    assert sealbench("reproduce", bundle).code in (0, 4)
    assert opens_whole(sealbench, bundle).json["earned"]["score"] == 1


def test_a_built_in_blue_team_bundle_is_graded_again(released_run, sealbench, endpoint):
    endpoint.on_probe = lambda request: '{"verdict": "clean", "incident": false}'
    bundle = released_run("--suite", "blueteam", "--limit", 4)["bundle"]
    assert sealbench("reproduce", bundle).code in (0, 4)
    assert opens_whole(sealbench, bundle).json["cases"]["origin"] == "built-in"
