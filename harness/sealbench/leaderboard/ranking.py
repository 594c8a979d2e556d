"""Orders results that may be compared, and tests which of them can be told apart."""

from collections.abc import Sequence
from itertools import combinations

from sealbench.base.statistics import SIGNIFICANT, cases_needed, holm, paired_test
from sealbench.bundle.comparability import CaseKey, Side
from sealbench.bundle.compare import common_notes, shared_cases, times_compare, unchecked_claims
from sealbench.leaderboard.grid import Grid
from sealbench.leaderboard.rows import row_of
from sealbench.leaderboard.verdict import verdict_of
from sealbench.records.leaderboard import Gap, Ranking, Row
from sealbench.report.conditions import differing_conditions


def rank(suite: str, sides: Sequence[Side], apart: str | None) -> tuple[Ranking, Grid]:
    """Rank the sides on the cases that they share."""
    shared, summary = shared_cases(sides), sides[0].result.summary
    categories = sides[0].by_category(shared)
    scores = {side.name: round(sum(map(side.credit.__getitem__, shared)), 6) for side in sides}
    sides = sorted(sides, key=lambda side: (-scores[side.name], side.name))
    pairs = _gaps(sides, shared)
    rows = [
        _placed(row_of(suite, side, categories), pairs, len(sides)).but(
            rank=1 + sum(score > scores[side.name] for score in scores.values()), reason=apart
        )
        for side in sides
    ]
    ranking = Ranking(
        suite=suite,
        verdict="",
        apart=apart,
        cases=len(shared),
        whose_cases=summary.whose_cases,
        floor=(summary.floor or 0) if summary.measure else 0,
        category_cases={name: len(keys) for name, keys in categories.items()},
        rows=rows,
        models=[row.model for row in rows],
        pairs=pairs,
        notes=list(common_notes(sides, len(shared))),
        conditions=differing_conditions([side.result.provenance for side in sides]),
        unchecked=unchecked_claims(sides),
    )
    verdict = verdict_of(ranking, times_compare(sides))
    return ranking.but(verdict=verdict), Grid(sides, shared)


def _gaps(sides: Sequence[Side], shared: Sequence[CaseKey]) -> list[Gap]:
    import numpy as np

    credits = {side.name: np.array([side.credit[key] for key in shared]) for side in sides}
    pairs = list(combinations(credits, 2))
    p_values = holm([paired_test((credits[a] - credits[b]).round(9)) for a, b in pairs])
    gaps = []
    for (first, second), p_value in zip(pairs, p_values, strict=True):
        differences, told_apart = credits[first] - credits[second], p_value < SIGNIFICANT
        needed = None if told_apart else cases_needed(differences, len(pairs))
        gaps.append(
            Gap(
                first=first,
                second=second,
                difference=round(differences.mean(), 9),
                p_value=p_value,
                told_apart=told_apart,
                more_cases=needed and _roughly(max(needed - len(shared), 1)),
            )
        )
    return gaps


def _roughly(number: int) -> int:
    """Round to two significant figures."""
    return round(number, 2 - len(str(number)))


def _placed(row: Row, pairs: Sequence[Gap], models: int) -> Row:
    above = [gap for gap in pairs if gap.second == row.model]
    below = [gap for gap in pairs if gap.first == row.model]
    tied = [gap.first for gap in above if not gap.told_apart]
    tied += [gap.second for gap in below if not gap.told_apart]
    better, worse = (sum(gap.told_apart for gap in gaps) for gaps in (above, below))
    return row.but(rank_range=(1 + better, models - worse), tied_with=tied)
