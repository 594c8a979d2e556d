"""The models of one suite's run, by role."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from sealbench.base.faults import Role
from sealbench.records.gates import Check
from sealbench.records.journal import Journal
from sealbench.records.plan import ModelSpec
from sealbench.records.provenance import RoleFacts, Session
from sealbench.run.control import Context
from sealbench.run.models import ContextRequirement, ModelHandle
from sealbench.run.preflight import Preflight
from sealbench.run.probes import TOKEN_PROMPT
from sealbench.suites.cases import Cases, SampleId
from sealbench.suites.suite import Suite

JUDGE_WORDING_TOKENS = 1024


class ModelPool:
    """Roles that have the same model, asked in the same way, share a handle and its journal."""

    def __init__(
        self, specs: Mapping[Role, ModelSpec], suite: Suite, folder: Path, context: Context
    ) -> None:
        self.folder, self.context = folder, context
        first_of = {role: next(r for r in specs if specs[r] == specs[role]) for role in specs}
        handles = {
            r: ModelHandle(r, specs, suite, folder, context)
            for r in dict.fromkeys(first_of.values())
        }
        self.by_role = {role: handles[first] for role, first in first_of.items()}
        # The tested model is first, and a judge comes after those whose replies it reads.
        self.models = list(handles.values())
        self.preflights: dict[ModelHandle, Preflight] = {}

    def prepare(self) -> None:
        """Check keys and ports, and fetch models. Writes nothing to the run's folder."""
        for model in self.models:
            model.backend.prepare()

    def open(self, stack: ExitStack, began_as: Sequence[Session] = ()) -> None:
        for model in self.models:
            model.open(stack, began_as if model.role == "model" else ())

    @property
    def journals(self) -> dict[Role, Journal]:
        return {model.role: model.journal for model in self.models}

    @property
    def can_ask(self) -> bool:
        started = all(preflight.started for preflight in self.preflights.values())
        return started and not any(model.client.jammed for model in self.models)

    def preflight(
        self, cases: Cases, ids: Sequence[SampleId], answer_tokens: int, force: bool
    ) -> Iterator[Check]:
        """Check each model. The tested one goes last, and so is loaded for the first case."""
        suite, last_epoch = cases.suite, max(each.epoch for each in ids)
        for model in sorted(self.models, key=lambda model: model.role == "model"):
            needed = ContextRequirement(partial(cases.first_turns, ids), suite.later_tokens)
            if model.role != "model":
                needed = ContextRequirement(
                    partial(list, [suite.framed(TOKEN_PROMPT, model.role)]), 0
                )
            if model.roles != ["model"]:
                needed.later_tokens = max(needed.later_tokens, answer_tokens + JUDGE_WORDING_TOKENS)
            model.expect(needed, len(ids))
            preflight = self.preflights[model] = Preflight(model, needed, last_epoch)
            sound = True
            for check in preflight.run(force):
                sound = sound and check.passed is not False
                yield check
            if model.client.jammed or not (preflight.started and (sound or force)):
                return

    def role_facts(self) -> dict[Role, RoleFacts]:
        """Give the conditions of the other roles, as far as they have been observed."""
        seen = {
            r: m.journal.scored_session() for r, m in self.by_role.items() if m.journal.sessions
        }
        tested = seen.pop("model", None)
        return {
            role: RoleFacts(
                request=self.by_role[role].request,
                hardware=session.hardware,
                model=session.model,
                server=session.server,
                is_tested_model=tested is not None and session.has_model_of(tested),
            )
            for role, session in seen.items()
        }
