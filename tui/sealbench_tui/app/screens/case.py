"""A case opened from the table."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Footer

from sealbench.report.view import CaseView
from sealbench_tui.app.widgets.case_panes import CasePanes
from sealbench_tui.app.widgets.text_pane import TextPane


class CaseScreen(Screen[None]):
    HELP = """One case
  The text is shown as it came, with control characters spelled out.
  Only the final content is scored."""
    AUTO_FOCUS = "#content"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", "Back"),
        Binding("n", "step(1)", "Next", tooltip="Show the next case of the table"),
        Binding("p", "step(-1)", "Previous", tooltip="Show the case before"),
        Binding("w", "widen", "Widen", tooltip="Give this text the whole width, or share it again"),
    ]

    def __init__(self, cases: Sequence[CaseView], position: int) -> None:
        super().__init__()
        self._cases, self._position = cases, position

    def compose(self) -> ComposeResult:
        yield CasePanes()
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self.action_step(0)

    def action_step(self, cases: int) -> None:
        self._position = (self._position + cases) % len(self._cases)
        self.query_one(CasePanes).show(self._cases[self._position])

    def action_widen(self) -> None:
        panes = self.query(TextPane)
        alone = self.focused if all(pane.display for pane in panes) else None
        for pane in panes:
            pane.display = alone in (None, pane)
