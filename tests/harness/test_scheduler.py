"""What the scheduler promises: who waits for whom, what is done once, and how a run is stopped."""

import threading
from collections import Counter
from pathlib import Path

import pytest

from sealbench import api
from sealbench.endpoint import exchange, reply
from sealbench.records.events import GateBegan
from tests.support import bags, judged
from tests.support.processes import servers_of

WAIT = 60  # only a failing test sits through it


class Numbers(api.Suite):
    def load_records(self, source):
        return [{"prompt": f"Case {n}."} for n in range(32)]

    def grade(self, record, answer, verifier):
        return api.graded(1, "right")

    def controls(self, record):
        return {}


@pytest.fixture
def run(sealbench, endpoint):
    def run(kind=Numbers, **options):
        return api.run(kind(name="numbers"), endpoint=endpoint.url, model="m", out="out", **options)

    return run


def test_every_request_is_sent_while_the_grader_is_stuck(run, endpoint):
    last_gate, all_asked = threading.Event(), threading.Event()

    class Stuck(Numbers):
        def grade(self, record, answer, verifier):
            return api.graded(not last_gate.is_set() or all_asked.wait(WAIT), "waited")

    def answer(number, request):
        if len(set(endpoint.asked)) == 32:
            all_asked.set()
        return "1"

    endpoint.on_case = answer
    result = run(
        Stuck, concurrency=2, on_event=lambda e: e == GateBegan("full") and last_gate.set()
    )
    assert result.summary.mean == 1


def test_a_dialogue_takes_each_step_once_and_each_reply_is_parsed_once(run, monkeypatch):
    steps, parsed, parse = Counter(), [], reply.read_completion

    class Long(Numbers):
        def ask(self, record):
            for step in range(20):
                said = yield api.Turn([api.user_says(f"{record['prompt']} Step {step}.")])
                steps[step] += 1
            return api.Answer(content=said.content)

    for module in (exchange, reply):
        monkeypatch.setattr(module, "read_completion", lambda body: parsed.append(1) or parse(body))
    assert run(Long, limit=1).status == "complete"
    assert steps == dict.fromkeys(range(20), 1)
    assert len(parsed) == Path("out/journal.jsonl").read_text().count('"kind": "asked"')


@pytest.mark.parametrize(("how", "kept"), [("stop", 1), ("cancel", 0)])
def test_a_stop_stores_the_reply_under_way_and_a_cancel_does_not_wait(run, endpoint, how, kept):
    control, ended = api.RunControl(), threading.Event()

    def answer(number, request):
        getattr(control, how)()
        if how == "cancel":
            ended.wait(WAIT)
        return "1"

    endpoint.on_case = answer
    result = run(control=control, limit=3)
    ended.set()
    assert (result.status, result.summary.counts["pending"]) == ("interrupted", 3 - kept)
    endpoint.on_case = lambda *_: "1"
    assert api.resume("out").status == "complete"
    assert len(endpoint.asked) == 4 - kept


def test_the_api_refuses_an_option_that_does_not_apply(sealbench):
    with pytest.raises(api.InputError, match="resume takes no option limit"):
        api.resume("out", limit=3)
    with pytest.raises(api.InputError, match="--limt"):
        api.run(limt=3)


def test_the_api_takes_every_option_of_the_command(sealbench):
    from sealbench_tui.commands.running import run as command

    known = {*api.RunConfig.model_fields, *type(api.RunConfig().request).model_fields}
    of_the_output = {"as_json", "fail_under", "junit"}
    assert command.__signature__.parameters.keys() - known == {*of_the_output, "template_arg"}


@pytest.mark.slow
def test_several_suites_share_one_load_of_the_model(sealbench, toy, profile, monkeypatch):
    judged.register(monkeypatch)
    model, suites = toy(plain="good"), ("--suite", "first", "--suite", "second")
    ran = sealbench("run", "--profile", profile(model), *suites, "--judge", "self", "--out", "out")
    assert ran.code == 0
    assert Path("out/server.log").read_text().count("model loaded") == 1
    assert not servers_of(model)

    slot = ("--concurrency", 1)  # or each server would be sized for its own suites
    sealbench(
        "run", "--profile", profile(model), *suites, "--judge", "self", "--out", "both", *slot
    )
    alone = sealbench(
        "run", "--profile", profile(model), "--suite", "second", "--out", "alone", *slot
    )
    shared, own = (
        bags.read(*place)["server"]
        for place in (
            ("both/both.zip", "suites/second/provenance.json"),
            (alone.json["bundle"], "provenance.json"),
        )
    )
    assert shared | {"profile": ""} == own | {"profile": ""}


@pytest.mark.slow
def test_roles_that_share_a_server_follow_it_through_a_swap(sealbench, toy, profile, monkeypatch):
    judged.register(monkeypatch)
    tested = profile(toy(plain="good").rename("tested.gguf").absolute())
    victim = profile(toy(plain="hello").rename("victim.gguf").absolute())
    ran = sealbench(
        *("run", "--profile", tested, "--victim", victim, "--judge", "self,seed=5", "--out", "out"),
        *("--suite", "chat", "--prompts", judged.write_quiz(2)),
    )
    assert (ran.json["earned"]["solved"], ran.json["counts"]["retries"]) == (2, 0)
