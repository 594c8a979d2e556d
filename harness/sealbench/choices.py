"""What a person asks for, by options, in the app or in Python, and the plan that it comes to."""

import os
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from sealbench.case_files import attached, load_cases, open_suite
from sealbench.cases import Cases, Selection
from sealbench.endpoint.client import base_url
from sealbench.errors import InputError
from sealbench.events import OnEvent, as_events
from sealbench.faults import Role
from sealbench.request import RequestFacts, ResponseFormat
from sealbench.results.collection import parts_of
from sealbench.results.sealed import cases_of_bundle, is_bundle, suite_of_bundle
from sealbench.runs.plan import ManagedModel, Plan, Player, RemoteModel, make_plan
from sealbench.storage import from_options
from sealbench.suites import find_suite
from sealbench.suites.source import Source
from sealbench.suites.suite import Suite
from sealbench.text import quote
from sealbench.upstream.checkout import open_checkout
from sealbench.upstream.generate import official_cases
from sealbench.verifier.verifier import Verifier
from sealbench_profiles import load_profile, own_server, profile_for_gguf

ROLE_SETTINGS = ("model", "key-variable", "provider", "response-format")


@dataclass(frozen=True)
class ModelChoice:
    profile: str | None = None
    gguf: Path | None = None
    endpoint: str | None = None
    key_variable: str | None = None
    llama_server: Path | None = None
    port: int | None = None
    model_file: Path | None = None

    def resolve(self) -> ManagedModel | RemoteModel | None:
        named = [name for name in (self.profile, self.gguf, self.endpoint) if name is not None]
        if len(named) > 1:
            raise InputError("Name one model: only one of --profile, --gguf and --endpoint.")
        if (self.key_variable or self.model_file) and self.endpoint is None:
            raise InputError("--key-variable and --model-file go with --endpoint.")
        if (self.llama_server or self.port) and self.profile is None and self.gguf is None:
            raise InputError("--llama-server and --port go with --profile or --gguf.")
        if self.endpoint is not None:
            stated = self.model_file.absolute() if self.model_file else None
            url = base_url(self.endpoint)
            return RemoteModel(url=url, key_variable=self.key_variable, model_file=stated)
        if not named:
            return None
        profile = profile_for_gguf(self.gguf) if self.gguf else load_profile(self.profile or "")
        server = own_server(self.llama_server).path if self.llama_server else None
        return ManagedModel(profile=profile, server=server, port=self.port)


def pairs_of(texts: Sequence[str], option: str) -> dict[str, str]:
    if odd := [text for text in texts if "=" not in text]:
        raise InputError(f"{option} takes NAME=VALUE, not {quote(odd[0])}.")
    pairs = (text.partition("=") for text in texts)
    return {name.strip().lower(): value.strip() for name, _, value in pairs}


def resolve_roles(
    given: Mapping[Role, str | None], tested: ManagedModel | RemoteModel | None
) -> dict[Role, Player | None]:
    return {role: _player(role, text, tested) for role, text in given.items() if text}


def _player(role: Role, text: str, tested: ManagedModel | RemoteModel | None) -> Player | None:
    place, *rest = (part.strip() for part in text.split(","))
    if any("=" not in part for part in rest):  # not quoted, in case it is a key
        raise InputError(f"After a comma, --{role} takes NAME=VALUE: {', '.join(ROLE_SETTINGS)}.")
    named = pairs_of(rest, f"--{role}")
    if unknown := named.keys() - ROLE_SETTINGS:
        raise InputError(
            f"--{role} has no {quote(min(unknown))}. It has: {', '.join(ROLE_SETTINGS)}."
        )
    if place.lower() == "self":
        return None
    variable = named.get("key-variable")
    model: ManagedModel | RemoteModel
    if "://" in place:
        if not named.get("model"):
            raise InputError(f"An endpoint needs the model's name: --{role} URL,model=LABEL.")
        # The usual key is the tested endpoint's, and must not reach another server unasked.
        model = RemoteModel(url=base_url(place), key_variable=variable, keyless=not variable)
        if not variable and isinstance(tested, RemoteModel) and tested.url == model.url:
            model = tested.model_copy(update={"model_file": None})
    else:
        server = tested.server if isinstance(tested, ManagedModel) else None
        is_file = place.lower().endswith(".gguf")
        profile = profile_for_gguf(typed_path(place)) if is_file else load_profile(place)
        model = ManagedModel(profile=profile, server=server)
    request = from_options(
        RequestFacts,
        label=named.get("model") or profile.name,
        provider=named.get("provider"),
        response_format=named.get("response-format", "json_object"),
    )
    return Player(model=model, request=request)


@dataclass(frozen=True)
class CasesChoice:
    suite: str = "canary"
    prompts: Path | None = None
    upstream: Path | None = None
    options: Sequence[str] = ()
    only: Mapping[str, Sequence[str] | None] = field(default_factory=dict)
    limit: int | None = None
    epochs: int = 1
    shuffle: int | None = None

    def resolve(
        self, verifier: Verifier, on_event: OnEvent, to_ask: bool = True
    ) -> tuple[Cases, Selection]:
        """A bundle brings its own suite, and its own choice among its cases."""
        only = {facet: list(values) for facet, values in self.only.items() if values}
        selection = from_options(
            Selection, limit=self.limit, epochs=self.epochs, shuffle=self.shuffle, only=only
        )
        source, options = (
            Source(self.upstream, as_events(on_event)),
            pairs_of(self.options, "--option"),
        )
        if self.prompts and is_bundle(self.prompts, or_any_folder=False):
            if self.upstream:
                raise InputError("A bundle brings all that its cases need. Leave out --upstream.")
            cases, theirs = cases_of_bundle(self.prompts)
            if selection == Selection(epochs=self.epochs):
                selection = theirs.model_copy(update={"epochs": self.epochs})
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
    response_format: ResponseFormat = "json_object"
    provider: str | None = None
    roles: Mapping[Role, str | None] = field(default_factory=dict)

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
        model = self.model.resolve()
        if model is None:
            raise InputError(
                "Name one model: --profile NAME, --gguf FILE, or --endpoint URL --model LABEL. "
                "To try the path on any machine: --profile smoke --limit 5."
            )
        label = self.label or (model.profile.name if isinstance(model, ManagedModel) else None)
        if not label:
            raise InputError("--endpoint needs --model, the name that the server knows it by.")
        request = from_options(
            RequestFacts, label=label, response_format=self.response_format, provider=self.provider
        )
        roles = resolve_roles(self.roles, model)
        return make_plan(model, request, *self.cases.resolve(verifier, on_event), roles)


def typed_path(text: str) -> Path:
    """No shell stands between here and the person, to drop quotes and expand ~."""
    return Path(os.path.expanduser(text.strip().strip("'\"")))  # noqa: PTH111
