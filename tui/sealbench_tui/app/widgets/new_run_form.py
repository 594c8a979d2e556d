"""The choice of a model and of cases."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.widgets import Button, Input, Label, OptionList

from sealbench.catalog import Listing
from sealbench.suites import all_suites
from sealbench.suites.source import CLONE
from sealbench_tui.app.survey import Survey
from sealbench_tui.app.widgets.lines import Lines
from sealbench_tui.app.widgets.marked_list import MarkedList
from sealbench_tui.choices import CasesChoice, ModelChoice, RunChoices, typed_path
from sealbench_tui.output import FAILED, PASSED, QUIET, WARNING, field, line

SUITES = {suite.name: suite for suite in all_suites()}
# No profile or suite has a space in its name.
GGUF, ENDPOINT, CHECKOUT, FILE = "a file", "an endpoint", "a checkout", "a prompt file"
OTHER_CHOICES = {
    GGUF: ("A GGUF file", "Served with settings that suit its header."),
    ENDPOINT: ("An endpoint", "Any OpenAI-compatible server. Its key comes from OPENAI_API_KEY."),
    CHECKOUT: ("Official: from a checkout", f"CyberSecEval's own cases. For a checkout:\n{CLONE}"),
    FILE: (
        "Official: a file or a bundle",
        "Upstream's prompt file, or the exact cases of a bundle.",
    ),
}
INPUTS = {GGUF: ["gguf"], ENDPOINT: ["url", "label"], CHECKOUT: ["checkout"], FILE: ["prompts"]}


class Choice(MarkedList):
    """The highlighted line is the choice. A click only chooses; Enter starts."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "screen.start", "Start", tooltip="Begin the run with these choices"),
    ]


class NewRunForm(Vertical):
    @dataclass
    class Submitted(Message):
        choices: RunChoices

    def __init__(self) -> None:
        super().__init__()
        self._profiles: dict[str, Listing] = {}
        self._model, self._cases = Choice("Model", "model"), Choice("Cases", "cases")

    def compose(self) -> ComposeResult:
        with Horizontal(id="choices"):
            with Vertical():
                yield self._model
                yield Input(placeholder="Path of the .gguf file", id="gguf", compact=True)
                yield Input(placeholder="http://127.0.0.1:8080/v1", id="url", compact=True)
                yield Input(placeholder="The server's name for the model", id="label", compact=True)
            with Vertical():
                yield self._cases
                yield Input(placeholder="Folder of the checkout", id="checkout", compact=True)
                yield Input(placeholder="Path of the .json or .zip", id="prompts", compact=True)
        yield Lines(id="about", label_width=5)
        with Horizontal(id="options"):
            yield Label("Limit")
            yield Input(placeholder="all", id="limit", restrict=r"[0-9]{0,6}", compact=True)
            yield Label("Passes")
            yield Input(placeholder="1", id="epochs", restrict=r"[0-9]{0,3}", compact=True)
            yield Label("Shuffle")
            yield Input(placeholder="no seed", id="shuffle", restrict=r"[0-9]{0,9}", compact=True)
            yield Button("Start (Enter)", variant="primary", compact=True)

    def on_mount(self) -> None:
        labels = {name: line(f"Built in: {name}") for name in SUITES}
        labels |= {key: line(OTHER_CHOICES[key][0]) for key in (CHECKOUT, FILE)}
        self._cases.offer(labels, "canary")
        self._describe()

    def offer(self, survey: Survey) -> None:
        chosen = self._model.chosen
        self._profiles = {listing.name: listing for listing in survey.profiles}
        labels = {p.name: line(f"{p.name:<17} ", _fit_mark(p)) for p in survey.profiles}
        labels |= {key: line(OTHER_CHOICES[key][0]) for key in (GGUF, ENDPOINT)}
        self._model.offer(labels, chosen if chosen in labels else survey.suggested)

    @on(Button.Pressed)
    @on(Input.Submitted)
    def submit(self) -> None:
        model, cases = self._model.chosen, self._cases.chosen
        if not model:
            self.notify("Still looking at this machine. Try again in a moment.")
            return
        needed = [self._input(name) for choice in (model, cases) for name in INPUTS.get(choice, [])]
        if empty := [field for field in needed if not field.value.strip()]:
            empty[0].focus()
            return
        values = {field.id: field.value.strip() for field in needed}
        numbers = {
            n: int(text) for n in ("limit", "epochs", "shuffle") if (text := self._input(n).value)
        }

        def path(name: str) -> Path | None:
            return typed_path(values[name]) if name in values else None

        choices = RunChoices(
            ModelChoice(
                model if model in self._profiles else None, path("gguf"), values.get("url")
            ),
            CasesChoice(
                cases if cases in SUITES else "canary",
                path("prompts"),
                path("checkout"),
                limit=numbers.get("limit"),
                epochs=numbers.get("epochs", 1),
                shuffle=numbers.get("shuffle"),
            ),
            label=values.get("label"),
        )
        self.post_message(self.Submitted(choices))

    @on(OptionList.OptionHighlighted)
    def _describe(self) -> None:
        model, cases = self._model.chosen, self._cases.chosen
        for choice, names in INPUTS.items():
            for name in names:
                self._input(name).display = choice in (model, cases)
        about = {key: description for key, (_, description) in OTHER_CHOICES.items()}
        about |= {
            p.name: f"{p.description}\nHere: {p.detail}.".strip() for p in self._profiles.values()
        }
        own = "sealbench's own cases, so not a CyberSecEval score."
        about_cases = (
            f"{SUITES[cases].description}.\n{own}" if cases in SUITES else about.get(cases, "")
        )
        self.query_one(Lines).show(
            [field("Model", about.get(model, "")), field("Cases", about_cases)]
        )

    def _input(self, name: str) -> Input:
        return self.query_one(f"#{name}", Input)


def _fit_mark(listing: Listing) -> tuple[str, str]:
    if listing.fits:
        return ("fits, CPU only", WARNING) if listing.lacks_gpu else ("fits", PASSED)
    return ("fit unknown", QUIET) if listing.fits is None else ("does not fit", FAILED)
