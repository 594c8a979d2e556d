"""Plain text of any length. It wraps a little at a time, so a huge reply delays no key."""

import io
from collections.abc import Iterator
from itertools import islice

from rich.cells import cell_len
from textual.geometry import Size

from sealbench.base.text import printable
from sealbench_tui.app.widgets.row_view import RowView

ROWS_AT_A_TIME = 400
PIECE_CHARACTERS = 2000


def wrapped(text: str, width: int) -> Iterator[str]:
    source, rest = io.StringIO(text, newline="\n"), ""
    while piece := source.readline(PIECE_CHARACTERS):
        rest += printable(piece.removesuffix("\n"), keep="\t").replace("\t", "    ")
        while len(rest) > (fitting := _fitting(rest, width)):
            space = rest.rfind(" ", fitting // 3, fitting)
            cut = space + 1 if space > 0 else fitting
            yield rest[:cut]
            rest = rest[cut:]
        if piece.endswith("\n"):
            yield rest
            rest = ""
    if rest:
        yield rest


def _fitting(text: str, width: int) -> int:
    """How many characters fill one row. Some take two cells."""
    count = width
    while count > 1 and not text[:count].isascii() and (over := cell_len(text[:count]) - width) > 0:
        count -= (over + 1) // 2
    return max(count, 1)


class TextPane(RowView):
    HELP = "In a text\n  Arrows, Page Up, Page Down, Home and End scroll it."

    def __init__(
        self, title: str = "", text: str = "", id: str | None = None, at_end: bool = False
    ) -> None:
        super().__init__(id=id)
        self.border_title = title
        self.text, self._at_end = text, at_end
        self._rows: list[str] = []
        self._unwrapped: Iterator[str] = iter(())
        self._width = 0

    def show(self, text: str) -> None:
        self.text = text
        self._width = self.scrollable_content_region.width
        self._rows, self._unwrapped = [], wrapped(text, max(self._width, 4))
        self.scroll_home(animate=False, immediate=True)
        self.virtual_size = Size(0, 0)
        self._wrap_more(self._unwrapped)
        self.refresh()

    def on_resize(self) -> None:
        if self.scrollable_content_region.width != self._width:
            self.show(self.text)

    def row(self, number: int) -> tuple[str, None]:
        return self._rows[number] if number < len(self._rows) else "", None

    def _wrap_more(self, source: Iterator[str]) -> None:
        if source is not self._unwrapped:
            return  # another text has replaced it
        more = list(islice(source, ROWS_AT_A_TIME))
        self._rows += more
        finished = len(more) < ROWS_AT_A_TIME
        # Each new size lays the screen out again, so it is told only as the text doubles.
        if finished or len(self._rows) >= 2 * self.virtual_size.height:
            self.virtual_size = Size(0, len(self._rows))
            if self._at_end:
                self.scroll_end(animate=False)
        if not finished:
            self.set_timer(0.01, lambda: self._wrap_more(source))
