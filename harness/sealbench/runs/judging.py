"""Has a judge read answers that are already stored."""

from collections.abc import Sequence
from dataclasses import replace

from sealbench.cases import Slot
from sealbench.endpoint.acceptance import tokens_at_most
from sealbench.endpoint.client import Exchange
from sealbench.events import OnEvent
from sealbench.faults import Role
from sealbench.gates import thresholds
from sealbench.gates.result import Gate, GateResult, first_to_mend, preflight_result, stopped
from sealbench.results.examiner import Examiner
from sealbench.results.scorecard import Scorecard, scorecard_of
from sealbench.runs.asking import Asking
from sealbench.runs.cast import Cast
from sealbench.runs.plan import Pacing

JUDGES = ("expansion", "judge")


def judge_stored(
    cast: Cast,
    stored: Examiner,
    scorecard: Scorecard,
    so_far: GateResult,
    pacing: Pacing,
    on_event: OnEvent,
) -> tuple[GateResult, Scorecard]:
    """The cast's verdicts replace any stored ones. Those in its journals are not asked again."""

    def tries(slot: Slot, role: Role, name: str) -> Sequence[Exchange]:
        return (cast.tries if role in cast else stored.tries)(slot, role, name)

    def examiner() -> Examiner:
        return replace(stored, voices={**stored.voices, **cast.voices()}, tries=tries)

    suite, slots = scorecard.cases.suite, [result.slot for result in scorecard.results]
    longest = max(
        (len(suite.answer_in(r).content or "") for r in scorecard.answered_rows), default=0
    )
    checks = list(so_far.checks)
    for check in cast.preflight(scorecard.cases, slots, tokens_at_most(longest), force=False):
        checks.append(check)
        on_event(check)
    gate = preflight_result(checks)
    if not gate.passed:
        return gate, scorecard

    results = dict(zip(slots, map(examiner().examine, slots), strict=True))
    mine = [slot for slot in slots if (turn := results[slot].awaits) and turn.role in cast]
    brake = thresholds.Brake(Gate.FULL, len(slots), set(), force=True)
    asking = Asking(cast, examiner, results, brake, pacing.concurrency, on_event)
    failed = asking.ask(mine, "Judging", len(slots))
    unjudged = (results[slot] for slot in mine if results[slot].awaits)
    failed = failed or first_to_mend(r.fault for r in unjudged if r.fault and r.fault.role in cast)
    scorecard = scorecard_of(
        examiner(), list(results.values()), {**scorecard.roles, **cast.facts()}
    )
    return (stopped(Gate.FULL, failed) if failed else gate), scorecard


def too_few_verdicts(scorecard: Scorecard, gates: Sequence[GateResult]) -> GateResult | None:
    """A stop where the judge decided nothing, or where the run's full gate would now fail."""
    asked = [r for r in scorecard.results if any(t.role in JUDGES for t in r.turns)]
    faults = [r.fault for r in asked if r.unjudged and r.fault and r.fault.role in JUDGES]
    held = any(gate.name is Gate.FULL and gate.passed for gate in gates)
    allowed = thresholds.allowed_faults(Gate.FULL, len(scorecard.results))
    too_many = held and sum(result.path_fault for result in scorecard.results) > allowed
    if not faults or not (too_many or len(faults) == len(asked)):
        return None
    stop = stopped(Gate.FULL, faults[0], f"no verdict on {len(faults)} of {len(asked)}; ")
    return stop.model_copy(update={"fix": f"Score it again with another --{faults[0].role}."})
