"""A table of any size, whose heading and first column stay while the rest scrolls."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import ClassVar

from rich.style import Style
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.message import Message
from textual.widgets import Static

from sealbench_tui.app.widgets.row_view import CursorRows
from sealbench_tui.output import line
from sealbench_tui.views.leaderboard import GAP, TextColumn, fitting

HEADING_ROWS = 2


class WideRows(CursorRows):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"rows--marked"}

    @dataclass
    class Moved(Message):
        rows: "WideRows"

    @dataclass
    class Opened(Message):
        rows: "WideRows"

    def __init__(self) -> None:
        super().__init__()
        self.columns: Sequence[TextColumn] = ()  # those in view
        self.marked: Container[int] = ()

    def text(self, number: int) -> str:
        return GAP.join(column.cells[HEADING_ROWS + number] for column in self.columns)

    def row(self, number: int) -> tuple[str, Style | None]:
        text, style = super().row(number)
        if style is None and number in self.marked:
            style = self.get_component_rich_style("rows--marked")
        return text, style

    def action_move(self, rows: int) -> None:
        super().action_move(rows)
        self.post_message(self.Moved(self))

    def action_open(self) -> None:
        if self.count:
            self.post_message(self.Opened(self))


class WideTable(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "shift(-1)", show=False, priority=True),
        Binding("right", "shift(1)", show=False, priority=True),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.rows = WideRows()
        self._heading = Static(classes="heading", markup=False)
        self._columns: Sequence[TextColumn] = ()
        self._skipped = self._hidden = 0  # the columns to the left and the right of the view

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self.rows

    def show(self, columns: Sequence[TextColumn], marked: Container[int] = ()) -> None:
        self._columns, self._skipped, self.rows.marked = columns, 0, marked
        self.rows.set_count(len(columns[0].cells) - HEADING_ROWS)
        self._arrange()
        self.rows.action_move(-self.rows.cursor)

    def on_resize(self) -> None:
        self._arrange()

    def action_shift(self, columns: int) -> None:
        if self._hidden if columns > 0 else self._skipped:
            self._skipped += columns
            self._arrange()

    def _arrange(self) -> None:
        if not self._columns:
            return
        first, *rest = self._columns
        rest = rest[self._skipped :]
        count = fitting(first, rest, self.size.width - 2)  # less the cursor and the scroll bar
        self.rows.columns, self._hidden = [first, *rest[:count]], max(len(rest) - count, 0)
        heading = (GAP.join(c.cells[n] for c in self.rows.columns) for n in range(HEADING_ROWS))
        self._heading.update(line("\n".join(f" {text}" for text in heading if text.strip())))
        more = {"← {} more": self._skipped, "{} more →": self._hidden}
        self.border_subtitle = "  ".join(text.format(n) for text, n in more.items() if n)
        self.rows.refresh()
