"""A run on its way through the gates. The person sees each one's evidence, and decides."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import Screen
from textual.widgets import Button, Footer, Input

from sealbench.api import Decision
from sealbench.base.progress import Notice, Progress
from sealbench.base.text import printable
from sealbench.records.events import GateBegan, MultiSuiteResult, RunResult, SuiteBegan
from sealbench.records.folder import SERVER_LOG
from sealbench.records.gates import Check, Gate, GateResult
from sealbench.records.sample import Sample
from sealbench_profiles import gpu_memory_in_use
from sealbench_tui.app.screens.dialogs import Confirm, TextScreen
from sealbench_tui.app.screens.result import open_result
from sealbench_tui.app.sessions import RunSession
from sealbench_tui.app.task import Failed, Finished, News, Question, Task
from sealbench_tui.app.widgets.gate_steps import GateSteps
from sealbench_tui.app.widgets.lines import Lines
from sealbench_tui.app.widgets.progress_line import ProgressLine
from sealbench_tui.app.widgets.run_evidence import RunEvidence
from sealbench_tui.output import FAILED, PASSED, WARNING, Line, field, prose

LOG_TAIL_BYTES = 200_000
NEWS_AT_A_TIME = 400
BUTTONS = {
    Decision.GO_ON: "Go on (Enter)",
    Decision.FIX: "Apply the fix (f)",
    Decision.RETRY: "Try again (r)",
    Decision.FORCE: "Force (x)",
    Decision.GIVE_UP: "Give up (u)",
    Decision.STOP: "Leave (Esc)",
}


class RunScreen(Screen[None]):
    HELP = """A run
  Preflight proves the sandbox, the server and the shape of a reply.
  Single takes one case through the whole path.
  Subset asks ten cases, and forecasts the rest.
  Full asks the rest, and seals the bundle.

  A gate stops a broken measurement, never a weak model.
  "So far" is upstream's scoring. The floor is what a fixed answer gets.
  Leaving loses nothing: the run is then listed under Resume."""
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("g", "decide('go_on')", "Go on", tooltip="Begin the next gate"),
        Binding("f", "decide('fix')", "Fix", tooltip="Apply the change of settings, and try again"),
        Binding("r", "decide('retry')", "Retry", tooltip="Begin the gates again, as things are"),
        Binding("x", "decide('force')", "Force", tooltip="Go past this gate; the bundle says so"),
        Binding(
            "u", "decide('give_up')", "Give up", tooltip="Seal the failing cases as unanswered"
        ),
        Binding("p", "pause", "Pause", tooltip="Ask no new case until you press it again"),
        Binding("l", "log", "Log", tooltip="Show the end of llama-server's log"),
        Binding("escape", "leave", "Leave", tooltip="Stop the run, to resume it later"),
    ]

    def __init__(self, session: RunSession) -> None:
        super().__init__()
        self.is_working = False
        self._session = session
        self._gate: Gate | None = None
        self._offered: Sequence[Decision] = ()
        self._progress = Progress("Getting ready")
        self._after_leaving: Callable[[], object] = self.dismiss
        self._evidence = RunEvidence()

    def compose(self) -> ComposeResult:
        yield GateSteps()
        yield self._evidence
        with Vertical(id="decision"):
            with VerticalScroll(can_focus=False):
                yield Lines(id="finding", label_width=8)
            with Horizontal(classes="buttons"):
                for decision, label in BUTTONS.items():
                    yield Button(label, id=decision, compact=True)
        yield ProgressLine()
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self._start_work()
        self.set_interval(0.05, self._read_news)
        self.set_interval(2, self._look_at_gpu)

    def on_unmount(self) -> None:
        self._work_task.cancel()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "decide":
            return parameters[0] in self._offered
        if action == "pause":
            return self._is_asking and not self._work_task.stopping
        if action == "log":
            return self._session.folder is not None and os.path.isfile(
                self._session.folder / SERVER_LOG
            )
        return True

    def on_button_pressed(self, event: Button.Pressed) -> None:
        if event.button.id in self._offered:
            self.action_decide(str(event.button.id))

    def action_decide(self, name: str) -> None:
        if name == Decision.STOP:
            self.action_leave()
        elif name == Decision.FORCE:
            consequence = "The score may measure the fault, not the model. The bundle will say so."
            question = Confirm(f"Go past the {self._gate} gate?", consequence, "Force")
            self.app.push_screen(
                question, lambda yes: self._answer(Decision.FORCE) if yes else None
            )
        elif self.is_working:
            self._answer(Decision(name))
        else:
            self._start_work()

    def action_pause(self) -> None:
        assert self._gate
        self._work_task.paused = not self._work_task.paused
        self.query_one(GateSteps).show(
            self._gate, "paused" if self._work_task.paused else "running"
        )
        self._show_progress()

    def action_log(self) -> None:
        assert self._session.folder
        try:
            with (self._session.folder / SERVER_LOG).open("rb") as log:
                log.seek(max(0, log.seek(0, 2) - LOG_TAIL_BYTES))
                text = log.read().decode(errors="replace")
        except OSError as error:
            text = str(error)
        self.app.push_screen(TextScreen("Server log", text, at_end=True))

    def action_leave(self) -> None:
        self.leave(then=self._after_leaving)  # which is to quit, if that was asked for first

    def leave(self, then: Callable[[], object]) -> None:
        """The first time, a reply that is under way may finish. The second time, it is dropped."""
        self._after_leaving = then
        if not self.is_working:
            then()
            return
        if self._is_asking and not self._work_task.stopping:
            self._work_task.stop()
        else:
            self._work_task.cancel()
        self._ask([], ())

    @property
    def _is_asking(self) -> bool:
        return self.is_working and not self._offered and self._gate not in (None, Gate.PREFLIGHT)

    def _start_work(self) -> None:
        self._work_task, self.is_working = Task(self._session.work), True
        self._work_task.start()
        self._ask([], ())

    def _answer(self, decision: Decision) -> None:
        self._work_task.paused = False
        self._work_task.answer(decision)
        self._progress = Progress("Going on")
        self._ask([], ())

    def _ask(self, finding: list[Line], offered: Sequence[Decision]) -> None:
        self._offered = offered
        self.query_one("#finding", Lines).show(finding)
        self.query_one("#decision").display = bool(offered)
        self.query_one(ProgressLine).display = not offered
        for button in self.query(Button):
            button.display = button.id in offered
        if offered and not isinstance(self.focused, Input):  # or typing would decide
            self.query_one(f"#{offered[0]}").focus()
        elif not offered:
            self._focus_evidence()
            self._show_progress()
        self.refresh_bindings()

    def _focus_evidence(self) -> None:
        self.set_focus(self._evidence.table.rows if self._evidence.current == "many" else None)

    def _show_progress(self) -> None:
        progress = self._progress
        if self._work_task.cancelled:
            progress = Progress("Stopping")
        elif self._work_task.stopping:
            progress = Progress("Storing the reply under way; Esc again drops it")
        elif self._work_task.paused:
            progress = Progress("Paused; p goes on. Done:", progress.done, progress.total)
        self.query_one(ProgressLine).show(progress)

    def _read_news(self) -> None:
        results: list[Sample] = []
        shown = self._progress
        for news in self._work_task.news(NEWS_AT_A_TIME):
            if isinstance(news, Sample):
                results.append(news)
            elif isinstance(news, Progress):
                self._progress = news
            else:
                self._add_results(results)
                self._take(news)
        self._add_results(results)
        if self._progress != shown:
            self._show_progress()

    def _add_results(self, results: list[Sample]) -> None:
        if results and self._session.plan:
            self._evidence.add_results(self._session.plan, results)
        results.clear()

    def _take(self, news: News) -> None:
        if isinstance(news, SuiteBegan):
            self._session.plan = news.plan
            self.query_one(GateSteps).show(Gate.PREFLIGHT, "waiting")
            self._evidence.begin(Gate.PREFLIGHT)
            if news.of > 1:
                self.notify(f"Suite {news.number} of {news.of}: {news.name}", markup=False)
        elif isinstance(news, GateBegan):
            self._gate = news.gate
            self.query_one(GateSteps).show(news.gate, "running")
            self._evidence.begin(news.gate)
            self._ask([], ())
        elif isinstance(news, Check):
            self._evidence.add_check(news)
        elif isinstance(news, GateResult):
            self.query_one(GateSteps).show(news.name, news.state)
        elif isinstance(news, Notice):
            self.notify(printable(news.text[:400]), markup=False)
        elif isinstance(news, Question) and not self._work_task.stopping:
            self._ask(list(_gate_lines(news.gate)), news.offered)
        elif isinstance(news, Failed) and not self._work_task.stopping:
            self.is_working = False
            finding = [
                prose(("The run cannot go on. Stored replies are kept.", FAILED)),
                prose(news.message),
            ]
            self._ask(finding, (Decision.RETRY, Decision.STOP))
        elif isinstance(news, Finished | Failed):
            self.is_working = False
            self._finish(news.value if isinstance(news, Finished) else None)

    def _finish(self, outcome: object) -> None:
        while self.app.screen is not self:  # a case, the log or the help lies over it
            self.app.pop_screen()
        if self._work_task.stopping:
            self._after_leaving()
        elif isinstance(outcome, RunResult | MultiSuiteResult) and outcome.bundle:
            self.dismiss()
            open_result(self.app, outcome.bundle, self._session.plan)
        elif isinstance(
            outcome, RunResult | MultiSuiteResult
        ):  # the sandbox failed on the controls
            last = outcome if isinstance(outcome, RunResult) else [*outcome.outcomes.values()][-1]
            self._ask(list(_gate_lines(last.summary.gates[-1])), (Decision.RETRY, Decision.STOP))

    @work(thread=True, exclusive=True, exit_on_error=False)
    def _look_at_gpu(self) -> None:
        self.app.call_from_thread(self._evidence.show_gpu_memory, gpu_memory_in_use())


def _gate_lines(gate: GateResult) -> Iterator[Line]:
    title = f"{gate.name.capitalize()} {gate.state}"
    if gate.open:
        yield prose((f"{title}: ", PASSED if gate.passed else WARNING), gate.evidence)
        return
    yield prose((f"{title}: {gate.failure}", FAILED))
    yield field("Evidence", gate.evidence)
    yield field("Fix", gate.fix or "")
