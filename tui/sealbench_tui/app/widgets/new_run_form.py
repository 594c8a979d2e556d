"""The choice of a model and of cases."""

import re
import shlex
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, get_args

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.widgets import Button, Input, Label, OptionList, Select

from sealbench.base.errors import InputError
from sealbench.base.text import printable, quote
from sealbench.catalog import Listing, ModelListing
from sealbench.records.plan import ROLE_ORDER
from sealbench.run.config import RunConfig
from sealbench.run.model_options import REQUEST_SETTINGS, pairs_of, typed_path, typed_settings
from sealbench.suites.cases import Facet
from sealbench.suites.registry import all_suites, is_built_in
from sealbench.suites.source import CLONE
from sealbench.suites.suite import Suite
from sealbench_profiles import BACKENDS, RequestSettings
from sealbench_tui.app.survey import Survey
from sealbench_tui.app.widgets.lines import Lines
from sealbench_tui.app.widgets.marked_list import MarkedList
from sealbench_tui.output import FAILED, PASSED, QUIET, WARNING, field, line

SUITES = {suite.name: suite for suite in all_suites()}
# No profile or suite has a space in its name.
GGUF, ENDPOINT, CHECKOUT, FILE = "a file", "an endpoint", "a checkout", "a prompt file"
OWN_SUITE = "a suite file"
OTHER_CHOICES = {
    OWN_SUITE: (
        "Your own suite: a .py file",
        "It runs as your code does. docs/suites.md says how to write one.",
    ),
    GGUF: ("A GGUF file", "Served with settings that suit its header."),
    ENDPOINT: ("An endpoint", "Any OpenAI-compatible server. Its key comes from OPENAI_API_KEY."),
    CHECKOUT: (
        "Official canary: a checkout",
        f"CyberSecEval's own cases. For a checkout:\n{CLONE}",
    ),
    FILE: (
        "A file, a folder or a bundle",
        "Upstream's prompt file, your own cases, or the exact cases of a bundle.\n"
        "For another suite than canary, add suite=NAME below it.",
    ),
}
INPUTS = {
    GGUF: ["gguf"],
    ENDPOINT: ["url", "label"],
    CHECKOUT: ["checkout"],
    FILE: ["prompts"],
    OWN_SUITE: ["suite-file", "more"],
}
STORES = {"ollama": "Ollama", "lmstudio": "LM Studio", "hf": "the Hugging Face cache"}
SET_IN_MORE = ("suite", "upstream", "projector", *ROLE_ORDER)
REQUEST_INPUTS = {
    "temperature": ("Temp", "0.6"),
    "top-p": ("Top-p", "usual"),
    "max-tokens": ("Cap", "usual"),
    "reasoning-effort": ("Effort", "usual"),
}


class Choice(MarkedList):
    """The highlighted line is the choice. A click only chooses; Enter starts."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "screen.start", "Start", tooltip="Begin the run with these choices"),
    ]


class SuiteChoice(Choice):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "space", "add", "Add", tooltip="Put this suite in one run with others, or take it out"
        ),
    ]

    def __init__(self) -> None:
        super().__init__("Cases", "cases")
        self.added: list[str] = []

    @property
    def suites(self) -> list[Suite]:
        return [SUITES[name] for name in self.added or [self.chosen] if name in SUITES]

    def on_mount(self) -> None:
        labels = {name: _suite_label(suite) for name, suite in SUITES.items()}
        canary = {name: labels.pop(name) for name in ("canary", "canary-constraints")}
        checkout, own, file = (
            {key: line(OTHER_CHOICES[key][0])} for key in (CHECKOUT, OWN_SUITE, FILE)
        )
        self.offer(canary | checkout | labels | own | file, "canary")

    def action_add(self) -> None:
        if (name := self.chosen) in SUITES:
            was_added = name in self.added
            self.added = [other for other in self.added if other != name] + [name] * (not was_added)
            self.relabel(_suite_label(SUITES[name]) + line(("" if was_added else " +", PASSED)))
            self.border_subtitle = f"{len(self.added)} in one run" if self.added else ""
            self.post_message(
                self.OptionHighlighted(self, self.get_option(name), self.highlighted or 0)
            )


class NewRunForm(Vertical):
    @dataclass
    class Submitted(Message):
        config: RunConfig

    def __init__(self) -> None:
        super().__init__()
        self._profiles: dict[str, str] = {}  # all that --profile takes, with what to say of it
        self._model, self._cases = Choice("Model", "model"), SuiteChoice()
        self._backend = Select.from_values(BACKENDS, allow_blank=False, compact=True, id="backend")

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
                yield Input(placeholder="Path of the .py file", id="suite-file", compact=True)
                yield Input(placeholder="Path of the .json or .zip", id="prompts", compact=True)
                yield Input(
                    placeholder="Judge: self, a profile, URL,model=X", id="judge", compact=True
                )
                yield Input(placeholder="Optional: NAME=VALUE …", id="more", compact=True)
        yield Lines(id="about", label_width=5)
        with Horizontal(id="request"):
            for name, (label, usual) in REQUEST_INPUTS.items():
                yield Label(label)
                yield Input(placeholder=usual, id=name, compact=True)
            yield Input(placeholder="top-k=20 …", id="other-settings", compact=True)
        with Horizontal(id="options"):
            yield Label("Limit")
            yield Input(placeholder="all", id="limit", restrict=r"[0-9]{0,6}", compact=True)
            yield Label("Epochs")
            yield Input(placeholder="1", id="epochs", restrict=r"[0-9]{0,3}", compact=True)
            yield Label("Shuffle")
            yield Input(placeholder="no seed", id="shuffle", restrict=r"[0-9]{0,9}", compact=True)
            yield Label("Back end")
            yield self._backend
            yield Button("Start (Enter)", variant="primary", compact=True)

    def on_mount(self) -> None:
        self._describe()

    def offer(self, survey: Survey) -> None:
        chosen = self._model.chosen
        self._profiles = {
            p.name: f"{p.description}\nHere: {p.detail}.".strip() for p in survey.profiles
        } | {model.reference: _about_stored(model) for model in survey.models}
        labels = model_labels(survey)
        labels |= {key: line(OTHER_CHOICES[key][0]) for key in (GGUF, ENDPOINT)}
        self._model.offer(labels, chosen if chosen in labels else survey.suggested)

    @on(Button.Pressed)
    @on(Input.Submitted)
    def submit(self) -> None:
        model = self._model.chosen
        if not model:
            self.notify("Still looking at this machine. Try again in a moment.")
            return
        needed = [self._input(name) for name in self._shown()]
        if empty := [each for each in needed if not each.value.strip() and each.id != "more"]:
            empty[0].focus()
            return
        values = {str(each.id): each.value.strip() for each in needed}
        numbers = {
            n: int(text) for n in ("limit", "epochs", "shuffle") if (text := self._input(n).value)
        }

        try:
            more = pairs_of(shlex.split(values.get("more", "")), "The optional line")
            settings = self._request_settings()
        except (ValueError, InputError) as error:
            self.notify(printable(str(error)), severity="error", markup=False)
            return
        values |= {name: more.pop(name) for name in SET_IN_MORE if name in more}
        only = {facet: more.pop(facet).split(",") for facet in get_args(Facet) if facet in more}

        def path(name: str) -> Path | None:
            return typed_path(values[name]) if name in values else None

        suites = [suite.name for suite in self._cases.suites]
        backend = self._backend.value
        own = values.get("suite") or values.get("suite-file")
        self.post_message(
            self.Submitted(
                RunConfig(request=settings).changed(
                    profile=model if model in self._profiles else None,
                    gguf=path("gguf"),
                    projector=path("projector"),
                    backend=None if backend == "auto" else backend,
                    endpoint=values.get("url"),
                    model=values.get("label"),
                    suite=suites or (own and typed_path(own)),
                    prompts=path("prompts"),
                    upstream=path("checkout") or path("upstream"),
                    options=more,
                    **only,
                    **numbers,
                    **{role: values.get(role) for role in ROLE_ORDER},
                )
            )
        )

    def _request_settings(self) -> RequestSettings:
        typed = [f"{n}={text}" for n in REQUEST_INPUTS if (text := self._input(n).value.strip())]
        others = shlex.split(self._input("other-settings").value)
        settings, unknown = typed_settings([*typed, *others], "The request line")
        if unknown:
            known = ", ".join(REQUEST_SETTINGS)
            raise InputError(f"A request has no {quote(min(unknown))}. It has: {known}.")
        return settings

    @on(OptionList.OptionHighlighted)
    def _describe(self) -> None:
        model, cases = self._model.chosen, self._cases.chosen
        for each in self.query_one("#choices").query(Input):
            each.display = each.id in self._shown()
        about = {key: description for key, (_, description) in OTHER_CHOICES.items()}
        about |= self._profiles
        about_cases = _about(SUITES[cases]) if cases in SUITES else about.get(cases, "")
        self.query_one(Lines).show(
            [field("Model", about.get(model, "")), field("Cases", about_cases)]
        )

    def _shown(self) -> list[str]:
        """The inputs that the choices call for."""
        suites, cases = self._cases.suites, "" if self._cases.added else self._cases.chosen
        names = [*INPUTS.get(self._model.chosen, []), *INPUTS.get(cases, [])]
        names += ["judge"] * any(suite.roles for suite in suites)
        return names + ["more"] * (cases == FILE or any(not s.discounts_controls for s in suites))

    def _input(self, name: str) -> Input:
        return self.query_one(f"#{name}", Input)


def model_labels(survey: Survey, width: int = 17) -> dict[str, Text]:
    """Give each model that is at hand a line, under the name that --profile takes."""
    labels = {p.name: line(f"{p.name:<{width}} ", _fit_mark(p)) for p in survey.profiles}
    runnable_first = sorted(survey.models, key=lambda model: not model.fits)
    return labels | {model.reference: _stored_label(model, width) for model in runnable_first}


def _suite_label(suite: Suite) -> Text:
    return line(
        f"Built in: {suite.name}" if suite.revision and is_built_in(suite.name) else suite.name
    )


def _about(suite: Suite) -> str:
    if suite.discounts_controls and is_built_in(suite.name):
        return f"{suite.description}.\nsealbench's own cases, so not a CyberSecEval score."
    names = [*suite.facet_fields, *suite.offers, *(r for r in suite.roles if r != "judge")]
    whose = "sealbench's own" if suite.revision else "CyberSecEval's"
    whose = whose if is_built_in(suite.name) else "An installed package's"
    names += [] if suite.revision else ["upstream"]
    names += ["projector"] if "image_url" in suite.offers else []
    return f"{suite.description}.\n{whose} cases. Optional: {'=, '.join(names)}="


def _fit_mark(listing: Listing) -> tuple[str, str]:
    if listing.fits:
        return ("fits, CPU only", WARNING) if listing.lacks_gpu else ("fits", PASSED)
    return ("fit unknown", QUIET) if listing.fits is None else ("does not fit", FAILED)


def _stored_label(model: ModelListing, width: int) -> Text:
    name = re.sub(r"(?i)^[^:]*/|-gguf(?=:)", "", model.name)  # the pane is narrow
    mark = ("fits", PASSED) if model.fits else ("cannot run", FAILED)
    return line(f"{name:<{width}} ", mark)


def _about_stored(model: ModelListing) -> str:
    # More would push the form off a small screen. Starting the run shows it whole.
    detail = textwrap.shorten(f"{model.detail.removesuffix('.')}.", 125, placeholder=" …")
    return f"{model.name}, in {STORES[model.store]}\nHere: {detail}"
