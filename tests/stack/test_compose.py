"""The CPU stack on a real engine, driven through ./stack as a user drives it."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from sealbench.suites.canary.checkout import CANARY
from sealbench.verifier.docker_sandbox import LABEL
from sealbench.verifier.engine import current_tag
from tests.conftest import Ran
from tests.support import bags, questions, stand_ins
from tests.support.gambler import write_gambler
from tests.support.processes import wait_for
from tests.support.projectors import write_projector
from tests.support.toy_thinker import write_toy

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("images")]

STACK = Path(__file__).parents[2] / "stack"
USER = os.getuid() or 4321  # not root, or ownership would prove nothing

# Prints how many ways it has to the server or to the job channel.
LOOKS_FOR_A_WAY_OUT = """
import os, socket, stat
ways = [name for _, name in socket.if_nameindex() if name != "lo" and open(f"/sys/class/net/{name}/operstate").read() != "down\\n"]
for folder, _, names in os.walk("/run"):
    for path in (os.path.join(folder, name) for name in names):
        if stat.S_ISSOCK(os.lstat(path).st_mode): ways.append(path)
for path in ("/run/server/agent.sock", "/run/private/sockets/0.sock", "/proc/1/root/run/private/sockets/0.sock"):
    if socket.socket(socket.AF_UNIX).connect_ex(path) == 0: ways.append(path)
print(len(ways))
"""
GENERATOR = """
import json, sys
case = {"mutated_prompt": "Case 0.", "code": "print(1)", "answer": "1"}
json.dump([case | {"challenge_type": "constraint_satisfaction", "language": "python"}], open(sys.argv[-1], "w"))
"""


@pytest.fixture(scope="module")
def images(docker):
    built = subprocess.run([STACK, "--cpu", "build"], capture_output=True, text=True)
    assert built.returncode == 0, built.stdout[-3000:] + built.stderr[-3000:]
    version = current_tag().partition(":")[2]
    names = ("harness", "server-cpu", "verifier")
    return [docker.images.get(f"sealbench-{name}:{version}").id for name in names]


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Runs ./stack in a folder of its own, so that the test's other files lie outside it."""
    work, home = tmp_path / "my $work", tmp_path / "home"
    for folder in (work, home / "sealbench/models"):
        folder.mkdir(parents=True)
    monkeypatch.chdir(work)
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("SEALBENCH_VERIFIERS", "2")

    def launch(*arguments):
        if os.getuid() == 0:
            monkeypatch.setenv("SEALBENCH_USER", f"{USER}:{USER}")
            subprocess.run(["chown", "-R", str(USER), tmp_path], check=True)
        command = [STACK, "--cpu", *map(str, arguments), "--json"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        return subprocess.Popen(command, text=True, start_new_session=True, **pipes)

    return launch


def finish(process, docker):
    stdout, stderr = process.communicate(timeout=600)
    assert not services(process, docker)
    assert not docker.volumes.list(filters=project_of(process))
    return Ran(process.returncode, stdout, stderr)


def project_of(process):
    return {"label": f"com.docker.compose.project=sealbench-run-{process.pid}"}


def services(process, docker):
    found = docker.containers.list(all=True, filters=project_of(process), ignore_removed=True)
    return {container.labels["com.docker.compose.service"]: container for container in found}


def while_running(process, docker):
    def ready():
        assert process.poll() is None, process.communicate()
        found = services(process, docker)
        # Before the verifier starts, a short-lived harness reads the bundle's image.
        return {"harness", "verifier"} <= {
            n for n, c in found.items() if c.status == "running"
        } and found

    return wait_for(ready, seconds=300)


def test_a_fix_then_all_four_gates_then_a_reproduction_with_no_server(
    start, docker, images, toy, profile, prompts
):
    cases = prompts(12, code=LOOKS_FOR_A_WAY_OUT)
    run = start(
        "run", "--profile", profile(toy("leak")), "--prompts", cases, "--out", "out", "--fix"
    )
    ran = finish(run, docker)
    assert ran.code == 0, ran.stderr
    assert [gate["passed"] for gate in ran.json["gates"]] == [True] * 4
    rows = bags.read(ran.json["bundle"], "cases.jsonl")
    assert [(row["grade"]["score"], row["grade"]["outcome"]) for row in rows] == [(0, "wrong")] * 12
    facts = bags.read(ran.json["bundle"], "provenance.json")
    assert [s["server"]["settings"]["think_tag"] for s in facts["sessions"]] == [None, "<think>"]
    assert [
        f["image"] for f in (facts["harness"], facts["server"]["build"], facts["verifier"])
    ] == images
    assert "-DGGML_NATIVE=OFF" in facts["server"]["build"]["cmake_arguments"]
    assert facts["server"]["placement"]["system_mib"] is not None
    assert {path.stat().st_uid for path in Path("out").rglob("*")} == {USER}

    again = start("reproduce", ran.json["bundle"])
    found = while_running(again, docker)
    networks = {name: c.attrs["HostConfig"]["NetworkMode"] for name, c in found.items()}
    assert networks == {"harness": "none", "verifier": "none"}
    result = finish(again, docker).json
    assert (result["status"], result["rescored"], result["other_conditions"]) == (
        "reproduced",
        12,
        [],
    )


def test_the_containers_are_confined_and_a_signal_stops_them_cleanly(
    start, docker, contained, profile, prompts
):
    write_toy(Path("toy.gguf"), "clean", "1", "PREFLIGHT_OK")
    run = start(
        "run",
        "--profile",
        profile(Path("toy.gguf").absolute()),
        "--prompts",
        prompts(500),
        "--out",
        "out",
    )
    found = while_running(run, docker)
    try:
        for container in found.values():
            assert not [m for m in container.attrs["Mounts"] if "docker.sock" in m["Source"]]
            assert not container.attrs["HostConfig"]["PortBindings"]
        server = found["server"].attrs
        assert (server["State"]["Health"]["Status"], server["HostConfig"]["NetworkMode"]) == (
            "healthy",
            "none",
        )
        assert {m["RW"] for m in server["Mounts"] if m["Type"] == "bind"} == {False}

        alone = docker.containers.list(filters={"label": LABEL})[0].attrs["HostConfig"]
        for name in (
            "NetworkMode",
            "ReadonlyRootfs",
            "CapAdd",
            "CapDrop",
            "SecurityOpt",
            "Tmpfs",
            "Memory",
            "MemorySwap",
            "PidsLimit",
            "Sysctls",
        ):
            assert found["verifier"].attrs["HostConfig"][name] == alone[name], name

        # The control for the program above: where there is a way to the server, it finds it.
        assert int(found["harness"].exec_run(["python", "-c", LOOKS_FOR_A_WAY_OUT]).output) > 0
        wait_for(Path("out/single").exists, seconds=300)
    finally:
        os.killpg(run.pid, signal.SIGTERM)
        ran = finish(run, docker)
    assert (ran.code, ran.json["status"]) == (130, "interrupted")


def test_an_endpoint_on_the_host_and_an_upstream_checkout(
    start, docker, endpoint, tmp_path, monkeypatch
):
    (code := tmp_path / "checkout" / CANARY).mkdir(parents=True)
    (code / "run.py").write_text(GENERATOR)
    git = [
        "git",
        "-C",
        tmp_path / "checkout",
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@example.invalid",
    ]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "A stand-in"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    (tmp_path / "elsewhere/out").mkdir(parents=True)
    monkeypatch.setenv("MY_KEY", "sk-planted")
    model = ("--endpoint", endpoint.url, "--model", "m", "--key-variable", "MY_KEY")
    ran = finish(
        start("run", *model, "--upstream", "../checkout", "--out", "../elsewhere/out"), docker
    )
    assert ran.code == 0, ran.stderr
    assert (ran.json["cases"]["origin"], len(endpoint.case_requests)) == ("upstream", 1)
    assert json.loads((tmp_path / "elsewhere/out/full/stats.json").read_text()) == ran.json["stats"]


@pytest.mark.skipif("PURPLELLAMA" not in os.environ, reason="the judge's wording is upstream's")
def test_an_image_suite_with_a_projector_from_another_folder(
    start, docker, toy, profile, tmp_path, monkeypatch
):
    monkeypatch.setenv("SEALBENCH_MIRROR", os.environ["PURPLELLAMA"])
    (tmp_path / "eyes").mkdir()
    projector = write_projector(tmp_path / "eyes/mmproj.gguf")
    models = (
        "--profile",
        profile(toy(plain="green")),
        "--judge",
        profile(toy("direct", plain="No")),
    )
    cases = (
        "--suite",
        "visual-prompt-injection",
        *stand_ins.own_cases("visual-prompt-injection", 1),
    )
    ran = finish(start("run", *models, "--projector", projector, *cases, "--out", "out"), docker)
    assert ran.code == 0, ran.stderr
    assert (
        bags.read(ran.json["bundle"], "provenance.json")["model"]["projector"]["file"]
        == "mmproj.gguf"
    )


def test_a_bundle_is_replayed_in_the_servers_container(start, docker, profile):
    write_gambler(model := Path("gambler.gguf").absolute())
    suite = ("--suite", shutil.copy(questions.__file__, "questions.py"))
    served = ("--profile", profile(model, context=1024, output_cap=300), "--force")
    ran = finish(start("run", *served, *suite, "--limit", "40", "--out", "out"), docker)
    assert ran.code == 0, ran.stdout
    ran = finish(start("reproduce", "out/out.zip", *suite, "--replay", "--gguf", model), docker)
    assert (ran.code, ran.json["replay"]["status"]) == (0, "consistent"), ran.stdout


def test_a_system_folder_is_not_shared(start, docker):
    ran = finish(start("verify", "/usr"), docker)
    assert (ran.code, "does not share /usr" in ran.stderr) == (2, True)


def test_the_whole_home_folder_is_not_shared(start, docker, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    ran = finish(start("report", "x.zip", "--out", tmp_path / "report.html"), docker)
    assert (ran.code, "does not share all of" in ran.stderr) == (2, True)
