"""The choice of a study's models and suites. It writes the file that the command would take."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import ClassVar

import tomli_w
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.widgets import Button, Input, Label

from sealbench.base.errors import InputError
from sealbench.base.storage import Record, write_atomically
from sealbench.base.text import printable
from sealbench.run.model_options import pairs_of, split_at_commas, typed_path, typed_value
from sealbench.study.file import name_for
from sealbench.study.tables import key_of
from sealbench_tui.app.survey import Survey
from sealbench_tui.app.widgets.marked_list import MarkedList
from sealbench_tui.app.widgets.new_run_form import SUITES, model_labels
from sealbench_tui.app.widgets.text_pane import TextPane
from sealbench_tui.output import PASSED, line

RULE_INPUTS = {
    "within": "Finalists: points behind ≤",
    "max_false_alarms": "false alarms ≤",
    "min_completion": "completed ≥",
}
EVERYONE, FINALISTS = "[x] ", "[f] "
NOTHING_CHOSEN = """\
Space chooses models and suites, and f keeps a suite for the finalists.
Or choose none, and name a study file that you already have."""


class Ticks(MarkedList):
    """A list of which several lines are chosen, in the order in which that was done."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "space",
            f"tick('{EVERYONE}')",
            "Choose",
            show=False,
            tooltip="Put it in the study, or out",
        ),
        Binding("enter", "screen.start", "Start", tooltip="Write the file, and begin the study"),
    ]

    class Changed(Message):
        pass

    def __init__(self, title: str, id: str) -> None:
        super().__init__(title, id)
        self.ticks: dict[str, str] = {}
        self._names: dict[str, Text] = {}

    def add(self, names: dict[str, Text], chosen: str = "") -> None:
        self._names |= names
        self.offer({key: self._label(key) for key in self._names}, chosen or self.chosen)

    def action_tick(self, mark: str) -> None:
        if self.chosen:
            if self.ticks.pop(self.chosen, None) != mark:
                self.ticks[self.chosen] = mark
            self.relabel(self._label(self.chosen))
            self.post_message(self.Changed())

    def _label(self, key: str) -> Text:
        return line((self.ticks[key], PASSED) if key in self.ticks else "[ ] ") + self._names[key]


class SuiteTicks(Ticks):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "f",
            f"tick('{FINALISTS}')",
            "Finalists",
            show=False,
            tooltip="Keep it for the finalists",
        ),
    ]


class StudyForm(Vertical):
    @dataclass
    class Submitted(Message):
        file: Path

    def __init__(self) -> None:
        super().__init__()
        self._models, self._suites = Ticks("Models", "models"), SuiteTicks("Suites", "suites")
        self._typed: dict[str, Record] = {}  # the tables of the models that are in no list
        self._written: Path | None = None
        self._preview = TextPane("The study file", NOTHING_CHOSEN)

    def compose(self) -> ComposeResult:
        with Horizontal(id="ticks"):
            yield self._models
            yield self._suites
        another = "Another model, then Enter: a .gguf or .toml file, or URL,model=NAME"
        yield Input(placeholder=another, id="another", compact=True)
        with Horizontal(classes="fields"):
            for name, label in RULE_INPUTS.items():
                yield Label(label)
                usual = "any" if name == "within" else "any %"
                yield Input(placeholder=usual, id=name, restrict=r"\d{0,3}\.?\d?", compact=True)
        with Horizontal(classes="fields"):
            yield Label("Limit")
            yield Input(placeholder="all", id="study-limit", restrict=r"[0-9]{0,6}", compact=True)
            yield Label("Epochs")
            yield Input(placeholder="1", id="study-epochs", restrict=r"[0-9]{0,3}", compact=True)
            yield Label("Judge")
            yield Input(placeholder="if a suite needs one", id="study-judge", compact=True)
        with Horizontal(classes="fields"):
            yield Label("File")
            yield Input(_unused_name(), id="study-file", compact=True)
            yield Button("Start (Enter)", variant="primary", compact=True)
        yield self._preview

    def on_mount(self) -> None:
        self._models.border_subtitle = "Space chooses"
        self._suites.border_subtitle = "f: only for the finalists"
        self._suites.add({name: line(name) for name in SUITES}, "blueteam")

    def offer(self, survey: Survey) -> None:
        self._models.add(model_labels(survey, width=13), self._models.chosen or survey.suggested)

    @on(Input.Submitted, "#another")
    def _add_model(self, event: Input.Submitted) -> None:
        if not (text := event.value.strip()):
            self.submit()
            return
        try:
            self._typed[text] = table = _table_of(text)
        except InputError as error:
            self.notify(printable(str(error)), severity="error", markup=False)
            return
        self._models.add({text: line(_usual_name(table))}, text)
        if text not in self._models.ticks:
            self._models.action_tick(EVERYONE)
        event.input.clear()

    @on(Ticks.Changed)
    @on(Input.Changed)
    def _show_file(self) -> None:
        chosen = self._models.ticks or self._suites.ticks
        self._preview.show("\n".join(self._tables()) if chosen else NOTHING_CHOSEN)

    @on(Button.Pressed)
    @on(Input.Submitted, ".fields Input")
    def submit(self) -> None:
        try:
            self.post_message(self.Submitted(self._saved()))
        except (InputError, OSError) as error:
            self.notify(printable(str(error)), severity="error", markup=False)

    def _saved(self) -> Path:
        """Write the study's file. With nothing chosen, it is one that exists."""
        path = typed_path(self._value("study-file"))
        if not (self._models.ticks or self._suites.ticks) and os.path.isfile(path):
            return path
        if not (self._models.ticks and self._suites.ticks):
            raise InputError("Choose at least one model and one suite, with Space.")
        if os.path.lexists(path) and path != self._written:
            raise InputError(
                f"{path} exists. Name another file, or choose nothing to run that one."
            )
        write_atomically(path, "\n".join(self._tables()).encode())
        self._written = path
        return path

    def _tables(self) -> Iterator[str]:
        numbers = {n: int(text) for n in ("limit", "epochs") if (text := self._value(f"study-{n}"))}
        for name, mark in self._suites.ticks.items():
            judge = SUITES[name].roles and self._value("study-judge")
            rest = {"judge": judge, "finalists_only": mark == FINALISTS}
            table = {"name": name, **numbers, **{k: value for k, value in rest.items() if value}}
            yield f"[[suites]]\n{tomli_w.dumps(table)}"
        limits = {name: text for name in RULE_INPUTS if (text := self._value(name).rstrip("."))}
        if limits:
            shares = {name: round(float(text) / 100, 4) for name, text in limits.items()}
            yield tomli_w.dumps({"finalists": shares})
        taken: set[str] = set()
        for key in self._models.ticks:
            table = self._typed.get(key, {"profile": key})
            name = name_for(_usual_name(table), taken)
            taken.add(name.lower())
            yield tomli_w.dumps({"models": {name: table}})

    def _value(self, name: str) -> str:
        return self.query_one(f"#{name}", Input).value.strip()


def _table_of(text: str) -> Record:
    """Turn a model, written as --judge takes one, into its table."""
    place, *rest = split_at_commas(text)
    if any("=" not in part for part in rest):  # not quoted, in case it is a key
        raise InputError("After a comma comes NAME=VALUE, such as model=NAME.")
    pairs = {key_of(key): value for key, value in pairs_of(rest, "The model").items()}
    table = {
        k: v if k == "model" or typed_value(v) is None else typed_value(v) for k, v in pairs.items()
    }
    if "://" in place:
        return {"endpoint": place, **table}
    path = typed_path(place)
    source = "gguf" if path.suffix.lower() == ".gguf" else "profile"
    return {source: str(path.absolute()) if os.path.exists(path) else place, **table}


def _usual_name(table: Record) -> str:
    text = str(table.get("model") or next(iter(table.values())))
    return text.rpartition("/")[2].removesuffix(".gguf").removesuffix(".toml")


def _unused_name() -> str:
    names = (f"study{f'-{number}' * (number > 1)}.toml" for number in count(1))
    return next(name for name in names if not os.path.lexists(name))
