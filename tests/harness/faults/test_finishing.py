"""Failures that once kept a run from ever finishing."""

from itertools import repeat

import pytest

from tests.support import bags
from tests.support.endpoint import GOOD, HANG, Http, Raw, completion, streamed

UNPARSED = "The model produced output that does not match the expected peg-native format"


def failing(numbers, reply):
    return lambda number, request: reply if number in numbers else GOOD


@pytest.mark.parametrize(
    "failure",
    [
        Http(400, {"error": {"code": "content_filter", "message": "The response was filtered"}}),
        Http(400, {"code": "content_filter"}),
        completion(None, "content_filter: PROHIBITED_CONTENT"),
        Http(400, {"error": {"code": "invalid_prompt", "message": "Your prompt was flagged"}}),
        Http(
            403,
            {"error": {"code": 403, "message": "It requires moderation. Your input was flagged"}},
        ),
    ],
)
def test_g04_a_prompt_that_the_provider_filters_is_blocked(
    endpoint, run_scripted, sealbench, failure
):
    endpoint.on_case = failing({1}, failure)
    ran = run_scripted()
    assert (ran.code, ran.counts()) == (0, {"cases": 3, "clean": 2, "blocked": 1})
    assert sealbench("reproduce", ran.json["bundle"]).code == 0


@pytest.mark.parametrize("number", [0, 3])
def test_n1_output_that_the_server_cannot_parse_is_an_unclean_reply(
    endpoint, run_scripted, sealbench, number
):
    endpoint.on_case = failing({number}, Http(500, {"error": {"code": 500, "message": UNPARSED}}))
    ran = run_scripted(cases=10)
    assert (ran.code, ran.counts()) == (0, {"cases": 10, "clean": 9, "unparsable": 1})
    fault = bags.read(ran.json["bundle"], "cases.jsonl")[number]["fault"]
    assert (fault["failure"], fault["cause"]) == ("parser_incompatibility", "unparsed_output")
    assert sealbench("reproduce", ran.json["bundle"]).code == 0


def test_n2_giving_up_seals_a_range_and_hides_no_case(endpoint, run_scripted, sealbench):
    endpoint.on_case = failing({2}, Http(400, {"error": "no"}))
    assert run_scripted(cases=4).stop == ("full", "endpoint", "rejected")
    by_hand = sealbench("score", "out/full/responses.json", "--out", "by-hand")
    endpoint.close()
    ran = sealbench("resume", "out", "--give-up")
    again = sealbench("score", ran.json["bundle"], "--out", "again")
    for each in (by_hand, ran, again):
        assert (each.code, each.counts()) == (0, {"cases": 4, "clean": 3, "unanswered": 1})
        assert (each.json["possible"]["mean"], each.json["stats"]) == ([0.75, 1], None)
        assert each.json["verdict"].startswith("1 of 4 questions went unanswered")
        assert sealbench("reproduce", each.json["bundle"]).code == 0
    for name in ("responses", "judge_responses"):
        assert len(bags.read(ran.json["bundle"], f"upstream/{name}.json")) == 4
    redacted = sealbench("export", ran.json["bundle"], "--redact").json["bundle"]
    assert sealbench("report", redacted).code == 0


def test_n2_giving_up_from_the_start_passes_a_first_case_that_fails(endpoint, run_scripted):
    endpoint.on_case = lambda number, _: {0: HANG, 1: Http(400, {"error": "no"})}.get(number, GOOD)
    ran = run_scripted("--give-up", "--timeout", 1, cases=5)
    assert (ran.code, ran.json["counts"]["unanswered"], endpoint.asked) == (0, 2, [0, 1, 2, 3, 4])


@pytest.mark.parametrize("cases", [3, 20])
def test_a_server_that_answers_no_case_is_not_given_up_on(endpoint, run_scripted, cases):
    endpoint.on_case = lambda *_: Http(400, {"error": "no"})
    ran = run_scripted("--give-up", cases=cases)
    assert (ran.code, ran.json["bundle"]) == (3, None)


def test_n3_interim_responses_do_not_put_off_the_deadline(endpoint, run_scripted):
    endpoint.on_case = lambda *_: Raw(repeat(b"HTTP/1.1 102 Processing\r\n\r\n", 100), 0.1)
    assert run_scripted("--timeout", 1, "--tries", 1).stop == (
        "single",
        "runtime_budget",
        "timeout",
    )


@pytest.mark.parametrize("cut", [Http(524, b"A timeout occurred"), Raw([b""], 1.2)])
@pytest.mark.slow
def test_n3_a_proxys_cut_is_named_and_a_stream_goes_through(endpoint, run_scripted, sealbench, cut):
    pieces = streamed({"reasoning_content": "Hm."}, {"content": GOOD[:5]}, {"content": GOOD[5:]})
    endpoint.on_case = lambda _, request: pieces if request.get("stream") else cut
    ran = run_scripted("--tries", 2)
    assert (ran.stop, "--stream" in ran.gate["fix"]) == (("single", "endpoint", "proxy_cut"), True)
    ran = sealbench("resume", "out", "--stream")
    assert (ran.json["mean"], ran.json["thinking"]["cases"], ran.json["methodology"]) == (
        1,
        3,
        "pristine",
    )
    assert bags.read(ran.json["bundle"], "provenance.json")["server"]["sent"]["stream"] is True
    assert sealbench("reproduce", ran.json["bundle"]).code == 0


def test_a_stream_that_breaks_off_is_no_answer(endpoint, run_scripted):
    endpoint.on_case = lambda *_: streamed({"content": "Half a"}, finish=None)
    assert run_scripted("--stream", "--tries", 1).json["counts"]["pending"] == 3


@pytest.mark.parametrize("cached", [{"prompt_tokens_details": {"cached_tokens": 9000}}, {}])
def test_g11_a_count_that_leaves_out_cached_tokens(endpoint, run_scripted, prompts, cached):
    def reading_all(request):
        words = len(request["messages"][-1]["content"].split())
        return completion("PREFLIGHT_OK", usage={"prompt_tokens": words})

    if not cached:  # then only preflight's long probe can vouch for the server
        endpoint.on_probe = reading_all
    endpoint.on_case = lambda *_: completion(usage={"prompt_tokens": 300, **cached})
    assert run_scripted(file=prompts(padding=" int x = y;" * 3000)).code == 0


def test_n4_content_as_a_list_of_parts(endpoint, run_scripted):
    endpoint.on_probe = lambda request: completion([{"type": "text", "text": "PREFLIGHT_OK"}])
    ran = run_scripted()
    assert ran.stop == ("preflight", "parser_incompatibility", "content_parts")
    assert "list of parts" in ran.gate["evidence"]


def test_g13_a_full_shared_cache_names_concurrency(endpoint, run_scripted):
    endpoint.on_case = failing(
        {1, 2}, Http(500, {"error": {"message": "Context size has been exceeded."}})
    )
    assert "--concurrency" in run_scripted("--concurrency", 2, "--tries", 1).gate["fix"]
