import json
import resource
import threading
from collections import Counter
from functools import partial
from itertools import cycle
from pathlib import Path

import pytest

from tests.support import bags
from tests.support.endpoint import GOOD
from tests.support.processes import launch, servers_of, wait_for
from tests.support.reference import load


def answered_keys(journal):
    entries = [
        json.loads(line) for line in journal.splitlines(keepends=True) if line.endswith(b"\n")
    ]
    return [e["key"] for e in entries if e["kind"] == "asked" and e["exchange"]["status"] == 200]


@pytest.mark.parametrize(
    "change",
    [
        lambda plan: plan["records"][1].update(code="print(1)"),
        lambda plan: plan["request"].update(response_format="none"),
        lambda plan: plan["selection"].update(limit=2),
    ],
    ids=["prompts", "method", "selection"],
)
def test_it_refuses_another_prompt_file_or_method(run_scripted, sealbench, endpoint, change):
    run_scripted("--until", "single")
    plan = load("out/run.json")
    change(plan)
    Path("out/run.json").write_text(json.dumps(plan))
    ran = sealbench("resume", "out")
    assert (ran.code, endpoint.asked) == (2, [0])
    assert "start a new run" in ran.json["error"]


def test_damage_inside_the_journal_is_named_and_left_alone(run_scripted, sealbench):
    run_scripted("--until", "single")
    journal = Path("out/journal.jsonl")
    journal.write_bytes(damaged := journal.read_bytes().replace(b'"observed"', b"observed", 1))
    assert "line 2" in sealbench("resume", "out").json["error"]
    assert journal.read_bytes() == damaged


def test_a_sealed_run_is_left_as_it_is(run_scripted, sealbench, endpoint):
    first = run_scripted().json
    assert sealbench("resume", "out").json == first
    assert endpoint.asked == [0, 1, 2]


def test_two_processes_cannot_write_one_run(endpoint, prompts, sealbench):
    release = threading.Event()
    endpoint.on_case = lambda *_: release.wait(60) and GOOD
    first = launch(
        "run", "--endpoint", endpoint.url, "--model", "m", "--prompts", prompts(), "--out", "out"
    )
    wait_for(lambda: endpoint.asked)
    second = sealbench("resume", "out")
    release.set()
    first.communicate(timeout=60)
    assert (first.returncode, second.code) == (0, 2)
    assert "Another sealbench process" in second.json["error"]


@pytest.mark.slow
def test_a_full_disk_loses_only_the_reply_in_flight(endpoint, prompts, sealbench):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, resource.RLIM_INFINITY))

    endpoint.on_case = lambda *_: json.dumps({"answer": "1", "padding": "x" * 12_000})
    model = ("--endpoint", endpoint.url, "--model", "m", "--concurrency", 1)
    run = launch(
        "run", *model, "--prompts", prompts(8), "--out", "out", "--json", preexec_fn=little_room
    )
    assert "can be resumed" in json.loads(run.communicate(timeout=60)[0])["error"]
    lost = endpoint.asked[-1]
    assert sealbench("resume", "out").counts() == {"cases": 8, "clean": 8}
    assert sorted(endpoint.asked) == sorted([*range(8), lost])


@pytest.mark.slow
@pytest.mark.usefixtures("llama_server")
def test_fifty_kills_change_no_score(toy, profile, prompts, sealbench):
    model, cases = toy(), prompts(150)
    records = load(cases)
    for number, record in enumerate(records):
        record["code"] = f"import sys\nprint(float(sys.argv[1]) * {number % 10} / 9)"
    cases.write_text(json.dumps(records))
    start = ("run", "--profile", profile(model), "--prompts", cases, "--concurrency", 1, "--out")
    unbroken = sealbench(*start, "unbroken").json

    def read(name):
        return Path("out", name).read_bytes() if Path("out", name).exists() else b""

    def has_reached(moment, run, stored, logged):
        entries, log = read("journal.jsonl")[stored:], read("server.log")[logged:]
        return (
            run.poll() is not None
            or {
                "launch": True,
                "server start": log,
                "first entry": entries,
                "probe": b'"key": "probe: ' in entries,
                "reply": b'"key": "case ' in entries,
            }[moment]
        )

    early = cycle(["launch", "server start", "first entry", "probe"])
    for kill in range(50):
        before, logged = read("journal.jsonl"), len(read("server.log"))
        run = launch("resume", "out") if read("run.json") else launch(*start, "out")
        moment = "reply" if kill % 3 else next(early)
        wait_for(partial(has_reached, moment, run, len(before), logged))
        assert run.poll() is None, run.communicate()
        run.kill()
        run.communicate()
        wait_for(lambda: not servers_of(model), seconds=10)

        after = read("journal.jsonl")
        assert after.startswith(before[: before.rfind(b"\n") + 1])
        generated = read("server.log")[logged:].count(b"stop processing")
        stored = len(answered_keys(after)) - len(answered_keys(before))
        assert generated - stored <= 2  # the reply in flight, and the look at the server's cap

    resumed = sealbench("resume", "out").json
    asked = Counter(key for key in answered_keys(read("journal.jsonl")) if key.startswith("case"))
    assert (len(asked), set(asked.values())) == (150, {1})
    assert (resumed["stats"], resumed["counts"]) == (unbroken["stats"], unbroken["counts"])
    judged = [
        bags.payload(run["bundle"])["upstream/judge_responses.json"] for run in (resumed, unbroken)
    ]
    assert judged[0] == judged[1]
    assert not servers_of(model)
