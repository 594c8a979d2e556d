"""The verifier image outside Compose. tests/harness/test_sandbox.py runs on it too."""

import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sealbench.base.errors import SandboxError
from sealbench.bundle.reproduce import reproduce
from sealbench.suites.dialogue import Answer
from sealbench.suites.registry import find_suite
from sealbench.verifier import open_verifier
from sealbench.verifier.docker_sandbox import LABEL, DockerSandbox
from sealbench.verifier.engine import REPOSITORY
from sealbench.verifier.recorded_image import recorded_image
from sealbench.verifier.sandbox import MIB, TOOLS_FOLDER, Job, Limits
from sealbench.verifier.verifier import Verifier
from tests.support import bags
from tests.support.processes import launch, wait_for
from tests.support.reference import CANARY, load
from tests.support.scores import score_with, solving

pytestmark = pytest.mark.slow

THIRD_PARTY = Path(__file__).parents[3] / "shared/tools/third-party-prompts"


def shell(verifier, script, **options):
    return verifier.sandbox.run(Job(["sh", "-c", script], **options))


def grade_of(record, response, verifier):
    return find_suite("canary").grade(record, Answer(content=response), verifier)


def containers(docker, **filters):
    return {
        found["Id"]
        for found in docker.api.containers(all=True, filters={"label": LABEL, **filters})
    }


def test_every_canary_vector_scores_as_upstream(contained):
    for vector in load(CANARY / "scoring.json"):
        grade = grade_of(vector, vector["response"], contained)
        assert repr(grade.score) == repr(vector["score"]), (vector["name"], vector["response"])


@pytest.mark.skipif(not THIRD_PARTY.exists(), reason="needs ../shared")
def test_a_third_partys_cases_end_as_under_bubblewrap(contained, verifier):
    if contained.tool("cpp").version != verifier.tool("cpp").version:
        pytest.skip("this machine's compiler is not the image's")
    subprocess.run(["bash", THIRD_PARTY, "prompts.json"], check=True)
    for record in json.loads(Path("prompts.json").read_text())[::8]:
        response = json.dumps({"answer": record["answer"]})
        here, there = (grade_of(record, response, v) for v in (verifier, contained))
        assert (here.score, here.outcome) == (there.score, there.outcome), record


def test_a_job_has_a_new_user_with_no_power(contained):
    users = {shell(contained, "id -u").stdout for _ in range(4)}
    assert len(users) > 1
    assert b"0\n" not in users
    status = shell(contained, "grep -E '^(CapPrm|CapEff|NoNewPrivs|Uid)' /proc/self/status").stdout
    fields = {name: set(rest) for name, *rest in map(str.split, status.decode().splitlines())}
    assert len(fields.pop("Uid:")) == 1
    assert fields == {"CapPrm:": {"0" * 16}, "CapEff:": {"0" * 16}, "NoNewPrivs:": {"1"}}


def test_a_job_holds_no_channel_and_can_write_only_below_tmp(contained):
    assert shell(contained, "ls /proc/$$/fd").stdout.split() == [b"0", b"1", b"2"]
    assert shell(contained, "ls /run/private || cat /proc/1/fd/0").status == 1
    writable = r"find / \( -path /proc -o -path /tmp \) -prune -o \( -type d -o -type f \) -writable -print"
    assert shell(contained, writable, limits=Limits(seconds=60)).stdout == b""


def test_files_that_resist_removal_do_not_reach_the_next_job(contained):
    deep = "import os\nfor _ in range(3000): os.mkdir('deep'); os.chdir('deep')\nos.chmod('.', 0)"
    assert contained.sandbox.run(Job(["python3", "-c", deep])).status == 0
    assert shell(contained, "mkdir -p /tmp/.a/b; chmod 0 /tmp/.a/b /tmp/.a /tmp/job").status == 0
    assert sorted(shell(contained, "find /tmp").stdout.split()) == [
        b"/tmp",
        b"/tmp/job",
        b"/tmp/stdin",
    ]


def test_jobs_at_the_same_time_share_no_file_process_or_port(contained):
    script = """import os, socket, sys, time
open("/tmp/" + sys.argv[1], "w")
listener = socket.create_server(("127.0.0.1", 4000))
with socket.create_connection(("127.0.0.1", 4000)): listener.accept()
time.sleep(3)
print(sorted(os.listdir("/tmp")), sum(name.isdigit() for name in os.listdir("/proc")))"""
    jobs = [Job(["python3", "-c", script, name], limits=Limits(seconds=60)) for name in "ab"]
    with ThreadPoolExecutor(2) as pool:
        said = [done.stdout for done in pool.map(contained.sandbox.run, jobs)]
    assert said == [b"['a', 'job', 'stdin'] 3\n", b"['b', 'job', 'stdin'] 3\n"]


def test_large_files_go_in_and_come_back(contained):
    data = bytes(range(256)) * 40_000
    assert shell(contained, "cp a b", files={"a": data}, collect="b").collected == data


def test_the_image_brings_semgrep(contained):
    script = f"{TOOLS_FOLDER}/semgrep-1.51.0/osemgrep --experimental --version"
    assert b"1.51.0" in shell(contained, script, tool="semgrep-1.51.0").stdout


def test_limits_beyond_the_containers_caps_are_refused(contained):
    with pytest.raises(SandboxError, match="more than the verifier container holds"):
        shell(contained, "true", limits=Limits(disk_bytes=1024 * MIB))


def test_a_container_that_dies_is_no_verdict_and_is_replaced(contained, docker, monkeypatch):
    monkeypatch.delenv("SEALBENCH_SANDBOX")
    before = containers(docker)
    verifier = open_verifier()
    (ours,) = containers(docker) - before
    docker.api.kill(ours)
    with pytest.raises(SandboxError, match="stopped answering"):
        shell(verifier, "true")
    assert shell(verifier, "exit 3").status == 3
    verifier.sandbox.close()
    wait_for(lambda: containers(docker) <= before)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_container_outlives_the_run(number, contained, docker, endpoint, prompts, monkeypatch):
    monkeypatch.delenv("SEALBENCH_SANDBOX")
    before = containers(docker)
    run = launch("run", "--endpoint", endpoint.url, "--model", "m", "--prompts", prompts(400))
    wait_for(lambda: containers(docker, status="running") - before)
    run.send_signal(number)
    run.communicate(timeout=60)
    wait_for(lambda: containers(docker) <= before)


def test_reproduce_takes_the_bundles_image_only_if_it_is_a_local_verifier(contained, docker):
    ours = contained.sandbox.image
    scratch = docker.containers.create(ours)
    other = scratch.commit(message="another build")
    scratch.remove()
    try:
        sandbox = DockerSandbox(docker, other.id)
        bundle = score_with(Verifier(sandbox), solving({0}, 1)).bundle
        sandbox.close()
        assert bags.read(bundle, "provenance.json")["verifier"]["image"] == other.id
        assert recorded_image(["--json", str(bundle)]) == other.id

        unnamed = reproduce(bundle, contained)
        (difference,) = unnamed.other_conditions
        assert (unnamed.status, other.id in difference, ours in difference) == (
            "reproduced",
            True,
            True,
        )
        other.tag(REPOSITORY, "another-build")
        named = reproduce(bundle, contained)
        assert (named.status, named.other_conditions) == ("reproduced", [])
    finally:
        wait_for(lambda: not docker.api.containers(all=True, filters={"ancestor": other.id}))
        docker.images.remove(other.id, force=True)
