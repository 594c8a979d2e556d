"""Paired comparison of bundles on the same cases."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel

from sealbench.errors import CheckFailed, InputError
from sealbench.results.collection import parts_of
from sealbench.results.comparability import CaseKey, Side, read_side, refusals_between
from sealbench.results.deviations import FORCED_ZERO
from sealbench.results.earned import Earned
from sealbench.results.facts import differing_conditions
from sealbench.results.files import Result
from sealbench.results.methods import Method
from sealbench.statistics import Interval, bootstrap_interval, sign_test
from sealbench.suites.grade import Figure
from sealbench.text import count_of

MAX_BUNDLES = 26
SIGNIFICANT = 0.05


class Repeats(BaseModel, frozen=True):
    scores: list[float]  # the earned score of each pass
    cases_changed: int


class Entrant(BaseModel, frozen=True):
    name: str
    path: str
    bundle_id: str
    model: str
    methodology: Method
    mean: float
    floor: float
    ceiling: float
    earned: Earned | None
    figures: list[Figure]
    repeats: Repeats | None


class Flip(BaseModel, frozen=True):
    case: int  # as the first bundle of the comparison numbers it
    first: float
    second: float


class Pair(BaseModel, frozen=True):
    """On the earned score: first less second."""

    first: str
    second: str
    cases: int
    difference: float
    interval: Interval
    wins: int
    losses: int
    ties: int
    p_value: float
    flipped: list[Flip]
    verdict: str


class Comparison(BaseModel, frozen=True):
    bundles: list[Entrant]
    pairs: list[Pair]
    conditions: dict[str, list[str]]  # those that differ, with each bundle's value
    notes: list[str]
    scoring: str  # whose method the means are by

    @property
    def figures(self) -> dict[str, list[str]]:
        shown = [{figure.name: figure.shown for figure in each.figures} for each in self.bundles]
        names = dict.fromkeys(name for figures in shown for name in figures)
        return {name: [figures.get(name, "none") for figures in shown] for name in names}


def compare_suites(paths: Sequence[Path]) -> dict[str, Comparison]:
    """For bundles of several suites, each that they share. For any others, one under ""."""
    parts = [parts_of(path) for path in paths[:MAX_BUNDLES]]
    if len(paths) > MAX_BUNDLES or not (parts and all(parts)):
        return {"": compare(paths)}
    shared = [suite for suite in parts[0] if all(suite in others for others in parts)]
    if not shared:
        raise CheckFailed("These bundles have no suite in common.")
    by_suite = {suite: compare([each[suite] for each in parts]) for suite in shared}
    if others := sorted({suite for each in parts for suite in each} - set(shared)):
        by_suite[shared[-1]].notes.append(f"Not in every bundle, so left out: {', '.join(others)}.")
    return by_suite


def compare(paths: Sequence[Path]) -> Comparison:
    if not 2 <= len(paths) <= MAX_BUNDLES:
        raise InputError(f"Name 2 to {MAX_BUNDLES} bundles to compare.")
    sides = [read_side(chr(ord("A") + number), path) for number, path in enumerate(paths)]
    if refusals := [reason for other in sides[1:] for reason in refusals_between(sides[0], other)]:
        raise CheckFailed("\n".join(["These bundles may not be compared:", *refusals]))
    shared = [key for key in sides[0].credit if all(key in side.credit for side in sides)]
    if not shared:
        raise CheckFailed("No case here tells models apart. `sealbench audit` shows why.")
    return Comparison(
        bundles=[_entrant(side) for side in sides],
        pairs=[_pair(a, b, shared, sides[0].cases) for a, b in combinations(sides, 2)],
        conditions=differing_conditions([side.result.provenance for side in sides]),
        notes=_notes(sides, len(shared)),
        scoring=sides[0].result.summary.scoring,
    )


def _entrant(side: Side) -> Entrant:
    summary = side.result.summary
    return Entrant(
        name=side.name,
        path=side.path.name,
        bundle_id=side.bundle_id,
        model=side.result.provenance.model.label,
        repeats=_repeats(side.result),
        **{
            field: getattr(summary, field)
            for field in ("methodology", "mean", "floor", "ceiling", "earned", "figures")
        },
    )


def _repeats(result: Result) -> Repeats | None:
    scorecard, passes = result.scorecard, defaultdict(list)
    assert scorecard.baselines
    for case in scorecard.results:
        if scorecard.baselines[case.slot.record].telling:
            passes[case.slot.epoch].append(case.credit)
    if len(passes) < 2:
        return None
    by_case = defaultdict(set)
    for case in scorecard.results:
        by_case[case.slot.case].add(case.credit)
    return Repeats(
        scores=[fmean(solved) for _, solved in sorted(passes.items())],
        cases_changed=sum(len(credits) > 1 for credits in by_case.values()),
    )


def _pair(a: Side, b: Side, shared: list[CaseKey], numbers: dict[CaseKey, int]) -> Pair:
    differences = [round(a.credit[key] - b.credit[key], 9) for key in shared]
    wins, losses = sum(d > 0 for d in differences), sum(d < 0 for d in differences)
    p_value = sign_test(wins, losses)
    # With several passes, many small wins can weigh less than a few large losses.
    if p_value < SIGNIFICANT and (wins - losses) * sum(differences) > 0:
        ahead, behind = (a, b) if wins > losses else (b, a)
        verdict = f"{ahead.name} is better than {behind.name} on these cases"
    else:
        verdict = f"These cases do not tell {a.name} and {b.name} apart"
    tally = f"{a.name} won {wins}, lost {losses} and tied {len(shared) - wins - losses}"
    shown = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
    return Pair(
        first=a.name,
        second=b.name,
        cases=len(shared),
        difference=fmean(differences),
        interval=bootstrap_interval(differences, -1, 1),
        wins=wins,
        losses=losses,
        ties=len(shared) - wins - losses,
        p_value=p_value,
        flipped=[
            Flip(case=numbers[key], first=a.credit[key], second=b.credit[key])
            for key, difference in zip(shared, differences, strict=True)
            if difference
        ],
        verdict=f"{verdict}: {tally} (sign test, {shown}).",
    )


def _notes(sides: Sequence[Side], shared: int) -> list[str]:
    notes = []
    for side in sides:
        for deviation in side.result.provenance.harness.deviations:
            if deviation.kind == FORCED_ZERO:
                zeros = count_of(len(deviation.cases), "case")
                notes.append(
                    f"{side.name} has a forced zero in {zeros}, where upstream gives no score."
                )
        for role, name in side.result.summary.roles.items():
            if name.is_tested_model:
                notes.append(f"{side.name} is its own {role}.")
        if unjudged := side.result.summary.counts.get("unjudged"):
            cases = count_of(unjudged, "case")
            notes.append(f"{side.name} has {cases} without a verdict, and so without credit.")
        if side.result.summary.forced:
            notes.append(f"{side.name} was forced past a gate, so its measurement may be broken.")
        if side.result.provenance.request is None:
            notes.append(f"{side.name} scores a responses file, whose provenance is unknown.")
    if any(len(side.credit) != shared for side in sides):
        notes.append(f"Controls solved other cases in each bundle; {shared} count in all of them.")
    if len(sides) > 2:
        notes.append(
            "Each pair is tested on its own; among many, one may look significant by chance."
        )
    return notes
