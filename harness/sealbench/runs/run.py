"""Takes a run through its gates, one at a time."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from sealbench.cases import Slot
from sealbench.endpoint.acceptance import TRANSIENT
from sealbench.events import GateBegan, Notice, OnEvent
from sealbench.faults import Fault, fault
from sealbench.gates import thresholds, verifier_checks
from sealbench.gates.advice import advice
from sealbench.gates.remedies import Remedy, find_remedy, request_remedy
from sealbench.gates.result import Check, Gate, GateResult, preflight_result, stopped
from sealbench.parallel import map_batches
from sealbench.results.case_result import CaseResult, grade_results
from sealbench.results.examiner import Examiner
from sealbench.results.files import write_upstream_files
from sealbench.results.provenance import shares_one_seed
from sealbench.results.scorecard import Scorecard, scorecard_of
from sealbench.runs.asking import Asking
from sealbench.runs.cast import Cast, turn_key
from sealbench.runs.folder import load_plan, save_plan
from sealbench.runs.journal import Judged, Noted, Voided
from sealbench.runs.plan import ManagedModel, Plan
from sealbench.runs.targets import ManagedTarget
from sealbench.runs.watch import looks_sound, unlikely_tail
from sealbench.verifier.verifier import Verifier
from sealbench_profiles import RequestSettings

BATCH_SECONDS = 20  # a slow model would take hours to fill a batch, with no verdict shown
WORTH_ANOTHER_GATE = (*TRANSIENT, "timeout")
TASKS = {Gate.SINGLE: "Single case", Gate.SUBSET: "Subset", Gate.FULL: "Full suite"}


@dataclass
class Run:
    folder: Path
    plan: Plan
    cast: Cast
    verifier: Verifier
    on_event: OnEvent

    def __post_init__(self) -> None:
        self.cases = self.plan.cases
        self.slots = self.cases.slots(self.plan.selection)
        self.journal = self.cast["model"].journal
        self.gates: list[GateResult] = []
        self.give_up = False
        self.is_paused: Callable[[], bool] = lambda: False
        # Any amendment is kept once it has proved to be the same model.
        self.cast["model"].on_same_model = self._save_all_but_the_request
        self._load_results()
        self._set_aside_unchecked_streak()

    def scorecard(self, slots: list[Slot] | None = None) -> Scorecard:
        results = [self._results[slot] for slot in slots or self.slots]
        return scorecard_of(self._examiner(), results, self.cast.facts())

    @property
    def only_scoring_is_left(self) -> bool:
        preflight = self.journal.gates.get(Gate.PREFLIGHT)
        answered = all(result.kind != "pending" for result in self.scorecard().results)
        last = (session for s in self.cast.stations for session in s.journal.sessions[-1:])
        biased = any(shares_one_seed(session.request, session.server) for session in last)
        return answered and preflight is not None and preflight.open and not biased

    @property
    def has_failed_requests(self) -> bool:
        return any(result.given_up() is not result for result in self._results.values())

    def check(self, gate: Gate, force: bool = False) -> tuple[GateResult, Remedy | None]:
        """Do a gate's work. `force` asks on through faults. The result is not yet recorded."""
        self.on_event(GateBegan(gate))
        result = self._preflight(force) if gate is Gate.PREFLIGHT else self._case_gate(gate, force)
        if result.passed:
            return result, None
        assert result.cause
        station = self.cast[result.role]
        settings = station.player.request.settings
        if isinstance(station.target, ManagedTarget):
            longest_prompt = station.need.prompt_tokens if station.need else None
            remedy = find_remedy(result, station.target, longest_prompt, settings.max_tokens)
        else:
            remedy = request_remedy(result, settings)
        if remedy and not remedy.of_request:
            whose = "the" if "model" in station.roles else f"the {result.role}'s"
            fix = f"Set {remedy} in {whose} profile; --fix does that and tries again."
        else:
            seen = station.journal.sessions[-1].server if station.journal.sessions else None
            software = seen.observed.software if seen and not seen.managed else None
            fix = advice(result.cause, software, result.role, result.mark, station.managed)
            fix += f" --fix sets {remedy} and tries again." if remedy else ""
        return result.model_copy(update={"fix": fix}), remedy

    def apply(self, stop: GateResult, remedy: Remedy) -> None:
        """The gates then begin again, at preflight."""
        station = self.cast[stop.role]
        if isinstance(target := station.target, ManagedTarget):
            target.settings = target.settings.changed(**remedy.changes)
            station.player = station.player.with_settings(target.settings)
        else:
            station.player = station.player.asked_with(RequestSettings(**remedy.changes))
        self.plan = self.plan.with_player(station.roles, station.player)
        self._save_all_but_the_request()
        station.journal.append(Noted(text=f"applied a fix: {remedy}"))
        self.on_event(Notice(f"Applied {remedy}"))

    def record(self, result: GateResult) -> None:
        self.gates = [*self.gates[: list(Gate).index(result.name)], result]
        if self.journal.gates.get(result.name) != result:
            self.journal.append(Judged(gate=result))
        if result.name is Gate.PREFLIGHT and result.open:
            save_plan(self.folder, self.plan)
        elif result.name is Gate.PREFLIGHT and result.role != "model":
            # The tested model was not reached, so only the new roles are kept.
            roles = {"roles": self.plan.roles}
            save_plan(self.folder, load_plan(self.folder).model_copy(update=roles))
        self.on_event(result)

    def _examiner(self) -> Examiner:
        return Examiner(self.cases, self.cast.voices(), self.cast.tries, gave_up=self.give_up)

    def _load_results(self) -> None:
        examiner = self._examiner()
        self._results = {slot: examiner.examine(slot) for slot in self.slots}
        self._refused: set[Slot] = set()  # for good, as long as the conditions stay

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
        tested = self.plan.model
        cap = tested.profile.server.output_cap if isinstance(tested, ManagedModel) else 0
        cap = self.plan.request.settings.max_tokens or cap
        for check in self.cast.preflight(self.cases, self.slots, max(cap, 0), force):
            sound = sound and check.passed is not False
            yield check
        if sound:  # last, since it is slow
            yield verifier_checks.challenges(*on_verifier)

    def _case_gate(self, gate: Gate, force: bool) -> GateResult:
        slots, examiner = thresholds.slots_of(gate, self.slots), self._examiner()
        # A case that only the sandbox failed has its reply, and needs no second asking.
        for slot in slots:
            if self._results[slot].kind == "pending":
                self._results[slot] = examiner.examine(slot)
        self._grade_stored(slots, "Scoring stored replies")
        unanswered = [s for s in slots if self._results[s].awaits and s not in self._refused]
        if self.give_up:
            unanswered = [slot for slot in unanswered if not _failed_tries(self._results[slot])]
        # Those that keep failing go last, and passes apart, or they would form a streak.
        unanswered.sort(key=lambda slot: (_failed_tries(self._results[slot]), slot.epoch))
        no_server = self._ask(gate, slots, unanswered, force)
        self._set_aside_unchecked_streak()
        self._look_for_a_cap()
        self._grade_stored(slots, "Scoring")

        scorecard = self.scorecard(slots)
        (self.folder / gate).mkdir(exist_ok=True)
        write_upstream_files(scorecard, self.folder / gate)
        if no_server:
            return stopped(gate, no_server)
        return thresholds.judge(gate, self.cases, scorecard.results, self._seconds_left())

    def _set_aside_unchecked_streak(self) -> None:
        """An outage or an interruption can come between a server going bad and its next check."""
        keys, unchecked = self.journal.answered_keys()
        last_turns = {
            turn_key(r.slot, next((t.name for t in reversed(r.turns) if t.role == "model"), "")): r
            for r in (self._results.values() if unchecked else ())
            if r.answered
        }
        unchecked = sum(key in last_turns for key in keys[len(keys) - unchecked :])
        keys = [key for key in keys if key in last_turns]
        if streak := unlikely_tail([looks_sound(last_turns[key]) for key in keys], unchecked):
            evidence = f"the last {streak} replies were unclean, and no probe could follow them"
            self.journal.append(Voided(keys=keys[-streak:], fault=fault("went_bad", evidence)))
            self.on_event(Notice(f"Set aside, to be asked again: {evidence}"))
            self._load_results()

    def _save_all_but_the_request(self) -> None:
        """A request setting is kept only once preflight passes, since a server may refuse it."""
        stored = load_plan(self.folder)
        save_plan(self.folder, self.plan.model_copy(update={"request": stored.request}))

    def _look_for_a_cap(self) -> None:
        """Read the replies anew once they show a cap that the server hides, or disprove one."""
        cap = thresholds.hidden_cap(self._results.values())
        server = self.journal.sessions[-1].server
        if cap not in (server.cap, server.learned.output_cap):
            self.cast["model"].learn(output_cap=cap)
            self._load_results()

    def _grade_stored(self, slots: list[Slot], task: str) -> None:
        results = (self._results[slot] for slot in slots)
        stored = [result for result in results if not result.grade and result.kind != "pending"]
        size = self.cases.suite.batch_size
        for result in map_batches(self._graded, stored, size, task, self.on_event):
            self._results[result.slot] = result
            self.on_event(result)

    def _graded(self, results: list[CaseResult]) -> list[CaseResult]:
        return grade_results(self.cases, results, self.verifier)

    def _ask(self, gate: Gate, slots: list[Slot], asking: list[Slot], force: bool) -> Fault | None:
        stored = (
            self.scorecard(slots).results if self.give_up else map(self._results.__getitem__, slots)
        )
        faulty = {result.slot for result in stored if result.path_fault}.difference(asking)
        brake = thresholds.Brake(gate, len(slots), faulty, force, self.give_up)
        ungraded: list[CaseResult] = []
        last_graded = time.monotonic()

        def settle(result: CaseResult) -> None:
            nonlocal last_graded
            if result.awaits:
                if result.fault and result.fault.cause not in WORTH_ANOTHER_GATE:
                    self._refused.add(result.slot)
                self.on_event(result)
                return
            ungraded.append(result)
            waited = time.monotonic() - last_graded
            if len(ungraded) >= self.cases.suite.batch_size or waited > BATCH_SECONDS:
                for graded in self._graded(ungraded):
                    self._results[graded.slot] = graded
                    brake.count_grading(graded)
                    self.on_event(graded)
                ungraded.clear()
                last_graded = time.monotonic()

        concurrency = self.plan.pacing.concurrency
        how = (brake, concurrency, self.on_event, settle, self.is_paused)
        return Asking(self.cast, self._examiner, self._results, *how).ask(
            asking, TASKS[gate], len(slots)
        )

    def _seconds_left(self) -> float:
        answered = (result for result in self._results.values() if result.kind != "pending")
        spent = [sum(tries[-1].seconds for tries in result.exchanges) for result in answered]
        left = len(self.slots) - len(spent)
        return left * sum(spent) / len(spent) / self.plan.pacing.concurrency if spent else 0


def _failed_tries(result: CaseResult) -> int:
    return result.awaits.failures if result.awaits else 0
