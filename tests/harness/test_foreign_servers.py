"""Servers that someone else runs. The routes follow each one's own source or documentation."""

import threading

from tests.support import bags
from tests.support.endpoint import Http, completion


def observed(ran):
    return bags.read(ran.json["bundle"], "provenance.json")["server"]["observed"]


def pose_as_ollama(endpoint, parameters, context):
    loaded = {"name": "label:latest", "digest": "abc", "context_length": context}
    endpoint.routes["/api/version"] = {"version": "0.32.0"}
    endpoint.routes["/api/show"] = {
        "parameters": parameters,
        "details": {"quantization_level": "Q4_K_M"},
    }
    endpoint.routes["/api/ps"] = lambda _: {"models": [loaded] if endpoint.requests else []}


def test_what_a_server_cannot_reveal_is_unknown(run_scripted):
    ran = run_scripted()
    assert set(observed(ran).values()) == {None}
    assert "unknown: model, template, output cap, context" in ran.json["gates"][0]["evidence"]


def test_ollama(endpoint, run_scripted, prompts):
    pose_as_ollama(endpoint, "temperature 1", 4096)
    ran = run_scripted()
    assert ran.stop == ("preflight", "runtime_budget", "unbounded")
    assert "num_predict" in ran.gate["fix"]
    pose_as_ollama(endpoint, "num_predict    2048\ntop_k 20", 4096)
    ran = run_scripted(file=prompts(padding=" int x;" * 1500), out="long")
    assert ran.stop == ("preflight", "runtime_budget", "context_too_small")
    assert "OLLAMA_CONTEXT_LENGTH" in ran.gate["fix"]
    seen = observed(run_scripted(out="short"))
    assert (seen["context"], seen["output_cap"], seen["model_identity"]) == (
        4096,
        2048,
        {"digest": "abc"},
    )


def test_vllm(endpoint, run_scripted):
    model = {"id": "label", "root": "/home/ada/Qwen", "max_model_len": 1000, "owned_by": "vllm"}
    endpoint.routes |= {"/v1/models": {"data": [model]}, "/version": {"version": "0.36.0"}}
    endpoint.routes["/tokenize"] = {"count": 900}
    assert "--max-model-len" in run_scripted().gate["fix"]
    endpoint.routes["/tokenize"] = {"count": 90}
    seen = observed(run_scripted(out="fits"))
    assert (seen["build"], seen["model_identity"]) == ("0.36.0", {"root": "~/Qwen"})


def test_lm_studio_answers_every_route_with_200(endpoint, run_scripted):
    for route in ("/props", "/api/version", "/v1/models"):
        endpoint.routes[route] = {"error": "Unexpected endpoint or method."}
    model = {"key": "label", "loaded_instances": [{"config": {"context_length": 8192}}]}
    endpoint.routes["/api/v1/models"] = {"models": [model]}
    seen = observed(run_scripted())
    assert (seen["software"], seen["context"]) == ("LM Studio", 8192)


def test_a_timeout_that_no_case_can_meet(endpoint, run_scripted):
    endpoint.pose_as_llama_server()
    endpoint.routes["/slots"][0]["params"]["n_predict"] = 3000
    endpoint.on_probe = lambda request: (
        threading.Event().wait(0.05) or completion(usage={"completion_tokens": 1})
    )
    assert run_scripted("--timeout", 30).stop == ("preflight", "runtime_budget", "too_slow")


def test_a_hosted_provider_is_pinned_and_its_cost_added_up(endpoint, run_scripted, sealbench):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "cost": 0.25}
    endpoint.on_probe = endpoint.on_case = lambda *_: completion(usage=usage) | {"provider": "Lab"}
    ran = run_scripted("--provider", "lab/fp8")
    assert {str(request["provider"]) for request in endpoint.requests} == {
        str({"order": ["lab/fp8"], "allow_fallbacks": False, "require_parameters": True})
    }
    assert ran.json["usage"] == {"prompt_tokens": 30, "completion_tokens": 15, "cost": 0.75}
    assert (
        bags.read(ran.json["bundle"], "provenance.json")["model"]["served_as"] == "served via Lab"
    )
    assert sealbench("reproduce", ran.json["bundle"]).code == 0

    endpoint.on_case = lambda *_: completion() | {"provider": "Another"}
    assert run_scripted(out="moved").stop == ("single", "endpoint", "model_changed")


def test_a_permanent_error_is_not_repeated(endpoint, run_scripted):
    endpoint.on_probe = lambda request: Http(401, {"error": "Unauthorized"})
    assert run_scripted().stop == ("preflight", "endpoint", "bad_key")
    assert len(endpoint.requests) == 1


def test_concurrency_overlaps_requests_and_keeps_their_order(endpoint, run_scripted):
    three_at_once = threading.Barrier(3, timeout=30)

    def answer(number, request):
        if number:
            three_at_once.wait()
        return f'{{"answer": "0.{number}"}}'

    endpoint.on_case = answer
    rows = bags.read(
        run_scripted("--concurrency", 3, cases=7).json["bundle"], "upstream/judge_responses.json"
    )
    assert [row["score"] for row in rows] == [number / 10 for number in range(7)]


def test_a_seeded_shuffle_picks_other_cases_and_reproduces(endpoint, run_scripted, sealbench):
    ran = run_scripted("--shuffle", 7, "--limit", 3, cases=20)
    assert endpoint.asked == [4, 16, 11]
    assert sealbench("reproduce", ran.json["bundle"]).code == 0
