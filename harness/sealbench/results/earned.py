"""The part of a score that no constant answer would have got."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from pydantic import BaseModel

from sealbench.results.baseline import Baseline
from sealbench.results.case_result import SOLVED, CaseResult
from sealbench.statistics import Interval, score_interval

OTHER_ANSWERS = 7


class Earned(BaseModel, frozen=True):
    score: float
    solved: int | float  # with several passes, the sum of each case's share of solving passes
    of: int
    interval: Interval


def why(result: CaseResult, baseline: Baseline) -> str:
    """The one reason that a graded case scored as it did."""
    assert result.grade
    if not baseline.builds:
        return "cannot be scored" if baseline.always_counts else "cannot be built"
    if result.kind == "unanswered":
        return result.kind
    if result.unjudged:
        return "unreadable verdict"
    if result.fault:
        return result.fault.failure if result.fault.in_path else result.kind
    if baseline.always_counts:
        return result.grade.verdict
    if result.grade.outcome != "solved":
        return "killed" if result.grade.outcome == "killed" else "wrong"
    if baseline.solved_by:
        return "also solved by a control"
    return "also solved by its other answers" if result.generic else SOLVED


def sample_of_others(result: CaseResult, pool: Sequence[CaseResult]) -> list[int]:
    """Positions in `pool` of answers to other cases: a seeded pick, the same on every machine."""
    if len(pool) <= 4 * OTHER_ANSWERS:
        draws: Iterable[int] = sorted(range(len(pool)), key=lambda n: _draw(result, n))
    else:
        draws = (_draw(result, n) % len(pool) for n in range(100 * OTHER_ANSWERS))
    chosen: dict[int, None] = {}
    for position in draws:
        if pool[position].slot.case != result.slot.case:
            chosen[position] = None
        if len(chosen) == OTHER_ANSWERS:
            break
    return list(chosen)


def _draw(result: CaseResult, number: int) -> int:
    return int.from_bytes(hashlib.sha256(f"{result.slot.case}:{number}".encode()).digest()[:8])


def credit_by_case(
    results: Iterable[CaseResult], baselines: Mapping[int, Baseline]
) -> dict[int, float]:
    """For each telling case, the mean of what its passes earned."""
    passes = defaultdict(list)
    for result in results:
        if baselines[result.slot.record].telling:
            passes[result.slot.case].append(result.credit)
    return {case: fmean(solved) for case, solved in passes.items()}


def earned_of(
    results: Sequence[CaseResult], baselines: Mapping[int, Baseline], fractional: bool
) -> Earned | None:
    credits = list(credit_by_case(results, baselines).values())
    if not credits:
        return None
    one_pass = len({result.slot.case for result in results}) == len(results)
    total = round(sum(credits), 9)
    return Earned(
        score=total / len(credits),
        solved=int(total) if total.is_integer() else total,
        of=len(credits),
        interval=score_interval(credits, binary=one_pass and not fractional),
    )
