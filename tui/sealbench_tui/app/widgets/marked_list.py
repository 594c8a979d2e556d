"""A list whose current line carries a mark, so that it shows without colour or focus."""

from collections.abc import Mapping

from rich.text import Text
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from sealbench_tui.output import line


class MarkedList(OptionList):
    def __init__(self, title: str, id: str | None = None) -> None:
        super().__init__(id=id)
        self.border_title = title
        self._labels: Mapping[str, Text] = {}
        self._marked = ""

    @property
    def chosen(self) -> str:
        option = self.highlighted_option
        return str(option.id) if option else ""

    def offer(self, labels: Mapping[str, Text], chosen: str) -> None:
        """Falls back on the first line if `chosen` is not among them."""
        self._labels = labels
        self.set_options(Option(line("○ ") + label, id=key) for key, label in labels.items())
        self.highlighted = list(labels).index(chosen) if chosen in labels else 0 if labels else None
        self.on_option_list_option_highlighted()

    def relabel(self, label: Text) -> None:
        """Of the current line."""
        self._labels = {**self._labels, self.chosen: label}
        self.on_option_list_option_highlighted()

    def on_option_list_option_highlighted(self) -> None:
        for key, mark in ((self._marked, "○ "), (self.chosen, "● ")):
            if key in self._labels:
                self.replace_option_prompt(key, line(mark) + self._labels[key])
        self._marked = self.chosen
