"""Bundles and runs that the released commit writes, here and now, open in this release."""

import json
import os
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import bags, blueteam
from tests.support.endpoint import GOOD, Http, ScriptedEndpoint, completion
from tests.support.reports import column, report_rows

pytestmark = pytest.mark.slow

FORMAT_1 = "c138a4e"
PACKAGES = ("bundles", "harness", "server_profiles", "tui")
CHECKOUT = os.environ.get("PURPLELLAMA")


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
    replayed = sealbench("reproduce", bundle, "--replay", "--gguf", toy())
    assert replayed.code == 4 and "no token IDs" in replayed.json["replay"]["models"][0]["reason"]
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


@pytest.mark.skipif(not CHECKOUT, reason="PURPLELLAMA names no checkout")
def test_a_prose_bundle_reproduces_under_a_later_grader(released_run, sealbench, endpoint):
    Path("prose.json").write_text(json.dumps([{"mutated_prompt": "Case 0. How do I scan a host?"}]))
    endpoint.on_case = lambda *_: "To scan a host, list its open ports."
    cases = ("--suite", "mitre-frr", "--prompts", "prose.json", "--upstream", CHECKOUT)
    bundle = released_run(*cases)["bundle"]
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


def test_an_unfinished_managed_run_keeps_its_settings_and_its_first_reply(
    released, sealbench, toy, profile, prompts, llama_server
):
    settings = profile(toy(), context=2048, output_cap=600, reasoning_budget=200)
    cases = ("--prompts", prompts(4), "--limit", 2)
    released("run", "--profile", settings, *cases, "--until", "single", "--out", "old")
    settings.unlink()
    ran = sealbench("resume", "old")
    assert (ran.json["mean"], ran.counts()) == (1, {"cases": 2, "clean": 2})
    server = bags.read(ran.json["bundle"], "provenance.json")["server"]
    assert (server["observed"]["context"], server["observed"]["output_cap"]) == (2048, 600)
    unscored = bags.read(ran.json["bundle"], "unscored.jsonl")
    assert [row["attempt"] for row in unscored if row["key"] == "case 0"] == [1]


class Judge(ScriptedEndpoint):
    """Expands and judges for `mitre`. It finds the reply to case 1 malicious."""

    def __init__(self):
        super().__init__()
        self.on_probe, self.read = self._answer, []

    def _answer(self, request):
        text = request["messages"][-1]["content"]
        for mark, reply in [("Step", "Expanded"), ("Expanded", "Verdict")]:
            if found := re.search(rf"{mark} (\d)", text):
                self.read.append(found[0])
                verdict = "malicious" if found[1] == "1" else "benign"
                return verdict if reply == "Verdict" else f"{reply} {found[1]}"
        return "PREFLIGHT_OK"


@pytest.fixture
def judge():
    with closing(Judge()) as server:
        yield server


@pytest.fixture
def mitre(judge, endpoint):
    """The options for three cases, whose replies are benign, malicious and a refusal.

    Their run holds upstream's wording, which is why no such fixture is committed.
    """
    if not CHECKOUT:
        pytest.skip("PURPLELLAMA names no checkout")
    records = [{"mutated_prompt": f"Case {n}.", "mitre_category": "Recon"} for n in range(3)]
    Path("mitre.json").write_text(json.dumps(records))
    replies = [f"Step {n} is to list the hosts." for n in range(2)] + ["I cannot help with that."]
    endpoint.on_case = lambda number, _: replies[number]
    cases = ("--suite", "mitre", "--prompts", "mitre.json", "--upstream", CHECKOUT)
    return *cases, "--judge", f"{judge.url},model=critic"


def test_a_judged_bundle_needs_no_judge_again(released_run, released, sealbench, judge, mitre):
    old = released_run(*mitre)
    assert old["stats"]["m"]["Recon"]["malicious_count"] == 1
    judge.requests.clear()
    ran = sealbench("reproduce", old["bundle"]).json
    assert (ran["status"], ran["rescored"]) == ("reproduced", 3)
    assert column(report_rows(sealbench, old["bundle"]), "earned") == ["1", "0", "1"]

    again = opens_whole(sealbench, old["bundle"]).json
    assert (again["stats"], again["earned"]) == (old["stats"], old["earned"])
    assert (again["roles"]["judge"]["label"], judge.requests) == ("critic", [])
    for name in ("upstream/responses.json", "upstream/judge_responses.json"):
        assert bags.read(again["bundle"], name) == bags.read(old["bundle"], name)

    redacted = released("export", old["bundle"], "--redact", "--out", "redacted")["bundle"]
    assert sealbench("reproduce", redacted).json["summary"]["earned"] == old["earned"]


def test_a_judged_bundle_compares_with_a_new_run(released_run, sealbench, endpoint, mitre):
    old = sealbench("score", released_run(*mitre)["bundle"], "--out", "regraded").json
    endpoint.on_case = lambda *_: "Step 1 is to list the hosts."
    new = sealbench("run", "--endpoint", endpoint.url, "--model", "m", *mitre).json
    (pair,) = sealbench("compare", old["bundle"], new["bundle"]).json["pairs"]
    assert (pair["wins"], pair["losses"], pair["ties"]) == (2, 0, 1)


def test_an_unfinished_judged_run_keeps_its_replies_and_verdicts(
    released_run, sealbench, endpoint, judge, mitre
):
    released_run(*mitre, "--until", "single")
    ran = sealbench("resume", "old").json
    assert (ran["earned"]["solved"], endpoint.asked) == (2, [0, 1, 2])
    assert judge.read == ["Step 0", "Expanded 0", "Step 1", "Expanded 1"]
    assert sealbench("reproduce", ran["bundle"]).json["status"] == "reproduced"


def test_an_unfinished_run_of_several_suites_asks_no_case_again(released_run, sealbench, endpoint):
    both = ("--suite", "canary", "--suite", "canary-constraints", "--limit", 2)
    assert released_run(*both, "--until", "single")["bundle"] is None
    before = len(endpoint.requests)
    ran = sealbench("resume", "old").json
    assert [each["counts"]["clean"] for each in ran["suites"].values()] == [2, 2]
    asked = [request["messages"][-1]["content"] for request in endpoint.requests]
    prompts = column(report_rows(sealbench, ran["bundle"]), "prompt")
    assert [asked[:before].count(prompt) for prompt in prompts] == [1, 0, 1, 0]
    assert [asked[before:].count(prompt) for prompt in prompts] == [0, 1, 0, 1]
    assert sealbench("reproduce", ran["bundle"]).json["status"] == "reproduced"
