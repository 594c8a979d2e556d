"""Paired comparison of bundles on the same cases."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from statistics import fmean

from sealbench.base.errors import CheckFailed, InputError
from sealbench.base.statistics import (
    SIGNIFICANT,
    Interval,
    difference_interval,
    holm,
    paired_test,
    sign_test,
)
from sealbench.base.text import count_of, p_text
from sealbench.bundle.collection import parts_of
from sealbench.bundle.comparability import CaseKey, Side, read_side, refusals_between
from sealbench.bundle.history import sealers_word
from sealbench.records.comparison import (
    CategoryDifference,
    Comparison,
    Entrant,
    Flip,
    Pair,
    Regression,
    Repeats,
)
from sealbench.records.summary import BIASED
from sealbench.report.conditions import differing_conditions
from sealbench.scoring.deviations import FORCED_ZERO
from sealbench.scoring.evaluation import Evaluation

MAX_BUNDLES = 26


def compare_suites(paths: Sequence[Path], shared_only: bool = False) -> dict[str, Comparison]:
    """For bundles of several suites, each that they share. For any others, one under ""."""
    parts = [parts_of(path) for path in paths[:MAX_BUNDLES]]
    if len(paths) > MAX_BUNDLES or not (parts and all(parts)):
        return {"": compare(paths, shared_only)}
    shared = [suite for suite in parts[0] if all(suite in others for others in parts)]
    if not shared:
        raise CheckFailed("These bundles have no suite in common.")
    by_suite = {suite: compare([each[suite] for each in parts], shared_only) for suite in shared}
    if others := sorted({suite for each in parts for suite in each} - set(shared)):
        by_suite[shared[-1]].notes.append(f"Not in every bundle, so left out: {', '.join(others)}.")
    return by_suite


def compare(paths: Sequence[Path], shared_only: bool = False) -> Comparison:
    """Compare each pair. With `shared_only` their cases may differ, and only common ones count."""
    if not 2 <= len(paths) <= MAX_BUNDLES:
        raise InputError(f"Name 2 to {MAX_BUNDLES} bundles to compare.")
    sides = [read_side(chr(ord("A") + number), path) for number, path in enumerate(paths)]
    if refusals := [
        reason for other in sides[1:] for reason in refusals_between(sides[0], other, shared_only)
    ]:
        raise CheckFailed("\n- ".join(["These bundles may not be compared:", *refusals]))
    if not (shared := shared_cases(sides)):
        raise CheckFailed("No case here tells models apart. `sealbench audit` shows why.")
    return Comparison(
        bundles=[_entrant(side) for side in sides],
        pairs=[_pair(a, b, shared, sides[0]) for a, b in combinations(sides, 2)],
        conditions=differing_conditions([side.result.provenance for side in sides]),
        notes=_notes(sides, len(shared)),
        unchecked=unchecked_claims(sides),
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


def _repeats(result: Evaluation) -> Repeats | None:
    run, epochs = result.run, defaultdict(list)
    assert run.baselines
    for case in run.samples:
        if run.baselines[case.id.record].telling:
            epochs[case.id.epoch].append(case.credit)
    if len(epochs) < 2:
        return None
    by_case = defaultdict(set)
    for case in run.samples:
        by_case[case.id.case].add(case.credit)
    return Repeats(
        scores=[fmean(solved) for _, solved in sorted(epochs.items())],
        cases_changed=sum(len(credits) > 1 for credits in by_case.values()),
    )


@dataclass(frozen=True)
class _Contest:
    """The first side's score less the second's, case by case."""

    differences: list[float]

    @property
    def wins(self) -> int:
        return sum(difference > 0 for difference in self.differences)

    @property
    def losses(self) -> int:
        return sum(difference < 0 for difference in self.differences)

    @property
    def p_value(self) -> float:
        return sign_test(self.wins, self.losses)

    @cached_property
    def interval(self) -> Interval:
        return difference_interval(self.differences) if self.differences else (-1, 1)

    @property
    def lead(self) -> int:
        """1 or -1 where the interval leaves out 0."""
        low, high = self.interval
        return (low > 0) - (high < 0)

    @property
    def win(self) -> int:
        """The lead, if the sign test bears it out. A few large wins can outweigh many losses."""
        agrees = self.p_value < SIGNIFICANT and (self.wins - self.losses) * self.lead > 0
        return self.lead if agrees else 0


def _pair(a: Side, b: Side, shared: list[CaseKey], naming: Side) -> Pair:
    differences = {key: round(a.credit[key] - b.credit[key], 9) for key in shared}
    whole, faulty = _Contest(list(differences.values())), a.faulty | b.faulty
    sound = _Contest([value for key, value in differences.items() if key not in faulty])
    faults, ties = len(shared) - len(sound.differences), len(shared) - whole.wins - whole.losses
    ahead, behind = (a.name, b.name) if whole.lead > 0 else (b.name, a.name)
    winner = ahead if whole.win and whole.win == sound.win else None
    if winner:
        verdict = f"{ahead} is better than {behind} on these cases"
    elif whole.win:
        cases = count_of(faults, "case")
        verdict = f"{ahead} leads {behind}, but not without the {cases} that had a path fault"
    elif whole.lead:
        verdict = f"{ahead} leads {behind} on average, but not in clearly more cases"
    else:
        verdict = f"These cases do not tell {a.name} and {b.name} apart"
    tally = f"{a.name} won {whole.wins}, lost {whole.losses} and tied {ties}"
    return Pair(
        first=a.name,
        second=b.name,
        cases=len(shared),
        difference=fmean(whole.differences),
        interval=whole.interval,
        wins=whole.wins,
        losses=whole.losses,
        ties=ties,
        p_value=whole.p_value,
        flipped=[
            Flip(
                case=naming.cases[key],
                name=naming.case_name(key),
                first=a.credit[key],
                second=b.credit[key],
            )
            for key in shared
            if differences[key]
        ],
        path_faults=faults,
        winner=winner,
        verdict=f"{verdict}: {tally} (sign test, p {p_text(whole.p_value)}).",
        categories=_by_category(differences, naming),
        regression=_regression(whole, [d for key, d in differences.items() if key not in b.faulty]),
    )


def _regression(whole: _Contest, without_faults: list[float]) -> Regression:
    if whole.lead <= 0:
        return "none"
    return "real" if _Contest(without_faults).lead > 0 else "path_faults"


def _by_category(differences: Mapping[CaseKey, float], naming: Side) -> list[CategoryDifference]:
    groups = naming.by_category(differences)
    if len(groups) < 2:
        return []
    contests = {name: _Contest([differences[key] for key in keys]) for name, keys in groups.items()}
    p_values = holm([paired_test(each.differences) for each in contests.values()])
    return [
        CategoryDifference(
            name=name,
            cases=len(each.differences),
            difference=fmean(each.differences),
            interval=each.interval,
            wins=each.wins,
            losses=each.losses,
            ties=each.differences.count(0),
            p_value=p_value,
        )
        for (name, each), p_value in zip(contests.items(), p_values, strict=True)
    ]


def unchecked_claims(sides: Sequence[Side]) -> list[str]:
    results = (side.result for side in sides)
    claims = [claim for r in results for claim in sealers_word(r.provenance, r.run.cases)]
    return [
        "that its grades follow from its replies, which `reproduce` checks",
        *dict.fromkeys(claims),
    ]


def cautions_about(side: Side) -> Iterator[str]:
    """Say what, besides the model, bears on one side's score."""
    summary = side.result.summary
    for deviation in side.result.provenance.harness.deviations:
        if deviation.kind == FORCED_ZERO:
            zeros = count_of(len(deviation.cases), "case")
            yield f"{side.name} has a forced zero in {zeros}, where upstream gives no score."
    for role, name in summary.roles.items():
        if name.is_tested_model:
            yield f"{side.name} is its own {role}."
    if unjudged := summary.counts.get("unjudged"):
        cases = count_of(unjudged, "case")
        yield f"{side.name} has {cases} without a verdict, and so without credit."
    if summary.shared_seed:
        yield f"{side.name}: {BIASED}"
    if side.faulty:
        yield f"{side.name} lost {count_of(len(side.faulty), 'case')} to path faults."
    if summary.forced:
        yield f"{side.name} was forced past a gate, so its measurement may be broken."
    if side.result.provenance.request is None:
        yield f"{side.name} scores a responses file, whose provenance is unknown."


def times_compare(sides: Sequence[Side]) -> bool:
    loads = {side.result.summary.load for side in sides}
    return len(loads) <= 1 and not any(side.result.summary.queued for side in sides)


def shared_cases(sides: Sequence[Side]) -> list[CaseKey]:
    """The cases that count towards the earned score of every side, in the first one's order."""
    return [key for key in sides[0].credit if all(key in side.credit for side in sides)]


def common_notes(sides: Sequence[Side], shared: int) -> Iterator[str]:
    """Say what bears on the comparison as a whole."""
    if any(side.cases.keys() != sides[0].cases.keys() for side in sides):
        yield f"They were asked different cases. Only the {shared} that they share are compared."
    elif any(len(side.credit) != shared for side in sides):
        yield f"Controls solved other cases in each bundle; {shared} count in all of them."
    yield from dict.fromkeys(
        note for side in sides for note in side.result.summary.cases.revision_notes
    )
    if not times_compare(sides):
        yield "The times are not comparable: they were taken under load, or different loads."


def _notes(sides: Sequence[Side], shared: int) -> list[str]:
    notes = [*common_notes(sides, shared)]
    notes += [caution for side in sides for caution in cautions_about(side)]
    if len(sides) > 2:
        notes.append(
            "Each pair is tested on its own; among many, one may look significant by chance."
        )
    return notes
