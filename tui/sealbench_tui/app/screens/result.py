"""A sealed result: one that a run has just made, or a bundle that was opened."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar

from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widgets import Footer, TabbedContent, TabPane

from sealbench import api
from sealbench.base.text import printable
from sealbench.bundle import collection
from sealbench.bundle.collection import part_name, parts_of, study_of
from sealbench.bundle.consistency import read_result
from sealbench.bundle.redact import write_redacted
from sealbench.bundle.reproduce import Reproduction
from sealbench.bundle.write import report_path, write_beside
from sealbench.leaderboard.board import Leaderboard
from sealbench.leaderboard.reading import read_leaderboard
from sealbench.records.events import OnEvent
from sealbench.records.plan import Plan
from sealbench.records.replay import Replay
from sealbench.records.summary import Summary
from sealbench.report import REPRODUCED, SEALED, every_eval_ever, render_result
from sealbench.report.view import ResultView
from sealbench.scoring.evaluation import Evaluation
from sealbench_tui.app.repeating import command_to_repeat
from sealbench_tui.app.screens.dialogs import Busy, LinesScreen
from sealbench_tui.app.screens.leaderboard import LeaderboardScreen
from sealbench_tui.app.screens.suites import SuitesScreen
from sealbench_tui.app.widgets.case_table import CaseRows, CaseTable
from sealbench_tui.app.widgets.lines import Lines
from sealbench_tui.output import PASSED, QUIET, WARNING, Line, field, prose
from sealbench_tui.views.leaderboard import leaderboard_lines
from sealbench_tui.views.replay import replay_lines
from sealbench_tui.views.reproduction import TITLES, reproduction_lines
from sealbench_tui.views.summary import summary_lines

BAR_CELLS = 46

# One result, the summaries of several suites, or None for a study.
_Opened = tuple[Evaluation, str, ResultView] | tuple[str, dict[str, Summary]] | None


def open_leaderboard(app: App[object], paths: Sequence[Path]) -> None:
    """Rank a study, or several bundles. Of several, one that is broken is left out with a note."""

    def read(on_event: OnEvent) -> Leaderboard:
        return read_leaderboard(paths, on_event=on_event, skip_broken=len(paths) > 1)

    def show(board: Leaderboard) -> None:
        if board.rankings:
            app.push_screen(LeaderboardScreen(board, paths, lambda path: open_result(app, path)))
        else:
            app.push_screen(LinesScreen(board.headline, leaderboard_lines(board)))

    app.push_screen(Busy("Ranking", read, show))


def open_result(app: App[object], path: Path, plan: Plan | None = None) -> None:
    """`plan` is that of our own run, which knows how to repeat it."""

    def read(_: OnEvent) -> _Opened:
        if study_of(path):
            return None
        if parts := parts_of(path):
            results = {suite: read_result(part) for suite, part in parts.items()}
            summaries = {suite: result.summary for suite, (result, _) in results.items()}
            return next(iter(results.values()))[1], summaries
        result, bundle_id = read_result(path)
        return result, bundle_id, ResultView(result)

    def show(found: _Opened) -> None:
        if found is None:
            open_leaderboard(app, [path])
            return
        if len(found) == 2:
            app.push_screen(SuitesScreen(*found, lambda s: open_result(app, part_name(path, s))))
            return
        replay = ["--replay"] if found[0].provenance.server.managed else []
        again = shlex.join(["sealbench", "reproduce", str(path), *replay])
        command = command_to_repeat(plan, path.parent, path) if plan else again
        app.push_screen(ResultScreen(path, *found, command))

    app.push_screen(Busy("Checking the seal", read, show))


def _bars(summary: Summary) -> Iterator[Line]:
    if summary.earned and summary.mean is not None and summary.floor is not None:
        yield prose()
        shares = {
            summary.scoring.lower(): summary.mean,
            "floor": summary.floor,
            summary.earned_name.lower(): summary.earned.score,
        }
        for name, share in shares.items():
            cells = round(BAR_CELLS * min(max(0, share), 1))
            bar = ("━" * cells, PASSED if name == "earned" else "")
            yield prose(f"{name:>18} ", bar, ("┄" * (BAR_CELLS - cells), QUIET), f" {share:6.1%}")
        yield prose()


class ResultScreen(Screen[None]):
    HELP = """A result
  Earned gives nothing for a reply that is not clean. On the canary suites
  it counts only the cases that build and that no control solves.
  A control is a fixed answer that never reads a case. The best of them
  sets the floor.

  1, 2, 3   the result, its conditions, its cases
  v         check the seal again: the bytes are unchanged
  r         score the raw replies again: the figures follow from them
  m         read the replies through the model: it wrote them
  c, y      copy the ID, or the command that repeats the run
  h, e      write an HTML report, or an Every Eval Ever export, here
  x         write a bundle with hashes in place of the replies, here"""
    AUTO_FOCUS = "#summary"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r", "reproduce", "Reproduce", tooltip="Score the raw replies again, offline"),
        Binding("m", "replay", "Replay", tooltip="Check that the replies came from the model"),
        Binding("v", "verify", "Verify", show=False, tooltip="Check the seal again"),
        Binding("c", "copy(True)", "Copy ID", tooltip="Copy the bundle's ID"),
        Binding(
            "y",
            "copy(False)",
            "Copy command",
            show=False,
            tooltip="Copy the command that repeats the run",
        ),
        Binding("h", "report", "Report", tooltip="Write an HTML report"),
        Binding("e", "export", "Export", tooltip="Write the Every Eval Ever files"),
        Binding("x", "redact", "Redact", show=False, tooltip="Write a bundle without the replies"),
        Binding("1", "tab('result')", "Result", show=False, tooltip="Show the figures"),
        Binding("2", "tab('conditions')", "Conditions", show=False, tooltip="Show the six facts"),
        Binding("3", "tab('cases')", "Cases", show=False, tooltip="Browse the cases"),
        Binding("escape", "dismiss", "Back"),
    ]

    def __init__(
        self, path: Path, result: Evaluation, bundle_id: str, view: ResultView, command: str
    ) -> None:
        super().__init__()
        self.path, self._result, self._bundle_id = path, result, bundle_id
        self._view, self._command = view, command
        self._assurance = SEALED
        self._replay: Replay | None = None

    def compose(self) -> ComposeResult:
        yield Lines([self._title(("The seal holds; r reproduces the scores.", QUIET))], id="title")
        with TabbedContent():
            with TabPane("1 Result", id="result"), VerticalScroll(id="summary", classes="pane"):
                yield Lines(self._summary(), label_width=9)
            with TabPane("2 Conditions", id="conditions"), VerticalScroll(classes="pane"):
                yield Lines(self._conditions(), label_width=24)
            with TabPane("3 Cases", id="cases"):
                yield CaseTable(self._view.cases)
        yield Footer(compact=True, show_command_palette=False)

    def action_tab(self, name: str) -> None:
        self.set_focus(None)  # or the focused widget would pull its own tab back
        self.query_one(TabbedContent).active = name
        self.query_one(f"#{name}").query_one(
            CaseRows if name == "cases" else VerticalScroll
        ).focus()

    def action_copy(self, the_id: bool) -> None:
        self.app.copy_to_clipboard(self._bundle_id if the_id else self._command)
        self.notify("Copied, if this terminal lets programs do that.")

    def action_verify(self) -> None:
        def verify(_: OnEvent) -> str:
            with collection.open_result(self.path, self._bundle_id) as bundle:
                return f"The seal holds: {len(bundle.paths)} files are unchanged."

        self.app.push_screen(Busy("Checking the seal", verify, self._say))

    def action_reproduce(self) -> None:
        def work(on_event: OnEvent) -> Reproduction:
            return api.reproduce(self.path, expect=self._bundle_id, on_event=on_event)

        self.app.push_screen(Busy("Scoring the raw replies again", work, self._reproduced))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "replay" or self._view.provenance.server.managed

    def action_replay(self) -> None:
        def work(on_event: OnEvent) -> Replay:
            return api.replay(self.path, expect=self._bundle_id, on_event=on_event)

        def show(replay: Replay) -> None:
            self._replay = replay
            self.app.push_screen(LinesScreen("Replay", replay_lines(replay)))

        self.app.push_screen(Busy("Reading the replies through the model", work, show))

    def action_report(self) -> None:
        def write(_: OnEvent) -> str:
            page = render_result(
                self._result, "html", self._bundle_id, self._assurance, self._replay
            )
            path = report_path(self.path, "html")
            write_beside([self.path], path, page)
            return f"Wrote {path}"

        self.app.push_screen(Busy("Writing the report", write, self._say))

    def action_export(self) -> None:
        def write(_: OnEvent) -> str:
            files = every_eval_ever.export(self._result, self._bundle_id, every_eval_ever.Credit())
            for path, data in files.items():
                write_beside([self.path], Path(path), data, replace=True)
            return f"Wrote two files in {next(iter(files)).parent}"

        self.app.push_screen(Busy("Exporting", write, self._say))

    def action_redact(self) -> None:
        def write(_: OnEvent) -> str:
            return f"Wrote {write_redacted(self.path, Path())[0]}"

        self.app.push_screen(Busy("Redacting", write, self._say))

    def _say(self, text: str) -> None:
        self.notify(printable(text), markup=False)

    def _reproduced(self, reproduction: Reproduction) -> None:
        self._result, self._assurance = reproduction.result, REPRODUCED[reproduction.status]
        self.query_one("#title", Lines).show([self._title(TITLES[reproduction.status])])
        if reproduction.differences:
            self.app.push_screen(LinesScreen("Differences", reproduction_lines(reproduction)))

    def _title(self, state: tuple[str, str]) -> Line:
        return prose((self._view.provenance.model.label[:28], "bold"), "  ", state)

    def _summary(self) -> Iterator[Line]:
        if self._view.summary.verdict is None:
            yield prose((self._view.verdict, WARNING))
        verdict, *figures = summary_lines(self._view.summary)
        yield verdict
        yield from _bars(self._view.summary)
        yield from figures
        if private := self._view.summary.private_text:
            yield field("Private", (f"the bundle holds {private}", WARNING))
        yield field("Bundle", str(self.path))
        yield field("ID", self._bundle_id)
        yield field("Repeat", self._command)

    def _conditions(self) -> Iterator[Line]:
        for fact, lines in self._view.facts.items():
            yield prose((fact, "bold"))
            yield from (field(f"  {name}", value) for name, value in lines.items())
        yield prose(("Gates", "bold"))
        for gate in self._view.summary.gates:
            yield field(
                f"  {gate.name}",
                (gate.state, PASSED if gate.passed else WARNING),
                f": {gate.evidence}",
            )
