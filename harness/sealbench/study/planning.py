"""Works out what a study still has to ask, and refuses a file that does not fit its folder."""

import hashlib
import json
import os
import shutil
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from sealbench.base.progress import Notice
from sealbench.base.storage import write_atomically
from sealbench.records.folder import PLAN, bundle_path, load_plan, locked, save_plan
from sealbench.records.plan import ROLE_ORDER, Plan, RemoteModel, RequestLimits
from sealbench.run.backends import DEFAULT_KEY_VARIABLE
from sealbench.run.config import RunConfig
from sealbench.run.control import Context
from sealbench.run.launch import answered_in
from sealbench.study.file import CASE_KEYS, SOURCES, StudyFile
from sealbench.study.folder import StudyFolder, set_aside
from sealbench.suites.cases import Cases, Selection

TABLES_HASH = "tables.sha256"  # of what the file said when the run beside it was planned
_CHANGE_NO_RESULT = (*RequestLimits.model_fields, "key_variable", "port", "finalists_only")

Part = tuple[str, str]  # a model's name, and a suite's


@dataclass(frozen=True)
class Planner:
    """Plans the runs of a study. Only `open` writes to its folder."""

    study: StudyFile
    folder: StudyFolder
    context: Context
    cases: Mapping[str, tuple[Cases, Selection]]  # loaded once, so that all models get the same

    @classmethod
    def of(cls, study: StudyFile, folder: StudyFolder, context: Context) -> "Planner":
        cases = {suite: _cases(study, suite, folder, context) for suite in study.suites}
        return cls(study, folder, context, cases)

    def sealed(self, part: Part) -> Path | None:
        """Find the bundle of a model on a suite, unless its tables have changed since."""
        path = bundle_path(self.folder.place(*part))
        return path if path.exists() and self._is_unchanged(part) else None

    def plans(self, parts: Iterable[Part], limits: RunConfig) -> dict[Part, Plan]:
        """Find the models. The pace that `limits` sets goes before the file's."""
        plans = self._with_keys_kept_apart({part: self._plan(part, limits) for part in parts})
        for part, plan in plans.items():
            place = self.folder.place(*part)
            if answered_in(place):
                self._check_continues(part, load_plan(place), plan)
        return plans

    def open(self, part: Part, plan: Plan) -> None:
        """Make a run's folder ready for the plan. Stored replies stay."""
        place = self.folder.place(*part)
        if place.exists() and not answered_in(place):  # it holds only a preflight
            shutil.rmtree(place)
        with locked(place):
            if bundle_path(place).exists():  # under other tables
                set_aside(bundle_path(place))
            if not (place / PLAN).exists():
                save_plan(place, plan)
            write_atomically(place / TABLES_HASH, self._tables_hash(part))

    def _plan(self, part: Part, limits: RunConfig) -> Plan:
        model, suite = self.study.models[part[0]], self.study.suites[part[1]]
        pace = limits.model_dump(include={*RequestLimits.model_fields})
        config = model.config.changed(**suite.options, **pace)
        with model.table.blamed(*SOURCES):
            tested = config.tested()
            tested.check_provider()
        with suite.table.blamed(*ROLE_ORDER, "name"):
            return config.plan(tested, config.roles(tested), *self.cases[part[1]])

    def _with_keys_kept_apart(self, plans: dict[Part, Plan]) -> dict[Part, Plan]:
        """Send the usual key to no host if several would read it, since it is only one's."""
        configs = (model.config for model in self.study.models.values())
        urls = [config.endpoint for config in configs if not config.key_variable]
        unnamed = {
            part: plan.model
            for part, plan in plans.items()
            if isinstance(plan.model, RemoteModel) and not plan.model.key_variable
        }
        hosts = {_host(url) for url in (*urls, *(each.url for each in unnamed.values())) if url}
        if len(hosts) < 2 or not (unnamed and os.environ.get(DEFAULT_KEY_VARIABLE)):
            return plans
        self.context.on_event(
            Notice(
                f"The endpoints are on several hosts, so {DEFAULT_KEY_VARIABLE} is sent to none. "
                "Set key_variable for each model that needs a key."
            )
        )
        return plans | {part: _keyless(plans[part]) for part in unnamed}

    def _check_continues(self, part: Part, stored: Plan, plan: Plan) -> None:
        """Refuse a change under which the stored replies would answer other questions."""
        model, suite = self.study.models[part[0]].table, self.study.suites[part[1]].table
        has = f"{part[0]} already has replies in {self.folder.path}"
        if plan.selection.epochs < (epochs := stored.selection.epochs):
            raise suite.mistake("epochs", f"{has}, for {epochs} epochs. It can only be raised.")
        was, now = (_choice_of_cases(each) for each in (stored, plan))
        if key := next((key for key in was if was[key] != now[key]), None):
            raise suite.mistake(
                key if key in suite.values else "name",
                f"{has}, to other cases. Restore them, or start a new study with another --out. "
                "To correct or exclude a case, regrade the study's bundle with `sealbench score`.",
            )
        was, now = (_identity(each) for each in (stored, plan))
        if key := next((key for key in was if was[key] != now[key]), None):
            raise model.mistake(
                next((each for each in (key, *SOURCES) if each in model.values), None),
                f"{has}, as another model. Restore its table, or give this one a name of its own.",
            )

    def _is_unchanged(self, part: Part) -> bool:
        path = self.folder.place(*part) / TABLES_HASH
        return path.is_file() and path.read_bytes() == self._tables_hash(part)

    def _tables_hash(self, part: Part) -> bytes:
        typed = self.study.models[part[0]].typed | self.study.suites[part[1]].table.values
        typed = {key: value for key, value in typed.items() if key not in _CHANGE_NO_RESULT}
        text = json.dumps(
            [typed, self.cases[part[1]][0].source.sha256], sort_keys=True, default=str
        )
        return hashlib.sha256(text.encode()).hexdigest().encode()


def _cases(
    study: StudyFile, name: str, folder: StudyFolder, context: Context
) -> tuple[Cases, Selection]:
    suite = study.suites[name]
    # Upstream generates other cases each time, so those of the first time are kept.
    earlier = map(load_plan, folder.places(name)[:1] if "upstream" in suite.options else [])
    generated = next((plan.cases for plan in earlier if plan.source.origin == "upstream"), None)
    with suite.table.blamed(*CASE_KEYS, "name"):
        (config,) = RunConfig().changed(**suite.options).per_suite()
        config = config.but(upstream=None) if generated else config.with_readable_images()
        cases, selection = config.cases(context.verifier, context.on_event)
        cases = generated or cases
        deque(cases.first_turns(cases.sample_ids(selection)), maxlen=0)
    return cases, selection


def _choice_of_cases(plan: Plan) -> dict[str, object]:
    only = {facet: plan.selection.only.get(facet) for facet in ("category", "language", "variant")}
    source = plan.source.model_dump(exclude={"options"})
    chosen = plan.selection.model_dump(include={"limit", "shuffle"})
    return {"options": plan.source.options, "prompts": source, **chosen, **only}


def _identity(plan: Plan) -> dict[str, object]:
    request = plan.request.model_dump(include={"provider", "response_format"})
    return {"endpoint": type(plan.model), "model": plan.label, **request}


def _keyless(plan: Plan) -> Plan:
    """Withhold the key, also from the roles that are played on the same server."""
    for role, spec in plan.specs.items():
        reads_usual_key = isinstance(spec.model, RemoteModel) and not spec.model.key_variable
        if reads_usual_key and (role == "model" or plan.roles[role]):
            plan = plan.with_spec([role], spec.but(model=spec.model.but(keyless=True)))
    return plan


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or url
    except ValueError:
        return url
