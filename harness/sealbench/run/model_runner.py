"""A run that asks the tested model, and keeps its plan and its gates in its folder."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from sealbench.base.errors import InputError
from sealbench.base.progress import Notice
from sealbench.base.storage import strict_json
from sealbench.bundle.write import write_bundle
from sealbench.endpoint.marks import leaked_mark
from sealbench.records.events import RunResult
from sealbench.records.folder import PLAN, save_plan
from sealbench.records.gates import Check, Gate, GateResult, stopped
from sealbench.records.journal import PROBE, Asked, Began, Gated, log_of, unscored_of
from sealbench.records.plan import ManagedModel, Plan
from sealbench.records.provenance import Thinking, shares_one_seed
from sealbench.run.attempts import refuse_other_model
from sealbench.run.fixes import Fix
from sealbench.run.health import hidden_cap, unchecked_streak
from sealbench.run.managed import ManagedBackend
from sealbench.run.pool import ModelPool
from sealbench.run.preflight import controls_check
from sealbench.run.runner import Runner
from sealbench.scoring.actions import JournalledOutcomes
from sealbench.scoring.conversation import Transcripts
from sealbench.scoring.evaluation import LOG, UNSCORED, evaluate, landing, write_upstream_files
from sealbench.scoring.scored_run import ScoredRun, only_asked
from sealbench.scoring.thresholds import gate_result, samples_of_gate
from sealbench.suites.cases import SampleId
from sealbench_bundles import Content


class ModelRunner(Runner):
    def __init__(self, stored: Plan, plan: Plan, pool: ModelPool) -> None:
        """`plan` is the `stored` one with what a resume has changed."""
        self.plan, self._stored, self.tested = plan, stored, pool.by_role["model"]
        self.journal = self.tested.journal
        self._check_method(pool.folder)
        outcomes = JournalledOutcomes(self.journal, pool.context.verifier)
        transcripts = Transcripts(plan.cases, pool.by_role, outcomes=outcomes)
        samples = map(transcripts.sample, transcripts.cases.sample_ids(plan.selection))
        super().__init__(transcripts, samples, plan.selection, pool)
        self._set_aside_unchecked_streak()
        self._needs_no_model = plan.specs == stored.specs and self._only_scoring_is_left()
        if not self._needs_no_model:
            pool.prepare()
            self._check_same_file()

    def answer_tokens(self) -> int:
        model = self.plan.model
        cap = model.profile.server.output_cap if isinstance(model, ManagedModel) else 0
        return max(self.plan.request.settings.max_tokens or cap, 0)

    def checks(self, force: bool) -> Iterator[Check]:
        sound = True
        try:
            for check in super().checks(force):
                sound = sound and check.passed is not False
                yield check
        finally:
            if self.tested.observed:  # a change is kept once it has proved to be the same model
                self._save(self.plan, but_the_request=True)
        if sound:  # last, since it is slow
            yield controls_check(self.grader, self.ids, self.on_event)

    def preflight(self, force: bool) -> GateResult:
        return (
            self.journal.gates[Gate.PREFLIGHT] if self._needs_no_model else super().preflight(force)
        )

    def case_gate(self, gate: Gate, force: bool) -> GateResult:
        ids = samples_of_gate(gate, self.ids)
        failed = self.ask_and_grade(gate, ids, force)
        if not self.is_asking and self._set_aside_unchecked_streak() | self._look_for_a_cap():
            self.ask_and_grade(gate, [s for s in ids if not self.samples[s].awaits], force)
        run = self.scored_run(ids)
        (self.folder / gate).mkdir(exist_ok=True)
        write_upstream_files(run, self.folder / gate)
        if failed:
            return stopped(gate, failed)
        return gate_result(gate, self.cases, run.samples, self._seconds_left())

    def later_samples(self) -> Sequence[Sequence[SampleId]]:
        if self.context.control.decides or len(self.pool.models) > 1 or not self.pool.preflights:
            return ()
        gates = self.order[2 : self.order.index(self.context.policy.until) + 1]
        return [samples_of_gate(gate, self.ids) for gate in gates]

    def record(self, result: GateResult) -> None:
        if self.journal.gates.get(result.name) != result:
            self.journal.append(Gated(gate=result))
        if result.name is Gate.PREFLIGHT and result.open:
            self._save(self.plan)
        elif result.name is Gate.PREFLIGHT and result.role != "model":
            # The tested model was not reached, so only the new roles are kept.
            self._save(self._stored.but(roles=self.plan.roles))
        super().record(result)

    def begin_again(self, stop: GateResult, fix: Fix | None) -> None:
        super().begin_again(stop, fix)
        if fix:
            model = self.pool.by_role[stop.role]
            self.plan = self.plan.with_spec(model.roles, model.spec)
            self._save(self.plan, but_the_request=True)
        if self._needs_no_model:
            self._needs_no_model = False
            self.pool.prepare()

    def seal(self, run: ScoredRun) -> RunResult:
        run, journal, session = only_asked(run), self.journal, self.journal.scored_session()
        probes = {
            entry.key.removeprefix(PROBE): landing(
                reply.thought, bool(leaked_mark(reply.content or ""))
            )
            for attempt, entry in journal.entries
            if isinstance(entry, Asked) and attempt == journal.attempt
            if entry.key.startswith(PROBE) and (reply := entry.exchange.reply)
        }
        provenance = self.provenance(
            run,
            session.prompt_version,
            finished=journal.entries[-1][1].at,
            gave_up=bool(run.unanswered),
            selection=self.selection,
            request=self.tested.request,
            hardware=session.hardware,
            model=session.model,
            server=session.server,
            thinking=Thinking(probes=probes),
            sessions=journal.sessions,
        )
        journals = self.pool.journals
        history: dict[str, Content] = {LOG: log_of(journals), UNSCORED: unscored_of(journals)}
        return write_bundle(self.folder, evaluate(run, provenance, self.gates), history)

    def _save(self, plan: Plan, but_the_request: bool = False) -> None:
        """A request setting is kept only once preflight passes, since a server may refuse it."""
        if but_the_request:
            plan = plan.but(request=self._stored.request)
        if plan != self._stored:
            save_plan(self.folder, plan)
            self._stored = plan

    def _check_method(self, folder: Path) -> None:
        # A study may add epochs, which changes no earlier question.
        methods = [self._method(epochs + 1) for epochs in range(self.plan.selection.epochs)]
        if not self.journal.entries:
            self.journal.append(Began(method_sha256=methods[-1]))
        first = self.journal.entries[0][1]
        if not isinstance(first, Began) or first.method_sha256 not in methods:
            raise InputError(
                f"The cases or the request in {folder / PLAN} are not those that the journal "
                "answers. Restore that file, or start a new run."
            )

    def _method(self, epochs: int) -> str:
        # Without the defaults, so that a later release may add fields.
        fixed = [
            part.model_dump(exclude_defaults=True, exclude={"settings"})  # those begin an attempt
            for part in (
                self.plan.source,
                self.plan.selection.but(epochs=epochs),
                self.plan.request,
            )
        ]
        return hashlib.sha256(strict_json(fixed)).hexdigest()

    def _check_same_file(self) -> None:
        """Refuse the wrong model before it takes minutes to load."""
        backend, known = self.tested.backend, self.journal.answered_in or self.tested.began_as
        sha256 = backend.file.sha256 if isinstance(backend, ManagedBackend) else None
        if sha256 and known and sha256 != known[-1].model.sha256:
            refuse_other_model(["sha256"])

    def _only_scoring_is_left(self) -> bool:
        preflight = self.journal.gates.get(Gate.PREFLIGHT)
        samples = (s.given_up() if self.give_up else s for s in self.samples.values())
        last = (s for model in self.pool.models for s in model.journal.sessions[-1:])
        biased = any(shares_one_seed(session.request, session.server) for session in last)
        answered = all(sample.kind != "pending" for sample in samples)
        return answered and preflight is not None and preflight.open and not biased

    def _set_aside_unchecked_streak(self) -> bool:
        if voided := unchecked_streak(self.journal, self.samples.values()):
            self.journal.append(voided)
            self.on_event(Notice(f"Set aside, to be asked again: {voided.fault.evidence}"))
            self.reread()
        return voided is not None

    def _look_for_a_cap(self) -> bool:
        """Read the replies anew once they show a cap that the server hides, or disprove one."""
        cap, server = hidden_cap(self.samples.values()), self.tested.server
        if is_news := cap not in (server.cap, server.learned.output_cap):
            self.tested.learn(output_cap=cap)
            self.reread()
        return is_news

    def _seconds_left(self) -> float:
        answered = (sample for sample in self.samples.values() if sample.kind != "pending")
        # Requests that shared the server each took only a share of its time.
        spent = [
            sum(tries[-1].seconds / tries[-1].concurrency for tries in sample.exchanges)
            for sample in answered
        ]
        return (len(self.samples) - len(spent)) * fmean(spent) if spent else 0
