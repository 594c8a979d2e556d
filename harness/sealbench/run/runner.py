"""The one pipeline behind run, resume, score and --regenerate: gates, then the bundle."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

from sealbench.base.errors import Cancelled, SandboxError
from sealbench.base.faults import Fault, sandbox_fault
from sealbench.base.progress import Notice
from sealbench.endpoint.acceptance import TRANSIENT
from sealbench.records.events import GateBegan, RunResult
from sealbench.records.gates import Check, Gate, GateResult, preflight_result, stopped
from sealbench.records.journal import Noted
from sealbench.records.provenance import Provenance
from sealbench.records.sample import Sample
from sealbench.records.summary import Status
from sealbench.run.advice import advice
from sealbench.run.backlog import Shape, shapes_of
from sealbench.run.control import Decision
from sealbench.run.fixes import Fix, find_fix
from sealbench.run.health import CircuitBreaker
from sealbench.run.pool import ModelPool
from sealbench.run.preflight import verifier_check
from sealbench.run.scheduler import Scheduler, Work
from sealbench.scoring.conversation import Transcripts
from sealbench.scoring.evaluation import harness_facts, verifier_facts
from sealbench.scoring.grading import Grader
from sealbench.scoring.scored_run import ScoredRun, scored_run_of
from sealbench.scoring.summarize import summarize
from sealbench.suites.cases import SampleId, Selection

WORTH_ANOTHER_GATE = (*TRANSIENT, "timeout")
TASKS = {Gate.SINGLE: "Single case", Gate.SUBSET: "Subset", Gate.FULL: "Full suite"}


class Runner(ABC):
    """Takes one suite's samples through its gates. A subclass says where the replies come from."""

    order: Sequence[Gate] = tuple(Gate)

    def __init__(
        self,
        transcripts: Transcripts,
        samples: Iterable[Sample],
        selection: Selection,
        pool: ModelPool,
    ) -> None:
        self.folder, self.transcripts, self.selection = pool.folder, transcripts, selection
        self.pool, self.context, self.on_event = pool, pool.context, pool.context.on_event
        self.cases, self.samples = transcripts.cases, {sample.id: sample for sample in samples}
        self.ids = list(self.samples)
        # With no gate before the last, nothing else has tried the controls by then.
        with_controls = Gate.SINGLE not in self.order
        self.grader = Grader(self.cases, self.context.verifier, transcripts.method, with_controls)
        source, records = self.cases.source, frozenset(each.record for each in self.ids)
        same_cases = source.model_dump_json(), transcripts.method, records
        self.grader.tried = self.context.baselines.setdefault(same_cases, {})
        self.gates: list[GateResult] = []
        self.give_up = self.context.policy.give_up
        self._refused: set[SampleId] = set()  # for good, as long as the conditions stay
        self._scheduler: Scheduler | None = None

    @abstractmethod
    def answer_tokens(self) -> int:
        """Say how long an answer may be, since a judge must have room to read it."""

    @abstractmethod
    def case_gate(self, gate: Gate, force: bool) -> GateResult:
        """Do the work of a gate after preflight, by `ask_and_grade`, and pass or stop it."""

    @abstractmethod
    def seal(self, run: ScoredRun) -> RunResult: ...

    def execute(self, keep_server: bool = False) -> RunResult:
        """Drive the run to a stop or a bundle. `keep_server` is for when another suite follows."""
        status: Status = "blocked"
        try:
            last = self._pass_gates()
            if not (keep_server and all(gate.passed for gate in self.gates)):
                self.context.host.stop()  # free the GPU before the sealing
            if last.open and last.name is Gate.FULL:
                run = self.scored_run().measured(self.context.verifier, self.on_event)
                self.grader.tried.update(run.baselines or {})
                return self.seal(run)
            status = "complete" if last.open else "blocked"
        except SandboxError as error:  # while trying the controls, with every reply already stored
            failed = stopped(Gate.FULL, sandbox_fault(error))
            self.record(failed.but(fix=advice("sandbox", None)))
        except (KeyboardInterrupt, Cancelled):
            status = "interrupted"
        finally:
            self._close_scheduler()
        return RunResult(
            self.folder, summarize(self.scored_run(), self.gates, self.selection, status)
        )

    def scored_run(self, ids: Sequence[SampleId] = ()) -> ScoredRun:
        samples = [self.samples[each] for each in ids or self.ids]
        transcripts = replace(self.transcripts, gave_up=self.transcripts.gave_up or self.give_up)
        run = scored_run_of(transcripts, samples, self.pool.role_facts())
        return replace(run, tried=self.grader.tried)

    def provenance(
        self, run: ScoredRun, prompt_version: int | None, **conditions: Any
    ) -> Provenance:
        return Provenance(
            cases=run.cases.source,
            roles=dict(run.roles),
            harness=harness_facts(self.cases.suite, run.method, prompt_version),
            verifier=verifier_facts(self.cases, self.ids, self.grader.verifier),
            **conditions,
        )

    def reread(self) -> None:
        """Read every sample anew, as after a change in what its replies are read by."""
        self.samples = {each: self.transcripts.sample(each) for each in self.ids}
        self._refused = set()

    def checks(self, force: bool) -> Iterator[Check]:
        yield (tools := verifier_check(self.cases, self.ids, self.grader.verifier, self.on_event))
        # A run goes on, to show all its faults at once. A judge is not loaded in vain.
        if self.pool.models and (tools.passed or "model" in self.pool.by_role):
            yield from self.pool.preflight(self.cases, self.ids, self.answer_tokens(), force)
            self.reread()  # new conditions start an attempt with no replies

    def preflight(self, force: bool) -> GateResult:
        checks = []
        for check in self.checks(force):
            checks.append(check)
            self.on_event(check)
        return preflight_result(checks)

    def ask_and_grade(self, gate: Gate, ids: list[SampleId], force: bool) -> Fault | None:
        """Ask what the samples await, and grade them. Returns the fault of a server that failed."""
        samples = self.samples
        for each in ids:  # one that only the sandbox failed needs no second asking
            if samples[each].kind == "pending" and not samples[each].awaits:
                samples[each] = self.transcripts.sample(each)
        due = self._due(ids)
        stored = (samples[each].given_up() if self.give_up else samples[each] for each in ids)
        faulty = {sample.id for sample in stored if sample.path_fault}.difference(due)
        breaker = CircuitBreaker(gate, len(ids), faulty, force, self.give_up)
        own = set(ids)
        later = (self._due(each) for each in self.later_samples())
        ahead = [each for each in dict.fromkeys(chain(*later)) if each not in own]
        scheduler = self._scheduler = self._scheduler or Scheduler(
            self.pool, self.transcripts, samples, self.grader, self._shapes
        )
        failed = scheduler.run(Work(TASKS[gate], ids, due, ahead, breaker))
        if not scheduler.is_ahead:
            self._close_scheduler()
        self._refused |= {
            s.id for s in scheduler.failed if s.fault and s.fault.cause not in WORTH_ANOTHER_GATE
        }
        return failed

    def later_samples(self) -> Sequence[Sequence[SampleId]]:
        """List for each gate the samples that may be asked before it has begun."""
        return ()

    @property
    def is_asking(self) -> bool:
        """Whether requests are in flight between two gates."""
        return self._scheduler is not None

    def _close_scheduler(self) -> None:
        if self._scheduler:
            self._scheduler.close()
        self._scheduler = None

    @cached_property
    def _shapes(self) -> Mapping[int, Shape]:
        alone = self.context.limits.concurrency == 1 or "model" not in self.pool.by_role
        return {} if alone else shapes_of(self.cases, self.ids)

    def _due(self, ids: Sequence[SampleId]) -> list[SampleId]:
        samples = self.samples
        due = [each for each in ids if samples[each].awaits and each not in self._refused]
        due = [each for each in due if not (self.give_up and samples[each].failed_tries)]

        def rank(each: SampleId) -> tuple[int, ...]:
            # Those that keep failing go last, and epochs apart, or they would form a streak.
            size = self._shapes.get(each.record, Shape()).size
            return samples[each].failed_tries, each.epoch, -size

        return sorted(due, key=rank)

    def record(self, result: GateResult) -> None:
        self.gates = [*self.gates[: self.order.index(result.name)], result]
        self.on_event(result)

    def begin_again(self, stop: GateResult, fix: Fix | None) -> None:
        """Prepare for another preflight, on fresh servers and with the fix applied."""
        self.context.host.stop()
        if fix:
            self.pool.by_role[stop.role].apply(fix.changes)
            self.pool.by_role[stop.role].journal.append(Noted(text=f"applied a fix: {fix.shown}"))
            self.on_event(Notice(f"Applied {fix.shown}"))

    def _pass_gates(self) -> GateResult:
        policy, waiting, force = self.context.policy, list(self.order), self.context.policy.force
        while True:
            self.context.control.check(idle=not self.is_asking)
            self.on_event(GateBegan(gate := waiting[0]))
            result = (
                self.preflight(force) if gate is Gate.PREFLIGHT else self.case_gate(gate, force)
            )
            fix = None if result.passed or result.fix else self._find_fix(result)
            if fix:
                result = result.but(fix=fix.sentence("--fix"), fixable=bool(fix.changes))
            # With no server, there is nothing to go on to.
            mended = result.passed or (policy.fix and result.fixable)
            if force and not mended and self.pool.can_ask:
                result = result.but(forced=True)
            self.record(result)
            if result.open and gate is policy.until:
                return result
            shown = result.but(fix=fix.sentence("applying the fix")) if fix else result
            decision = self.context.control.decide(shown, self._offered(result)) or policy.decide(
                result
            )
            force = policy.force or decision is Decision.FORCE
            if decision is Decision.STOP:
                return result
            if decision is Decision.GO_ON:
                waiting.pop(0)
            elif decision is Decision.GIVE_UP:
                self.give_up = True
            elif decision is not Decision.FORCE:
                self.begin_again(result, fix if decision is Decision.FIX else None)
                waiting = list(self.order)

    def _find_fix(self, stop: GateResult) -> Fix:
        model = self.pool.by_role.get(stop.role) if "model" in self.pool.by_role else None
        preflight = model and self.pool.preflights.get(model)
        return find_fix(stop, model, preflight.needed.prompt_tokens if preflight else None)

    def _offered(self, result: GateResult) -> list[Decision]:
        if result.open:
            return [Decision.GO_ON, Decision.STOP]
        in_vain = any(sample.given_up() is not sample for sample in self.samples.values())
        possible = {
            Decision.FIX: result.fixable,
            Decision.RETRY: True,
            Decision.FORCE: self.pool.can_ask,
            Decision.GIVE_UP: in_vain and result.name is not Gate.PREFLIGHT and not self.give_up,
            Decision.STOP: True,
        }
        return [decision for decision in possible if possible[decision]]
