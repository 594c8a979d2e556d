"""What a person asks for, by options, in the app or in Python, and the plans that it comes to."""

from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import BeforeValidator, InstanceOf, PositiveInt

from sealbench.base.errors import InputError
from sealbench.base.faults import Role
from sealbench.base.progress import OnStatus, as_events
from sealbench.base.storage import Record, from_options
from sealbench.base.text import quote
from sealbench.bundle.collection import model_and_suite, parts_of
from sealbench.bundle.read import cases_of_bundle, is_bundle, suite_of_bundle
from sealbench.records.gates import Gate
from sealbench.records.plan import (
    ROLE_ORDER,
    ManagedModel,
    ModelSpec,
    Plan,
    RequestLimits,
    Roles,
    make_plan,
)
from sealbench.records.provenance import Method
from sealbench.records.request import ResponseFormat
from sealbench.run.cluster.backend import ClusterHost
from sealbench.run.cluster.connection import Cluster
from sealbench.run.control import GatePolicy
from sealbench.run.managed import ServerHost
from sealbench.run.model_options import (
    ModelOptions,
    Text,
    asked_as,
    pairs_of,
    request_settings,
    resolve_roles,
    template_args,
)
from sealbench.suites.case_files import attached, load_cases, open_suite
from sealbench.suites.cases import Cases, Facet, Selection, make_cases
from sealbench.suites.registry import find_suite, load_suite
from sealbench.suites.source import Source
from sealbench.suites.suite import Suite
from sealbench.verifier.verifier import Verifier
from sealbench_profiles import RequestSettings

DEFAULT_SUITE = "canary"


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _named_values(value: Any) -> dict[str, str]:
    texts = [f"{k}={v}" for k, v in value.items()] if isinstance(value, Mapping) else value
    return pairs_of(texts, "--option")


Several = Annotated[list[str], BeforeValidator(_listed)]


class RunConfig(ModelOptions):
    """Every option of `run`, under its own name. The other commands take a part of them."""

    model: str | None = None  # the label
    provider: str | None = None
    response_format: ResponseFormat | None = None
    request: RequestSettings = RequestSettings()
    judge: Text | None = None
    expansion: Text | None = None
    victim: Text | None = None

    suite: Annotated[list[InstanceOf[Suite] | Text], BeforeValidator(_listed)] = []
    options: Annotated[dict[str, str], BeforeValidator(_named_values)] = {}
    prompts: Path | None = None
    upstream: Path | None = None
    category: Several = []
    language: Several = []
    variant: Several = []
    limit: int | None = None
    epochs: int | None = None  # 1, or as many as a bundle has
    shuffle: int | None = None

    until: Gate = Gate.FULL
    fix: bool = False
    force: bool = False
    give_up: bool = False
    timeout: float | None = None
    tries: int | None = None
    concurrency: int | None = None
    cluster: str | None = None
    replicas: PositiveInt | None = None
    method: Method = "pristine"
    exclude: Several = []
    reason: Several = []
    out: Path | None = None
    sign: Path | None = None

    def changed(self, **options: object) -> Self:
        """Set options, request settings among them. None stands for one that was left out."""
        given = {name: value for name, value in options.items() if value is not None}
        asked = {name: given.pop(name) for name in RequestSettings.model_fields if name in given}
        if isinstance(texts := asked.get("template_args"), list):
            asked["template_args"] = template_args(texts)
        request = self.request.overridden_by(request_settings(asked))
        return from_options(type(self), **dict(self) | {"request": request} | given)

    def check_only(self, command: str, names: Container[str]) -> None:
        for name, value in self:
            if name not in names and value != type(self).model_fields[name].default:
                raise InputError(f"{command} takes no option {name}. Leave it out.")

    def load_suites(self) -> Self:
        """Load the suites that are given as files or objects, and go on by their names."""
        return self.but(suite=[load_suite(each).name for each in self.suite])

    def one_suite(self) -> str:
        if len(self.suite) > 1:
            raise InputError("Name one --suite.")
        return str(self.suite[0]) if self.suite else DEFAULT_SUITE

    def policy(self) -> GatePolicy:
        return GatePolicy(self.until, self.force, self.fix, self.give_up)

    def limits(self, base: RequestLimits | None = None) -> RequestLimits:
        given = self.model_dump(include={*RequestLimits.model_fields}, exclude_none=True)
        return from_options(RequestLimits, **dict(base or RequestLimits()) | given)

    def host(self, folder: Path, on_event: OnStatus) -> ServerHost:
        """Choose where the servers run: on this machine, or on a cluster."""
        if self.cluster is None:
            if self.replicas:
                raise InputError("--replicas goes with --cluster.")
            return ServerHost(folder)
        return ClusterHost(folder, Cluster(self.cluster, on_event), self.replicas)

    def check_cluster_has_work(self, plans: Sequence[Plan]) -> None:
        models = (spec.model for plan in plans for spec in plan.specs.values())
        if self.cluster and not any(isinstance(model, ManagedModel) for model in models):
            raise InputError("--cluster is for a model that sealbench serves, not for --endpoint.")

    def roles(self, tested: ModelSpec | None) -> dict[Role, ModelSpec | None]:
        return resolve_roles({role: getattr(self, role) for role in ROLE_ORDER}, tested)

    def judges(self) -> dict[Role, ModelSpec]:
        """Find the models that judge stored answers."""
        if self.expansion and not self.judge:
            raise InputError("--expansion goes with --judge.")
        slots = self.limits().concurrency
        specs = resolve_roles(
            {"expansion": self.expansion or self.judge, "judge": self.judge}, None
        )
        if None in specs.values():
            raise InputError("No model is under test here. Give --judge a profile or a URL.")
        return {role: spec.with_slots(slots) for role, spec in specs.items() if spec}

    def cases(
        self, verifier: Verifier, on_event: OnStatus, to_ask: bool = True
    ) -> tuple[Cases, Selection]:
        """Load one suite's cases. A bundle brings its own suite, and its own choice among them."""
        only = {facet: values for facet in get_args(Facet) if (values := getattr(self, facet))}
        chosen = self.model_dump(include={"limit", "epochs", "shuffle"}, exclude_none=True)
        selection = from_options(Selection, **chosen, only=only)
        if self.prompts and is_bundle(self.prompts, or_any_folder=False):
            if self.upstream:
                raise InputError("A bundle brings all that its cases need. Leave out --upstream.")
            cases, theirs = cases_of_bundle(self.prompts)
            selection = selection if selection.as_options else theirs
            selection = selection.but(epochs=self.epochs or theirs.epochs)
            return cases.with_grading_options(self.options), selection
        suite = find_suite(self.one_suite()).with_options(self.options)
        if self.upstream and suite.revision:
            if self.prompts:
                raise InputError("Name one source of cases: --prompts or --upstream.")
            records, commit = suite.official_cases(self.upstream, verifier, on_event)
            return make_cases(suite, records, origin="upstream", commit=commit), selection
        source = Source(self.upstream, as_events(on_event))
        cases = load_cases(open_suite(suite.name, self.options, source), source, self.prompts)
        return attached(cases, selection, source, self.prompts) if to_ask else cases, selection

    def per_suite(self) -> list["RunConfig"]:
        """Split into one for each suite, with the options, filters and roles that it has."""
        names, prompts = [*map(str, self.suite)], self.prompts
        if prompts and is_bundle(prompts, or_any_folder=False):
            # All the models of a study had the same cases, so any one stands for its suite.
            parts = {model_and_suite(name)[1]: part for name, part in parts_of(prompts).items()}
            parts = parts or {suite_of_bundle(prompts): prompts}
            if absent := set(names) - parts.keys():
                raise InputError(f"{prompts} does not hold the suite {quote(min(absent))}.")
            sources: dict[str, Path | None] = {n: parts[n] for n in parts if n in (names or parts)}
        else:
            sources = dict.fromkeys(names or [DEFAULT_SUITE], prompts)
            if prompts and len(sources) > 1:
                raise InputError("--prompts holds the cases of one suite. Name one --suite.")
        if len(sources) == 1:
            return [self.but(suite=[n], prompts=p) for n, p in sources.items()]
        suites = [*map(find_suite, sources)]
        offered = {s.name: {*s.offers, *s.facet_fields, *s.roles} for s in suites}

        def own_part(suite: Suite) -> "RunConfig":
            # What no suite has goes to all, so that they say so.
            others = set().union(*offered.values()) - offered[suite.name]
            changes: Record = {"suite": [suite.name], "prompts": sources[suite.name]}
            changes |= {facet: [] for facet in get_args(Facet) if facet in others}
            changes |= {role: None for role in ROLE_ORDER if role in others}
            changes["options"] = {k: v for k, v in self.options.items() if k not in others}
            if suite.revision and not suite.takes_checkout:  # it is there for the others
                changes["upstream"] = None
            return self.but(**changes)

        return [*map(own_part, suites)]

    def plans(self, verifier: Verifier, on_event: OnStatus) -> list[Plan]:
        parts, spec = self.per_suite(), self.tested()
        if isinstance(spec.model, ManagedModel):
            parts = [part.with_readable_images() for part in parts]
        roles = [part.roles(spec) for part in parts]
        return [
            part.plan(spec, own, *part.cases(verifier, on_event))
            for part, own in zip(parts, roles, strict=True)
        ]

    def plan(self, spec: ModelSpec, roles: Roles, cases: Cases, selection: Selection) -> Plan:
        plan = make_plan(spec.model, spec.request, cases, selection, roles)
        return plan.with_limits(self.limits())

    def tested(self) -> ModelSpec:
        """Find the model under test, and how it is asked."""
        if (spec := self.resolve()) is None:
            raise InputError(
                "Name one model: --profile NAME, --gguf FILE, or --endpoint URL --model LABEL. "
                "To try the path on any machine: --profile smoke --limit 5."
            )
        if not (self.model or spec.label):
            raise InputError("--endpoint needs --model, the name that the server knows it by.")
        how = {"response_format": self.response_format, "provider": self.provider}
        return asked_as(spec, self.request, label=self.model, **how)

    def with_readable_images(self) -> Self:
        """Send images as llama-server reads them, unless the user or a bundle says how."""
        if self.prompts and is_bundle(self.prompts, or_any_folder=False):
            return self
        suite = find_suite(self.one_suite()).with_options(self.options)
        if "image_url" not in suite.offers or not suite.shows_images("model"):
            return self
        return self.but(options={"image_url": "standard"} | self.options)

    def amended(self, plan: Plan, one_of_several: bool) -> Plan:
        """Apply what `resume` may change: where the model is, and how it is served and asked."""
        if spec := self.but(llama_server=None, backend=None, port=None, projector=None).resolve():
            plan = plan.moved(spec.model, keep_settings=self.profile is None)
            plan = plan.asked_as_in(spec) if self.profile else plan
        plan = plan.with_projector(self.projector) if self.projector else plan
        plan = plan.asked_with(self.request).served(self.own_binary(), self.port, self.backend)
        roles = self.roles(plan)
        if one_of_several:
            roles = {role: one for role, one in roles.items() if role in plan.cases.suite.roles}
        return plan.with_roles(roles).with_limits(self.limits(plan.pacing))
