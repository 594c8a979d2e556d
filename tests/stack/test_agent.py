"""The server container's agent, run here without a container, on the real llama-server."""

import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from sealbench_profiles import (
    Server,
    Settings,
    SetupError,
    build_server,
    claim_port,
    observe_machine,
    prepare_model,
    profile_for_gguf,
)
from sealbench_profiles._channel import AGENT_SOCKET, Conversation
from tests.support.processes import servers_of, wait_for
from tests.support.projectors import write_projector

pytestmark = pytest.mark.slow

LAUNCH = {"model": "/m.gguf", "sha256": "0" * 64, "settings": {}, "template": None, "key": "k" * 32}


@pytest.fixture(scope="module")
def agent(llama_server):
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        command = [sys.executable, "-m", "sealbench_profiles._agent", folder]
        with subprocess.Popen(command) as process:
            try:
                wait_for(Path(folder, AGENT_SOCKET).exists)
                yield Path(folder)
            finally:
                process.terminate()


@pytest.fixture(autouse=True)
def in_the_stack(agent, monkeypatch):
    monkeypatch.setenv("SEALBENCH_SERVER_CHANNEL", str(agent))


def serve(path, projector=None, **settings):
    model = prepare_model(profile_for_gguf(path, projector).model)
    return Server(build_server(), model, Settings(threads=1, **settings), Path("log"))


def context_of(server):
    transport = httpx.HTTPTransport(uds=str(server.socket))
    with httpx.Client(
        transport=transport, headers={"Authorization": f"Bearer {server.key}"}
    ) as http:
        return http.get(f"{server.url}/models").json()["data"][0]["meta"]["n_ctx"]


def test_servers_follow_one_another_with_their_own_settings_and_no_port(toy):
    for variant, context in (("clean", 1024), ("leak", 2048)):
        model = toy(variant)
        with serve(model, context=context) as server:
            server.start()
            assert (context_of(server), len(server.code_sha256)) == (context, 64)
            assert server.placement().gpu_layers == 0
            assert not servers_of(model)[0].net_connections("inet")
        assert not servers_of(model)


def test_a_server_that_died_is_noticed_and_starts_again(toy):
    with serve(model := toy(), context=1024) as server:
        server.start()
        servers_of(model)[0].kill()
        assert server.has_ended(within=30)
        server.start()
        assert context_of(server) == 1024


def test_it_serves_a_projector_locks_and_reports_its_own_variables(toy, tmp_path, monkeypatch):
    monkeypatch.setenv("GGML_CPU_DISABLE_FUSION", "1")  # of the harness, and not of the agent
    with serve(toy(), write_projector(tmp_path / "mmproj.gguf"), lock_memory=True) as server:
        server.start()
        assert "loaded multimodal model" in server.log()
        assert server.ggml_variables == {}


def test_a_server_ends_with_the_conversation(toy, agent):
    model = toy()
    with Path("log").open("wb") as log, closing(Conversation(agent, [log.fileno()])) as talk:
        talk.ask("start", {"socket": "llama-a.sock", "launch": LAUNCH | {"model": str(model)}})
        wait_for(lambda: servers_of(model))
    wait_for(lambda: not servers_of(model))


@pytest.mark.parametrize(
    ("socket", "change", "words"),
    [
        ("llama-a.sock", {}, "SEALBENCH_MOUNTS"),
        ("llama-a.sock", {"settings": {"flags": ["--path", "/"]}}, "Extra inputs"),
        ("llama-a.sock", {"settings": {"cache_type": "--help"}}, "cache_type"),
        ("../a.sock", {}, "pattern"),
    ],
)
def test_it_takes_validated_values_only(agent, socket, change, words):
    with (
        Path("log").open("wb") as log,
        closing(Conversation(agent, [log.fileno()])) as talk,
        pytest.raises(SetupError, match=words),
    ):
        talk.ask("start", {"socket": socket, "launch": LAUNCH | change})


def test_without_the_agent_there_is_no_card_and_no_server(monkeypatch):
    monkeypatch.setenv("SEALBENCH_SERVER_CHANNEL", "absent")
    assert observe_machine().cards == []
    with pytest.raises(SetupError, match="does not answer"):
        build_server()
    with pytest.raises(SetupError, match="Leave out --port"):
        claim_port(8080)
