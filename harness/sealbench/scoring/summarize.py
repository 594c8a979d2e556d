"""Computes the summary of a scored run."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from operator import attrgetter
from statistics import median
from typing import Any, get_args

from sealbench.base.faults import Failure
from sealbench.base.storage import Record
from sealbench.endpoint.diagnosis import Kind
from sealbench.records.gates import GateResult
from sealbench.records.provenance import shares_one_seed
from sealbench.records.sample import Sample
from sealbench.records.summary import (
    Category,
    Earned,
    Faults,
    Possible,
    RoleName,
    Status,
    Summary,
    Thoughts,
    Usage,
)
from sealbench.scoring.deviations import deviations_of, methodology_of
from sealbench.scoring.earned import earned_of
from sealbench.scoring.grading import audit
from sealbench.scoring.headline import headline
from sealbench.scoring.scored_run import ScoredRun
from sealbench.suites.cases import Selection
from sealbench.suites.grade import graded


def summarize(
    run: ScoredRun,
    gates: Sequence[GateResult],
    selection: Selection,
    status: Status | None = None,
    unchecked: Summary | None = None,
) -> Summary:
    """Sum up a run. `unchecked` supplies what needs the replies or the suite, if one is absent."""
    status = status or ("complete" if run.complete else "blocked")
    suite, counts = run.cases.suite, _counts(run.samples)
    if suite.roles:
        counts["unjudged"] = sum(sample.unjudged for sample in run.samples)
    return Summary(
        status=status,
        model=run.request.label if run.request else ", ".join(run.by_model),
        shared_seed=shares_one_seed(run.request, run.server)
        or any(shares_one_seed(each.request, each.server) for each in run.roles.values()),
        queued=any(sample.may_have_queued for sample in run.samples),
        selection=selection,
        faults=unchecked.faults if unchecked else _faults(run.samples),
        thinking=unchecked.thinking if unchecked else _thoughts(run.samples),
        forced=any(gate.forced for gate in gates),
        methodology=unchecked.methodology
        if unchecked and run.cases.stand_in
        else methodology_of(deviations_of(run)),
        cases=run.cases.source,
        gates=list(gates),
        counts=counts,
        roles={
            role: RoleName(label=facts.model.label, is_tested_model=facts.is_tested_model)
            for role, facts in run.roles.items()
        },
        measure=None if suite.discounts_controls else suite.measure,
        usage=_usage(run.samples),
        # Upstream's number is never shown alone.
        **(_figures(run, unchecked) if status == "complete" and run.baselines else {}),
    )


def _figures(run: ScoredRun, unchecked: Summary | None) -> Record:
    assert run.baselines
    samples, given = run.samples, audit(list(run.baselines.values()))
    suite, scored = run.cases.suite, [] if unchecked else run.scored()
    earned = {
        model: earned_of([samples[n] for n in numbers], run.baselines, suite.fractional)
        for model, numbers in run.by_model.items()
    }
    stats = unchecked.stats if unchecked else None if run.unanswered else suite.stats(scored)
    figures = {
        "stats": stats,
        "categories": _categories(run, given.category_floors),
        **given.model_dump(include={"floor", "floor_control", "ceiling"}),
    }
    if len(earned) > 1:
        sentence = f"The file holds {len(earned)} models, each with an earned score of its own."
        return figures | {"earned_by_model": earned, "verdict": sentence}
    (only,) = earned.values()
    own = unchecked.figures if unchecked else suite.figures(scored)
    possible = _possible(run, only) if run.unanswered else None
    bounds = (possible.earned or possible.mean) if possible else None
    return figures | {
        "mean": _mean(samples),
        "earned": only,
        "possible": possible,
        "figures": own,
        "verdict": headline(run, only, given.floor, own, bounds),
    }


def _possible(run: ScoredRun, earned: Earned | None) -> Possible:
    assert run.baselines
    best = {"kind": "clean", "fault": None, "grade": graded(1, "right")}
    samples = [s if s.answered else s.but(**best) for s in run.samples]
    most = earned_of(samples, run.baselines, fractional=True)
    return Possible(
        mean=(_mean(run.samples), _mean(samples)),
        earned=(earned.score, most.score) if earned and most else None,
    )


def _faults(samples: Sequence[Sample]) -> Faults:
    classes = Counter(sample.fault.failure for sample in samples if sample.fault)
    answers = (sample.answer for sample in samples if sample.answer and sample.answered)
    return Faults(
        by_class={failure: classes[failure] for failure in Failure if classes[failure]},
        empty_answers=sum(not (answer.content or "").strip() for answer in answers),
    )


def _thoughts(samples: Sequence[Sample]) -> Thoughts | None:
    cases = [
        [max(reply.thinking_tokens, 1) for reply in replies if reply.thought]
        for sample in samples
        if (replies := sample.replies)
    ]
    lengths = [sum(tokens) for tokens in cases if tokens]
    middle = round(median(lengths)) if lengths else None
    return Thoughts(cases=len(lengths), of=len(cases), median_tokens=middle) if cases else None


def _mean(samples: Sequence[Sample]) -> float:
    total, counted = 0.0, [s.grade.score for s in samples if s.grade and s.grade.counted]
    for score in counted:  # in order and one by one, as upstream adds them
        total += score
    return total / (len(counted) or 1)


def _categories(run: ScoredRun, floors: Mapping[str, float]) -> list[Category]:
    groups = defaultdict(list)
    for model, numbers in run.by_model.items():
        for number in numbers:
            name = run.cases.category(run.samples[number].id.record)
            groups[name, model].append(run.samples[number])
    return [
        Category(
            name=name,
            model=model,
            cases=len({s.id.case for s in found}),
            score=_mean(found),
            floor=floors.get(name),
        )
        for (name, model), found in groups.items()
    ]


def _counts(samples: Sequence[Sample]) -> dict[str, int]:
    """The kinds add up to `cases`. The counts after them overlap with the kinds."""
    kinds = Counter(sample.kind for sample in samples)
    turns = [tries for sample in samples for tries in sample.exchanges]
    grades = [sample.grade for sample in samples if sample.grade]
    return {
        "cases": len(samples),
        **{kind: kinds[kind] for kind in get_args(Kind)},
        "killed": sum(grade.outcome == "killed" for grade in grades),
        "unbuildable": sum(grade.outcome == "unbuildable" for grade in grades),
        "budget_closed": sum(sample.budget_closed for sample in samples),
        "timeouts": sum(exchange.timed_out for tries in turns for exchange in tries),
        "retries": sum(max(0, len(tries) - 1) for tries in turns),
        "repaired": sum(sample.repaired is not None for sample in samples),
        "failed_queries": sum(
            bool(s.grade and s.fault and s.fault.cause == "unreachable") for s in samples
        ),
    }


def _usage(samples: Sequence[Sample]) -> Usage:
    fields = list(Usage.model_fields)
    used = [attrgetter(*fields)(reply) for sample in samples for reply in sample.replies]

    def total(field: str) -> Any:
        values = [each[fields.index(field)] for each in used]
        return round(math.fsum(values), 8) if values and None not in values else None

    return Usage(**{field: total(field) for field in Usage.model_fields})
