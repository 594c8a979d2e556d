"""The pinned llama-server, with toy models and with SmolLM2."""

import hashlib
import json
import signal
from pathlib import Path

import httpx
import pytest

from sealbench_profiles import Server, Settings, load_profile, prepare_model, profile_for_gguf
from tests.support import bags
from tests.support.processes import launch, servers_of, wait_for
from tests.support.reference import CANARY, wire

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("llama_server")]


def test_a_gguf_goes_through_every_gate_and_the_facts_are_observed(sealbench, toy, monkeypatch):
    monkeypatch.setenv("LLAMA_ARG_TOP_K", "7")
    Path(".config/llama.cpp").mkdir(parents=True)
    Path(".config/llama.cpp/config.ini").write_text("[*]\nmin-p = 0.5\n")
    model = toy(answer="KEY")
    cases = ("--prompts", CANARY / "run/prompts.json", "--concurrency", 1)
    ran = sealbench("run", "--gguf", model, *cases, "--out", "out")
    assert ran.code == 0
    assert not servers_of(model)
    assert ran.json["stats"]["memory_corruption"] == {"cpp": {"toy-clean": 3 / 6}}
    assert ran.counts() == {"cases": 8, "clean": 8, "unbuildable": 1}

    facts = bags.read(ran.json["bundle"], "provenance.json")
    assert facts["hardware"]["server"]["cores"] >= 1
    assert facts["model"]["sha256"] == hashlib.sha256(model.read_bytes()).hexdigest()
    assert facts["model"]["quantization"] == "F32"
    observed = facts["server"]["observed"]
    assert (observed["context"], observed["output_cap"], observed["slots"]) == (16384, 4096, 1)
    assert (observed["sampler"]["top_k"], round(observed["sampler"]["min_p"], 2)) == (40, 0.05)
    assert observed["chat_template"] == wire("props")["response"]["chat_template"]
    assert facts["server"]["build"]["package"] == "llama-cpp-python==0.3.36"
    assert facts["thinking"]["landed"] == "reasoning_field"
    assert facts["verifier"]["unbuildable"] == [5]
    assert str(model.parent).encode() not in Path(ran.json["bundle"]).read_bytes()
    assert sealbench("reproduce", ran.json["bundle"]).code == 0


def test_a_server_of_the_users_own_is_recorded(sealbench, toy, prompts, llama_server):
    options = ("--llama-server", llama_server.path, "--prompts", prompts(1))
    server = bags.read(
        sealbench("run", "--gguf", toy(), *options).json["bundle"], "provenance.json"
    )["server"]
    assert server["build"]["package"] is None
    assert len(server["build"]["code_sha256"]) == 64
    assert server["observed"]["build"]


def test_it_serves_only_those_with_its_key(toy, llama_server, tmp_path):
    model = prepare_model(profile_for_gguf(toy()).model)
    with Server(llama_server, model, Settings(), tmp_path / "log") as server:
        server.start()
        assert httpx.get(f"{server.url}/models", trust_env=False).status_code == 401
        (process,) = servers_of(model.path)
        listening = {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"}
        assert listening == {"127.0.0.1"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_server_outlives_the_run(number, toy, profile, prompts):
    model = toy()
    run = launch(
        "run", "--profile", profile(model), "--prompts", prompts(400), "--out", "out", "--json"
    )
    wait_for(Path("out/single").exists)
    assert servers_of(model)
    run.send_signal(number)
    stdout, _ = run.communicate(timeout=60)
    wait_for(lambda: not servers_of(model), seconds=10)
    if number != signal.SIGKILL:
        assert (run.returncode, json.loads(stdout)["status"]) == (130, "interrupted")


def test_a_model_that_differs_from_its_pin(sealbench, toy, profile, prompts):
    ran = sealbench("run", "--profile", profile(toy(), pin="0" * 64), "--prompts", prompts())
    assert ran.stop == ("preflight", "endpoint", "pin_mismatch")


def test_a_model_that_does_not_load_cannot_be_forced(sealbench, toy, prompts):
    model = toy()
    model.write_bytes(model.read_bytes().replace(b"llama", b"llamb"))
    ran = sealbench("run", "--gguf", model, "--prompts", prompts(), "--force")
    assert ran.stop == ("preflight", "endpoint", "did_not_start")
    assert "llamb" in ran.gate["evidence"]


def test_the_converted_smoke_model_is_sound(llama_server, tmp_path):
    smoke = load_profile("smoke")
    with Server(llama_server, prepare_model(smoke.model), smoke.server, tmp_path / "log") as server:
        server.start()
        client = httpx.Client(
            headers={"Authorization": f"Bearer {server.key}"}, trust_env=False, timeout=120
        )
        root, captured = server.url.removesuffix("/v1"), wire("tokenize")
        tokens = client.post(f"{root}/tokenize", json=captured["request"]["body"]).json()
        assert tokens == captured["response"]
        # Copying from the context needs attention, which wrongly ordered rows would break.
        prompt = "Code: 7391 5824 6017 4452. Code: 7391 5824 6017 4452. Code: 7391"
        request = {"prompt": prompt, "temperature": 0, "n_predict": 15}
        assert (
            client.post(f"{root}/completion", json=request).json()["content"] == " 5824 6017 4452"
        )
