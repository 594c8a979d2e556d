"""Seeds, request settings, and the conditions that a result states."""

import json
import threading
from pathlib import Path

import pytest

from sealbench import api
from tests.support import bags, blueteam, judged
from tests.support.endpoint import GOOD, Http, completion


def seeds(requests):
    return [request.get("seed") for request in requests]


def conditions(sealbench, ran):
    return sealbench(
        "report", ran.json["bundle"], "--format", "md", "--out", "-", as_json=False
    ).stdout


def test_s1_a_later_epoch_has_a_seed_for_each_case(endpoint, run_scripted):
    ran = run_scripted("--epochs", 3)
    sent = seeds(endpoint.case_requests)
    assert (sent.count(None), len(set(sent)), ran.json["methodology"]) == (3, 7, "pristine")
    stored = bags.read(ran.json["bundle"], "cases.jsonl")
    assert {case["tries"][-1]["seed"] for case in stored} == set(sent)


@pytest.mark.parametrize("server", ["llama.cpp", "Ollama"])
def test_s1_a_server_that_reveals_a_fixed_seed(endpoint, run_scripted, server):
    if server == "Ollama":
        endpoint.routes["/api/version"] = {"version": "0.33.0"}
        endpoint.routes["/api/show"] = {"parameters": "num_predict 2048\nseed 42", "details": {}}
    else:
        endpoint.pose_as_llama_server()
    assert run_scripted(cases=5).json["methodology"] == "pristine"
    assert len(set(seeds(endpoint.case_requests)) - {None}) == 5


def test_s1_a_seed_follows_from_the_case_and_not_from_its_place(endpoint, run_scripted, prompts):
    endpoint.pose_as_llama_server()
    records = json.loads(prompts(4).read_text())
    Path("other.json").write_text(json.dumps([records[3], records[1], records[1]]))
    run_scripted(cases=4)
    first = dict(zip(endpoint.asked, seeds(endpoint.case_requests), strict=True))
    endpoint.requests.clear()
    run_scripted(file="other.json", out="other")
    three, one, its_copy = seeds(endpoint.case_requests)
    assert (three, one) == (first[3], first[1])
    assert its_copy not in (None, one)


def test_s1_each_turn_and_role_has_its_own_seed(endpoint, run_scripted, monkeypatch):
    judged.register(monkeypatch)
    endpoint.pose_as_llama_server()
    endpoint.on_probe = endpoint.on_case = lambda *_: "good"
    assert run_scripted("--suite", "chat", "--judge", "self", file=judged.write_quiz()).code == 0
    assert len(set(seeds(endpoint.requests)) - {None}) == len(endpoint.requests) > 12


def test_s3_a_model_that_thinks_only_on_plain_requests(endpoint, run_scripted):
    def answer(request):
        thought = "" if request["messages"][0]["role"] == "system" else "Let me see."
        return completion('{"answer": "PREFLIGHT_OK"}', reasoning_content=thought)

    endpoint.on_probe = answer
    usage = {"completion_tokens": 50, "completion_tokens_details": {"reasoning_tokens": 40}}
    endpoint.on_case = lambda n, _: GOOD if n else completion(usage=usage, reasoning="Hm.")
    ran = run_scripted(cases=4)
    assert "thinks on plain requests, but not on this suite's" in ran.json["gates"][0]["evidence"]
    assert ran.json["thinking"] == {"cases": 1, "of": 4, "median_tokens": 40}


@pytest.mark.slow
def test_s6_conditions_are_those_that_were_sent(own_cases, sealbench):
    report = conditions(sealbench, own_cases())
    assert "temperature | 0.6" in report
    assert "0.95" in report
    assert "response format" not in report
    own_cases("--response-format", "none", out="none")
    assert sealbench("compare", "out/out.zip", "none/none.zip").json["conditions"] == {}


def as_a_hosted_reasoning_model(answer):
    def respond(*arguments):
        request = arguments[-1]
        if "max_tokens" in request:
            said = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
        elif name := next((n for n in ("temperature", "top_p") if n in request), None):
            said = f"Unsupported value: '{name}' does not support {request[name]} with this model."
        else:
            return answer
        return Http(400, {"error": {"message": said}})

    return respond


@pytest.mark.slow
def test_s7_a_model_that_refuses_a_field_gets_the_one_that_it_takes(own_cases, endpoint, sealbench):
    endpoint.on_probe = as_a_hosted_reasoning_model("PREFLIGHT_OK")
    endpoint.on_case = as_a_hosted_reasoning_model(blueteam.RIGHT)
    assert own_cases("--until", "single", cases=2).code == 0
    ran = sealbench("resume", "out")
    assert (ran.json["earned"]["score"], ran.json["methodology"], endpoint.asked) == (
        1,
        "patched",
        [0, 1],
    )
    assert endpoint.case_requests[-1].keys() == {"model", "messages", "max_completion_tokens"}
    assert "refused by the server" in conditions(sealbench, ran)
    assert sealbench("reproduce", ran.json["bundle"]).code == 0


def test_s7_a_setting_that_the_user_chose_is_never_dropped(run_scripted, endpoint):
    endpoint.on_probe = as_a_hosted_reasoning_model("PREFLIGHT_OK")
    assert run_scripted("--temperature", 0).stop == ("preflight", "endpoint", "rejected")


@pytest.mark.slow
@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_s8_reasoning_goes_back_with_its_tool_call(own_cases, endpoint, field):
    def investigate(number, request):
        step = len(request["messages"]) // 2
        call = {"tool_calls": [blueteam.call("list_files")], field: f"Thought {step}."}
        return completion(None, "tool_calls", **call) if step < 2 else blueteam.RIGHT

    endpoint.on_case = investigate
    endpoint.on_probe = lambda r: (
        investigate(0, r) if r["messages"][0]["content"][:4] == "Case" else "PREFLIGHT_OK"
    )
    assert own_cases(kind="agent").json["earned"]["score"] == 1
    last = max(endpoint.requests, key=lambda request: len(request["messages"]))["messages"]
    assert [m.get(field) for m in last if m["role"] == "assistant"] == ["Thought 0.", "Thought 1."]


@pytest.mark.slow
@pytest.mark.parametrize("timings", [{"prompt_ms": 1, "predicted_ms": 2}, None])
def test_s9_queueing_is_not_the_models_time(own_cases, endpoint, sealbench, timings):
    one_slot = threading.Lock()

    def answer(number, request):
        with one_slot:
            threading.Event().wait(0.02)
        return completion(blueteam.RIGHT) | {"timings": timings}

    endpoint.on_case = answer
    ran = own_cases("--concurrency", 4, cases=5)
    median = next(f["value"] for f in ran.json["figures"] if f["name"].startswith("median"))
    assert (median, ran.json["queued"]) == ((0.003, False) if timings else (None, True))
    own_cases("--concurrency", 1, out="alone")
    compared = sealbench("compare", "out/out.zip", "alone/alone.zip").json
    assert compared["conditions"]["request: concurrency"] == ["4", "1"]
    assert any("times are not comparable" in note for note in compared["notes"])


@pytest.mark.parametrize(
    ("options", "sent", "label"),
    [
        ("--temperature 0", {"temperature": 0}, "patched"),
        ("--temperature 0.6 --top-p 0.9", {"temperature": 0.6}, "pristine"),
        ("--max-tokens 900", {"max_tokens": 900}, "patched"),
        ("--top-k 20 --min-p 0.1", {"top_k": 20, "min_p": 0.1}, "patched"),
        ("--reasoning-effort low", {"reasoning_effort": "low"}, "pristine"),
        (
            "--template-arg On=false --template-arg b=x",
            {"chat_template_kwargs": {"On": False, "b": "x"}},
            "pristine",
        ),
        ('--extra-body {"logprobs":true}', {"logprobs": True}, "pristine"),
        ('--extra-body {"stop":["x"]}', {"stop": ["x"]}, "patched"),
    ],
)
def test_a_request_setting_is_sent_recorded_and_labelled(
    endpoint, run_scripted, options, sent, label
):
    ran = run_scripted(*options.split(), cases=1)
    assert ran.json["methodology"] == label
    assert all(request.items() >= sent.items() for request in endpoint.requests)
    recorded = bags.read(ran.json["bundle"], "provenance.json")["server"]["sent"]
    assert recorded.items() >= sent.items()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--temperature -1", "--temperature"),
        ("--temperature nan", "--temperature"),
        ("--top-p 1.5", "--top-p"),
        ("--max-tokens 0", "--max-tokens"),
        ("--reasoning-effort lots", "--reasoning-effort: Input should be 'none', 'minimal'"),
        ("--template-arg thinking", "NAME=VALUE"),
        ("--extra-body [1]", "--extra-body"),
        ("--extra-body {a:1}", "no JSON object"),
        ('--extra-body {"messages":[]}', "the suite's to set"),
        ('--extra-body {"temperature":1}', "use temperature"),
        ('--extra-body {"a":{"api_key":"k"}}', "must hold no key"),
        ('--extra-body {"hf_token":"k"}', "must hold no key"),
        ('--extra-body {"x":"sk-0123456789"}', "must hold no key"),
    ],
)
def test_a_bad_request_setting_is_named(run_scripted, options, said):
    ran = run_scripted(*options.split())
    assert (ran.code, said in ran.json["error"], Path("out").exists()) == (2, True, False)


def test_compare_names_the_settings_that_differ(run_scripted, sealbench):
    for name, options in {
        "a": (),
        "b": ("--reasoning-effort", "low"),
        "c": ("--temperature", 1),
    }.items():
        run_scripted(*options, cases=1, out=name)
    differing = sealbench("compare", "a/a.zip", "b/b.zip").json["conditions"]
    assert differing == {"request: reasoning_effort": ["not set", "low"]}
    assert "temperature is 0.6 and 1.0" in sealbench("compare", "a/a.zip", "c/c.zip").json["error"]


def test_a_profile_describes_an_endpoint_for_any_role(endpoint, sealbench, monkeypatch):
    judged.register(monkeypatch)
    endpoint.on_probe = endpoint.on_case = lambda *_: "good"
    monkeypatch.setenv("THEIR_KEY", "a-key-of-theirs")
    Path("hosted.toml").write_text(
        f'[endpoint]\nurl = "{endpoint.url}"\nmodel = "big"\nkey_variable = "THEIR_KEY"\n'
        '[request]\nreasoning_effort = "high"\ntop_k = 5\n'
    )
    judge = 'hosted.toml,model=critic,temperature=0,extra-body={"stop":["a,b"],"user":"x"}'
    cases = ("--suite", "quiz", "--prompts", judged.write_quiz(1))
    ran = sealbench("run", "--profile", "hosted.toml", "--top-k", 9, "--judge", judge, *cases)
    assert (ran.code, ran.json["model"]) == (0, "big")
    tested, critic = (
        {r["model"]: r for r in endpoint.requests}[name] for name in ("big", "critic")
    )
    assert (tested["reasoning_effort"], tested["top_k"], tested["temperature"]) == ("high", 9, 0.6)
    assert (critic["top_k"], critic["temperature"], critic["stop"]) == (5, 0, ["a,b"])
    assert {headers["Authorization"] for headers in endpoint.headers} == {"Bearer a-key-of-theirs"}


@pytest.mark.parametrize("fix", [("--fix",), ("--reasoning-effort", "low")])
def test_lower_effort_mends_thinking_that_eats_an_endpoints_cap(
    endpoint, run_scripted, sealbench, fix
):
    cut = completion("", "length", {"completion_tokens": 2048}, reasoning="Hm. " * 900)
    endpoint.on_case = lambda _, request: GOOD if request.get("reasoning_effort") == "low" else cut
    assert run_scripted().stop == ("single", "runtime_budget", "thought_used_cap")
    ran = sealbench("resume", "out", *fix)
    assert (ran.counts(), ran.json["methodology"]) == ({"cases": 3, "clean": 3}, "pristine")
    assert sealbench("reproduce", ran.json["bundle"]).code == 0


def test_a_setting_that_the_server_refuses_strands_no_reply(endpoint, run_scripted, sealbench):
    refusal = Http(400, {"error": "body.top_k: Extra inputs are not permitted"})
    endpoint.on_probe = lambda request: refusal if "top_k" in request else GOOD
    run_scripted("--until", "single")
    assert "body.top_k" in sealbench("resume", "out", "--top-k", 5).gate["evidence"]
    assert sealbench("resume", "out", "--temperature", 0.6).code == 0
    assert endpoint.asked == [0, 1, 2]


def test_the_api_takes_request_settings(endpoint, prompts, verifier, monkeypatch):
    monkeypatch.setattr("sealbench.verifier.open_verifier", lambda: verifier)
    model = {"endpoint": endpoint.url, "model": "m", "prompts": prompts(1)}
    assert api.run(**model, temperature=1, template_args={"a": 1}).summary.methodology == "patched"
    assert endpoint.case_requests[0]["chat_template_kwargs"] == {"a": 1}
    with pytest.raises(api.InputError, match="temprature"):
        api.run(**model, temprature=1)
