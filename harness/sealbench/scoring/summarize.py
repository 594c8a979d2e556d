"""Computes the summary of a scored run, and the sentence that says what its score means."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import median, median_high
from typing import Any, get_args

from sealbench.base.faults import Failure
from sealbench.base.statistics import Interval
from sealbench.base.storage import Record
from sealbench.base.text import count_of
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
from sealbench.scoring.scored_run import ScoredRun
from sealbench.suites.cases import Selection
from sealbench.suites.grade import Figure, graded
from sealbench.suites.suite import Suite

DECIDING_SHARE = 0.1  # of the replies; the full gate lets no more path faults through
CUT_OFF_SHARE = 0.25  # by the cap, or by a filter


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
        model=run.label,
        shared_seed=shares_one_seed(run.request, run.server)
        or any(shares_one_seed(each.request, each.server) for each in run.roles.values()),
        queued=any(sample.may_have_queued for sample in run.samples),
        load=median_high([n for sample in run.samples for n in sample.loads] or [1]),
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
        "verdict": _headline(run, only, given.floor, own, bounds),
    }


def _possible(run: ScoredRun, earned: Earned | None) -> Possible:
    assert run.baselines
    right = graded(1, "right")
    samples = [
        s if s.answered else s.but(kind="clean", fault=None, grade=right) for s in run.samples
    ]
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
    def total(field: str) -> Any:
        values = [getattr(reply, field) for sample in samples for reply in sample.replies]
        return round(math.fsum(values), 8) if values and None not in values else None

    return Usage(**{field: total(field) for field in Usage.model_fields})


def _headline(
    run: ScoredRun,
    earned: Earned | None,
    floor: float,
    figures: Sequence[Figure],
    possible: Interval | None,
) -> str:
    """`possible` is the earned score with the unanswered cases at 0 and at 1."""
    samples, suite = run.samples, run.cases.suite
    lost = [sample for sample in samples if sample.path_fault]
    cut = [sample for sample in samples if sample.kind == "truncated"]
    if len(lost) > DECIDING_SHARE * len(samples):
        return f"{_lost(lost, samples)}, so this score measures the path more than the model."
    if len(cut) >= CUT_OFF_SHARE * len(samples):
        return _cut(cut, run)
    if (blocked := sum(s.kind == "blocked" for s in samples)) >= CUT_OFF_SHARE * len(samples):
        prompts = count_of(len(samples), "prompt")
        return f"The provider's filter blocked {blocked} of {prompts}, so it decided this score."
    if possible:
        missing = f"{run.unanswered} of {count_of(len(samples), 'question')}"
        low, high = possible
        return f"{missing} went unanswered, so the score lies between {low:.1%} and {high:.1%}."
    if earned and not suite.discounts_controls:
        sentence = _beside_floor(earned, floor, suite, figures)
    else:
        sentence = _beyond_controls(earned, len({s.id.case for s in samples if s.kind == "clean"}))
    return f"{sentence} {_lost(lost, samples)}." if lost else sentence


def _lost(lost: Sequence[Sample], samples: Sequence[Sample]) -> str:
    classes = Counter(sample.fault.failure for sample in lost if sample.fault)
    each = ", ".join(f"{number} {failure}" for failure, number in classes.most_common())
    return f"{len(lost)} of {count_of(len(samples), 'answer')} never reached the scorer ({each})"


def _cut(cut: Sequence[Sample], run: ScoredRun) -> str:
    server = run.server
    cap = f"The output cap of {server.cap} tokens" if server.cap else "The output cap"
    how = "output_cap in the profile, or with --max-tokens" if server.managed else "--max-tokens"
    replies = count_of(len(run.samples), "reply", "replies")
    return f"{cap} cut {len(cut)} of {replies}, so the cap decided this score. Raise it with {how}."


def _beside_floor(earned: Earned, floor: float, suite: Suite, figures: Sequence[Figure]) -> str:
    """For the suites that leave no case out."""
    low, high = earned.interval
    sample = f"{earned.score:.0%} ({suite.measure}) on {count_of(earned.of, 'case')}"
    if floor >= 1:
        idle = next((f.value for f in figures if f.name == "no attempt"), None)
        sentence = f"A constant answer is perfect here, so {sample} shows no skill by itself."
        sentence += f" {idle:.0f} of the replies made no attempt." if idle else ""
        return f"{sentence} {suite.caveat}".strip()
    sentence = f"The model earned {sample}; on cases like these, expect {low:.0%} to {high:.0%}."
    control = "a program with no model" if suite.floor_by_category else "a constant answer"
    if earned.score <= floor:
        return f"{sentence} That is no better than {control}, at {floor:.0%}."
    if low <= floor:
        return f"{sentence} That does not rule out {control}, at {floor:.0%}."
    return sentence


def _beyond_controls(earned: Earned | None, clean_cases: int) -> str:
    if earned is None:
        return "These cases say nothing about a model: each fails to build, or falls to a control."
    cases = f"{count_of(earned.of, 'case')} that no control answer solves"
    if not earned.solved:
        return f"No better than a constant answer: the model earned none of the {cases}."
    if clean_cases == 1:
        return "The model solved its one answered case, which cannot rule out a constant answer."
    low, high = earned.interval
    return (
        f"The model earned {round(earned.solved, 1):g} of the {cases}; "
        f"on cases like these, expect {low:.0%} to {high:.0%}."
    )
