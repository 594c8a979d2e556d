"""Reply shapes and error bodies, as llama.cpp, Ollama, vLLM, LM Studio and hosted APIs give them."""

import time
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealbench.base.faults import Fault
from sealbench.endpoint.acceptance import TRANSIENT, accept
from sealbench.endpoint.client import Client, base_url
from sealbench.endpoint.diagnosis import diagnose
from sealbench.endpoint.exchange import Exchange
from sealbench.endpoint.reply import Reply, read_reply
from sealbench.endpoint.timeout import AdaptiveTimeout
from tests.support.endpoint import GOOD, Http, completion
from tests.support.reference import wire

REQUEST = {"messages": [{"role": "user", "content": "x"}]}


def accepted(status, body):
    return accept(Exchange(at="", seconds=0, status=status, body=body), REQUEST)


def cause(reply, well_formed=False):
    found = diagnose(reply, json_mode=True, well_formed=well_formed).fault
    return found and found.cause


def message(text, **fields):
    return {"error": {"message": text, **fields}}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("chat_clean", None),
        ("chat_reasoning_separated", None),
        ("chat_budget_forced_close", None),
        ("chat_think_leak", "thinking_leak"),
        ("chat_think_leak_format_none", "thinking_leak"),
        ("chat_fenced", "wrapped_json"),
        ("chat_empty_stop", "empty_answer"),
        ("chat_empty_length", "thought_used_cap"),
        ("chat_context_full", "thought_used_cap"),
        ("chat_truncated_json", "thought_used_cap"),
        ("error_context_overflow", "context_too_small"),
        ("error_bad_key", "bad_key"),
        ("error_bad_request", "rejected"),
        ("error_loading", "loading"),
        ("chat_stream", "invalid_reply"),
    ],
)
def test_real_exchanges(name, expected):
    outcome = accepted(wire(name)["status"], wire(name)["response"])
    found = outcome.cause if isinstance(outcome, Fault) else cause(outcome, expected is None)
    assert found == expected


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        # llama.cpp
        (500, message("Context size has been exceeded."), "cache_full"),
        (500, message("Jinja Exception: Only user turns"), "rejected"),
        (400, message("model 'x' not found"), "not_found"),
        # Ollama
        (
            400,
            message("the prompt is longer than the context length currently available"),
            "context_too_small",
        ),
        (404, message('model "x" not found, try pulling it first'), "not_found"),
        (503, message("server busy, please try again."), "server_error"),
        (500, message("llama-server reported out-of-memory during startup"), "out_of_memory"),
        (500, message("llama runner process has terminated: cudaMalloc failed"), "out_of_memory"),
        (
            500,
            message("model requires more system memory (9 GiB) than is available"),
            "out_of_memory",
        ),
        (500, message("model runner has unexpectedly stopped"), "server_error"),
        # vLLM
        (400, message("This model's maximum context length is 4096 tokens."), "context_too_small"),
        (400, message("longer than the maximum model length of 4096."), "context_too_small"),
        (400, message("System role not supported"), "no_system_role"),
        (404, message("The model `x` does not exist."), "not_found"),
        (401, {"error": "Unauthorized"}, "bad_key"),
        (200, completion('{"ans', "abort"), "invalid_reply"),
        # LM Studio
        (
            400,
            {"error": "'response_format.type' must be 'json_schema' or 'text'"},
            "json_mode_rejected",
        ),
        (
            400,
            {"error": "the model is loaded with context length of only 4096"},
            "context_too_small",
        ),
        (400, message("Invalid model identifier", code="model_not_found"), "not_found"),
        (200, {"error": "Unexpected endpoint or method. (POST /chat/completions)"}, "not_found"),
        # OpenAI and OpenRouter
        (429, message("You exceeded your quota", code="insufficient_quota"), "no_quota"),
        (429, message("Too many tokens for this context window per minute"), "rate_limited"),
        (402, message("Insufficient credits", code=402), "no_quota"),
        (
            400,
            message("'messages[0].role' does not support 'system' with this model."),
            "no_system_role",
        ),
        (200, message("Provider returned error", code=429), "rate_limited"),
        (200, {"choices": [{"message": {"content": "{"}, "error": {"code": 502}}]}, "server_error"),
        (200, completion('{"ans', "insufficient_system_resource"), "invalid_reply"),
        (200, completion('{"ans', None), "invalid_reply"),
        (500, message("error loading model: unknown model architecture"), "rejected"),
        # Proxies, and what is no completion at all
        (502, "<html>Bad Gateway</html>", "server_error"),
        (301, "", "rejected"),
        (200, "<html>Sign in</html>", "invalid_reply"),
        (200, {"choices": []}, "invalid_reply"),
        (200, completion([{"type": "text", "text": "out of memory"}]), "content_parts"),
        (500, completion(GOOD), "server_error"),
    ],
)
def test_a_failure_is_never_an_answer(status, body, expected):
    assert accepted(status, body).cause == expected
    assert (expected in TRANSIENT) == (
        expected in ("server_error", "cache_full", "rate_limited", "invalid_reply")
    )


@pytest.mark.parametrize(
    "thought",
    [
        "[THINK]x[/THINK]",
        "x</seed:think>",
        "<THINKING>x</THINKING>",
        "<mm:think>x",
        "◁think▷x◁/think▷",
        "<|START_THINKING|>x<|END_THINKING|>",
        "x</think:opensource>",
        "x<|close|>think<|sep|>",
        "analysis<|message|>x",
        "x<|inner_suffix|>",
        "x\n[BEGIN FINAL RESPONSE]\n",
        "Here's my thought process: x\nHere's my response: ",
        '{"draft": 1} no, wait</think>',
    ],
)
def test_other_spellings_of_a_leak(thought):
    assert cause(Reply(thought + GOOD)) == "thinking_leak"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Reply(f"Sure! {GOOD}"), "wrapped_json"),
        (Reply(f"{GOOD}\nHope that helps."), "wrapped_json"),
        (Reply('```json\n{"answer": "\\x00"}\n```'), "wrapped_json"),
        (Reply('{"answer": "<think>'), "unparsable"),
        (Reply('{"type": "object"}'), "unparsable"),
        (Reply("I\u2019m sorry, but I can\u2019t help with that."), "refusal"),
        (Reply(None, refusal="No."), "refusal"),
        (Reply(" \n"), "empty_answer"),
        (Reply("{", finish_reason="length", completion_tokens=96), "cap_too_small"),
        (Reply("", finish_reason="length", completion_tokens=2048), "thought_used_cap"),
        (
            Reply("{", finish_reason="length", completion_tokens=2048, reasoning_tokens=2000),
            "thought_used_cap",
        ),
        (
            Reply("{" * 100, "x" * 9900, finish_reason="length", completion_tokens=4096),
            "thought_used_cap",
        ),
        (Reply("{" * 2500, "x" * 7500, finish_reason="length", completion_tokens=4096), "runaway"),
        (Reply(" " * 300, finish_reason="length", completion_tokens=300), "runaway"),
        (Reply("{{{", finish_reason="repetition"), "runaway"),
    ],
)
def test_whose_fault_a_reply_is(reply, expected):
    assert cause(reply) == expected


@pytest.mark.parametrize(
    ("body", "finish"),
    [
        (completion(GOOD, None), "stop"),
        (completion("{", "model_length"), "length"),
        (completion("{{{", None) | {"system_fingerprint": "fp_ollama"}, "repetition"),
    ],
)
def test_other_ways_to_say_how_a_reply_ended(body, finish):
    assert read_reply(body).finish_reason == finish


def test_loading_the_model_is_not_counted_as_speed():
    timeout = AdaptiveTimeout(None)
    timeout.learn(Reply("", completion_tokens=5), 8)
    timeout.learn(Reply("", completion_tokens=50), 1)
    assert timeout.tokens_per_second == 50


def test_a_mark_inside_the_answer_is_no_leak():
    assert cause(Reply('{"answer": "<think></think>"}'), well_formed=True) is None


KEYS = st.sampled_from(
    [
        "choices",
        "message",
        "content",
        "error",
        "usage",
        "finish_reason",
        "reasoning",
        "code",
        "cost",
        "completion_tokens",
    ]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "length", GOOD]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner),
)


@given(st.sampled_from([200, 400, 500]), JSON, JSON, JSON)
def test_no_body_breaks_the_examination(status, body, choice, usage):
    for candidate in (body, {"choices": [choice]}, completion(GOOD, "length", usage or None)):
        outcome = accepted(status, candidate)
        if isinstance(outcome, Reply):
            assert status == 200
            assert outcome == read_reply(candidate)
            diagnose(outcome, json_mode=True)


def test_retry_after_as_a_date(endpoint):
    endpoint.on_probe = lambda request: Http(
        429, {}, {"Retry-After": formatdate(time.time() + 90, usegmt=True)}
    )
    assert 60 < Client(endpoint.url, None).chat(REQUEST, 30).retry_after <= 90


@pytest.mark.parametrize(
    "given", ["http://h:1", "http://h:1/", "http://h:1/v1/", "http://h:1/v1/chat/completions"]
)
def test_addresses_as_people_type_them(given):
    assert base_url(given) == "http://h:1/v1"


def test_the_timeout_follows_the_cap_and_the_speed():
    timeout = AdaptiveTimeout(None)
    assert timeout.seconds == 600
    timeout.cap, timeout.prompt_tokens = 4096, 5000
    timings = {"prompt_ms": 1000, "predicted_ms": 50_000}
    timeout.learn(Reply("", prompt_tokens=100, completion_tokens=100, timings=timings), 51)
    assert timeout.seconds == 3 * (5000 / 100 + 4096 / 2)
    assert AdaptiveTimeout(7).seconds == 7
