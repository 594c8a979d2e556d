"""Shows the harness's events on stderr: a live bar on a terminal, occasional lines elsewhere."""

import threading
import time
from dataclasses import replace
from typing import Self

from rich.progress import BarColumn, SpinnerColumn, TaskID, TextColumn
from rich.progress import Progress as ProgressBar

from sealbench.base.progress import Notice, Progress
from sealbench.base.text import duration, printable
from sealbench.records.events import Event, ModelBegan, PartResult, SuiteBegan
from sealbench.records.gates import Check, GateResult
from sealbench_tui.output import FAILED, PASSED, QUIET, WARNING, Piece, console, line

LOG_EVERY_SECONDS = 15
MEGABYTE = 1_000_000
STAGES = {
    "preflight": "Preflight",
    "suites": "Model",
    "finalists": "Finalist",
    "regrade": "Regrade",
}


class Pace:
    """Says how far a task is, and the time left at its pace over at least one round."""

    def __init__(self) -> None:
        self._first: Progress | None = None
        self._began = 0.0

    def describe(self, event: Progress) -> str:
        now, first = time.monotonic(), self._first
        if first is None or (first.task, first.total) != (event.task, event.total):
            self._first, self._began = event, now
        elif event.total and event.done - first.done >= event.at_once:
            each = (now - self._began) / (event.done - first.done)
            return f"{_amount(event)}, {duration(each * (event.total - event.done))} left"
        return _amount(event)


def stage_text(began: ModelBegan) -> str:
    return f"{STAGES[began.stage]} {began.number} of {began.of}: {began.name}"


def check_mark(check: Check) -> tuple[str, str]:
    marks = {True: ("ok  ", PASSED), False: ("FAIL", FAILED), None: ("?   ", WARNING)}
    return ("note", WARNING) if check.warning else marks[check.passed]


class EventPrinter:
    def __init__(self) -> None:
        self._console = console(stderr=True)
        self._bar = ProgressBar(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=24),
            TextColumn("{task.fields[state]}"),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            disable=not self._console.is_terminal,
        )
        self._lock = threading.Lock()
        self._row: TaskID | None = None
        self._task: tuple[str, int | None] | None = None
        self._pace, self._logged = Pace(), 0.0

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_terminal:
            self._bar.stop()

    def __call__(self, event: Event) -> None:
        with self._lock:
            if isinstance(event, Progress):
                self._progress(event)
            elif isinstance(event, Notice):
                self._print(("note ", WARNING), event.text)
            elif isinstance(event, ModelBegan):
                self._print((stage_text(event), "bold"))
            elif isinstance(event, SuiteBegan) and event.of > 1:
                self._print((f"Suite {event.number} of {event.of}: {event.name}", "bold"))
            elif isinstance(event, Check):
                self._print("  ", check_mark(event), f" {event.name}: ", (event.summary, QUIET))
            elif isinstance(event, GateResult):
                self._gate(event)

    def _print(self, *pieces: Piece) -> None:
        self._console.print(line(*pieces))

    def _gate(self, gate: GateResult) -> None:
        if gate.passed:
            state = ("passed ", PASSED)
        else:
            state = ("FORCED ", WARNING) if gate.forced else ("STOPPED", FAILED)
        self._print(state, (f" {gate.name:<10}", "bold"), gate.evidence)

    def _progress(self, event: Progress) -> None:
        now = time.monotonic()
        if self._row is None or self._task != (event.task, event.total):
            if self._row is not None:
                self._bar.remove_task(self._row)
            self._row = self._bar.add_task(printable(event.task), total=event.total, state="")
            self._task, self._logged = (event.task, event.total), now
        state = self._pace.describe(event)
        self._bar.update(self._row, completed=event.done, state=state)
        if not self._console.is_terminal and now - self._logged >= LOG_EVERY_SECONDS:
            self._logged = now
            self._print(f"{event.task} {state}")


class StudyPrinter(EventPrinter):
    """Gives each model and suite a line or two, where a single run shows every check."""

    _model = ""
    _suite = ""

    def __call__(self, event: Event) -> None:
        if isinstance(event, ModelBegan):
            self._model = event.name
            super().__call__(event)
        elif isinstance(event, SuiteBegan):
            self._suite = event.name
        elif isinstance(event, PartResult):
            self._part(event)
        elif isinstance(event, Progress):
            super().__call__(
                replace(event, task=f"{self._model} {self._suite} {event.task}".strip())
            )
        elif isinstance(event, Notice) or _needs_a_look(event):
            super().__call__(event)

    def _part(self, part: PartResult) -> None:
        name = f"{part.model} on {part.suite}"
        if part.status == "blocked":
            self._print(
                ("  BLOCKED ", FAILED),
                f"{name}: ",
                part.stop.evidence if part.stop else part.error or "",
            )
            if part.stop and part.stop.fix:
                self._print(("      Fix ", QUIET), part.stop.fix)
        elif part.bundle:
            self._print(
                ("  sealed  ", PASSED), name, f": {part.earned.score:.1%}" if part.earned else ""
            )
        else:
            self._print(("  passed  ", PASSED), name)


def _needs_a_look(event: Event) -> bool:
    return (isinstance(event, Check) and event.warning) or (
        isinstance(event, GateResult) and event.forced
    )


def _amount(event: Progress) -> str:
    if not event.total:
        return ""
    if event.total > MEGABYTE:  # only bytes come in such numbers
        return f"{event.done // MEGABYTE}/{event.total // MEGABYTE} MB"
    return f"{event.done}/{event.total}"
