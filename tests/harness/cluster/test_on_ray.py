"""Runs on a real Ray cluster, with real llama-servers. See tests/support/cluster.py."""

import signal
import socket
from pathlib import Path

import psutil
import pytest

from tests.support import bags
from tests.support.cluster import (
    ADDRESS,
    RayCluster,
    exchanges,
    finished,
    wait_for_replies,
    what_is_missing,
)
from tests.support.processes import wait_for
from tests.support.toy_thinker import write_toy

pytestmark = pytest.mark.slow
CASES = 60


@pytest.fixture(scope="module", autouse=True)
def can_run_ray(llama_server):
    if missing := what_is_missing():
        pytest.skip(missing)


@pytest.fixture(scope="module")
def cluster(can_run_ray):
    with RayCluster() as cluster:
        cluster.start_head()
        cluster.add_node(2)
        cluster.add_node(3, "--num-gpus=1")  # Ray takes its word
        yield cluster


@pytest.fixture
def run(toy, profile, prompts):
    """The arguments of a run whose model takes a moment over each case."""
    model = profile(toy("endless"), reasoning_budget=300, context=2048, output_cap=1024)
    options = ["--prompts", prompts(CASES), "--concurrency", 1, "--out", "out"]
    return ["run", "--profile", model, *options, "--cluster", ADDRESS]


def servers(*machines):
    return [server for machine in machines for server in machine.processes("llama-server")]


def test_a_node_that_is_killed_in_mid_run_loses_no_reply_and_may_come_back(cluster, run, sealbench):
    head, victim, third = cluster.machines
    process = cluster.launch(*run, "--backend", "cpu")
    wait_for_replies(process, "out", lambda replies: len(replies) > 12)
    for server in (held := servers(head, victim, third)):
        server.suspend()  # each is left with a request, and the run waits for the test
    assert [s.cmdline()[s.cmdline().index("--host") + 1] for s in held] == ["127.0.0.1"] * 3
    before, survivors = exchanges("out"), servers(head, third)
    first_three = {each["replica"] for each in before}

    victim.kill()
    cluster.add_node(2)
    wait_for_replies(process, "out", lambda replies: replies[-1]["replica"] not in first_three)
    for server in survivors:
        server.resume()
    ran = finished(process)

    assert (ran.code, ran.counts()["clean"]) == (0, CASES)
    after = exchanges("out")
    assert after[: len(before)] == before
    answered = [each["key"] for each in after if each["status"] == 200]
    assert len(answered) == len(set(answered)) == CASES
    assert {each["error"] for each in after if each["status"] != 200} == {"the replica was lost"}
    assert {each["concurrency"] for each in before} == {1}  # no replica had two at once
    named = {row["tries"][-1]["replica"] for row in bags.read("out/out.zip", "cases.jsonl")}
    assert len(named) == 4
    assert named == set(bags.read("out/out.zip", "provenance.json")["server"]["replicas"])
    sealed = Path("out/out.zip").read_bytes()
    assert b"10.77.0." not in sealed and f"({socket.gethostname()},".encode() not in sealed
    assert sealbench("reproduce", "out/out.zip").json["status"] == "reproduced"
    assert servers(*cluster.machines) == []


def test_a_node_with_another_file_stops_the_gate_and_never_answers(cluster, run):
    write_toy(Path("other.gguf"), "endless", "2", "PREFLIGHT_OK")
    cluster.machines[-1].run("mount", "--bind", "other.gguf", "toy-endless.gguf")

    ran = cluster.sealbench(*run, "--backend", "cpu", "--limit", 4, "--force")

    preflight = ran.json["gates"][0]
    assert (preflight["cause"], preflight["forced"]) == ("replica_refused", True)
    assert "2 of 3 are serving" in preflight["evidence"]
    assert "its model has SHA256" in preflight["evidence"]
    assert [row["grade"]["score"] for row in bags.read("out/out.zip", "cases.jsonl")] == [1] * 4
    assert len({each["replica"] for each in exchanges("out")}) == 2


def test_gpus_get_the_replicas_and_a_stopped_run_goes_on_without_the_cluster(
    cluster, run, sealbench
):
    process = cluster.launch(*run, "--limit", 30)
    wait_for_replies(process, "out", lambda replies: len(replies) > 1)
    (server,) = servers(*cluster.machines)
    assert server.environ()["CUDA_VISIBLE_DEVICES"] == "0"
    server.kill()
    wait_for(lambda: any("the server died" in (each["error"] or "") for each in exchanges("out")))
    wait_for_replies(process, "out", lambda replies: len(replies) > 12)
    (coordinator,) = psutil.Process(process.pid).children()  # of nsenter
    coordinator.send_signal(signal.SIGTERM)

    assert finished(process).json["status"] == "interrupted"
    assert servers(*cluster.machines) == []
    stored = exchanges("out")
    assert {each["replica"].partition("-")[2] for each in stored} == {"gpu0"}
    assert sealbench("resume", "out").counts()["clean"] == 30
    assert len([each for each in exchanges("out") if each["status"] == 200]) == 30


def test_a_study_gives_each_model_the_cluster_in_turn(cluster, toy, prompts, sealbench):
    Path("study.toml").write_text(f"""
        suites = [{{ name = "canary", prompts = "{prompts(4)}" }}]
        models.thinker = {{ gguf = "{toy("clean")}", backend = "cpu" }}
        models.direct = {{ gguf = "{toy("direct")}" }}
    """)
    ran = cluster.sealbench("study", "study.toml", "--out", "out", "--cluster", "auto")

    assert [row["status"] for row in ran.json["leaderboard"]] == ["complete"] * 2
    journals = sorted(Path("out").rglob("journal.jsonl"))
    used = [{each["replica"] for each in exchanges(path.parent)} for path in journals]
    assert [len(names) for names in used] == [1, 3]
    assert sealbench("reproduce", ran.json["bundle"]).code == 0


def test_another_token_is_refused(cluster, run):
    ran = cluster.sealbench(*run, environment={"RAY_AUTH_TOKEN": "0" * 64})
    assert (ran.code, Path("out").exists()) == (2, False)
    assert "do not share a token" in ran.stderr


def test_several_machines_without_a_token_are_refused(run):
    with RayCluster(token=False) as cluster:
        cluster.start_head()
        cluster.add_node(2)
        as_it_is = cluster.sealbench(*run)
        as_if_it_had_one = cluster.sealbench(*run, environment={"RAY_AUTH_MODE": "token"})
    assert (as_it_is.code, as_if_it_had_one.code, Path("out").exists()) == (2, 2, False)
    assert "2 machines and no token authentication" in as_it_is.stderr
    assert "RAY_AUTH_MODE=token" in as_if_it_had_one.stderr
