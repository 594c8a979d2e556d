"""Stored models on the real server, which reads each from where its store keeps it."""

import json
from pathlib import Path

import httpx
import pytest

from sealbench_profiles import Server, prepare_model, profile_for_ollama
from tests.support.stores import ollama_pull

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("llama_server", "hub")]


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
