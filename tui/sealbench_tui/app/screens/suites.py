"""A bundle of several suites: each one's verdict, to pick from."""

from collections.abc import Callable, Mapping
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Footer, OptionList

from sealbench.records.summary import Summary
from sealbench_tui.app.widgets.lines import Lines
from sealbench_tui.app.widgets.path_list import Paths
from sealbench_tui.output import QUIET, line, prose
from sealbench_tui.views.summary import earned_text, summary_lines


class SuitesScreen(Screen[None]):
    HELP = """Several suites
  They measure different things, so there is no average.
  Enter opens one, with its conditions and cases."""
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Back")]

    def __init__(
        self, bundle_id: str, summaries: Mapping[str, Summary], open_suite: Callable[[str], None]
    ) -> None:
        super().__init__()
        self._bundle_id, self._summaries, self._open_suite = bundle_id, summaries, open_suite
        self._list = Paths("Suites, and what the model earned on each")

    def compose(self) -> ComposeResult:
        yield Lines([prose((self._bundle_id, QUIET))], id="title")
        yield self._list
        yield Lines(id="chosen", label_width=9)
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        labels = {
            name: line(f"{name:<30}", earned_text(each.earned) if each.verdict else "no score")
            for name, each in self._summaries.items()
        }
        self._list.offer(labels, "")

    def on_option_list_option_highlighted(self) -> None:
        self.query_one("#chosen", Lines).show(summary_lines(self._summaries[self._list.chosen]))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if self.is_active:
            self._open_suite(str(event.option_id))
