"""A filterable table of cases. Only the rows in view are drawn, however many there are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.message import Message
from textual.widgets import Input, Static

from sealbench.base.text import printable
from sealbench.report.view import CaseView
from sealbench_tui.app.widgets.row_view import CursorRows

SEARCHED_CHARACTERS = 500
HEADING = f"{'Case':<12}{'Outcome':<27}{'Score':>5} {'Time':>7}  Reply"


def _row(case: CaseView) -> str:
    name = (case.name or str(case.case)) + (f"/{case.epoch}" if case.epoch else "")
    score = "" if case.score is None else f"{case.score:.2g}"
    seconds = "" if case.seconds is None else f"{case.seconds:.1f} s"
    why = case.why.replace("also solved by", "also by")
    return printable(f"{name:<11} {why:<27}{score:>5} {seconds:>7}  {case.reply[:200]}", keep="")


class CaseRows(CursorRows):
    HELP = """In the table of cases
  Enter, or a click, opens a case.
  / filters by name, outcome, category or the start of the reply."""

    @dataclass
    class Opened(Message):
        cases: Sequence[CaseView]
        position: int

    def __init__(self) -> None:
        super().__init__()
        self.cases: list[CaseView] = []

    def show(self, cases: list[CaseView]) -> None:
        self.cases = cases
        self.set_count(len(cases))

    def text(self, number: int) -> str:
        return _row(self.cases[number])

    def action_open(self) -> None:
        if self.cases:
            self.post_message(self.Opened(self.cases, self.cursor))


class CaseTable(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "filter", "Filter", tooltip="Show only the cases that match a text"),
        Binding("escape", "end_filter", "Clear the filter"),
    ]

    def __init__(self, cases: Iterable[CaseView] = ()) -> None:
        super().__init__()
        self._cases: dict[tuple[int, int], tuple[CaseView, str]] = {}
        self._index(cases)
        self.rows = CaseRows()
        self._filter = Input(placeholder="/ to filter", compact=True)

    def compose(self) -> ComposeResult:
        yield self._filter
        yield Static(f" {HEADING}", classes="heading")
        yield self.rows

    def on_mount(self) -> None:
        self._refilter()

    def add(self, cases: Iterable[CaseView]) -> None:
        self._index(cases)
        self._refilter()

    def clear(self) -> None:
        self._cases.clear()
        self._refilter()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "end_filter" or self._filter.has_focus

    def action_end_filter(self) -> None:
        self._filter.clear()
        self.rows.focus()

    def action_filter(self) -> None:
        self._filter.focus()

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self._refilter()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.rows.focus()

    def _index(self, cases: Iterable[CaseView]) -> None:
        for case in cases:
            start = case.reply[:SEARCHED_CHARACTERS]
            words = f"{case.name or case.case} {case.why} {case.category} {start}"
            self._cases[case.case, case.epoch] = case, words.lower()

    def _refilter(self) -> None:
        wanted = self._filter.value.strip().lower()
        self.rows.show([case for case, words in self._cases.values() if wanted in words])
        self.border_title = f"Cases: {len(self.rows.cases)} of {len(self._cases)}"
