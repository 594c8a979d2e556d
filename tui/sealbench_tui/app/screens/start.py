"""The first screen: a new run or study, unfinished ones, bundles, and this machine."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widgets import Footer, TabbedContent, TabPane

from sealbench.base.errors import InputError
from sealbench.base.text import printable
from sealbench.bundle.compare import compare_suites
from sealbench.doctor import Diagnostic
from sealbench.records.comparison import Comparison
from sealbench.study.folder import StudyFolder
from sealbench_tui.app.screens.dialogs import Busy, LinesScreen
from sealbench_tui.app.screens.result import open_leaderboard, open_result
from sealbench_tui.app.screens.run import RunScreen
from sealbench_tui.app.screens.study import StudyScreen
from sealbench_tui.app.sessions import RunSession
from sealbench_tui.app.survey import Survey, unfinished_runs
from sealbench_tui.app.widgets.bundle_list import BundleList
from sealbench_tui.app.widgets.lines import Lines
from sealbench_tui.app.widgets.new_run_form import NewRunForm
from sealbench_tui.app.widgets.path_list import PathList
from sealbench_tui.app.widgets.study_form import StudyForm
from sealbench_tui.output import FAILED, PASSED, QUIET, WARNING, Line, field, prose
from sealbench_tui.views.analysis import comparisons_lines

STYLES = {"ok": PASSED, "note": WARNING, "missing": FAILED}


class StartScreen(Screen[None]):
    HELP = """Start
  F2 New run   Choose a model and cases with the arrows and Tab, then press
               Enter. The run shows you its evidence at each of four gates.
               Space on several suites puts them in one run and one bundle.
  F3 Resume    Runs and studies that are unfinished. No case is asked twice.
  F4 Bundles   Enter opens one, and checks its seal.
               c on one and then on another compares the two.
               l ranks them all on a leaderboard.
  F5 Machine   What this machine has and lacks, and the fix.
  F6 Study     Many models on many suites, into one leaderboard. Space chooses
               them; f keeps a suite for the finalists. Enter writes the study
               file and starts. With nothing chosen, it runs the file named."""
    AUTO_FOCUS = "#model"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f2", "tab('new')", "New", tooltip="Choose a model and cases for a new run"),
        Binding("f3", "tab('resume')", "Resume", tooltip="List the unfinished runs"),
        Binding("f4", "tab('bundles')", "Bundles", tooltip="Open, check or compare bundles"),
        Binding("f5", "tab('machine')", "Machine", tooltip="Look at this machine again"),
        Binding("f6", "tab('study')", "Study", tooltip="Choose many models and suites"),
        Binding(
            "c",
            "compare",
            "Compare",
            show=False,
            tooltip="Mark this bundle, or compare it with the marked",
        ),
        Binding(
            "l", "rank", "Leaderboard", show=False, tooltip="Put all these bundles on a leaderboard"
        ),
        Binding("q", "app.quit", "Quit"),
    ]

    def __init__(self, survey: Callable[[], Survey]) -> None:
        super().__init__()
        self._survey = survey
        self._marked: Path | None = None
        self._runs = PathList("Unfinished runs", "Or the folder of another", unfinished_runs)
        self._bundles = BundleList()

    def compose(self) -> ComposeResult:
        yield Lines(
            [prose(("sealbench", "bold"), ("  looking at this machine…", QUIET))], id="title"
        )
        with TabbedContent():
            with TabPane("New run", id="new"):
                yield NewRunForm()
            with TabPane("Resume", id="resume"):
                yield self._runs
            with TabPane("Bundles", id="bundles"):
                yield self._bundles
            with TabPane("Machine", id="machine"), VerticalScroll(classes="pane"):
                yield Lines(id="findings")
            with TabPane("Study", id="study"):
                yield StudyForm()
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self._look_around()

    def on_screen_resume(self) -> None:
        tabs = self.query_one(TabbedContent)
        runs, bundles = self._runs.reload(), self._bundles.reload(self._marked)
        tabs.get_tab("resume").label = f"Resume ({runs})" if runs else "Resume"
        tabs.get_tab("bundles").label = f"Bundles ({bundles})" if bundles else "Bundles"

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return (
            action not in ("compare", "rank") or self.query_one(TabbedContent).active == "bundles"
        )

    def on_tabbed_content_tab_activated(self) -> None:
        self.refresh_bindings()

    def action_tab(self, name: str) -> None:
        self.set_focus(None)  # or the focused widget would pull its own tab back
        self.query_one(TabbedContent).active = name
        if name == "machine":
            self._look_around()
            self.query_one(VerticalScroll).focus()
        elif name in ("new", "study"):
            self.query_one("#model" if name == "new" else "#models").focus()
        else:
            (self._runs if name == "resume" else self._bundles).take_focus()

    def action_start(self) -> None:
        if self.query_one(TabbedContent).active == "study":
            self.query_one(StudyForm).submit()
        else:
            self.query_one(NewRunForm).submit()

    def action_compare(self) -> None:
        first, second = self._marked, self._bundles.current
        self._marked = second if first is None else None
        self._bundles.reload(self._marked)
        if first and second and first != second:
            self.app.push_screen(
                Busy("Comparing", lambda _: compare_suites([first, second]), self._compared)
            )

    def action_rank(self) -> None:
        open_leaderboard(self.app, self._bundles.paths)

    def on_new_run_form_submitted(self, event: NewRunForm.Submitted) -> None:
        if self.is_active:  # a second Enter may have been on its way
            self.app.push_screen(RunScreen(RunSession(event.config)))

    def on_study_form_submitted(self, event: StudyForm.Submitted) -> None:
        if self.is_active:
            self.app.push_screen(StudyScreen(event.file))

    def on_path_list_picked(self, event: PathList.Picked) -> None:
        if not self.is_active:
            return
        if event.source is self._runs:
            self._resume(event.path)
        else:
            open_result(self.app, event.path)

    def _resume(self, folder: Path) -> None:
        try:
            plan = StudyFolder(folder).plan()
        except InputError as error:
            self.notify(printable(str(error)), severity="error", markup=False)
            return
        self.app.push_screen(
            StudyScreen(plan.file, folder) if plan else RunScreen(RunSession(folder=folder))
        )

    def _compared(self, by_suite: dict[str, Comparison]) -> None:
        self.app.push_screen(LinesScreen("Comparison", comparisons_lines(by_suite)))

    @work(thread=True, exclusive=True, exit_on_error=False)
    def _look_around(self) -> None:
        try:
            survey = self._survey()
        except Exception as error:
            self.notify(
                f"Could not look at this machine: {error!a}", severity="error", markup=False
            )
            return
        self.app.call_from_thread(self._show_survey, survey)

    def _show_survey(self, survey: Survey) -> None:
        self.query_one(NewRunForm).offer(survey)
        self.query_one(StudyForm).offer(survey)
        self.query_one("#findings", Lines).show(_finding_lines(survey.findings))
        found = {finding.name: finding for finding in survey.findings}
        missing = [finding.name for finding in survey.findings if finding.state == "missing"]
        state = (
            (f"missing {', '.join(missing)}: F5 has the fix", FAILED)
            if missing
            else ("ready", PASSED)
        )
        gpu = found["gpu"].detail if found["gpu"].state == "ok" else "no GPU in use"
        machine = (
            f" · {gpu} · {survey.machine.cores} cores, {survey.machine.memory_mib / 1024:.0f} GiB"
        )
        self.query_one("#title", Lines).show(
            [prose(("sealbench  ", "bold"), state, (machine, QUIET))]
        )


def _finding_lines(findings: list[Diagnostic]) -> Iterator[Line]:
    for finding in findings:
        fix = f"\nFix: {finding.fix}" if finding.fix else ""
        yield field(
            finding.name, (f"{finding.state}: ", STYLES[finding.state]), finding.detail + fix
        )
