"""One of a leaderboard's plots, drawn in characters at the size of its pane."""

from itertools import pairwise

from rich.text import Text
from textual.widget import Widget

from sealbench.leaderboard.charts import MARGIN, Mark, Plot
from sealbench_tui.output import QUIET
from sealbench_tui.views.leaderboard import shortened

AXIS_WIDTH = 5
COLOURS = ("green", "blue", "yellow", "magenta", "red", "cyan")


class _Canvas:
    """A grid of styled characters, above one row for the labels of the x axis."""

    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = max(width, 20), max(height, 4)
        self.cells: dict[tuple[int, int], tuple[str, str]] = {}
        self.labelled: set[tuple[int, int]] = set()

    def column(self, x: float) -> int:
        return AXIS_WIDTH + round(x / 100 * (self.width - AXIS_WIDTH - 1))

    def row(self, y: float) -> int:
        return round((y - MARGIN) / (100 - 2 * MARGIN) * (self.height - 2))

    def write(self, column: int, row: int, text: str, style: str) -> None:
        self.cells |= {(column + n, row): (each, style) for n, each in enumerate(text)}

    def label(self, column: int, row: int, text: str, style: str) -> bool:
        """Write a text, unless it would touch another label or leave the canvas."""
        wanted = {(n, row) for n in range(column - 1, column + len(text) + 1)}
        if wanted & self.labelled or not AXIS_WIDTH <= column <= self.width - len(text):
            return False
        self.write(column, row, text, style)
        self.labelled |= {(column + n, row) for n in range(len(text))}
        return True

    def as_text(self) -> Text:
        rows = (
            Text.assemble(*(self.cells.get((column, row), " ") for column in range(self.width)))
            for row in range(self.height)
        )
        return Text("\n", no_wrap=True).join(rows)


class TextPlot(Widget, can_focus=True):
    plot: Plot | None = None

    def show(self, plot: Plot | None) -> None:
        self.plot = plot
        self.border_title = plot.title if plot else "Nothing to plot: no times are known"
        self.border_subtitle = plot.caption if plot else ""
        self.refresh()

    def render(self) -> Text:
        canvas = _Canvas(*self.size)
        if self.plot:
            _draw_axes(canvas, self.plot)
            for mark in reversed(self.plot.marks):
                _draw_curve(canvas, mark)
            for mark in self.plot.marks:
                _draw_mark(canvas, mark)
        return canvas.as_text()


def _draw_axes(canvas: _Canvas, plot: Plot) -> None:
    for y, text in plot.y_ticks:
        canvas.write(0, canvas.row(y), f"{text:>4} " + "┄" * (canvas.width - AXIS_WIDTH), QUIET)
    for x, text in plot.x_ticks:
        canvas.label(canvas.column(x) - len(text) // 2, canvas.height - 1, text, QUIET)


def _colour(mark: Mark) -> str:
    return COLOURS[mark.number - 1] if mark.number <= len(COLOURS) else ""


def _draw_curve(canvas: _Canvas, mark: Mark) -> None:
    for (start, y), (end, _) in pairwise(mark.steps):
        first, last = canvas.column(start), canvas.column(end)
        canvas.write(first, canvas.row(y), "•" * (last - first + 1), _colour(mark))


def _draw_mark(canvas: _Canvas, mark: Mark) -> None:
    """Name the model beside its point, on whichever side has room."""
    column, row, style = canvas.column(mark.x), canvas.row(mark.y), f"bold {_colour(mark)}"
    name = shortened(mark.model, 20).encode("ascii", "replace").decode()  # one cell a character
    for start, text in (
        (column, f"● {name}"),
        (column - len(name) - 1, f"{name} ●"),
        (column, "●"),
    ):
        if canvas.label(start, row, text, style):
            return
