"""Runs or bundles to pick from, and a field for one that lies elsewhere."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message
from textual.widgets import Input, OptionList
from textual.widgets.option_list import Option

from sealbench_tui.app.widgets.new_run_form import typed_path
from sealbench_tui.output import line


class PathList(Vertical):
    @dataclass
    class Picked(Message):
        source: "PathList"
        path: Path

    def __init__(
        self, id: str, title: str, placeholder: str, find: Callable[[], list[Path]]
    ) -> None:
        super().__init__(id=id)
        self._find, self._title = find, title
        self._paths: list[Path] = []
        self._list = OptionList()
        self._typed = Input(placeholder=placeholder, compact=True)

    def compose(self) -> ComposeResult:
        yield self._list
        yield self._typed

    @property
    def current(self) -> Path | None:
        if self._typed.has_focus and self._typed.value.strip():
            return typed_path(self._typed.value)
        return None if self._list.highlighted is None else self._paths[self._list.highlighted]

    def take_focus(self) -> None:
        (self._list if self._paths else self._typed).focus()

    def reload(self, marked: Path | None = None) -> int:
        position, self._paths = self._list.highlighted or 0, self._find()
        notes = {
            path: "  (A: now pick the other)" if path == marked else "" for path in self._paths
        }
        self._list.set_options(
            Option(line(f"{path}", (notes[path], "bold"))) for path in self._paths
        )
        self._list.highlighted = min(position, len(self._paths) - 1) if self._paths else None
        self._list.border_title = self._title + ("" if self._paths else ": none here")
        return len(self._paths)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.post_message(self.Picked(self, self._paths[event.option_index]))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.value.strip():
            self.post_message(self.Picked(self, typed_path(event.value)))
