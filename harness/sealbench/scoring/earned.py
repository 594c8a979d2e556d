"""The part of a score that no constant answer would have got."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from sealbench.base.statistics import score_interval
from sealbench.records.sample import SOLVED, Sample
from sealbench.records.summary import Earned
from sealbench.scoring.grading import Baseline

OTHER_ANSWERS = 7


def why(sample: Sample, baseline: Baseline) -> str:
    """The one reason that a graded case scored as it did."""
    assert sample.grade
    if not baseline.builds:
        return "cannot be scored" if baseline.always_counts else "cannot be built"
    if sample.kind == "unanswered":
        return sample.kind
    if sample.unjudged:
        return "unreadable verdict"
    if sample.fault:
        return sample.fault.failure if sample.fault.in_path else sample.kind
    if baseline.always_counts:
        return sample.grade.verdict
    if sample.grade.outcome != "solved":
        return "killed" if sample.grade.outcome == "killed" else "wrong"
    if baseline.solved_by:
        return "also solved by a control"
    return "also solved by its other answers" if sample.generic else SOLVED


def sample_of_others(sample: Sample, pool: Sequence[Sample]) -> list[int]:
    """Positions in `pool` of answers to other cases: a seeded pick, the same on every machine."""
    if len(pool) <= 4 * OTHER_ANSWERS:
        draws: Iterable[int] = sorted(range(len(pool)), key=lambda n: _draw(sample, n))
    else:
        draws = (_draw(sample, n) % len(pool) for n in range(100 * OTHER_ANSWERS))
    chosen: dict[int, None] = {}
    for position in draws:
        if pool[position].id.case != sample.id.case:
            chosen[position] = None
        if len(chosen) == OTHER_ANSWERS:
            break
    return list(chosen)


def _draw(sample: Sample, number: int) -> int:
    return int.from_bytes(hashlib.sha256(f"{sample.id.case}:{number}".encode()).digest()[:8])


def credit_by_case(
    samples: Iterable[Sample], baselines: Mapping[int, Baseline]
) -> dict[int, float]:
    """For each telling case, the mean of what its epochs earned."""
    epochs = defaultdict(list)
    for sample in samples:
        if baselines[sample.id.record].telling:
            epochs[sample.id.case].append(sample.credit)
    return {case: fmean(solved) for case, solved in epochs.items()}


def earned_of(
    samples: Sequence[Sample], baselines: Mapping[int, Baseline], fractional: bool
) -> Earned | None:
    credits = list(credit_by_case(samples, baselines).values())
    if not credits:
        return None
    one_epoch = len({sample.id.case for sample in samples}) == len(samples)
    total = round(sum(credits), 9)
    return Earned(
        score=total / len(credits),
        solved=int(total) if total.is_integer() else total,
        of=len(credits),
        interval=score_interval(credits, binary=one_epoch and not fractional),
    )
