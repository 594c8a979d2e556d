"""What a task is doing, how far it is, and the time left."""

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import ProgressBar, Static

from sealbench.base.progress import Progress
from sealbench_tui.output import line
from sealbench_tui.progress import Pace


class ProgressLine(Horizontal):
    def __init__(self) -> None:
        super().__init__()
        self._pace = Pace()
        self._bar = ProgressBar(show_percentage=False, show_eta=False)
        self._text = Static(markup=False)

    def compose(self) -> ComposeResult:
        yield self._bar
        yield self._text

    def show(self, progress: Progress) -> None:
        self._bar.update(total=progress.total, progress=progress.done)
        self._text.update(line(f"{progress.task} {self._pace.describe(progress)}"), layout=False)
