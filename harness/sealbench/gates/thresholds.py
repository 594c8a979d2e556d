"""How many faults of the path the single, subset and full gates let through."""

from collections import Counter
from collections.abc import Iterable, Sequence

from sealbench.cases import Cases, Slot
from sealbench.endpoint.diagnosis import SMALLEST_LIKELY_CAP, breaks_off
from sealbench.gates.result import Gate, GateResult, first_to_mend, stopped
from sealbench.results.case_result import CaseResult
from sealbench.suites.upstream import stride
from sealbench.text import count_of, duration

SUBSET_CASES = 10
FAULTS_IN_A_ROW = 5
FULL_FAULT_PERCENT = 10
CUTS_THAT_SHOW_A_CAP = 3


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

    def __init__(
        self, gate: Gate, cases: int, faulty: set[Slot], force: bool, give_up: bool = False
    ) -> None:
        self._force, self._give_up = force, give_up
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
        if bad and not (unanswered and self._give_up):
            self._faulty.add(result.slot)
        self._asking_streak = self._asking_streak + 1 if bad else 0

    def count_grading(self, result: CaseResult) -> None:
        failed = not self._force and result.fault and result.fault.cause == "sandbox"
        self._grading_streak = self._grading_streak + 1 if failed else 0


def hidden_cap(results: Iterable[CaseResult]) -> int | None:
    """The length at which different replies all break off, though each is said to have ended."""
    most, cut = 0, set[str | None]()
    for reply in filter(None, (result.reply for result in results)):
        if (used := reply.completion_tokens or 0) > most:
            most, cut = used, set()
        # A sentence may well end without a full stop, so prose counts only at a likely cap.
        likely = reply.final_text.lstrip()[:1] == "{" or not (used % 16 and used % 50)
        believable = likely and len(reply.reasoning + reply.final_text) >= used
        if (used, reply.finish_reason) == (most, "stop") and believable and breaks_off(reply):
            cut.add(reply.content)
    return most if most >= SMALLEST_LIKELY_CAP and len(cut) >= CUTS_THAT_SHOW_A_CAP else None


def judge(
    gate: Gate, cases: Cases, results: Sequence[CaseResult], seconds_left: float = 0
) -> GateResult:
    """`results` holds every case of the gate, the unasked ones too."""
    faulty = [result for result in results if result.path_fault]
    pending = [result for result in results if result.kind == "pending"]
    tally = f"{count_of(len(faulty), 'path fault')} in {count_of(len(results), 'case')}"
    classes = Counter(result.fault.failure for result in faulty if result.fault)
    if len(classes) > 1:
        tally += f" ({', '.join(f'{n} {failure}' for failure, n in classes.most_common())})"
    given_up = [result for result in results if result.kind == "unanswered"]
    tally += f", {len(given_up)} given up" if given_up else ""
    too_many = len(faulty) > allowed_faults(gate, len(results))
    if gate is Gate.SINGLE and faulty and faulty[0].fault:
        # It befalls a few in a hundred replies of some models, and asking again repeats it.
        too_many = faulty[0].fault.cause != "unparsed_output"
    if gate is Gate.FULL and len(given_up) == len(results):
        faulty, too_many = given_up, True
    unasked = any(r.awaits and not r.awaits.tries and not r.fault for r in pending)
    if too_many or unasked or (gate is Gate.FULL and pending):
        blamed = faulty if too_many else faulty + given_up if unasked else pending
        found = first_to_mend(result.fault for result in blamed if result.fault)
        assert found, "asking stops early only on a fault"
        key = next(cases.title(result.slot) for result in blamed if result.fault is found)
        tally += f", {len(pending)} pending" if pending else ""
        return stopped(gate, found, f"{tally}; {key}: ")
    if gate is Gate.SINGLE:
        (only,) = results
        assert only.grade
        evidence = f"{cases.title(only.slot)}: {only.kind} reply, scored {only.grade.score:g}"
    elif gate is Gate.SUBSET and seconds_left:
        evidence = f"{tally}; the rest will take about {duration(seconds_left)}"
    else:
        evidence = tally
    return GateResult(name=gate, passed=True, evidence=evidence)
