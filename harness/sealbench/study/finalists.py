"""Applies a study's finalist rule to its leaderboard."""

from collections.abc import Iterable, Iterator

from sealbench.records.leaderboard import Row
from sealbench.records.study import FinalistRule

ROUNDING = 1e-9  # a result that is exactly on a limit meets it


def shortfalls(rule: FinalistRule, rows: Iterable[Row]) -> dict[str, list[str]]:
    """Say what each scored model lacks. A finalist lacks nothing."""
    scored = [(row, row.earned.score) for row in rows if row.suite == rule.suite and row.earned]
    best = max((score for _, score in scored), default=0)
    return {row.model: list(_lacks(rule, row, best - score)) for row, score in scored}


def finalists_of(rule: FinalistRule | None, rows: Iterable[Row]) -> list[str]:
    return [model for model, lacks in shortfalls(rule, rows).items() if not lacks] if rule else []


def _lacks(rule: FinalistRule, row: Row, behind: float) -> Iterator[str]:
    if rule.within is not None and behind > rule.within + ROUNDING:
        yield f"{100 * behind:.1f} points behind the best"
    alarms, completed = row.false_alarms or 0, row.completion or 0
    if rule.max_false_alarms is not None and alarms > rule.max_false_alarms + ROUNDING:
        yield f"{alarms:.1%} false alarms"
    if rule.min_completion is not None and completed < rule.min_completion - ROUNDING:
        yield f"{completed:.1%} completed"
