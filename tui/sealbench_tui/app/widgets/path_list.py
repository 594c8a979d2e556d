"""Runs or bundles to pick from, and a field for one that lies elsewhere."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.message import Message
from textual.widgets import Input, OptionList

from sealbench.run.model_options import typed_path
from sealbench_tui.app.widgets.marked_list import MarkedList
from sealbench_tui.output import line


class Paths(MarkedList):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "select", "Open")]


class PathList(Vertical):
    @dataclass
    class Picked(Message):
        source: "PathList"
        path: Path

    def __init__(
        self, title: str, placeholder: str, find: Callable[[], list[Path]], hint: str = ""
    ) -> None:
        super().__init__()
        self._find, self._hint = find, hint
        self._list = Paths(title)
        self._typed = Input(placeholder=placeholder, compact=True)
        self._added: list[Path] = []
        self.marked: Path | None = None

    def compose(self) -> ComposeResult:
        yield self._list
        yield self._typed

    @property
    def current(self) -> Path | None:
        return Path(self._list.chosen) if self._list.chosen else None

    @property
    def paths(self) -> list[Path]:
        return list(dict.fromkeys([*self._added, *self._find()]))

    def take_focus(self) -> None:
        (self._list if self._list.option_count else self._typed).focus()

    def labels(self, paths: Sequence[Path]) -> list[Text]:
        return [line(str(path)) for path in paths]

    def reload(self, marked: Path | None = None) -> int:
        paths, self.marked = self.paths, marked
        marks, unmarked = {marked: "A "}, "  " * bool(marked)
        labels = zip(paths, self.labels(paths), strict=True)
        self._list.offer(
            {str(p): line((marks.get(p, unmarked), "bold")) + text for p, text in labels},
            self._list.chosen,
        )
        hint = "now press c on the other" if marked else self._hint
        self._list.border_subtitle = hint if paths else "none in this folder or in runs/"
        return len(paths)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.post_message(self.Picked(self, Path(str(event.option_id))))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.value.strip():
            path = typed_path(event.value)
            if os.path.exists(path):
                self._added.insert(0, path)  # so that it can be compared too
            self.post_message(self.Picked(self, path))
