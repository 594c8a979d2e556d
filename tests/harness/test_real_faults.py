"""Faults provoked on the real llama-server, and the settings that cure them."""

import json
import sys
from pathlib import Path

import pytest

from sealbench_profiles import Server, Settings, load_profile, prepare_model, profile_for_gguf
from tests.support import bags, toy_thinker
from tests.support.processes import launch, servers_of, wait_for
from tests.support.reference import load
from tests.support.toy_thinker import chat_template

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("llama_server")]

PARSER, BUDGET = "parser_incompatibility", "runtime_budget"
DIES_WHEN_USED = """
import http.server, os, sys
if "--list-devices" in sys.argv:
    sys.exit(print("  CUDA0: A card (8188 MiB, 7900 MiB free)"))
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200), self.end_headers()
        self.wfile.write(b'{"default_generation_settings": {}}')
    def do_POST(self):
        print("CUDA error: out of memory", flush=True), os._exit(1)
http.server.HTTPServer(("127.0.0.1", int(sys.argv[-1])), Handler).serve_forever()
"""
UNBOUNDED = {"output_cap": -1, "reasoning_budget": -1}


@pytest.fixture
def run_toy(sealbench, toy, profile, prompts):
    def run(variant, *options, padding="", **settings):
        chosen = ("--profile", profile(toy(variant), **settings))
        return sealbench(
            "run", *chosen, "--prompts", prompts(padding=padding), "--out", "out", *options
        )

    return run


def provenance(ran):
    assert ran.code == 0, ran.stderr
    return bags.read(ran.json["bundle"], "provenance.json")


@pytest.mark.parametrize(
    ("variant", "settings", "failure", "cause", "cure"),
    [
        (
            "clean",
            {"reasoning_format": "none"},
            PARSER,
            "thinking_leak",
            {"reasoning_format": "deepseek"},
        ),
        ("leak", {}, PARSER, "thinking_leak", {"think_tag": "<think>"}),
        ("endless", UNBOUNDED, BUDGET, "unbounded", {"output_cap": 4096, "reasoning_budget": 3072}),
        (
            "endless",
            {"output_cap": 2048, "reasoning_budget": -1},
            BUDGET,
            "thought_used_cap",
            {"reasoning_budget": 1536},
        ),
        ("clean", {"context": 1024}, BUDGET, "context_too_small", {"context": 5120}),
    ],
)
def test_a_fault_stops_preflight_and_fix_cures_it(
    run_toy, sealbench, variant, settings, failure, cause, cure
):
    stopped = run_toy(variant, **settings)
    assert stopped.stop == ("preflight", failure, cause)
    assert all(
        f"{name} = {json.dumps(value)}" in stopped.gate["fix"] for name, value in cure.items()
    )

    fixed = sealbench("resume", "out", "--fix")
    facts = provenance(fixed)
    assert (fixed.json["counts"]["clean"], fixed.json["methodology"]) == (3, "pristine")
    assert fixed.json["counts"]["budget_closed"] == (3 if variant == "endless" else 0)
    assert facts["server"]["settings"].items() >= cure.items()
    assert facts["thinking"]["landed"] == "reasoning_field"
    assert {session["attempt"] for session in facts["sessions"]} == {1, 2}
    assert load_profile("out/as-run.toml").server.model_dump().items() >= cure.items()


def test_json_mode_hides_a_leak_that_the_plain_probe_finds(run_toy):
    checks = {check["name"]: check["passed"] for check in run_toy("leak").gate["checks"]}
    assert (checks["plain request"], checks["benchmark request"]) == (False, True)


def test_field_separation_is_fixed_before_the_budget(run_toy):
    ran = run_toy("endless", "--fix", reasoning_format="none", **UNBOUNDED)
    tried = [
        (s["server"]["settings"]["reasoning_format"], s["server"]["observed"]["output_cap"])
        for s in provenance(ran)["sessions"]
    ]
    assert tried == [("none", -1), ("deepseek", -1), ("deepseek", 4096)]
    assert {row["attempt"] for row in bags.read(ran.json["bundle"], "unscored.jsonl")} == {1, 2, 3}


def test_empty_final_content_that_no_setting_cures(run_toy, sealbench):
    stopped = run_toy("silent")
    assert stopped.stop == ("preflight", "final_content", "empty_answer")
    assert "thinks = false" in stopped.gate["fix"]
    again = sealbench("resume", "out", "--fix")
    assert again.stop == stopped.stop
    assert "change the server build" in again.gate["fix"]


def test_empty_final_content_that_turning_thinking_off_cures(run_toy, monkeypatch):
    # A hybrid model: its template gives another cue when thinking is off, and then it answers.
    table = toy_thinker.successors("silent", "1", "PREFLIGHT_OK")
    table[toy_thinker.SYSTEM] = table[toy_thinker.ASSISTANT][1:]
    monkeypatch.setattr(toy_thinker, "successors", lambda *_: table)
    cue = "{% if add_generation_prompt and enable_thinking is false %}<|system|>{% endif %}"
    ran = run_toy("silent", "--fix", chat_template=chat_template(declare_tags=True) + cue)
    assert "final_content" in bags.payload(ran.json["bundle"])["run.log"].decode()
    assert (provenance(ran)["server"]["settings"]["thinks"], ran.json["counts"]["clean"]) == (
        False,
        3,
    )


def test_a_profile_that_thinks_must_show_reasoning(run_toy):
    assert run_toy("direct", thinks=True).stop == ("preflight", PARSER, "no_reasoning")


def test_f10_a_model_without_a_template(
    sealbench, toy, profile, prompts, llama_server, monkeypatch
):
    model = toy("direct")
    model.write_bytes(
        model.read_bytes().replace(b"tokenizer.chat_template", b"tokenizer.chat_nothings")
    )
    ran = sealbench("run", "--gguf", model, "--prompts", prompts(), "--out", "out")
    assert ran.stop == ("preflight", PARSER, "no_template")
    assert "fallback" in ran.gate["evidence"]

    with Server(
        llama_server, prepare_model(profile_for_gguf(model).model), Settings(threads=1), Path("log")
    ) as own:
        own.start()
        monkeypatch.setenv("OPENAI_API_KEY", own.key)
        ran = sealbench("run", "--endpoint", own.url, "--model", "m", "--prompts", prompts())
    assert "--chat-template-file" in ran.gate["fix"]

    Path("chat.jinja").write_text(template := chat_template(declare_tags=False))
    fixed = sealbench("resume", "out", "--profile", profile(model, chat_template_file="chat.jinja"))
    assert provenance(fixed)["server"]["observed"]["chat_template"] == template


def test_a_llama_server_that_the_user_runs(sealbench, toy, prompts, llama_server, monkeypatch):
    model = prepare_model(profile_for_gguf(toy("endless")).model)

    def run(out, stated, **settings):
        with Server(llama_server, model, Settings(threads=1, **settings), Path("log")) as own:
            own.start()
            monkeypatch.setenv("MY_KEY", own.key)
            options = (
                "--model",
                "m",
                "--key-variable",
                "MY_KEY",
                "--model-file",
                stated,
                "--out",
                out,
            )
            return sealbench("run", "--endpoint", own.url, "--prompts", prompts(), *options)

    assert run("unbounded", model.path, **UNBOUNDED).stop == ("preflight", BUDGET, "unbounded")
    smoke = prepare_model(load_profile("smoke").model).path
    assert run("misstated", smoke).stop == ("preflight", "endpoint", "pin_mismatch")
    facts = provenance(run("sound", model.path, output_cap=600, reasoning_budget=8))
    assert (facts["model"]["sha256"], facts["model"]["stated_by_operator"]) == (model.sha256, True)
    assert (facts["server"]["managed"], facts["server"]["observed"]["output_cap"]) == (False, 600)


def test_a_crashed_server_is_restarted_and_that_is_recorded(toy, profile, prompts):
    model = toy()
    run = launch(
        "run",
        "--profile",
        profile(model),
        "--prompts",
        prompts(60),
        "--out",
        "out",
        "--json",
        "--concurrency",
        4,
    )
    wait_for(Path("out/subset").exists)
    (server,) = servers_of(model)
    server.kill()
    result = json.loads(run.communicate(timeout=120)[0])
    assert (result["status"], result["counts"]["clean"]) == ("complete", 60)
    assert 1 <= result["counts"]["retries"] <= 4
    assert b"restarted llama-server" in bags.payload(result["bundle"])["run.log"]
    assert not servers_of(model)


@pytest.mark.parametrize(("concurrency", "pending"), [(8, 0), (1, 1)])
def test_a_hung_server_is_restarted_and_only_a_lone_request_is_left_pending(
    toy, profile, prompts, concurrency, pending
):
    model = toy()
    options = ("--prompts", prompts(60), "--timeout", 5, "--out", "out", "--json")
    options += ("--concurrency", concurrency)
    run = launch("run", "--profile", profile(model, output_cap=400, reasoning_budget=8), *options)
    wait_for(Path("out/subset").exists)
    servers_of(model)[0].suspend()
    counts = json.loads(run.communicate(timeout=120)[0])["counts"]
    assert counts["clean"] == 60 - pending
    assert counts["timeouts" if pending else "retries"] >= 1
    assert not servers_of(model)


def test_f16_a_server_that_runs_out_of_memory_at_its_first_request(sealbench, toy, prompts):
    (server := Path("stand-in")).write_text(f"#!{sys.executable}\n{DIES_WHEN_USED}")
    server.chmod(0o755)
    ran = sealbench("run", "--gguf", toy(), "--llama-server", server, "--prompts", prompts())
    assert ran.stop == ("preflight", "endpoint", "out_of_memory")
    assert "CUDA error: out of memory" in ran.gate["evidence"]
    # Overflowing the card: --fix takes layers off it, until the stand-in has none to blame.
    ran = sealbench(
        "run",
        "--gguf",
        toy(),
        "--llama-server",
        server,
        "--prompts",
        prompts(),
        "--fix",
        "--out",
        "out",
    )
    assert "Applied gpu_layers = " in ran.stderr
    assert load("out/run.json")["model"]["profile"]["server"]["gpu_layers"] == 0


def test_resume_refuses_another_model_file_and_follows_a_moved_one(run_toy, sealbench, toy):
    run_toy("clean", "--until", "single")
    Path("toy-clean.gguf").rename("moved.gguf")
    toy("clean", answer="0")
    assert "sha256 changed" in sealbench("resume", "out").json["error"]
    assert (
        provenance(sealbench("resume", "out", "--gguf", "moved.gguf"))["sessions"][-1]["attempt"]
        == 1
    )


def test_a_gpu_profile_on_the_cpu_is_said(sealbench, toy, profile, prompts):
    path = profile(toy(), gpu_layers=0)
    path.write_text("for_gpu = true\n" + path.read_text())
    ran = sealbench("run", "--profile", path, "--prompts", prompts(1), "--concurrency", 2)
    assert "on the CPU, not a GPU" in ran.json["gates"][0]["evidence"]
    server = provenance(ran)["server"]
    assert (server["placement"]["gpu_layers"], server["observed"]["slots"]) == (0, 2)
    assert server["observed"]["context"] == server["settings"]["slot_context"]


def test_regenerate_takes_only_settings_from_a_bundle(run_toy, sealbench, toy):
    bundle = run_toy("clean", chat_template=chat_template(declare_tags=True) + "{# own #}").json[
        "bundle"
    ]
    assert "--gguf" in sealbench("reproduce", bundle, "--regenerate").json["error"]
    assert (
        "SHA256"
        in sealbench("reproduce", bundle, "--regenerate", "--gguf", toy("direct")).json["error"]
    )
    assert (
        "a template is a program"
        in sealbench("reproduce", bundle, "--regenerate", "--gguf", toy()).json["error"]
    )

    files = bags.payload(bundle)

    def forge(change):
        """In each session too, or the bundle would contradict itself."""
        bags.edit(
            files, "provenance.json", lambda p: [change(s["server"]) for s in (p, *p["sessions"])]
        )

    forge(lambda server: server.update(flags=["--log-file", "planted"]))
    ran = sealbench(
        "reproduce", bags.reseal(files, "flags.zip"), "--regenerate", "--profile", "out/as-run.toml"
    )
    assert (ran.code, Path("planted").exists()) == (0, False)
    forge(lambda server: server["settings"].update(cache_type="--help"))
    assert (
        "cache_type"
        in sealbench("reproduce", bags.reseal(files, "value.zip"), "--regenerate").json["error"]
    )


def test_the_smoke_model_repeats_itself_and_its_passes_differ(sealbench, prompts):
    options = ("--prompts", prompts(1), "--epochs", 3, "--concurrency", 1, "--out", "out")
    first = sealbench("run", "--profile", "smoke", *options)
    rows = bags.read(first.json["bundle"], "upstream/responses.json")
    assert len({row["response"] for row in rows}) == 3
    ran = sealbench("reproduce", first.json["bundle"], "--regenerate")
    again = ran.json["regenerated"]
    assert (ran.code, again["identical"], again["compared"], again["other_conditions"]) == (
        0,
        3,
        3,
        [],
    )
