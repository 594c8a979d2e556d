"""A scrolling view that draws only the rows in sight."""

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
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
