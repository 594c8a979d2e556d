"""Small screens that lie over another: a text, a question, and work in progress."""

from collections.abc import Callable, Iterable
from typing import ClassVar, Generic, TypeVar, cast

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Button, Footer

from sealbench.base.progress import Progress
from sealbench.records.events import OnEvent
from sealbench_tui.app.task import Failed, Finished, Task
from sealbench_tui.app.widgets.lines import Lines
from sealbench_tui.app.widgets.progress_line import ProgressLine
from sealbench_tui.app.widgets.text_pane import TextPane
from sealbench_tui.output import FAILED, Line, prose

Value = TypeVar("Value")


class TextScreen(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Close")]

    def __init__(self, title: str, text: str, at_end: bool = False) -> None:
        super().__init__()
        self._pane = TextPane(title, text, at_end=at_end)

    def compose(self) -> ComposeResult:
        yield self._pane
        yield Footer(compact=True, show_command_palette=False)


class LinesScreen(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Close")]

    def __init__(self, title: str, lines: Iterable[Line]) -> None:
        super().__init__()
        self._title, self._lines = title, list(lines)

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="pane") as pane:
            pane.border_title = self._title
            yield Lines(self._lines)
        yield Footer(compact=True, show_command_palette=False)


class Confirm(ModalScreen[bool]):
    AUTO_FOCUS = "#no"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)", "Yes"),
        Binding("n,escape", "dismiss(False)", "No"),
    ]

    def __init__(self, question: str, consequence: str, yes: str) -> None:
        super().__init__()
        self._lines, self._yes = [prose((question, "bold")), prose(consequence)], yes

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Lines(self._lines)
            with Horizontal(classes="buttons"):
                yield Button("No (n)", id="no", compact=True)
                yield Button(f"{self._yes} (y)", id="yes", variant="warning", compact=True)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.id == "yes")


class Busy(ModalScreen[None], Generic[Value]):
    """Does slow work, then closes and hands on its result. An error stays here, to be read."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close", "Close")]

    def __init__(
        self, title: str, work: Callable[[OnEvent], Value], then: Callable[[Value], object]
    ) -> None:
        super().__init__()
        self._title, self._then = title, then
        self._work_task = Task(lambda task: work(task.on_event))

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog", can_focus=False):
            yield Lines([prose((self._title, "bold"))])
            yield ProgressLine()
            with Horizontal(classes="buttons"):
                yield Button("Close (Esc)", compact=True)

    def on_mount(self) -> None:
        self._work_task.start()
        self.set_interval(0.05, self._read_news)

    def on_button_pressed(self) -> None:
        self.action_close()

    def action_close(self) -> None:
        self._work_task.cancel()
        self.dismiss()

    def _read_news(self) -> None:
        if not self.is_active:
            return  # help or the palette lies over it
        progress = None
        for news in self._work_task.news(at_most=5000):
            if isinstance(news, Progress):
                progress = news
            elif isinstance(news, Failed):
                self.query_one(Lines).show(
                    [prose((f"{self._title}: failed", FAILED)), prose(news.message)]
                )
                self.query_one(ProgressLine).display = False
            elif isinstance(news, Finished):
                self.dismiss()
                self._then(cast(Value, news.value))
                return
        if progress:
            self.query_one(ProgressLine).show(progress)
