"""Holds earned scores against the least that a user accepts, for --fail-under."""

from collections.abc import Mapping

from sealbench.base.frozen import Frozen
from sealbench.records.summary import Earned, Summary


class PassMark(Frozen):
    """How some earned scores stand against a mark."""

    score: float
    passed: bool
    failures: list[str]


def hold_to_mark(mark: float, earned: Mapping[str, Earned | None]) -> PassMark:
    """Check each named score. One that is missing fails, since nothing shows that it would pass."""
    failures = [
        f"{name} earned {100 * each.score:.4g}%, which is under {100 * mark:g}%."
        if each
        else f"{name} has no earned score to hold against {100 * mark:g}%."
        for name, each in earned.items()
        if each is None or round(each.score, 9) < mark
    ]
    return PassMark(score=mark, passed=not failures, failures=failures)


def scores_in(summary: Summary) -> dict[str, Earned | None]:
    """Name each model's earned score. Only a responses file can have several."""
    by_model = summary.earned_by_model or {summary.model or "The model": summary.earned}
    return {f"{model} on {summary.cases.suite}": each for model, each in by_model.items()}
