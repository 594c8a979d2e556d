"""Labelled lines, with the text wrapped beside its label."""

from collections.abc import Iterable

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from textual.widgets import Static

from sealbench_tui.output import QUIET, Line, line

MAX_CHARACTERS = 1500  # a stranger's label can be of any length


class Lines(Static):
    def __init__(
        self, lines: Iterable[Line] = (), id: str | None = None, label_width: int = 11
    ) -> None:
        self._label_width = label_width
        super().__init__(self._arranged(lines), id=id, markup=False)

    def show(self, lines: Iterable[Line], label_width: int = 0) -> None:
        self._label_width = max(label_width, self._label_width)
        self.update(self._arranged(lines))

    def _arranged(self, lines: Iterable[Line]) -> Group:
        return Group(*(self._row(label, _clipped(text)) for label, text in lines))

    def _row(self, label: str, text: Text) -> RenderableType:
        if not label:
            return text
        row = Table.grid(padding=(0, 1), expand=True)
        row.add_column(width=self._label_width, overflow="fold")
        row.add_column(ratio=1, overflow="fold")
        row.add_row(line((label[:100], QUIET)), text)
        return row


def _clipped(text: Text) -> Text:
    return text if len(text) <= MAX_CHARACTERS else text[:MAX_CHARACTERS] + "…"
