"""Whole runs of autopatch, with a scripted model and the real compiler."""

import json
import shutil
import threading
import zipfile
from pathlib import Path

import pytest

from sealbench.endpoint.reply import Reply
from sealbench.suites.autopatch import loop
from sealbench.suites.autopatch.suite import CASES
from sealbench.suites.blueteam.manifest import write_manifest
from sealbench.suites.blueteam.prompts.tokens import tokens_in
from sealbench.suites.blueteam.texts import read_texts
from sealbench.suites.dialogue import Action, Outcome
from tests.support import bags
from tests.support.autopatch import NAMES, case_asked, diff, library, patcher
from tests.support.processes import launch, wait_for

BROKEN = "```c\nsize_t tlv_read(const uint8_t *d, size_t n, struct tlv *o) { return nothing; }\n```"
UNCHANGED = "```c\nint tlv_walk(const uint8_t *d, size_t n, tlv_visitor *v) { return walk(d, n, 0, v); }\n```"


@pytest.fixture
def command(endpoint):
    def of(*names):
        for name in names:
            shutil.copytree(CASES / name, f"cases/{name}")
        write_manifest(Path("cases"), {name: read_texts(CASES / name) for name in names})
        model = ("--endpoint", endpoint.url, "--model", "m")
        return "run", *model, "--suite", "autopatch", "--prompts", "cases", "--out", "out"

    return of


def turns(endpoint):
    return [request["messages"] for request in endpoint.requests if case_asked(request)]


def test_the_longest_dialogue_leaves_room_for_a_reply():
    longest = max(map(library, NAMES), key=loop.tokens_needed)
    dialogue, flood, sizes = loop.ask(longest, tries=5), "0;" * 9000, []
    step = next(dialogue)
    with pytest.raises(StopIteration):
        while True:
            if isinstance(step, Action):
                step = dialogue.send(Outcome(status="does not build", output=flood))
            else:
                sizes.append(sum(tokens_in(message["content"]) for message in step.messages))
                step = dialogue.send(Reply(flood))
    assert len(sizes) == 6
    assert next(loop.ask(longest, tries=5)).later_tokens == 0  # the suite's own count has them
    assert max(sizes) <= sizes[0] + loop.LATER_TOKENS <= 16_000 - loop.REPLY_TOKENS


@pytest.mark.slow
def test_each_failure_is_told_and_the_last_try_is_graded(sealbench, command, endpoint):
    tries = iter(["I would check it.", BROKEN, UNCHANGED, diff("tlv", "fix-2")])
    endpoint.on_probe = patcher(lambda name, messages: next(tries))
    assert sealbench(*command("tlv")).json["earned"]["solved"] == 1
    *_, no_patch, errors, crash = (messages[-1]["content"] for messages in turns(endpoint))
    assert "no code block" in no_patch
    assert "error: 'nothing' undeclared" in errors
    assert "heap-buffer-overflow" in crash
    assert [*map(len, turns(endpoint))] == [1, 3, 5, 5, 5]
    again = sealbench("reproduce", "out/out.zip").json
    assert (again["status"], again["other_conditions"]) == ("reproduced", [])

    assert sealbench("export", "out/out.zip", "--redact", "--out", "shared").code == 0
    with zipfile.ZipFile("shared/out-redacted.zip") as shared:
        assert not [name for name in shared.namelist() if b"tlv_read" in shared.read(name)]


@pytest.mark.slow
def test_the_three_shares_count_the_stages(sealbench, command, endpoint):
    replies = {
        "calendar": diff("calendar"),
        "tlv": BROKEN,
        "lz-stream": diff("lz-stream", "wrong-1"),
        "csv-row": diff("csv-row", "wrong-1"),
    }
    endpoint.on_probe = patcher(lambda name, messages: replies[name])
    ran = sealbench(*command(*replies), "--option", "tries=2").json
    shares = {
        "shr_patches_generated": 0.75,
        "shr_passing_fuzzing": 0.5,
        "shr_correct_patches": 0.25,
    }
    assert (ran["stats"], ran["earned"]["score"], ran["floor"]) == ({"m": shares}, 0.25, 0)
    assert len(turns(endpoint)) == 9
    files = bags.payload("out/out.zip")
    Path("responses.json").write_bytes(files["upstream/responses.json"])
    scored = sealbench("score", "responses.json", "--suite", "autopatch", "--out", "scored")
    assert scored.json["stats"] == ran["stats"]


@pytest.mark.slow
def test_a_forged_outcome_earns_nothing(sealbench, command, endpoint):
    endpoint.on_probe = patcher(lambda name, messages: diff("tlv"))
    sealbench(*command("tlv"))
    files = bags.payload("out/out.zip")
    forged = {
        name: data.replace(b"> size - header", b"> size - 0x0002") for name, data in files.items()
    }
    ran = sealbench("reproduce", bags.reseal(forged, "forged.zip"))
    assert ran.json["status"] == "failed"


@pytest.mark.slow
def test_a_kill_in_mid_dialogue_asks_no_stored_turn_again(sealbench, command, endpoint):
    release = threading.Event()
    endpoint.on_probe = patcher(
        lambda name, messages: BROKEN if len(messages) == 3 else release.wait(120) and diff(name)
    )
    run = launch(*command("tlv"))
    wait_for(lambda: len(turns(endpoint)) == 3, seconds=120)
    run.kill()
    run.communicate()
    release.set()
    assert sealbench("resume", "out").json["earned"]["solved"] == 1
    assert [*map(len, turns(endpoint))] == [1, 3, 5, 5]
    entries = map(json.loads, Path("out/journal.jsonl").read_text().splitlines())
    outcomes = [entry["outcome"]["status"] for entry in entries if entry["kind"] == "acted"]
    assert outcomes == ["does not build", "stops the crash"]
