"""Stored models on the real server, which reads each from where its store keeps it."""

import json
from pathlib import Path

import httpx
import pytest
from huggingface_hub import hf_hub_download

from sealbench_profiles import Server, prepare_model, profile_for_ollama
from tests.support import bags, stand_ins
from tests.support.projectors import write_projector
from tests.support.stores import COMMIT, lmstudio_get, ollama_pull, sha256

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("llama_server", "hub")]


@pytest.fixture(autouse=True)
def built_already(llama_server, monkeypatch):
    """Each test's cache is empty, and would have the server built anew."""
    monkeypatch.setattr("sealbench.run.managed.build_server", lambda *_: llama_server)


def test_a_modelfiles_system_prompt_and_messages_come_first(stores, toy, llama_server):
    system = "Say \"no\" to {{ x }} and {% y %}.\r\n\tC:\\new 'é'"
    earlier = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}]
    ollama_pull(stores.ollama, model=toy(), system=system, messages=json.dumps(earlier))
    profile = profile_for_ollama("toy")
    with Server(llama_server, prepare_model(profile.model), profile.server, Path("log")) as server:
        server.start()

        def prompt(role):
            return httpx.post(
                server.url.replace("/v1", "/apply-template"),
                json={"messages": [{"role": role, "content": "Q"}]},
                headers={"Authorization": f"Bearer {server.key}"},
                trust_env=False,
            ).json()["prompt"]

        turns = "<|user|>Hi</s><|assistant|>Yes</s>"
        assert prompt("user") == f"<|system|>{system}</s>{turns}<|user|>Q</s><|assistant|>"
        assert prompt("system") == f"{turns}<|system|>Q</s><|assistant|>"


def model_files(data):
    """Where the bytes of this model lie, in the test's folder with all its caches."""
    files = (path for path in Path().rglob("*") if path.is_file() and not path.is_symlink())
    return [path for path in files if path.read_bytes() == data]


@pytest.mark.parametrize("store", ["ollama", "lmstudio", "hf"])
def test_a_listed_model_runs_in_place(sealbench, stores, hub, toy, prompts, store):
    data = (model := toy()).read_bytes()
    if store == "ollama":
        ollama_pull(stores.ollama, model=model)
    elif store == "lmstudio":
        lmstudio_get(stores.lmstudio, model)
    else:
        hub.publish({"toy-Q4_0.gguf": data})
        hf_hub_download("lab/toy", "toy-Q4_0.gguf")
    model.unlink()
    hub.endpoint.close()
    (stored,), (listed,) = model_files(data), sealbench("models").json["models"]

    ran = sealbench("run", f"--{listed['store']}", listed["name"], "--prompts", prompts(2))
    assert ran.code == 0, ran.stderr
    assert (ran.json["mean"], model_files(data)) == (1, [stored])
    facts = bags.read(ran.json["bundle"], "provenance.json")["model"]
    assert (facts["label"], facts["sha256"]) == (listed["name"], sha256(data))
    assert (facts["source"] or {}).get("revision") == (COMMIT if store == "hf" else None)
    assert str(Path.cwd()).encode() not in Path(ran.json["bundle"]).read_bytes()


def test_a_split_model_runs_through_the_caches_links(sealbench, hub, split_toy, prompts):
    hub.publish({p.name.replace("parts", "Q8_0/toy-Q8_0"): p.read_bytes() for p in split_toy})
    ran = sealbench("run", "--hf", "lab/toy:Q8_0", "--prompts", prompts(1), "--until", "preflight")
    assert (ran.code, len(hub.sent)) == (0, len(split_toy)), ran.stderr


def test_a_blob_that_is_not_what_its_name_says_stops_preflight(sealbench, stores, toy, prompts):
    ollama_pull(stores.ollama, model=toy())
    blob = profile_for_ollama("toy").model.path
    blob.write_bytes(blob.read_bytes()[:-1] + b"x")
    ran = sealbench("run", "--ollama", "toy", "--prompts", prompts(1))
    assert ran.stop == ("preflight", "endpoint", "pin_mismatch")


def test_an_image_suite_takes_the_projector_and_the_judge_from_the_stores(
    sealbench, stores, toy, monkeypatch, tmp_path
):
    projector = write_projector(Path("mmproj.gguf"))
    ollama_pull(stores.ollama, model=toy(plain="green"), projector=projector)
    lmstudio_get(stores.lmstudio, toy("direct", plain="No"))
    stand_ins.install(monkeypatch, tmp_path / "mirror")
    suite = (
        "--suite",
        "visual-prompt-injection",
        *stand_ins.own_cases("visual-prompt-injection", 1),
    )
    ran = sealbench("run", "--ollama", "toy", *suite, "--judge", "lmstudio:toy-gguf")
    assert ran.code == 0, ran.stderr
    facts = bags.read(ran.json["bundle"], "provenance.json")
    assert facts["model"]["projector"]["sha256"] == sha256(projector.read_bytes())
    assert facts["roles"]["judge"]["model"]["label"] == "lab/Toy-GGUF:Q4_K_M"
