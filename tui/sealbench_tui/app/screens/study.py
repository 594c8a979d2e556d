"""A study under way: how far each model is on each suite. It waits at no gate."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widgets import Footer

from sealbench import api
from sealbench.base.progress import Notice, Progress
from sealbench.records.events import GateBegan, ModelBegan, PartResult, StudyBegan, SuiteBegan
from sealbench.records.gates import GateResult
from sealbench.run.control import Decision
from sealbench.study.result import StudyResult
from sealbench_tui.app.screens.result import open_leaderboard
from sealbench_tui.app.task import Failed, Finished, News, Task
from sealbench_tui.app.widgets.lines import Lines
from sealbench_tui.app.widgets.progress_line import ProgressLine
from sealbench_tui.output import FAILED, PASSED, QUIET, WARNING, Line, field, prose
from sealbench_tui.progress import stage_text
from sealbench_tui.views.leaderboard import TextColumn, table_lines
from sealbench_tui.views.study import blocked_lines

NEWS_AT_A_TIME = 2000
WAITING, BLOCKED = "· waiting", "✗ blocked"


class Unattended(Task):
    def decide(self, result: GateResult, offered: Sequence[Decision]) -> None:
        """Leave each gate to the study's options, so that it runs through the night."""


class StudyScreen(Screen[None]):
    HELP = """A study
  Every model's preflight comes first, so that faults show early.
  Then each model takes its suites, and last the finalists take theirs.

  A blocked model stops no other. Mend it, in the study's file if need be,
  and press r: only what is missing is asked.
  Leaving loses nothing: the study is then listed under Resume."""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("l", "leaderboard", "Leaderboard", tooltip="Rank the models that have a score"),
        Binding("r", "retry(False)", "Retry", tooltip="Read the file again, and go on"),
        Binding("f", "retry(True)", "Fix", tooltip="Apply the changes of settings, and go on"),
        Binding("p", "pause", "Pause", tooltip="Ask no new case until you press it again"),
        Binding("escape", "leave", "Leave", tooltip="Stop the study, to resume it later"),
    ]

    def __init__(self, file: Path, folder: Path | None = None) -> None:
        super().__init__()
        self.is_working = False
        self._file, self._folder = file, folder
        self._after_leaving: Callable[[], object] = self.dismiss

    def compose(self) -> ComposeResult:
        yield Lines(id="title")
        with VerticalScroll(classes="pane", id="standings"):
            yield Lines(id="grid")
        with VerticalScroll(classes="pane", id="problems") as pane:
            pane.border_title = "Needs a look"
            yield Lines(id="notes", label_width=8)
        yield ProgressLine()
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self.action_retry(fix=False)
        self.set_interval(0.1, self._read_news)

    def on_unmount(self) -> None:
        self._work_task.cancel()

    def on_resize(self) -> None:
        self._show()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "pause":
            return self.is_working and not self._work_task.stopping
        if action == "leaderboard":
            return not self.is_working and self._bundle is not None
        if action == "retry":
            return not self.is_working and (self._fixable or not parameters[0])
        return True

    def action_retry(self, fix: bool) -> None:
        def work(task: Task) -> StudyResult:
            out = self._folder
            return api.study(self._file, out=out, fix=fix, on_event=task.on_event, control=task)

        self._cells: dict[str, dict[str, str]] = {}  # by model, then by suite
        self._notes: list[Line] = []
        self._bundle: Path | None = None
        self._fixable, self._model, self._suite = False, "", ""
        self._state, self._progress = "reading its file", Progress("Getting ready")
        self._work_task, self.is_working = Unattended(work), True
        self._work_task.start()
        self._show()

    def action_pause(self) -> None:
        self._work_task.paused = not self._work_task.paused
        self._show()

    def action_leaderboard(self) -> None:
        if self._bundle:
            open_leaderboard(self.app, [self._bundle])

    def action_leave(self) -> None:
        self.leave(then=self._after_leaving)

    def leave(self, then: Callable[[], object]) -> None:
        """The first time, a reply that is under way may finish. The second time, it is dropped."""
        self._after_leaving = then
        if not self.is_working:
            then()
            return
        (self._work_task.cancel if self._work_task.stopping else self._work_task.stop)()
        self._show()

    def _read_news(self) -> None:
        if not (news := list(self._work_task.news(NEWS_AT_A_TIME))):
            return
        for each in news:
            self._take(each)
        self._show()
        if isinstance(last := news[-1], Finished | Failed):
            self._finish(last.value if isinstance(last, Finished) else None)

    def _take(self, news: News) -> None:
        if isinstance(news, Progress):
            self._progress = news
        elif isinstance(news, StudyBegan):
            self._cells = {model: dict.fromkeys(news.suites, WAITING) for model in news.models}
        elif isinstance(news, ModelBegan):
            self._model, self._state = news.name, stage_text(news)
        elif isinstance(news, SuiteBegan):
            self._suite = news.name
        elif isinstance(news, GateBegan):
            self._cells[self._model][self._suite] = f"▶ {news.gate}"
        elif isinstance(news, PartResult):
            self._take_part(news)
        elif isinstance(news, Notice):
            self._notes.append(field("Note", news.text))
        elif isinstance(news, Failed):
            self.is_working, self._state = False, "it cannot go on. Mend this, and press r"
            self._notes.append(prose((news.message, FAILED)))
        elif isinstance(news, Finished):
            self.is_working = False
            if isinstance(news.value, StudyResult):
                self._take_result(news.value)

    def _take_part(self, part: PartResult) -> None:
        cell = (
            f"✓ {part.earned.score:.1%}"
            if part.earned
            else "✓ sealed"
            if part.bundle
            else "· ready"
        )
        self._cells[part.model][part.suite] = BLOCKED if part.status == "blocked" else cell
        if part.status == "blocked":
            self._notes += blocked_lines([part])
            self._fixable |= bool(part.stop and part.stop.fixable)

    def _take_result(self, result: StudyResult) -> None:
        self._bundle, self._state = result.bundle, f"ended, with {len(result.blocked)} blocked"
        for row in result.leaderboard.unscored:
            if row.status == "skipped" and self._cells:
                self._cells[row.model][row.suite] = "- no finalist"

    def _finish(self, result: object) -> None:
        stopping = self._work_task.stopping
        if stopping or (isinstance(result, StudyResult) and result.status == "complete"):
            while self.app.screen is not self:  # the help lies over it
                self.app.pop_screen()
            self._after_leaving()
            if not stopping:
                self.action_leaderboard()

    def _show(self) -> None:
        title = prose(("Study ", QUIET), (self._file.name, "bold"), f"  {self._state}")
        self.query_one("#title", Lines).show([title])
        self.query_one("#grid", Lines).show(self._grid())
        self.query_one("#notes", Lines).show(self._notes)
        self.query_one("#problems").display = bool(self._notes)
        progress, task = self._progress, self._work_task
        if task.stopping:
            progress = Progress("Storing the reply under way; Esc again drops it")
        elif task.paused:
            progress = Progress("Paused; p goes on. Done:", progress.done, progress.total)
        self.query_one(ProgressLine).show(progress)
        self.query_one(ProgressLine).display = self.is_working
        self.refresh_bindings()

    def _grid(self) -> Iterator[Line]:
        if not self._cells:
            return
        rows = self._cells.values()
        suites = (TextColumn.of(s, [row[s] for row in rows], left=True) for s in next(iter(rows)))
        columns = [TextColumn.of("Model", self._cells, left=True), *suites]
        styles = [_style(list(row.values())) for row in rows]
        lines = table_lines(columns, self.size.width - 5, styles)
        yield from list(lines)[1:-1]


def _style(cells: Sequence[str]) -> str:
    marks = {cell[0] for cell in cells}
    return "bold" if "▶" in marks else WARNING if "✗" in marks else PASSED if "✓" in marks else ""
