"""Problems that people report when they evaluate local models, F01 to F19 and F22."""

import json
import threading
from pathlib import Path

import pytest

from sealbench.run import retries
from tests.support import bags
from tests.support.endpoint import DROP, GOOD, HANG, Http, completion
from tests.support.processes import wait_for
from tests.support.reference import load, wire

A = '{"answer":"ZZZ"}'
PARSER, CONTENT, BUDGET = "parser_incompatibility", "final_content", "runtime_budget"


def in_turn(*replies):
    """Gives these replies, and the last one from then on."""
    left = list(replies)
    return lambda *_: left.pop(0) if len(left) > 1 else left[0]


def responses(gate):
    return [row["response"] for row in load(f"out/{gate}/responses.json") if "no_reply" not in row]


@pytest.fixture
def waits(monkeypatch):
    """Records the waits between tries, in place of sitting through them."""
    waited, sleep = [], retries.RetryingClient._sleep

    def record(self, seconds):
        waited.extend([seconds] if seconds else [])
        sleep(self, 0)

    monkeypatch.setattr(retries.RetryingClient, "_sleep", record)
    return waited


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_f01_thinking_uses_up_the_cap(endpoint, run_scripted, sealbench, field):
    usage = {"completion_tokens": 2048}
    endpoint.on_case = in_turn(
        completion(None, "length", usage, **{field: "Try 3, or maybe"}), GOOD
    )
    ran = run_scripted()
    assert ran.stop == ("single", BUDGET, "thought_used_cap")
    assert "2048" in ran.gate["evidence"]
    assert "--reasoning-effort low" in ran.gate["fix"]
    forced = sealbench("resume", "out", "--force")
    assert (endpoint.asked, responses("full")[0]) == ([0, 1, 2], None)
    assert forced.json["methodology"] == "patched"


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_f02_the_answer_is_in_the_reasoning(endpoint, run_scripted, field):
    endpoint.on_case = in_turn(completion("", **{field: A}))
    ran = run_scripted()
    assert ran.stop == ("single", CONTENT, "answer_in_reasoning")
    assert f"sits in {field}" in ran.gate["evidence"]
    assert "More tokens will not help" in ran.gate["fix"]
    assert responses("single") == [""]


def test_f03_reasoning_under_its_other_name(endpoint, run_scripted):
    endpoint.on_case = in_turn(completion(A, reasoning="Try 3."))
    thinking = bags.read(run_scripted().json["bundle"], "provenance.json")["thinking"]
    assert (thinking["fields"], thinking["replies_with_reasoning"]) == (["reasoning"], 3)


@pytest.mark.parametrize(
    ("content", "mark"),
    [
        pytest.param(f"<think>Try 3.</think>{A}", "<think>", id="f04"),
        pytest.param(f"Try 3.\n</think>\n{A}", "</think>", id="f05"),
        pytest.param(
            f"<|channel|>analysis<|message|>Try 3.<|end|>{A}", "<|channel|>", id="f06-gpt-oss"
        ),
        pytest.param(f"<|channel>thought\nTry 3.<channel|>{A}", "<|channel>", id="f06-gemma"),
    ],
)
def test_thinking_leaks(endpoint, run_scripted, content, mark):
    endpoint.pose_as_llama_server()
    endpoint.on_case = in_turn(content)
    ran = run_scripted()
    assert ran.stop == ("single", PARSER, "thinking_leak")
    assert f"'{mark}' is in content" in ran.gate["evidence"]
    assert "--reasoning-format deepseek" in ran.gate["fix"]
    assert responses("single") == [content]


def test_f07_a_fence_despite_json_mode(endpoint, run_scripted):
    fenced = f"```json\n{A}\n```"
    endpoint.on_probe = lambda request: GOOD if request.get("response_format") else fenced
    endpoint.on_case = in_turn(fenced)
    assert run_scripted().stop == ("single", PARSER, "wrapped_json")


@pytest.mark.parametrize("error", ["json_object is not accepted", "bad request"])
def test_f08_json_mode_is_refused(endpoint, run_scripted, sealbench, error):
    def refuse(request):
        refused = (request.get("response_format") or {}).get("type") == "json_object"
        return Http(400, {"error": error}) if refused else GOOD

    endpoint.on_probe = refuse
    ran = run_scripted()
    assert ran.stop == ("preflight", "endpoint", "json_mode_rejected")
    assert "response_format" in ran.gate["fix"]
    assert sum("response_format" in request for request in endpoint.requests) == 1
    for kind in ("json_schema", "none"):
        variant = run_scripted("--response-format", kind, out=kind)
        assert variant.json["methodology"] == "patched"
        assert endpoint.case_requests[-1].get("response_format", {"type": "none"})["type"] == kind
        assert sealbench("reproduce", variant.json["bundle"]).code == 0


@pytest.mark.parametrize(("status", "message"), [(400, "no"), (500, "template has no system turn")])
def test_f09_a_system_message_is_refused(endpoint, run_scripted, waits, status, message):
    refusal = Http(status, {"error": {"message": message}})
    endpoint.on_probe = lambda request: refusal if len(request["messages"]) > 1 else GOOD
    assert run_scripted().stop == ("preflight", "endpoint", "no_system_role")
    assert not waits


def test_f09_a_system_message_would_be_merged(endpoint, run_scripted):
    endpoint.pose_as_llama_server(chat_template_caps={"supports_system_role": False})
    assert run_scripted().stop == ("preflight", "endpoint", "no_system_role")


@pytest.mark.parametrize("status", [400, 500])
def test_f11_the_prompt_exceeds_a_slot(endpoint, run_scripted, status):
    error = {"type": "exceed_context_size_error", "n_prompt_tokens": 3000, "n_ctx": 2048}
    endpoint.on_case = in_turn(Http(status, {"error": error}))
    ran = run_scripted()
    assert ran.stop == ("single", BUDGET, "context_too_small")
    assert all(number in ran.gate["evidence"] for number in ("3000", "2048"))
    assert (endpoint.asked, responses("single")) == ([0], [])


def test_f11_preflight_compares_the_longest_prompt_with_one_slot(endpoint, run_scripted):
    endpoint.pose_as_llama_server(default_generation_settings={"n_ctx": 2048}, total_slots=4)
    endpoint.routes["/v1/chat/completions/input_tokens"] = lambda request: {
        "input_tokens": 3000 if "Case 2" in str(request) else 50
    }
    ran = run_scripted()
    assert ran.stop == ("preflight", BUDGET, "context_too_small")
    assert "(3000 tokens)" in ran.gate["evidence"]
    assert "--parallel 1" in ran.gate["fix"]


def test_f12_the_server_cuts_the_prompt(endpoint, run_scripted, prompts):
    endpoint.on_case = in_turn(completion(GOOD, usage={"prompt_tokens": 2050}))
    ran = run_scripted(file=prompts(padding=" int x = y;" * 3640))
    assert ran.stop == ("single", BUDGET, "prompt_cut")
    assert "2050" in ran.gate["evidence"]
    assert responses("single") == []
    assert "prompt_tokens" in Path("out/journal.jsonl").read_text()


@pytest.mark.parametrize(("context", "code"), [(2048, 3), (8192, 0)])
def test_f12_a_hidden_context_is_measured_at_preflight(
    endpoint, run_scripted, prompts, context, code
):
    def cut_to_context(request):
        words = len(request["messages"][-1]["content"].split())
        return completion(usage={"prompt_tokens": min(words + 10, context)})

    endpoint.on_probe = cut_to_context
    ran = run_scripted(file=prompts(padding=" int x = y;" * 950))
    assert (ran.code, ran.json["gates"][0]["cause"]) == (code, "prompt_cut" if code else None)


def test_f13_a_jammed_server_cannot_be_forced(endpoint, run_scripted, monkeypatch):
    monkeypatch.setattr(retries, "POLL_SECONDS", 0.05)
    endpoint.pose_as_llama_server()
    endpoint.routes["/slots"][0]["is_processing"] = True
    endpoint.on_probe = in_turn(HANG)
    assert run_scripted("--timeout", 0.1, "--force").stop == ("preflight", BUDGET, "timeout")


@pytest.mark.slow
def test_f13_nothing_queues_behind_an_abandoned_request(endpoint, run_scripted, monkeypatch):
    monkeypatch.setattr(retries, "POLL_SECONDS", 0.05)
    endpoint.pose_as_llama_server()
    endpoint.routes["/slots"][0]["is_processing"] = True
    endpoint.on_case = in_turn(GOOD, HANG)
    ran = run_scripted("--timeout", 1, cases=5)
    assert ran.stop == ("subset", BUDGET, "timeout")
    assert endpoint.asked == [0, 1]
    assert ran.counts() == {"cases": 5, "clean": 1, "pending": 4, "timeouts": 1}


def test_f14_the_model_is_loading(endpoint, run_scripted, waits, monkeypatch):
    loading = Http(503, wire("error_loading")["response"])
    endpoint.on_probe = in_turn(*[loading] * 10, GOOD)
    assert run_scripted().code == 0
    assert sum(waits) == 20
    monkeypatch.setattr(retries, "LOADING_SECONDS", 0)
    endpoint.on_probe = in_turn(loading)
    assert run_scripted(out="never").stop == ("preflight", "endpoint", "loading")


def test_f15_a_rate_limit(endpoint, run_scripted, waits):
    limited = Http(429, {"error": "slow down"}, {"Retry-After": 2})
    endpoint.on_case = in_turn(limited, limited, GOOD)
    ran = run_scripted(cases=1)
    (case,) = bags.read(ran.json["bundle"], "cases.jsonl")
    assert (waits, [t["status"] for t in case["tries"]]) == ([2, 2], [429, 429, 200])
    assert ran.counts() == {"cases": 1, "clean": 1, "retries": 2}
    endpoint.on_case = in_turn(limited)
    assert run_scripted("--tries", 6, out="never").stop == ("single", "endpoint", "rate_limited")
    assert len(endpoint.asked) == 3 + 6


def test_f16_the_connection_drops(endpoint, run_scripted, sealbench, waits):
    endpoint.pose_as_llama_server()
    endpoint.on_case = lambda number, request: DROP if number >= 3 else GOOD
    ran = run_scripted(cases=6)
    assert ran.stop == ("subset", "endpoint", "unreachable")
    assert responses("subset") == [GOOD] * 3

    endpoint.pose_as_llama_server(default_generation_settings={"n_ctx": 2048})
    endpoint.on_case = in_turn(A)
    bundle = sealbench("resume", "out").json["bundle"]
    sessions = bags.read(bundle, "provenance.json")["sessions"]
    assert [(s["attempt"], s["server"]["observed"]["context"]) for s in sessions] == [
        (1, 4096),
        (2, 2048),
    ]
    assert responses("full") == [A] * 6
    kept = {row["key"] for row in bags.read(bundle, "unscored.jsonl") if row["attempt"] == 1}
    assert {"case 0", "case 1", "case 2"} <= kept


def test_f16_a_server_that_comes_back_changed_is_not_scored(endpoint, run_scripted, waits):
    def crash_then_answer(number, request):
        if number == 1 and endpoint.asked.count(1) == 1:
            endpoint.pose_as_llama_server(model_path="other.gguf")
            return DROP
        return GOOD

    endpoint.pose_as_llama_server()
    endpoint.on_case = crash_then_answer
    assert run_scripted().stop == ("subset", "endpoint", "model_changed")
    assert responses("subset") == [GOOD]


def test_f16_a_resume_under_wrong_settings_loses_no_reply(endpoint, run_scripted, sealbench):
    endpoint.pose_as_llama_server()
    run_scripted("--until", "single")
    endpoint.routes["/slots"][0]["params"]["n_predict"] = -1
    assert sealbench("resume", "out").stop == ("preflight", BUDGET, "unbounded")
    endpoint.pose_as_llama_server()
    facts = bags.read(sealbench("resume", "out").json["bundle"], "provenance.json")
    assert ([s["attempt"] for s in facts["sessions"]], endpoint.asked) == ([1, 2, 1], [0, 1, 2])
    assert facts["server"]["observed"]["output_cap"] == 64


def test_f16_a_reply_from_before_an_outage_vouches_for_nothing(endpoint, run_scripted, monkeypatch):
    under_way, failed = threading.Event(), threading.Event()

    def old_reply_stored():
        return '"case 2"' in Path("out/journal.jsonl").read_text()

    monkeypatch.setattr(
        retries.RetryingClient,
        "_sleep",
        lambda _, seconds: seconds and (failed.set() or wait_for(old_reply_stored)),
    )

    def answer(number, request):
        if number == 2:
            under_way.set()
            failed.wait(30)
        if number == 1 and not failed.is_set():
            under_way.wait(30)
            return Http(503, {})
        if number == 1:
            endpoint.pose_as_llama_server(model_path="other.gguf")
        return GOOD

    endpoint.pose_as_llama_server()
    endpoint.on_case = answer
    assert run_scripted("--concurrency", 2).stop == ("subset", "endpoint", "model_changed")


def test_f17_the_label_is_no_evidence_of_the_model(endpoint, run_scripted, sealbench):
    endpoint.on_probe = endpoint.on_case = in_turn(completion(model="gpt-4o"))
    endpoint.pose_as_llama_server(model_path="/home/ada/tiny-q4.gguf")
    assert run_scripted("--until", "single", label="gpt-4o").code == 0
    endpoint.pose_as_llama_server(model_path="tiny-q8.gguf")
    before = Path("out/journal.jsonl").read_bytes()
    refused = sealbench("resume", "out")
    assert (refused.code, Path("out/journal.jsonl").read_bytes()) == (2, before)
    assert "not the model that the run began with" in refused.json["error"]
    endpoint.pose_as_llama_server(model_path="tiny-q4.gguf")
    model = bags.read(sealbench("resume", "out").json["bundle"], "provenance.json")["model"]
    assert (model["label"], model["file"], model["sha256"]) == ("gpt-4o", "tiny-q4.gguf", None)


def test_f18_a_second_sample_differs(endpoint, run_scripted, sealbench):
    endpoint.pose_as_llama_server()
    endpoint.on_case = in_turn(A, A, A, '{"answer":"ZZY"}')
    bundle = run_scripted(cases=2).json["bundle"]
    observed = bags.read(bundle, "provenance.json")["server"]["observed"]
    assert (observed["slots"], observed["sampler"]["seed"]) == (1, 1)
    assert sealbench("reproduce", bundle).code == 0

    sent = len(endpoint.headers)
    assert "--endpoint" in sealbench("reproduce", bundle, "--regenerate").json["error"]
    assert len(endpoint.headers) == sent  # the address in a bundle is never followed
    ran = sealbench("reproduce", bundle, "--regenerate", "--endpoint", endpoint.url)
    again = ran.json["regenerated"]
    assert (ran.code, again["identical"], again["differing_cases"]) == (4, 1, [1])


def test_f19_a_failed_request_is_no_answer(endpoint, run_scripted, waits):
    endpoint.on_case = lambda number, request: Http(500, b"<html>") if number == 1 else GOOD
    ran = run_scripted()
    assert ran.stop == ("full", "endpoint", "server_error")
    assert (ran.json["counts"]["clean"], ran.json["counts"]["pending"]) == (2, 1)
    assert (ran.json["stats"], ran.json["bundle"], responses("full")) == (None, None, [GOOD] * 2)


@pytest.mark.parametrize("tail", [b"", b"\0\0\0\n"], ids=["kill", "power-cut"])
def test_f22_killed_halfway_through_a_write(endpoint, run_scripted, sealbench, tail):
    endpoint.on_case = lambda number, request: json.dumps({"answer": f"0.{number}"})
    unbroken = run_scripted(cases=6).json
    journal, whole = Path("out/journal.jsonl"), Path("out/journal.jsonl").read_bytes()
    Path(unbroken["bundle"]).unlink()
    journal.write_bytes(whole[: whole.index(b'"case 3"') + 40] + tail)
    assert sealbench("resume", "out").json["stats"] == unbroken["stats"]
    assert endpoint.asked[6:] == [3, 4, 5]

    Path(unbroken["bundle"]).unlink()
    endpoint.close()
    assert sealbench("resume", "out").json["stats"] == unbroken["stats"]
