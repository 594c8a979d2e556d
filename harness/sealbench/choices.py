"""What a person asks for, by options, in the app or in Python, and the plan that it comes to."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from sealbench.case_files import attached, load_cases, open_suite
from sealbench.cases import Cases, Selection
from sealbench.errors import InputError
from sealbench.events import OnEvent, as_events
from sealbench.faults import Role
from sealbench.model_choice import ModelChoice, asked_as, pairs_of, resolve_roles
from sealbench.request import ResponseFormat
from sealbench.results.collection import parts_of
from sealbench.results.sealed import cases_of_bundle, is_bundle, suite_of_bundle
from sealbench.runs.plan import Plan, make_plan
from sealbench.storage import from_options
from sealbench.suites import find_suite
from sealbench.suites.source import Source
from sealbench.suites.suite import Suite
from sealbench.text import quote
from sealbench.upstream.checkout import open_checkout
from sealbench.upstream.generate import official_cases
from sealbench.verifier.verifier import Verifier
from sealbench_profiles import (
    RequestSettings,
)


@dataclass(frozen=True)
class CasesChoice:
    suite: str = "canary"
    prompts: Path | None = None
    upstream: Path | None = None
    options: Sequence[str] = ()
    only: Mapping[str, Sequence[str] | None] = field(default_factory=dict)
    limit: int | None = None
    epochs: int | None = None  # 1, or as many as a bundle has
    shuffle: int | None = None

    def resolve(
        self, verifier: Verifier, on_event: OnEvent, to_ask: bool = True
    ) -> tuple[Cases, Selection]:
        """A bundle brings its own suite, and its own choice among its cases."""
        only = {facet: list(values) for facet, values in self.only.items() if values}
        epochs = 1 if self.epochs is None else self.epochs
        selection = from_options(
            Selection, limit=self.limit, epochs=epochs, shuffle=self.shuffle, only=only
        )
        source, options = (
            Source(self.upstream, as_events(on_event)),
            pairs_of(self.options, "--option"),
        )
        if self.prompts and is_bundle(self.prompts, or_any_folder=False):
            if self.upstream:
                raise InputError("A bundle brings all that its cases need. Leave out --upstream.")
            cases, theirs = cases_of_bundle(self.prompts)
            selection = selection if selection.as_options else theirs
            selection = selection.model_copy(update={"epochs": self.epochs or theirs.epochs})
            return cases.with_grading_options(options), selection
        if self.upstream and find_suite(self.suite).with_options(options).revision:
            if self.prompts:
                raise InputError("Name one source of cases: --prompts or --upstream.")
            checkout = open_checkout(self.upstream)
            return official_cases(checkout, self.suite, verifier, on_event), selection
        cases = load_cases(open_suite(self.suite, options, source), source, self.prompts)
        return attached(cases, selection, source, self.prompts) if to_ask else cases, selection


@dataclass(frozen=True)
class RunChoices:
    model: ModelChoice
    cases: CasesChoice
    label: str | None = None
    response_format: ResponseFormat | None = None
    provider: str | None = None
    roles: Mapping[Role, str | None] = field(default_factory=dict)
    settings: RequestSettings = field(default_factory=RequestSettings)

    def for_each(self, suites: Sequence[str]) -> list["RunChoices"]:
        """Each suite takes those of the options, filters and roles that it has."""
        cases = self.cases
        if cases.prompts and is_bundle(cases.prompts, or_any_folder=False):
            parts = parts_of(cases.prompts)
            if suites and not parts:
                parts = {suite_of_bundle(cases.prompts): cases.prompts}
            sources = {name: part for name, part in parts.items() if name in (suites or parts)}
            if absent := set(suites) - parts.keys():
                raise InputError(f"{cases.prompts} does not hold the suite {quote(min(absent))}.")
            if not parts:
                return [self]
        else:
            sources = dict.fromkeys(suites or [cases.suite], cases.prompts or Path())
            if cases.prompts and len(sources) > 1:
                raise InputError("--prompts holds the cases of one suite. Name one --suite.")
        found = [find_suite(name) for name in sources]
        given = pairs_of(cases.options, "--option")

        def own(suite: Suite, offered: Callable[[Suite], Container[str]], name: str) -> bool:
            # What no suite has goes to all, so that they say so.
            return name in offered(suite) or not any(name in offered(other) for other in found)

        return [
            replace(
                self,
                cases=replace(
                    cases,
                    suite=suite.name,
                    prompts=cases.prompts and sources[suite.name],
                    # Built-in cases have no use for a checkout that is there for the others.
                    upstream=None
                    if len(found) > 1 and suite.revision and suite.name != "canary"
                    else cases.upstream,
                    options=[
                        f"{k}={v}" for k, v in given.items() if own(suite, lambda s: s.offers, k)
                    ],
                    only={
                        k: v
                        for k, v in cases.only.items()
                        if own(suite, lambda s: s.facet_fields, k)
                    },
                ),
                roles={k: v for k, v in self.roles.items() if own(suite, lambda s: s.roles, k)},
            )
            for suite in found
        ]

    def plan(self, verifier: Verifier, on_event: OnEvent) -> Plan:
        if (player := self.model.resolve()) is None:
            raise InputError(
                "Name one model: --profile NAME, --gguf FILE, or --endpoint URL --model LABEL. "
                "To try the path on any machine: --profile smoke --limit 5."
            )
        if not (self.label or player.label):
            raise InputError("--endpoint needs --model, the name that the server knows it by.")
        player = asked_as(
            player,
            self.settings,
            label=self.label,
            response_format=self.response_format,
            provider=self.provider,
        )
        roles = resolve_roles(self.roles, player)
        return make_plan(
            player.model, player.request, *self.cases.resolve(verifier, on_event), roles
        )
