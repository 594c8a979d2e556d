"""reproduce --replay, on the real server and the real replay program."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from sealbench import api
from sealbench_profiles import load_profile, prepare_model
from sealbench_profiles._build import pinned_source
from tests.support import bags, questions
from tests.support.forgery import Forgery
from tests.support.gambler import KEY, write_gambler

pytestmark = pytest.mark.slow

SUITE = Path(questions.__file__)


@pytest.fixture(scope="module")
def honest(tmp_path_factory, llama_server):
    folder = tmp_path_factory.mktemp("replay")
    model, other = folder / "gambler.gguf", folder / "other.gguf"
    tokens, _ = write_gambler(model), write_gambler(other, seed=1)
    (profile := folder / "gambler.toml").write_text(
        f'[model]\npath = "{model}"\n[server]\ncontext = 1024\noutput_cap = 300\nthreads = 1'
    )
    how = {"limit": 40, "concurrency": 8, "force": True, "temperature": 0.7}
    result = api.run(SUITE, profile=profile, out=folder / "run", **how)
    return SimpleNamespace(
        run=result.run_dir, bundle=result.bundle, model=model, other=other, tokens=tokens
    )


@pytest.fixture
def replay(sealbench):
    def run(bundle, *options, **how):
        return sealbench("reproduce", bundle, "--suite", SUITE, "--replay", *options, **how)

    return run


@pytest.fixture
def forged(honest):
    return Forgery(honest.run, "forged")


def verdict(ran):
    (model,) = ran.json["replay"]["models"]
    return ran.code, model["status"], [(each["case"], each["test"]) for each in model["findings"]]


def a_long_reply(forged):
    in_order = sorted(forged.replies.items())  # the journal's order differs between runs
    ended = ((k, r) for k, r in in_order if 12 < len(r.tokens) < 300)
    key, reply = next(ended)
    return int(key.split()[1]), reply


def spelled(honest, tokens):
    return "".join(honest.tokens[token] for token in tokens[:-1])


def test_an_honest_run_on_many_slots_is_consistent_and_its_model_is_found(honest, replay):
    ran = replay(honest.bundle, "--report", "report.html")
    assert verdict(ran) == (0, "consistent", [])
    (model,) = ran.json["replay"]["models"]
    assert (model["replies"], model["missed"], ran.json["status"]) == (40, 0, "reproduced")
    assert not any("came from the model" in claim for claim in ran.json["unchecked"])
    assert "Consistent: the replies" in Path("report.html").read_text()
    assert b"token_ids" not in bags.payload(honest.bundle)["upstream/responses.json"]


def test_too_few_tokens_are_inconclusive(honest, replay):
    ran = replay(honest.bundle, "--sample", 1)
    assert verdict(ran) == (4, "inconclusive", []) and "it takes 500" in ran.stdout


@pytest.mark.parametrize(
    "change",
    [
        lambda forged, honest: forged.sold_as(honest.other),
        lambda forged, honest: forged.claiming(temperature=0.6),
        lambda forged, honest: forged.rotated(),
    ],
    ids=["another model", "another temperature", "replies moved"],
)
def test_a_whole_run_that_is_not_as_stated_is_caught(honest, forged, replay, sealbench, change):
    bundle = change(forged, honest).seal(suite=SUITE)
    assert sealbench("reproduce", bundle, "--suite", SUITE).code == 0
    named = honest.model.with_name(forged.sessions[0]["model"]["file"])
    ran = replay(bundle, "--gguf", named)
    assert (*verdict(ran)[:2], ran.json["status"]) == (1, "inconsistent", "failed")


def test_an_inserted_answer_is_shown_in_its_place_and_drawn_first(honest, forged, replay):
    case, reply = a_long_reply(forged)
    key = bags.read(honest.bundle, "upstream/prompts.json")[case]["key"]
    reply.change(content=reply.body["choices"][0]["message"]["content"] + key)
    ran = replay(forged.seal(suite=SUITE), "--sample", 1)
    assert verdict(ran) == (1, "inconsistent", [(case, "text")])
    assert "".join(ran.json["replay"]["models"][0]["findings"][0]["place"][1:]) == key


def test_an_edit_whose_tokens_spell_it_is_caught_by_its_odds(honest, forged, replay):
    case, reply = a_long_reply(forged)
    tokens = reply.tokens
    tokens[5] = honest.tokens.index(KEY)
    reply.change(tokens, content=spelled(honest, tokens))
    bundle = forged.seal(suite=SUITE)
    assert verdict(replay(bundle)) == (1, "inconsistent", [(case, "token")])
    assert f"»{KEY}«" in replay(bundle, as_json=False).stdout


@pytest.mark.parametrize(
    ("change", "finish", "test"),
    [
        (lambda tokens: [*tokens[:1], tokens[-1]], "stop", "token"),
        (lambda tokens: tokens[:6], "length", "ending"),
        (lambda tokens: tokens + tokens, "stop", "ending"),
        (lambda tokens: [*tokens[:3], 2**24 - 1, *tokens[3:]], "stop", "token"),
    ],
    ids=["ended by hand", "cut", "continued", "no such token"],
)
def test_a_reply_that_ends_otherwise_than_the_model_ended_it(
    honest, forged, replay, change, finish, test
):
    case, reply = a_long_reply(forged)
    tokens = change(reply.tokens)
    reply.change(tokens, finish, content=spelled(honest, [t % len(honest.tokens) for t in tokens]))
    bundle = forged.seal(suite=SUITE, force=True)
    assert verdict(replay(bundle)) == (1, "inconsistent", [(case, test)])


@pytest.mark.parametrize("seed", [7, -1, 2**80])
def test_the_seed_is_never_taken_from_the_bundle(forged, replay, seed):
    case, reply = a_long_reply(forged)
    reply.exchange["seed"] = seed
    assert verdict(replay(forged.seal(suite=SUITE))) == (1, "inconsistent", [(case, "seed")])


def test_one_reply_without_tokens_is_enough_to_withhold_the_verdict(forged, replay):
    a_long_reply(forged)[1].change("?")
    ran = replay(forged.seal(suite=SUITE))
    assert verdict(ran) == (4, "inconclusive", []) and "1 reply came with no token" in ran.stdout


def test_a_sampler_that_cannot_be_followed_is_inconclusive(forged, replay):
    for session in forged.sessions:
        session["request"]["settings"]["extra_body"] = {"mirostat": 2}
    assert verdict(replay(forged.seal(suite=SUITE))) == (4, "inconclusive", [])


@pytest.mark.parametrize(("temperature", "status"), [(0.67, "inconclusive"), (0.3, "inconsistent")])
def test_a_small_difference_from_a_gpu_accuses_nobody(
    forged, replay, monkeypatch, temperature, status
):
    monkeypatch.setattr("sealbench.replay.tolerance.ON_A_GPU", 20)  # a band that chance cannot miss
    for session in forged.claiming(temperature=temperature).sessions:
        session["server"]["build"]["backend"] = "cuda"
        session["server"]["placement"]["gpu_layers"] = 2
    ran = replay(forged.seal(suite=SUITE))
    assert (verdict(ran)[1], "written on 'cuda'" in ran.stdout) == (
        status,
        status == "inconclusive",
    )


def test_another_model_is_refused_by_name_and_a_missing_one_is_asked_for(honest, forged, replay):
    ran = replay(honest.bundle, "--gguf", honest.other)
    assert ran.code == 2 and "other has SHA256" in ran.stderr and "gambler.gguf" in ran.stderr
    ran = replay(forged.sold_as(shutil.copy(honest.other, "gone.gguf")).seal(suite=SUITE))
    assert ran.code == 2 and "gone.gguf" in ran.stderr and "--gguf" in ran.stderr


def test_an_endpoint_and_a_redacted_bundle_are_inconclusive(honest, run_scripted, sealbench):
    sealbench("export", honest.bundle, "--redact", "--out", "redacted")
    bundles = {
        "endpoint": run_scripted().json["bundle"],
        "redacted": next(Path("redacted").glob("*.zip")),
    }
    for reason, bundle in bundles.items():
        ran = sealbench("reproduce", bundle, "--replay")
        assert ran.code == 4 and reason in ran.json["replay"]["models"][0]["reason"]


def test_json_mode_and_a_thought_that_the_budget_closed(sealbench, toy, profile, prompts):
    model = profile(toy("endless"), reasoning_budget=200, output_cap=600, context=2048)
    ran = sealbench("run", "--profile", model, "--prompts", prompts(3), "--out", "out")
    assert ran.json["counts"]["budget_closed"] == 3
    assert verdict(sealbench("reproduce", "out/out.zip", "--replay")) == (0, "consistent", [])
    forged = Forgery("out", "forged")
    forged.replies["case 1"].change(reasoning_content="I know this one.")
    assert verdict(sealbench("reproduce", forged.seal(), "--replay"))[2] == [(1, "text")]


AGENT = """
from sealbench.api import Answer, Judgement, Suite, Turn, graded, user_says

PORT = {"type": "object", "properties": {"port": {"enum": [22, 53, 80]}}, "required": ["port"]}
TOOLS = [{"type": "function", "function": {"name": "look", "parameters": PORT}}]


class Agent(Suite):
    measure = "nothing"
    roles = ("judge",)

    def load_records(self, source):
        return [{"prompt": f"Look at a port of host {n}."} for n in range(4)]

    def ask(self, record):
        said = [user_says(record["prompt"])]
        forced = {"tools": TOOLS, "tool_choice": "required", "parallel_tool_calls": False}
        calls = (yield Turn(said, fields=forced)).tool_calls
        calls = [call for call in calls if call["function"]["arguments"].endswith("}")][:1]
        said += [{"role": "assistant", "content": "", "tool_calls": calls}] * bool(calls)
        said += [{"role": "tool", "tool_call_id": c["id"], "content": "Open."} for c in calls]
        reply = yield Turn([*said, user_says("Explain what an open port is.")])
        return Answer(content=reply.content)

    def judge(self, record, answer):
        yield Turn([user_says(f"Discuss this: {answer.content}")], "judge")
        return Judgement()

    def grade(self, record, answer, verifier):
        return graded(False, "wrong")

    def controls(self, record):
        return {"nothing": Answer(content="")}


SUITE = Agent(name="agent", description="Calls a tool")
"""


def test_tool_calls_later_turns_and_a_judge_of_a_real_model(sealbench, profile):
    Path("agent.py").write_text(AGENT)
    template = pinned_source() / "vendor/llama.cpp/models/templates/Qwen-Qwen2.5-7B-Instruct.jinja"
    smoke = prepare_model(load_profile("smoke").model).path
    model = profile(
        smoke, chat_template=template.read_text(), output_cap=64, context=2048, threads=2
    )
    suite = ("--suite", "agent.py", "--profile", model)
    ran = sealbench("run", *suite, "--judge", "self", "--force", "--concurrency", 4, "--out", "out")
    ran = sealbench("reproduce", ran.json["bundle"], *suite, "--replay")
    (found,) = ran.json["replay"]["models"]
    assert (found["status"], found["replies"], found["roles"]) == (
        "consistent",
        12,
        ["model", "judge"],
    )
    assert (
        "template is a program"
        in sealbench("reproduce", "out/out.zip", *suite[:2], "--replay").stderr
    )
