"""What a run is to do. It is frozen in run.json, which stays on this machine."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field

from sealbench.base.errors import InputError
from sealbench.base.faults import JUDGES, Role
from sealbench.base.frozen import Frozen
from sealbench.base.storage import Record
from sealbench.records.provenance import FORMAT_VERSION
from sealbench.records.request import RequestFacts
from sealbench.suites.case_files import own_sha256
from sealbench.suites.cases import Cases, CaseSource, Selection, records_sha256
from sealbench.suites.registry import file_of, is_built_in
from sealbench_profiles import Backend, Profile, RequestSettings, Settings

MAX_CONCURRENCY = 64
ROLE_ORDER: Sequence[Role] = ("victim", "expansion", "judge")  # each reads what those before said


class ManagedModel(Frozen):
    """A model on a llama-server that sealbench starts."""

    profile: Profile
    server: Path | None = None  # the user's own binary
    port: int | None = None
    backend: Backend = "auto"  # what the pinned binary is built for

    def on_build_of(self, other: object) -> Self:
        """Take another model's llama-server, if sealbench serves that one too."""
        if not isinstance(other, ManagedModel):
            return self
        return self.but(server=other.server, backend=other.backend)


class RemoteModel(Frozen):
    """A model on an endpoint that someone else runs."""

    url: str
    key_variable: str | None = None
    keyless: bool = False  # not even the usual variable is read
    model_file: Path | None = None  # what the operator says that it serves


class RequestLimits(Frozen):
    """How long, how often and how many at once."""

    timeout: float | None = Field(None, gt=0, le=7 * 86400)  # None: from the cap and the speed
    tries: int = Field(4, ge=1, le=100)
    concurrency: int | None = Field(None, ge=1, le=MAX_CONCURRENCY)  # None: as many as pay


class ModelSpec(Frozen):
    """A model, and how it is asked."""

    model: ManagedModel | RemoteModel
    request: RequestFacts

    @property
    def label(self) -> str:
        return self.request.label

    def with_settings(self, settings: Settings) -> Self:
        assert isinstance(self.model, ManagedModel)
        model = self.model.but(profile=self.model.profile.with_settings(settings))
        return self.but(model=model)

    def asked_with(self, settings: RequestSettings) -> Self:
        """Put these request settings on top of the model's own."""
        return self.but(request=self.request.with_settings(settings))

    def with_slots(self, slots: int | None) -> Self:
        if isinstance(self.model, RemoteModel):
            return self
        return self.with_settings(self.model.profile.server.changed(slots=slots or 1))

    def check_provider(self) -> None:
        model, provider = self.model, self.request.provider
        host = urlsplit(model.url).hostname if isinstance(model, RemoteModel) else None
        if provider and host is None:
            raise InputError("--provider goes with --endpoint.")
        if not provider and f".{host}".endswith(".openrouter.ai"):
            raise InputError(
                "OpenRouter spreads requests over providers, whose quantizations and limits "
                "differ. Name one with --provider; the model's page lists their slugs."
            )


Roles = Mapping[Role, ModelSpec | None]  # None: the tested model plays it


class Plan(ModelSpec):
    """One suite's run: the tested model, the other roles, and the cases."""

    format_version: int = FORMAT_VERSION
    roles: dict[Role, ModelSpec | None] = {}
    selection: Selection
    pacing: RequestLimits = RequestLimits()
    source: CaseSource
    records: list[Record]
    materials: dict[str, str] = {}
    attachments: dict[str, str] = {}
    suite_file: Path | None = None  # the user's own, which `resume` loads again
    prompts_sha256: str | None = None  # of an outside suite, whose wording may be edited

    @property
    def cases(self) -> Cases:
        return Cases(self.source, self.records, self.materials, self.attachments)

    @property
    def specs(self) -> dict[Role, ModelSpec]:
        tested = ModelSpec(model=self.model, request=self.request)
        return {"model": tested, **{role: one or tested for role, one in self.roles.items()}}

    def with_spec(self, roles: Sequence[Role], spec: ModelSpec) -> Self:
        if "model" in roles:
            return self.but(model=spec.model, request=spec.request)
        return self.but(roles=self.roles | dict.fromkeys(roles, spec))

    def with_roles(self, given: Roles) -> Self:
        """Assign the roles. One that is given no model of its own goes with the judge."""
        suite = self.cases.suite
        if extra := [role for role in given if role not in suite.roles]:
            raise InputError(f"{suite.name} has no {extra[0]}. Leave out --{extra[0]}.")
        roles = dict(self.roles)
        if "judge" in given:
            with_judge = [r for r in suite.roles if roles.get(r) == roles.get("judge")]
            # A new victim would have the model asked again, so it changes only by name.
            roles |= {r: given["judge"] for r in with_judge if r in JUDGES or r not in roles}
        roles |= given
        if missing := [role for role in suite.roles if role not in roles]:
            raise InputError(
                f"{suite.name} needs a model as the {' and the '.join(missing)}. Name one with "
                "--judge: a profile, a GGUF file, URL,model=LABEL, or self."
            )
        ordered: dict[Role, ModelSpec | None] = {}
        for role in (role for role in ROLE_ORDER if role in roles):
            spec = (one := roles[role]) and one.with_slots(self.pacing.concurrency)
            same = spec and (spec.model, spec.label) == (self.model, self.label)
            plain = (RequestFacts(label=self.label, settings=self.request.settings), self.request)
            ordered[role] = None if spec and same and spec.request in plain else spec
        return self.but(roles=ordered)

    def with_limits(self, pacing: RequestLimits) -> Self:
        """Set the request limits, and give each of our servers a slot for each request."""
        roles = {
            role: one and one.with_slots(pacing.concurrency) for role, one in self.roles.items()
        }
        plan = self.but(pacing=pacing, roles=roles)
        return plan.with_slots(pacing.concurrency)

    def served(self, server: Path | None, port: int | None, backend: Backend | None) -> Self:
        """Use another llama-server binary, port or back end, where one is given."""
        build = {"server": server, "backend": backend or "auto"} if server or backend else {}
        given = build | ({} if port is None else {"port": port})
        if given and not isinstance(self.model, ManagedModel):
            raise InputError(
                "--llama-server, --backend and --port are for a model that sealbench serves."
            )
        plan = self.but(model=self.model.but(**given))
        for name, value in build.items():
            plan = plan._with_followers(name, getattr(self.model, name), value)
        return plan

    def moved(self, to: ManagedModel | RemoteModel, keep_settings: bool) -> Self:
        """Find the same model in another place, or under another profile."""
        old = self.model
        if isinstance(old, RemoteModel) and isinstance(to, RemoteModel):
            plan = self.but(model=old.but(url=to.url))
            return plan._with_followers("url", old.url, to.url)
        if not (isinstance(old, ManagedModel) and isinstance(to, ManagedModel)):
            raise InputError(
                "A run cannot change between --endpoint and a model that sealbench serves."
            )
        projector = to.profile.model.projector or old.profile.model.projector
        source = to.profile.model.model_copy(update={"projector": projector})
        profile = (old if keep_settings else to).profile.model_copy(update={"model": source})
        return self.but(model=old.but(profile=profile))

    def with_projector(self, path: Path) -> Self:
        if not isinstance(self.model, ManagedModel):
            raise InputError("--projector is for a model that sealbench serves.")
        return self.but(model=self.model.but(profile=self.model.profile.with_projector(path)))

    def asked_as_in(self, profile: ModelSpec) -> Self:
        """Take a profile's request settings in place of the run's."""
        if isinstance(profile.model, RemoteModel) and profile.label != self.label:
            raise InputError("That profile names another model than the run's. Start a new run.")
        request = self.request.but(settings=profile.request.settings)
        return self.but(request=request)

    def _with_followers(self, field: str, old: object, new: object) -> Self:
        """The roles that shared the tested model's address or binary share its new one."""
        moved = {
            role: one.but(model=one.model.but(**{field: new}))
            for role, one in self.roles.items()
            if one and type(one.model) is type(self.model) and getattr(one.model, field) == old
        }
        return self.but(roles=self.roles | moved)


def make_plan(
    model: ManagedModel | RemoteModel,
    request: RequestFacts,
    cases: Cases,
    selection: Selection | None = None,
    roles: Roles | None = None,
) -> Plan:
    selection = selection or Selection()
    for spec in (ModelSpec(model=model, request=request), *filter(None, (roles or {}).values())):
        spec.check_provider()
    if cases.suite.pinned_cases_only and records_sha256(cases.records) != own_sha256(cases.suite):
        raise InputError(f"{cases.source.suite} runs only on upstream's pinned, synthetic cases.")
    return Plan(
        model=model,
        request=request,
        selection=selection,
        source=cases.source,
        records=cases.records,
        materials=dict(cases.materials),
        attachments=dict(cases.attachments),
        suite_file=file_of(cases.suite.name),
        prompts_sha256=None if is_built_in(cases.suite.name) else cases.prompts_sha256(selection),
    ).with_roles(roles or {})
