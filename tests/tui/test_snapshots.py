"""Each screen as plain text, which also shows that no state needs colour.

To accept a change: UPDATE_SNAPSHOTS=1 pytest tests/tui/test_snapshots.py
With SNAPSHOT_PICTURES=DIR, each is saved there as a picture too.
"""

import os
import re
import shutil
from pathlib import Path

import pytest
from textual.widgets import Input

from sealbench.base.progress import Progress
from sealbench.bundle.consistency import read_result
from sealbench.records.events import GateBegan
from sealbench.records.gates import Check, Gate
from sealbench.records.plan import RemoteModel, make_plan
from sealbench.run.control import Decision
from sealbench_tui.app.screens.run import RunScreen
from sealbench_tui.app.sessions import RunSession
from tests.support.app import person, screen_text

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.slow,
    pytest.mark.parametrize("size", [(80, 24), (140, 40)], ids=str),
]

SNAPSHOTS = Path(__file__).with_name("snapshots")
BUNDLE = Path(__file__).parents[1] / "fixtures" / "format-1.zip"


def steady_text(app):
    """Textual rounds a progress bar's tip either way, by whether it knew its width yet."""
    return re.sub("[╺╸]", "━", screen_text(app))


@pytest.fixture
def snapshot(size, monkeypatch):
    monkeypatch.setattr("sealbench_tui.app.screens.run.gpu_memory_in_use", lambda: (6100, 8188))

    async def check(user, name, ready):
        await user.sees(ready)
        for field in user.app.screen.query(Input):
            field.cursor_blink = False
        path = SNAPSHOTS / f"{name}-{size[0]}x{size[1]}.txt"
        if os.environ.get("UPDATE_SNAPSHOTS"):
            await user.pilot.pause(0.5)
            path.write_text(steady_text(user.app))
        await user.until(lambda: steady_text(user.app) == path.read_text(), seconds=10)
        if pictures := os.environ.get("SNAPSHOT_PICTURES"):
            user.app.save_screenshot(f"{path.stem}.svg", pictures)

    return check


class Stored(RunSession):
    """The events of the stored run, with a stop at first and no clock."""

    def work(self, job):
        result, _ = read_result(BUNDLE)
        run, gates = result.run, result.summary.gates
        cases = [case.model_copy(update={"why": None}) for case in run.samples]
        self.plan = make_plan(RemoteModel(url="http://127.0.0.1/v1"), run.request, run.cases)
        leak = {
            "passed": False,
            "failure": "parser_incompatibility",
            "fix": 'Set think_tag = "<think>" in the profile.',
        }
        leak["evidence"] = (
            "plain request: '<think>' is in content: '<think>Let me check.</think>PREFLIGHT_OK'"
        )
        failed = Check(
            name="plain request", passed=False, evidence=leak["evidence"].partition(": ")[2]
        )
        go_on = [Decision.GO_ON, Decision.STOP]
        for gate, events, offered in (
            (
                gates[0].model_copy(update=leak),
                [*gates[0].checks[:5], failed, *gates[0].checks[6:8]],
                list(Decision)[1:],
            ),
            (gates[0], gates[0].checks, go_on),
            (gates[1], cases[:1], go_on),
            (gates[2], cases[1:10], go_on),
        ):
            for event in (GateBegan(gate.name), *events, gate):
                job.on_event(event)
            job.decide(gate, offered)
        for event in (GateBegan(Gate.FULL), cases[10], Progress("Full suite", 11, 12)):
            job.on_event(event)
        while True:
            job.sleep(60)


async def test_start_and_bundles(size, snapshot):
    for name in ("first.zip", "second.zip"):
        shutil.copy(BUNDLE, name)
        os.utime(name, (0, len(name)))
    Path("runs/overnight").mkdir(parents=True)
    Path("runs/overnight/run.json").touch()
    async with person(size) as user:
        await snapshot(user, "start", "● small")
        for name, keys, ready in (
            ("start-official", ["end", "tab", "tab", "tab", "down", "down"], "git clone"),
            ("help", ["f1"], "Everywhere"),
            ("resume", ["escape", "f3"], "runs/overnight"),
            ("machine", ["f5"], "nodejs"),
            ("bundles", ["f4", "c", "down"], "on the other"),
            ("compare", ["c"], "Difference"),
            ("result", ["escape", "enter"], "Earned"),
            ("conditions", ["2"], "Hardware"),
            ("cases", ["3", "down"], "Outcome"),
            ("case", ["enter"], "Final content"),
            ("error", ["escape", "escape", "tab", *"absent.zip", "enter"], "No bundle at"),
        ):
            await user.press(*keys)
            await snapshot(user, name, ready)


async def test_a_run(size, snapshot):
    async with person(size) as user:
        await user.sees("● small")
        user.app.push_screen(RunScreen(Stored()))
        for name, keys, ready in (
            ("stopped", [], "Apply the fix"),
            ("force", ["x"], "Go past"),
            ("preflight", ["n", "f"], "Preflight passed:"),
            ("single", ["enter"], "Single passed:"),
            ("subset", ["enter"], "GPU 6100"),
            ("full", ["enter"], "Full suite 11/12"),
            ("paused", ["p"], "Paused"),
        ):
            await user.press(*keys)
            await snapshot(user, name, ready)
