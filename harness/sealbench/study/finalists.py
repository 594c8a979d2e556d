"""Applies a study's finalist rule to its leaderboard."""

from collections.abc import Iterable, Iterator, Sequence

from sealbench.records.leaderboard import Row
from sealbench.records.study import FinalistRule, StudyRecord, Unscored

NO_SCORE = "no score"
ROUNDING = 1e-9  # a result that is exactly on a limit meets it


def shortfalls(rule: FinalistRule, rows: Iterable[Row]) -> dict[str, list[str]]:
    """Say what each scored model lacks. A finalist lacks nothing."""
    scored = [(row, row.earned.score) for row in rows if row.suite == rule.suite and row.earned]
    best = max((score for _, score in scored), default=0)
    return {row.model: list(_lacks(rule, row, best - score)) for row, score in scored}


def finalists_of(rule: FinalistRule | None, rows: Iterable[Row]) -> list[str]:
    return [model for model, lacks in shortfalls(rule, rows).items() if not lacks] if rule else []


def skipped(model: str, suite: str, lacks: Sequence[str]) -> Unscored:
    reason = f"no finalist ({', '.join(lacks)})"
    return Unscored(model=model, suite=suite, status="skipped", reason=reason)


def with_finalists(study: StudyRecord, rows: Sequence[Row]) -> StudyRecord:
    """Apply the rule to regraded results. A new finalist has not taken the finalists' suites."""
    lacking = shortfalls(study.rule, rows) if study.rule else {}

    def restated(was: Unscored) -> Unscored:
        if was.suite not in study.finalists_only or was.status == "blocked":
            return was
        if lacks := lacking.get(was.model, [NO_SCORE]):
            return skipped(was.model, was.suite, lacks)
        return was.but(status="pending", reason="a finalist only since a regrade")

    unscored = [*map(restated, study.unscored)]
    return study.but(finalists=finalists_of(study.rule, rows), unscored=unscored)


def _lacks(rule: FinalistRule, row: Row, behind: float) -> Iterator[str]:
    if rule.within is not None and behind > rule.within + ROUNDING:
        yield f"{100 * behind:.1f} points behind the best"
    alarms, completed = row.false_alarms or 0, row.completion or 0
    if rule.max_false_alarms is not None and alarms > rule.max_false_alarms + ROUNDING:
        yield f"{alarms:.1%} false alarms"
    if rule.min_completion is not None and completed < rule.min_completion - ROUNDING:
        yield f"{completed:.1%} completed"
