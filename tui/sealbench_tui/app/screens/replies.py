"""What each model said to one case, side by side."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.screen import Screen
from textual.widgets import Footer

from sealbench.leaderboard.grid import Grid, GridCase
from sealbench.report.view import CaseView
from sealbench_tui.app.screens.dialogs import TextScreen
from sealbench_tui.app.widgets.lines import Lines
from sealbench_tui.app.widgets.text_pane import TextPane
from sealbench_tui.output import QUIET, line, prose
from sealbench_tui.views.leaderboard import shortened

PANE_WIDTH = 40
MOST_PANES = 6


class RepliesScreen(Screen[None]):
    HELP = """The replies to one case
  The best model stays on the left.
  Left, Right   other models beside it
  n, p          the next case, and the one before
  t             the prompt"""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "shift(-1)", show=False, priority=True),
        Binding("right", "shift(1)", "Other models", priority=True, tooltip="Show the next model"),
        Binding("n", "step(1)", "Next", tooltip="Show the next case of the grid"),
        Binding("p", "step(-1)", "Previous", tooltip="Show the case before"),
        Binding("t", "prompt", "Prompt", tooltip="Show what they were asked"),
        Binding("escape", "dismiss", "Back"),
    ]

    def __init__(self, grid: Grid, cases: Sequence[GridCase], position: int) -> None:
        super().__init__()
        self._grid, self._cases, self._position, self._skipped = grid, cases, position, 0
        self._panes = [TextPane() for _ in grid.sides[:MOST_PANES]]

    def compose(self) -> ComposeResult:
        yield Lines(id="title")
        yield Horizontal(*self._panes)
        yield Footer(compact=True, show_command_palette=False)

    def on_resize(self) -> None:
        self._show()

    def action_step(self, cases: int) -> None:
        self._position = (self._position + cases) % len(self._cases)
        self._show()

    def action_shift(self, models: int) -> None:
        self._skipped += models
        self._show()

    def action_prompt(self) -> None:
        prompt = self._grid.replies(self._cases[self._position], 0)[0].prompt
        self.app.push_screen(TextScreen("Prompt", prompt))

    def _show(self) -> None:
        case, sides = self._cases[self._position], self._grid.sides
        count = min(max(self.size.width // PANE_WIDTH, 2), len(self._panes))
        self._skipped = max(0, min(self._skipped, len(sides) - count))
        self.query_one(Lines).show([prose((case.title, "bold"), (f"  {case.category}", QUIET))])
        for place, pane in enumerate(self._panes):
            pane.display = place < count
            if pane.display:
                model = place and place + self._skipped
                pane.border_title = line(shortened(sides[model].name))
                pane.border_subtitle = f"{model + 1} of {len(sides)}"
                pane.show("\n\n".join(map(_said, self._grid.replies(case, model))))


def _said(reply: CaseView) -> str:
    thought = reply.reasoning and f"Reasoning:\n{reply.reasoning}"
    heading = f"{reply.outcome_text}\n{reply.detail}".strip()
    return "\n\n".join(filter(None, [heading, reply.turns or reply.reply, thought]))
