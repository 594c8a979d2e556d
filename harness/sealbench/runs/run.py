"""Takes a run through its gates, one at a time."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from sealbench.cases import Slot
from sealbench.endpoint.acceptance import TRANSIENT
from sealbench.endpoint.inspection import Observation, observe
from sealbench.events import GateBegan, Notice, OnEvent, Progress, Waiting
from sealbench.gates import thresholds, verifier_checks
from sealbench.gates.advice import advice
from sealbench.gates.remedies import Remedy, find_remedy
from sealbench.gates.result import Check, Gate, GateResult, preflight_result
from sealbench.gates.server_checks import ServerChecks
from sealbench.parallel import map_on_cores
from sealbench.results.case_result import CaseResult, examine
from sealbench.results.files import write_upstream_files
from sealbench.results.scorecard import Scorecard, score_replies
from sealbench.runs.asker import HEARTBEAT_SECONDS, Asker
from sealbench.runs.conditions import numbered
from sealbench.runs.folder import save_plan
from sealbench.runs.journal import Journal, Judged, Noted, Observed
from sealbench.runs.plan import Plan
from sealbench.runs.targets import ManagedTarget, Target
from sealbench.verifier.verifier import Verifier
from sealbench_profiles import ServerDidNotStart

WORTH_ANOTHER_GATE = (*TRANSIENT, "timeout")
TASKS = {Gate.SINGLE: "Single case", Gate.SUBSET: "Subset", Gate.FULL: "Full suite"}


@dataclass
class Run:
    folder: Path
    plan: Plan
    journal: Journal
    target: Target
    verifier: Verifier
    on_event: OnEvent

    def __post_init__(self) -> None:
        self.cases = self.plan.cases
        self.slots = self.cases.slots(self.plan.selection)
        self.gates: list[GateResult] = []
        self.is_paused: Callable[[], bool] = lambda: False
        self.server_checks: ServerChecks | None = None
        self._asker = Asker(self.plan, self.target, self.journal, self.on_event)
        self._load_results()

    def close(self) -> None:
        self._asker.stop()
        self.target.close()

    def scorecard(self, slots: list[Slot] | None = None) -> Scorecard:
        results = [self._results[slot] for slot in slots or self.slots]
        return score_replies(self.cases, results, self.plan.request)

    @property
    def only_scoring_is_left(self) -> bool:
        preflight = self.journal.gates.get(Gate.PREFLIGHT)
        answered = all(result.kind != "pending" for result in self._results.values())
        return answered and preflight is not None and preflight.open

    @property
    def can_ask(self) -> bool:
        started = self.server_checks is None or self.server_checks.started
        return started and not self._asker.jammed

    def check(self, gate: Gate, force: bool = False) -> GateResult:
        """Do a gate's work. `force` asks on through faults. The result is not yet recorded."""
        self.on_event(GateBegan(gate))
        result = self._preflight(force) if gate is Gate.PREFLIGHT else self._case_gate(gate, force)
        if result.passed:
            return result
        assert result.cause
        if remedy := self.remedy(result):
            fix = f"Set {remedy} in the profile; --fix does that and tries again."
        else:
            seen = self.journal.sessions[-1].server if self.journal.sessions else None
            fix = advice(
                result.cause, seen.observed.software if seen and not seen.managed else None
            )
        return result.model_copy(update={"fix": fix})

    def remedy(self, stopped: GateResult) -> Remedy | None:
        if not isinstance(self.target, ManagedTarget):
            return None
        longest_prompt = self.server_checks.longest_prompt if self.server_checks else None
        return find_remedy(stopped, self.target, longest_prompt)

    def apply(self, remedy: Remedy) -> None:
        """The gates then begin again, at preflight."""
        assert isinstance(self.target, ManagedTarget)
        self.target.settings = self.target.settings.changed(**remedy.changes)
        self.plan = self.plan.with_settings(self.target.settings)
        save_plan(self.folder, self.plan)
        self.journal.append(Noted(text=f"applied a fix: {remedy}"))
        self.on_event(Notice(f"Applied {remedy}"))

    def record(self, result: GateResult) -> None:
        self.gates = [*self.gates[: list(Gate).index(result.name)], result]
        if self.journal.gates.get(result.name) != result:
            self.journal.append(Judged(gate=result))
        self.on_event(result)

    def _load_results(self) -> None:
        self._results = {slot: self._examine(slot) for slot in self.slots}
        self._refused: set[Slot] = set()  # for good, as long as the conditions stay

    def _examine(self, slot: Slot) -> CaseResult:
        tries = self.journal.tries(slot.key)
        return examine(self.cases, slot, tries, self.plan.request, self.journal.served_model)

    def _grade(self, result: CaseResult) -> CaseResult:
        reply = result.reply
        if reply is None or result.grade:
            return result
        record = self.cases.records[result.slot.record]
        return result.graded(self.cases.suite, record, reply.content, self.verifier)

    def _preflight(self, force: bool) -> GateResult:
        checks = []
        for check in self._checks(force):
            checks.append(check)
            self.on_event(check)
        self._load_results()  # new conditions start an attempt with no replies
        return preflight_result(checks)

    def _checks(self, force: bool) -> Iterator[Check]:
        on_verifier = (self.cases, self.slots, self.verifier, self.on_event)
        sound = (self_test := verifier_checks.self_test(*on_verifier)).passed
        yield self_test
        self._asker = Asker(self.plan, self.target, self.journal, self.on_event)
        self.server_checks = ServerChecks(
            self.plan, self.slots, self.target, self._asker, self._observe, self.on_event
        )
        for check in self.server_checks.run(force):
            sound = sound and check.passed is not False
            yield check
        if sound:  # last, since it is slow
            yield verifier_checks.challenges(*on_verifier)

    def _observe(self) -> Observation:
        observed = observe(self.target.client, self.plan.label)
        # Observing is the first use of the model, which is when a full card gives way.
        if observed.output_cap is None and (last_words := self.target.crash_report()):
            raise ServerDidNotStart(f"llama-server died at its first request: {last_words}")
        earlier = self.journal.sessions
        session, changed = numbered(self.journal, self.target.describe(observed))
        if changed:
            kept = " Other attempts' replies are kept, but not scored." * self.journal.has_answers
            self.on_event(
                Notice(f"Attempt {session.attempt}, with another {', '.join(changed)}.{kept}")
            )
        save_plan(self.folder, self.plan)  # any amendment has now proved to be the same model
        if not earlier or session != earlier[-1]:
            self.journal.append(Observed(session=session))
        return observed

    def _case_gate(self, gate: Gate, force: bool) -> GateResult:
        slots = thresholds.slots_of(gate, self.slots)
        # A case that only the sandbox failed has its reply, and needs no second asking.
        for slot in slots:
            if self._results[slot].kind == "pending":
                self._results[slot] = self._examine(slot)
        stored = [
            r for slot in slots if not (r := self._results[slot]).grade and r.kind != "pending"
        ]
        if stored:
            for result in map_on_cores(
                self._grade, stored, "Scoring stored replies", self.on_event
            ):
                self._results[result.slot] = result
                self.on_event(result)
        unanswered = [s for s in slots if self._results[s].kind == "pending"]
        regraded = {result.slot for result in stored}
        unanswered = [s for s in unanswered if s not in regraded and s not in self._refused]
        # Those that keep failing go last, and passes apart, or they would form a streak.
        unanswered.sort(key=lambda slot: (len(self._results[slot].tries), slot.epoch))
        self._ask(gate, slots, unanswered, force)

        scorecard = self.scorecard(slots)
        (self.folder / gate).mkdir(exist_ok=True)
        write_upstream_files(scorecard, self.folder / gate)
        return thresholds.judge(gate, scorecard.results, self._seconds_left())

    def _ask(self, gate: Gate, slots: list[Slot], unanswered: list[Slot], force: bool) -> None:
        self._asker.is_paused = self.is_paused
        waiting = deque(unanswered)
        in_flight: dict[str, Slot] = {}
        asking = set(unanswered)
        earlier_faults = sum(self._results[s].path_fault for s in slots if s not in asking)
        brake = thresholds.Brake(gate, len(slots), earlier_faults, force)

        def more_to_ask() -> bool:
            return bool(waiting) and not brake.applied and not self._asker.jammed

        def keep_server_busy() -> None:
            while more_to_ask() and len(in_flight) < self.plan.pacing.concurrency:
                if self.is_paused():
                    return
                slot = waiting.popleft()
                in_flight[slot.key] = slot
                self._asker.begin(slot.key, self.plan.request.for_case(self.cases, slot))

        while in_flight or more_to_ask():
            keep_server_busy()
            if not in_flight:
                self.on_event(Waiting(replies=0))
                time.sleep(HEARTBEAT_SECONDS)
                continue
            done = len(slots) - len(waiting) - len(in_flight)
            self.on_event(Progress(TASKS[gate], done, len(slots)))
            result = self._examine(in_flight.pop(self._asker.next_finished()[0]))
            self._results[result.slot] = result
            if (
                result.kind == "pending"
                and result.fault
                and result.fault.cause not in WORTH_ANOTHER_GATE
            ):
                self._refused.add(result.slot)
            brake.count(result)
            keep_server_busy()  # before grading, so that the two overlap
            self._results[result.slot] = result = self._grade(result)
            brake.count_grading(result)
            self.on_event(result)

    def _seconds_left(self) -> float:
        spent = [r.tries[-1].seconds for r in self._results.values() if r.kind != "pending"]
        left = len(self.slots) - len(spent)
        return left * sum(spent) / len(spent) / self.plan.pacing.concurrency if spent else 0
