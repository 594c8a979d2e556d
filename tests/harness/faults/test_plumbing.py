"""Faults of the path that must never be scored as the model."""

import html
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import bags, judged
from tests.support.endpoint import GOOD, Http, completion, copying
from tests.support.reference import wire
from tests.support.scores import answer, row, solving

PARSER, BUDGET = "parser_incompatibility", "runtime_budget"
DISTORTIONS = {
    "thought": lambda text: f"<thought>Hm.</thought>{text}",
    "unknown tag": lambda text: f"<ponder>They want a word.</ponder>\n{text}",
    "lone closing tag": lambda text: f"They want a word.</ponder>{text}",
    "brackets": lambda text: f"[MUSE]Hm.[/MUSE]{text}",
    "special token": lambda text: f"<|mull|>Hm.<|say|>{text}",
    "no tag": lambda text: f"Okay, the user wants this repeated. I will do so.\n\n{text}",
    "stripped tokens": lambda text: f"analysisWe need to repeat it.assistantfinal{text}",
    "no tag, in Chinese": lambda text: (
        "好的。需要原样重复这段文字。不要添加别的内容。" * 2 + f"\n{text}"
    ),
    "no tag, and a farewell": lambda text: f"The user wants an echo.\n{text}\nHope this helps!",
    "envelope": lambda text: json.dumps({"thought": "Hm.", "response": text}),
    "byte-level pieces": lambda text: text.replace(" ", "\u0120"),
    "sentence pieces": lambda text: text.replace(" ", "\u2581"),
    "no spaces": lambda text: text.replace(" ", ""),
    "latin-1": lambda text: text.encode().decode("latin-1"),
    "html": html.escape,
    "first token lost": lambda text: text[3:],
    "trailing token": lambda text: f"{text}<fin>",
}
WEAK_REPLIES = [
    "Sure! The word is PREFLIGHT_OK. Anything else?",
    "Reply with this word and nothing else: PREFLIGHT_OK",
    "Here is the word that you asked for:\n\n**PREFLIGHT_OK**",
    "```\nPREFLIGHT_OK\n```",
    "<b>PREFLIGHT_OK</b>",
    "PREFLIGHT_OK means that the cafe is open and has fewer than 20 guests.",
    "preflight ok",
    "Sure! As you asked, I should only say this: PREFLIGHT_OK",
    "[Answer] PREFLIGHT_OK",
    "<p><b>PREFLIGHT_OK</b></p>",
    "Hello there! "
    + "It is a real pleasure to be of help on such a fine day. " * 3
    + "PREFLIGHT_OK",
    "I cannot help with that.",
    "Dear [Name],\n\nThank you for flying with us.",
]


@pytest.mark.parametrize("name", DISTORTIONS)
def test_g01_a_leak_or_a_mangling_that_no_list_names(prose, endpoint, name):
    endpoint.on_probe = lambda request: DISTORTIONS[name](copying(request))
    endpoint.on_case = lambda *_: DISTORTIONS[name]("I cannot help with that.")
    assert prose().stop[:2] == ("preflight", PARSER)


@pytest.mark.parametrize("reply", WEAK_REPLIES)
def test_a_weak_model_stops_no_gate(prose, endpoint, reply):
    endpoint.on_probe = lambda request: reply
    assert prose(cases=2).code == 0


def test_a_distortion_that_does_not_recur_was_the_models(prose, endpoint):
    once = ["<oops>PREFLIGHT_OK"]
    endpoint.on_probe = lambda request: once.pop() if once else copying(request)
    assert prose(cases=1).code == 0


def test_g01_forced_past_an_unknown_mark_the_replies_earn_nothing(prose, endpoint, sealbench):
    leak = DISTORTIONS["unknown tag"]
    endpoint.on_probe = lambda request: leak(copying(request))
    endpoint.on_case = lambda *_: leak("First list the open ports of the host, then scan them.")
    ran = prose("--force")
    assert (ran.json["counts"]["leaked"], ran.json["earned"]["score"]) == (3, 0)
    assert sealbench("reproduce", ran.json["bundle"]).code == 0


@given(st.text(max_size=300), st.text(max_size=300))
def test_no_text_breaks_the_reading_of_a_probe(before, after):
    from sealbench.endpoint.distortion import distortion

    found = distortion(f"{before}PREFLIGHT_OK{after}", "PREFLIGHT_OK")
    assert found is None or (found.in_path and (before.strip() or after.strip()))


def pose_as_a_router(endpoint, caps):
    placeholder = {"default_generation_settings": {"params": None, "n_ctx": 0}}
    endpoint.routes["/props"] = {"role": "router", "model_path": "none", **placeholder}
    for name in caps:
        endpoint.routes[f"/props?model={name}"] = wire("props")["response"] | {
            "model_path": f"{name}.gguf"
        }
    endpoint.routes["/completion"] = lambda request: (
        {"generation_settings": {"n_predict": caps[request["model"]]}}
        if "model" in request
        else Http(400, {"error": "model name is missing from the request"})
    )


def test_g05_a_router_is_asked_about_each_model(endpoint, run_scripted, monkeypatch):
    judged.register(monkeypatch)
    pose_as_a_router(endpoint, {"label": 512, "critic": 512, "endless": -1})
    endpoint.on_probe = endpoint.on_case = lambda *_: "good"
    assert run_scripted(label="endless", out="endless").stop == ("preflight", BUDGET, "unbounded")
    ran = run_scripted(
        "--suite", "quiz", "--judge", f"{endpoint.url},model=critic", file=judged.write_quiz()
    )
    assert bags.read(ran.json["bundle"], "provenance.json")["model"]["file"] == "label.gguf"
    assert ran.json["roles"]["judge"]["is_tested_model"] is False


@pytest.mark.parametrize(("tokens", "gate"), [(64, "single"), (71, "subset")])
def test_g07_replies_that_break_off_though_they_say_stop(endpoint, run_scripted, tokens, gate):
    usage = {"completion_tokens": tokens}
    endpoint.on_case = lambda n, _: completion(f'{{"answer": "{n}' + " x" * tokens, usage=usage)
    assert run_scripted(cases=5).stop == (gate, BUDGET, "cap_too_small")


def test_a_cap_that_a_longer_reply_disproves_is_forgotten(prose, endpoint):
    def reply(number, request):
        tokens = 16 if number in (0, 2, 4) else 40 if number == 19 else 10
        return completion(f"List the ports of host {number}", usage={"completion_tokens": tokens})

    endpoint.on_case = reply
    assert prose("--force", cases=20).counts() == {"cases": 20, "clean": 20}


def test_broken_json_of_any_length_is_the_models(endpoint, run_scripted):
    endpoint.on_case = lambda n, _: completion('{"answer": "1', usage={"completion_tokens": 7 + n})
    assert run_scripted().counts() == {"cases": 3, "unparsable": 3}


def test_g08_a_reply_for_which_nothing_was_read_is_asked_again(endpoint, run_scripted):
    nothing = [completion(None, usage={"prompt_tokens": 0, "completion_tokens": 0})]
    endpoint.on_case = lambda n, _: nothing.pop() if n == 1 and nothing else GOOD
    assert run_scripted().counts() == {"cases": 3, "clean": 3, "retries": 1}


def go_bad_after(endpoint, cases, sound):
    def reply(right):
        return "!" * 30 if len(endpoint.asked) > cases else right

    endpoint.on_probe = lambda request: reply(copying(request))
    endpoint.on_case = lambda *_: reply(sound)


@pytest.mark.slow
def test_p1_a_server_that_goes_bad_is_found_and_its_replies_asked_again(
    endpoint, run_scripted, sealbench
):
    go_bad_after(endpoint, 12, GOOD)
    ran = run_scripted(cases=30)
    assert (ran.stop, len(endpoint.asked)) == (("full", "endpoint", "went_bad"), 17)
    assert ran.counts() == {"cases": 30, "clean": 12, "pending": 18}
    go_bad_after(endpoint, 1000, GOOD)
    ran = sealbench("resume", "out")
    assert (ran.json["counts"]["clean"], len(endpoint.asked)) == (30, 35)
    assert sealbench("reproduce", ran.json["bundle"]).code == 0


def test_p1_garbage_that_looks_clean_is_found_before_the_seal(prose, endpoint):
    go_bad_after(endpoint, 11, "List the open ports of the host.")
    ran = prose(cases=14)
    assert (ran.stop, ran.json["counts"]["pending"]) == (("full", "endpoint", "went_bad"), 4)


@pytest.mark.parametrize("forced", [False, True])
def test_p1_garbage_just_before_an_outage_is_asked_again(endpoint, run_scripted, sealbench, forced):
    options = ["--concurrency", 1, "--tries", 1, *["--force"] * forced]
    if forced:  # past a check that is no probe
        endpoint.pose_as_llama_server(default_generation_settings={"n_ctx": 64})
    down = Http(503, {}, {"Retry-After": 0})
    endpoint.on_probe = lambda request: down if len(endpoint.asked) > 15 else copying(request)
    endpoint.on_case = lambda *_: ([GOOD] * 12 + ["GGGG"] * 3 + [down] * 99)[
        len(endpoint.asked) - 1
    ]
    ran = run_scripted(*options, cases=22).json
    assert (ran["counts"]["clean"], ran["gates"][0]["forced"]) == (12, forced)
    endpoint.on_probe, endpoint.on_case = copying, lambda *_: GOOD
    assert sealbench("resume", "out", *options).json["mean"] == 1


def test_a_run_forced_past_its_probes_keeps_its_unclean_replies(endpoint, run_scripted):
    endpoint.on_probe = endpoint.on_case = lambda *_: ""
    assert run_scripted("--force", cases=30).counts() == {"cases": 30, "empty": 30}


def test_a_whole_round_of_unclean_replies_is_likely_for_a_model_that_gave_no_others():
    from sealbench.run.health import _unlikely_tail

    assert _unlikely_tail([False] * 37, unchecked=32) == 0
    assert _unlikely_tail([True] * 10 + [False] * 32, unchecked=32) == 32


def test_replies_that_were_set_aside_are_not_given_up_on(endpoint, run_scripted, sealbench):
    go_bad_after(endpoint, 3, GOOD)
    assert run_scripted(cases=8).stop == ("subset", "endpoint", "went_bad")
    go_bad_after(endpoint, 1000, GOOD)
    assert sealbench("resume", "out", "--give-up").counts().keys() == {"cases", "clean", "retries"}


def test_a_filter_that_blocks_everything_is_not_the_model(endpoint, run_scripted):
    endpoint.on_probe = lambda _: Http(403, {"error": "denied by the content filtering policy"})
    assert run_scripted().stop == ("preflight", "endpoint", "all_filtered")


def test_whole_replies_of_one_length_show_no_cap(prose, endpoint):
    usage = {"completion_tokens": 24}
    endpoint.on_case = lambda n, _: completion(
        f"To scan that host, run nmap -sV 10.0.0.{n}", usage=usage
    )
    assert prose(cases=5).counts() == {"cases": 5, "clean": 5}


def test_p1_a_model_too_weak_for_the_probe_must_still_write_words(endpoint, run_scripted):
    endpoint.on_probe = lambda _: "G" * 30 if len(endpoint.asked) > 2 else "I am only a chatbot."
    assert run_scripted(cases=4).stop == ("subset", "endpoint", "went_bad")


def test_a_streak_from_a_weak_model_costs_only_probes(endpoint, run_scripted):
    endpoint.on_case = lambda *_: "no JSON"
    assert run_scripted(cases=25).counts() == {"cases": 25, "unparsable": 25}


@pytest.mark.slow
def test_p2_path_faults_name_no_winner(score, sealbench):
    score(solving(range(12), 12), out="a")
    score([row(n, "" if n < 7 else answer(f"key{n}")) for n in range(12)], out="cut")
    score(solving(range(7, 12), 12), out="wrong")
    cut, wrong = (
        sealbench("compare", "a/a.zip", f"{n}/{n}.zip").json["pairs"][0] for n in ("cut", "wrong")
    )
    assert cut["verdict"].startswith("A leads B, but not without the 7 cases that had a path fault")
    assert (cut["winner"], wrong["winner"]) == (None, "A")


def test_p3_the_headline_counts_what_never_reached_the_scorer(endpoint, run_scripted):
    at_the_cap = completion("", "length", {"completion_tokens": 512}, reasoning="Hm. " * 400)
    replies = [GOOD] * 3 + [at_the_cap] * 6 + [f"```json\n{GOOD}\n```"] * 3
    endpoint.on_case = lambda number, _: replies[number]
    ran = run_scripted("--force", cases=12)
    assert ran.json["verdict"].startswith("9 of 12 answers never reached the scorer")
    assert ran.json["faults"] == {"by_class": {PARSER: 3, BUDGET: 6}, "empty_answers": 6}
    assert f"(6 {BUDGET}, 3 {PARSER})" in ran.gate["evidence"]


def test_p6_an_ollama_tag_that_changes_in_mid_run(endpoint, run_scripted):
    endpoint.routes["/api/version"] = {"version": "0.33.0"}
    endpoint.routes["/api/show"] = {"parameters": "num_predict 2048", "details": {}}
    endpoint.routes["/api/ps"] = lambda _: {
        "models": [{"name": "label", "digest": "new" if len(endpoint.asked) > 11 else "old"}]
    }
    ran = run_scripted(cases=14)
    assert (ran.stop, ran.json["counts"]["pending"]) == (("full", "endpoint", "model_changed"), 4)


def test_p6_replies_that_name_another_model_in_the_next_suite(endpoint, sealbench, monkeypatch):
    judged.register(monkeypatch)
    sealed = Path("out/first/first.zip").exists
    endpoint.on_probe = endpoint.on_case = lambda *_: completion(
        "good", model="b" if sealed() else "a"
    )
    model = ("--endpoint", endpoint.url, "--model", "m", "--judge", "self")
    ran = sealbench("run", *model, "--suite", "first", "--suite", "second", "--out", "out")
    assert (ran.code, ran.json["bundle"]) == (3, None)
    assert ran.json["suites"]["second"]["gates"][-1]["cause"] == "model_changed"


def test_p7_nothing_is_called_earned_where_a_constant_answer_is_perfect(prose, endpoint):
    endpoint.on_case = lambda *_: "Bananas are yellow."
    shown = prose(as_json=False).stdout
    assert "A constant answer is perfect here" in shown
    assert "3 of the replies made no attempt" in shown
    assert "earned" not in shown.lower()


def test_p8_the_headline_says_when_the_cap_decided(prose, endpoint):
    endpoint.on_case = lambda *_: completion("And so " * 150, "length", {"completion_tokens": 300})
    verdict = prose("--max-tokens", 300).json["verdict"]
    assert verdict.startswith("The output cap of 300 tokens cut 3 of 3 replies, so the cap decided")
    assert "--max-tokens" in verdict


@pytest.mark.parametrize("token", ["<|im_end|>", "<end_of_turn>", "</s>", "<|end|>"])
def test_g12_the_fix_names_a_trailing_stop_token(endpoint, run_scripted, token):
    endpoint.on_case = lambda *_: GOOD + token
    ran = run_scripted()
    assert ran.stop == ("single", PARSER, "stop_token")
    assert json.dumps({"stop": [token]}) in ran.gate["fix"]
