"""A scrolling view that draws only the rows in sight."""

from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip


class RowView(ScrollView, can_focus=True):
    ALLOW_MAXIMIZE = False  # it would hide a gate's question

    def row(self, number: int) -> tuple[str, Style | None]:
        """Its text, and its style if that is not the view's."""
        raise NotImplementedError

    def render_lines(self, crop: Region) -> list[Strip]:
        # Textual works these out anew at each use, which is slow when done for every row.
        self._frame = self.rich_style, self.size.width, self.scroll_offset.y
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        usual, width, top = self._frame
        text, style = self.row(top + y)
        return Strip([Segment(text, style or usual)]).adjust_cell_length(width, style or usual)


class CursorRows(RowView):
    """Rows of which one is chosen, by keys or a click, and can be opened."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {"rows--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "Open", tooltip="Show what is behind this row"),
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "move(-1000000)", show=False),
        Binding("end", "move(1000000)", show=False),
    ]
    count = cursor = 0

    def text(self, number: int) -> str:
        raise NotImplementedError

    def action_open(self) -> None:
        raise NotImplementedError

    def set_count(self, count: int) -> None:
        self.count, self.cursor = count, max(0, min(self.cursor, count - 1))
        self.virtual_size = Size(0, count)
        self.refresh()

    def row(self, number: int) -> tuple[str, Style | None]:
        if number >= self.count:
            return "", None
        if number == self.cursor:
            return f"▸{self.text(number)}", self.get_component_rich_style("rows--cursor")
        return f" {self.text(number)}", None

    def action_move(self, rows: int) -> None:
        self.cursor = max(0, min(self.cursor + rows, self.count - 1))
        self.scroll_to_region(Region(0, self.cursor, 1, 1), animate=False, immediate=True)
        self.refresh()

    def action_page(self, direction: int) -> None:
        self.action_move(direction * self.size.height)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and (number := offset.y + self.scroll_offset.y) < self.count:
            self.action_move(number - self.cursor)
            self.action_open()
