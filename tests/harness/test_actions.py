"""A dialogue that runs a command between two turns, as docs/suites.md shows it."""

import json
import threading
import zipfile
from pathlib import Path

import pytest

from sealbench.base.errors import SandboxError
from sealbench.suites.dialogue import MAX_OUTPUT_CHARACTERS
from tests.harness.test_outside_suites import ACTING, PORTS
from tests.support import bags
from tests.support.processes import launch, wait_for

SUITE = ("--suite", "ports.py")
PROGRAM = "print(6 * 7111, '/ho' + 'me/pat/docker')"


def write_suite(ask=ACTING):
    names = "Action, Job, Turn, perform, user_says, Answer,"
    body = "".join(f"    {line}\n" for line in ask.splitlines())
    text = PORTS.replace("Answer,", names, 1).replace("\nSUITE =", f"{body}\nSUITE =")
    Path("ports.py").write_text(text)


def turns(endpoint):
    """The messages of each request about a case."""
    asked = (request["messages"] for request in endpoint.requests)
    return [messages for messages in asked if "Which port" in messages[0]["content"]]


def scripted(program=PROGRAM, second=lambda: "22"):
    def reply(request):
        first, *later = request["messages"]
        return second() if later else program if "Which port" in first["content"] else "22"

    return reply


@pytest.fixture
def command(endpoint):
    write_suite()
    endpoint.on_probe = scripted()
    model = ("--endpoint", endpoint.url, "--model", "m")
    return ("run", *model, *SUITE, "--limit", 1, "--out", "out")


@pytest.fixture
def jobs(verifier, monkeypatch):
    """The jobs that reach the sandbox. They fail while this list begins with "broken"."""
    seen, run = [], verifier.sandbox.run

    def watched(job):
        if seen[:1] == ["broken"]:
            raise SandboxError("no room")
        seen.append(job)
        return run(job)

    monkeypatch.setattr(verifier.sandbox, "run", watched)
    return seen


def test_an_action_runs_once_and_again_only_to_reproduce(sealbench, command, endpoint, jobs):
    assert sealbench(*command).json["earned"]["solved"] == 1
    assert turns(endpoint)[1][-1]["content"] == "exit 0: 42666 ~/docker\n"
    assert sealbench("verify", "out/out.zip").code == 0
    assert sealbench("export", "out/out.zip", "--redact", "--out", "shared").code == 0
    assert len(jobs) == 1
    again = sealbench("reproduce", "out/out.zip", *SUITE).json
    assert (again["status"], again["other_conditions"], len(jobs)) == ("reproduced", [], 2)

    def holding(path):
        with zipfile.ZipFile(path) as bundle:
            return {Path(n).name for n in bundle.namelist() if b"42666" in bundle.read(n)}

    assert {"cases.jsonl", "report.html"} <= holding("out/out.zip")
    assert not holding("shared/out-redacted.zip")


def test_a_failed_sandbox_leaves_the_case_pending(sealbench, command, endpoint, jobs):
    jobs.append("broken")
    assert sealbench(*command).stop == ("single", "verifier", "sandbox")
    jobs.clear()
    assert sealbench("resume", "out").json["earned"]["solved"] == 1
    assert [*map(len, turns(endpoint))] == [1, 3]


def test_output_and_steps_are_capped(sealbench, command, endpoint, monkeypatch):
    monkeypatch.setattr("sealbench.scoring.conversation.MAX_ACTIONS", 2)
    write_suite(ACTING.replace("    ran = ", "    while True: ran = "))
    endpoint.on_probe = scripted("while True: print('x' * 999)")
    assert "within 2 actions" in sealbench(*command).json["error"]
    entries = map(json.loads, Path("out/journal.jsonl").read_text().splitlines())
    outcomes = [entry["outcome"] for entry in entries if entry["kind"] == "acted"]
    capped = ("past the output limit", MAX_OUTPUT_CHARACTERS)
    assert [(each["status"], len(each["output"])) for each in outcomes] == [capped] * 2


@pytest.mark.slow
def test_a_kill_in_mid_dialogue_repeats_no_stored_step(sealbench, command, endpoint, jobs):
    release = threading.Event()
    endpoint.on_probe = scripted(second=lambda: release.wait(60) and "22")
    run = launch(*command)
    wait_for(lambda: len(turns(endpoint)) == 2)
    run.kill()
    run.communicate()
    release.set()
    assert sealbench("resume", "out").json["earned"]["solved"] == 1
    assert ([*map(len, turns(endpoint))], jobs) == ([1, 3, 3], [])


@pytest.mark.parametrize(
    ("change", "status", "said"),
    [
        ({"status": "exit 1"}, "inconclusive", "stored as 'exit 1', but here it gives 'exit 0'"),
        ({"output": "a hint"}, "reproduced", "1 action ended as stored, but printed something"),
        (None, "failed", "it has a verdict, but its reply is pending"),
    ],
)
def test_reproduce_sees_a_changed_outcome(sealbench, command, change, status, said):
    write_suite(ACTING.replace("{ran.status}: {ran.output[:500]}", "{bool(ran)}"))
    sealbench(*command)

    def forge(rows):
        rows[0]["actions"][0]["outcome"].update(change) if change else rows[0].pop("actions")

    bags.edit(files := bags.payload("out/out.zip"), "cases.jsonl", forge)
    ran = sealbench("reproduce", bags.reseal(files, "forged.zip"), *SUITE)
    assert (ran.json["status"], said in ran.stdout) == (status, True)
