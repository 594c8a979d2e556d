"""A run's figures. The repeats of a case are averaged first."""

from collections.abc import Callable, Sequence
from statistics import fmean

from sealbench.base.storage import Record
from sealbench.suites.blueteam.case import case_from_record
from sealbench.suites.blueteam.grading import grader_for
from sealbench.suites.grade import Figure, Scored

LARGE_CHANGE = 0.25

Reading = Callable[[Scored], float | None]


def of_reviews(scored: Sequence[Scored]) -> list[Figure]:
    """How well it tells a faulty case from a clean one, and fixes it."""
    return [
        _share("working fixes", scored, _fix_works),
        *_undecided(scored),
        *of_alarms(scored),
    ]


def of_alarms(scored: Sequence[Scored]) -> list[Figure]:
    return [
        _share("detection rate", scored, _fact("detected")),
        _share("false alarms", scored, _fact("false_alarm")),
    ]


def general(scored: Sequence[Scored], deadline: int) -> list[Figure]:
    """The figures that need nothing of a case but its grade."""

    def in_time(each: Scored) -> float | None:
        if each.seconds is None:
            return None
        return each.credit if each.seconds <= deadline else 0.0

    return [
        _share("completed", scored, _gradable),
        _share("lost to format", scored, _format_loss),
        _share("score after JSON repair", scored, _after_repair),
        *_changes(scored),
        *_seconds(scored),
        _share(f"score within {deadline} s", scored, in_time),
    ]


def stats(scored: Sequence[Scored]) -> Record:
    """The mean score of each kind of case, and of all, for each model."""
    groups: dict[str, dict[str, list[Scored]]] = {}
    for each in scored:
        for kind in ("all", each.record["kind"].strip().lower()):
            groups.setdefault(kind, {}).setdefault(str(each.row.get("model")), []).append(each)
    return {
        kind: {name: fmean(_means(own, lambda each: each.credit)) for name, own in models.items()}
        for kind, models in sorted(groups.items())
    }


def _gradable(each: Scored) -> bool:
    return each.kind == "clean" and each.grade.outcome != "no_input"


def _is_unparsable(each: Scored) -> bool:
    return each.kind in ("clean", "unparsable") and each.grade.outcome == "no_input"


def _fact(name: str) -> Reading:
    return lambda each: each.grade.facts.get(name) if _gradable(each) else None


def _fix_works(each: Scored) -> float | None:
    """A fix that cannot be read or evaluated is left out. One that never came has failed."""
    if _gradable(each) or _is_unparsable(each):
        return _fact("fix_works")(each)
    case = case_from_record(each.record)
    return False if grader_for(case.brief.kind).needs_fix(case) else None


def _format_loss(each: Scored) -> float:
    if _is_unparsable(each):
        return float(each.grade.facts.get("after_repair", 1))
    return _fact("format_loss")(each) or 0.0


def _after_repair(each: Scored) -> float:
    return float(each.grade.facts.get("after_repair", 0)) if _is_unparsable(each) else each.credit


def _undecided(scored: Sequence[Scored]) -> list[Figure]:
    """How many fixes our checks cannot evaluate, and the score out of the points that they can."""
    weight = _fact("undecided")
    count = sum(bool(weight(each)) for each in scored)
    counted = Figure(name="fixes not evaluated", value=count, unit="count")
    if not count:
        return [counted]
    earned = _means(scored, lambda each: each.credit)
    gradable = _means(scored, lambda each: 1 - (weight(each) or 0))
    value = sum(earned) / sum(gradable)
    return [counted, Figure(name="score without those fixes", value=value, of=len(earned))]


def _share(name: str, scored: Sequence[Scored], read: Reading) -> Figure:
    means = _means(scored, read)
    return Figure(name=name, value=fmean(means) if means else None, of=len(means))


def _changes(scored: Sequence[Scored]) -> list[Figure]:
    repeated = [scores for scores in _by_case(scored, lambda each: each.credit) if len(scores) > 1]
    spreads = [round(max(scores) - min(scores), 6) for scores in repeated]
    counts = {
        "changed between repeats": sum(spread > 0 for spread in spreads),
        f"changed by {LARGE_CHANGE} or more": sum(spread >= LARGE_CHANGE for spread in spreads),
    }
    return [
        Figure(name=name, value=count if spreads else None, unit="count", of=len(spreads))
        for name, count in counts.items()
    ]


def _seconds(scored: Sequence[Scored]) -> list[Figure]:
    import numpy

    means = _means(scored, lambda each: each.seconds)
    return [
        Figure(
            name=f"{name} time per case",
            value=round(float(numpy.percentile(means, rank)), 3) if means else None,
            unit="seconds",
        )
        for name, rank in (("median", 50), ("p90", 90))
    ]


def _means(scored: Sequence[Scored], read: Reading) -> list[float]:
    return [fmean(values) for values in _by_case(scored, read)]


def _by_case(scored: Sequence[Scored], read: Reading) -> list[list[float]]:
    values: dict[int, list[float]] = {}
    for each in scored:
        if (value := read(each)) is not None:
            values.setdefault(each.case, []).append(value)
    return list(values.values())
