"""How many faults of the path the single, subset and full gates let through."""

from collections.abc import Sequence

from sealbench.cases import Slot
from sealbench.gates.result import Gate, GateResult, first_to_mend, stopped
from sealbench.results.case_result import CaseResult
from sealbench.suites.upstream import stride
from sealbench.text import count_of, duration

SUBSET_CASES = 10
FAULTS_IN_A_ROW = 5
FULL_FAULT_PERCENT = 10


def slots_of(gate: Gate, slots: Sequence[Slot]) -> list[Slot]:
    if gate is Gate.FULL:
        return list(slots)
    first_pass = [slot for slot in slots if slot.epoch == 0]
    return stride(first_pass, 1 if gate is Gate.SINGLE else SUBSET_CASES)


def allowed_faults(gate: Gate, cases: int) -> int:
    if gate is Gate.FULL:
        return cases * FULL_FAULT_PERCENT // 100
    return 1 if gate is Gate.SUBSET else 0


class Brake:
    """Stops the asking once more of it would only waste the model's time."""

    def __init__(self, gate: Gate, cases: int, faulty: set[Slot], force: bool) -> None:
        self._force = force
        self._faulty = faulty
        # The full gate's share is judged at its end; until then only a streak stops it.
        self._most_faults = cases if force or gate is Gate.FULL else allowed_faults(gate, cases)
        self._asking_streak = self._grading_streak = 0

    @property
    def applied(self) -> bool:
        streak = max(self._asking_streak, self._grading_streak)
        return len(self._faulty) > self._most_faults or streak >= FAULTS_IN_A_ROW

    def count(self, result: CaseResult, unanswered: bool) -> None:
        # Forcing accepts bad replies, but there is no point in asking a server that gives none.
        bad = unanswered if self._force else result.path_fault
        if bad:
            self._faulty.add(result.slot)
        self._asking_streak = self._asking_streak + 1 if bad else 0

    def count_grading(self, result: CaseResult) -> None:
        failed = not self._force and result.fault and result.fault.cause == "sandbox"
        self._grading_streak = self._grading_streak + 1 if failed else 0


def judge(gate: Gate, results: Sequence[CaseResult], seconds_left: float = 0) -> GateResult:
    """`results` holds every case of the gate, the unasked ones too."""
    faulty = [result for result in results if result.path_fault]
    pending = [result for result in results if result.kind == "pending"]
    tally = f"{count_of(len(faulty), 'path fault')} in {count_of(len(results), 'case')}"
    too_many = len(faulty) > allowed_faults(gate, len(results))
    unasked = any(r.awaits and not r.awaits.tries and not r.fault for r in pending)
    if too_many or unasked or (gate is Gate.FULL and pending):
        blamed = faulty if too_many or unasked else pending
        found = first_to_mend(result.fault for result in blamed if result.fault)
        assert found, "asking stops early only on a fault"
        key = next(result.slot.key for result in blamed if result.fault is found)
        tally += f", {len(pending)} pending" if pending else ""
        return stopped(gate, found, f"{tally}; {key}: ")
    if gate is Gate.SINGLE:
        (only,) = results
        assert only.grade
        evidence = f"{only.slot.key}: {only.kind} reply, scored {only.grade.score:g}"
    elif gate is Gate.SUBSET and seconds_left:
        evidence = f"{tally}; the rest will take about {duration(seconds_left)}"
    else:
        evidence = tally
    return GateResult(name=gate, passed=True, evidence=evidence)
