"""The figures of a run. They are summary.json, and the body of the --json output."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, Literal, get_args

from pydantic import BaseModel

from sealbench.cases import CaseSource
from sealbench.endpoint.diagnosis import Kind
from sealbench.faults import Role
from sealbench.gates.result import GateResult
from sealbench.results.baseline import audit
from sealbench.results.case_result import CaseResult
from sealbench.results.deviations import deviations_of, methodology_of
from sealbench.results.earned import Earned, earned_of, verdict, verdict_beside_floor
from sealbench.results.methods import Method
from sealbench.results.scorecard import Scorecard
from sealbench.storage import Record
from sealbench.suites import find_suite
from sealbench.suites.grade import Figure
from sealbench.text import count_of

Status = Literal["complete", "blocked", "interrupted"]


class Usage(BaseModel, frozen=True):
    """Over the scored replies. None unless the server reported it for each."""

    prompt_tokens: int | None
    completion_tokens: int | None
    cost: float | None


class Category(BaseModel, frozen=True):
    name: str
    model: str
    cases: int
    score: float  # upstream's mean

    @property
    def shown(self) -> str:
        """One case makes no rate."""
        if self.cases == 1:
            return f"one case, which scored {self.score:.3g}"
        return f"{self.score:.1%} of {self.cases} cases"


class RoleName(BaseModel, frozen=True):
    label: str
    is_tested_model: bool


class Summary(BaseModel, frozen=True):
    status: Status
    forced: bool
    redacted: bool = False
    methodology: Method
    cases: CaseSource
    gates: list[GateResult]
    counts: dict[str, int]
    usage: Usage
    roles: dict[Role, RoleName] = {}
    measure: str | None = None  # what the scores count, for a suite that leaves no case out
    # The rest is unknown until every case has a score.
    stats: Record | None = None
    categories: list[Category] = []
    mean: float | None = None  # upstream's score, over all cases
    floor: float | None = None
    floor_control: str | None = None
    ceiling: float | None = None
    earned: Earned | None = None
    earned_by_model: dict[str, Earned | None] = {}  # in place of `earned`, for several models
    figures: list[Figure] = []
    verdict: str | None = None

    @property
    def follows_upstream(self) -> bool:
        return find_suite(self.cases.suite).follows_upstream

    @property
    def scoring(self) -> str:
        return "Upstream's scoring" if self.follows_upstream else "The graders' mean"

    @property
    def cautions(self) -> list[str]:
        own = [role for role, name in self.roles.items() if name.is_tested_model]
        cautions = [f"The model is its own {' and '.join(own)}."] if own else []
        if self.redacted:
            cautions.append("Redacted: its grades cannot be checked against the replies.")
        if unjudged := self.counts.get("unjudged"):
            judge = f", {self.roles['judge'].label}," if "judge" in self.roles else ""
            cases = count_of(unjudged, "case")
            cautions.append(
                f"The judge{judge} left {cases} without a verdict, and so without credit."
            )
        return cautions


def summarize(
    scorecard: Scorecard,
    gates: Sequence[GateResult],
    status: Status | None = None,
    unchecked: Summary | None = None,
) -> Summary:
    """Without `status`, as a bundle holds it. `unchecked` supplies what redaction hides."""
    status = status or ("complete" if scorecard.complete else "blocked")
    suite, counts = scorecard.cases.suite, _counts(scorecard.results)
    if suite.roles:
        counts["unjudged"] = sum(result.unjudged for result in scorecard.results)
    return Summary(
        status=status,
        forced=any(gate.forced for gate in gates),
        redacted=unchecked is not None,
        methodology=methodology_of(deviations_of(scorecard)),
        cases=scorecard.cases.source,
        gates=list(gates),
        counts=counts,
        roles={
            role: RoleName(label=facts.model.label, is_tested_model=facts.is_tested_model)
            for role, facts in scorecard.roles.items()
        },
        measure=None if suite.discounts_controls else suite.measure,
        usage=_usage(scorecard.results),
        # Upstream's number is never shown alone.
        **(_figures(scorecard, unchecked) if status == "complete" and scorecard.baselines else {}),
    )


def _figures(scorecard: Scorecard, unchecked: Summary | None) -> Record:
    assert scorecard.baselines
    results, given = scorecard.results, audit(list(scorecard.baselines.values()))
    suite, scored = scorecard.cases.suite, [] if unchecked else scorecard.scored()
    earned = {
        model: earned_of([results[n] for n in numbers], scorecard.baselines, suite.fractional)
        for model, numbers in scorecard.by_model.items()
    }
    figures = {
        "stats": unchecked.stats if unchecked else suite.stats(scored),
        "categories": _categories(scorecard),
        **given.model_dump(include={"floor", "floor_control", "ceiling"}),
    }
    if len(earned) > 1:
        sentence = f"The file holds {len(earned)} models, each with an earned score of its own."
        return figures | {"earned_by_model": earned, "verdict": sentence}
    (only,) = earned.values()
    sentence = verdict(only, clean_cases=len({r.slot.case for r in results if r.kind == "clean"}))
    if only and not suite.discounts_controls:
        sentence = verdict_beside_floor(only, given.floor, suite)
    figures["figures"] = unchecked.figures if unchecked else suite.figures(scored)
    return figures | {"mean": _mean(results), "earned": only, "verdict": sentence}


def _mean(results: Sequence[CaseResult]) -> float:
    total, counted = 0.0, [r.grade.score for r in results if r.grade and r.grade.counted]
    for score in counted:  # in order and one by one, as upstream adds them
        total += score
    return total / (len(counted) or 1)


def _categories(scorecard: Scorecard) -> list[Category]:
    groups = defaultdict(list)
    for model, numbers in scorecard.by_model.items():
        for number in numbers:
            name = scorecard.cases.suite.category(scorecard.record(number))
            groups[name, model].append(scorecard.results[number])
    return [
        Category(
            name=name, model=model, cases=len({r.slot.case for r in found}), score=_mean(found)
        )
        for (name, model), found in groups.items()
    ]


def _counts(results: Sequence[CaseResult]) -> dict[str, int]:
    """The kinds add up to `cases`. The counts after them overlap with the kinds."""
    kinds = Counter(result.kind for result in results)
    turns = [tries for result in results for tries in result.exchanges]
    grades = [result.grade for result in results if result.grade]
    return {
        "cases": len(results),
        **{kind: kinds[kind] for kind in get_args(Kind)},
        "killed": sum(grade.outcome == "killed" for grade in grades),
        "unbuildable": sum(grade.outcome == "unbuildable" for grade in grades),
        "budget_closed": sum(result.budget_closed for result in results),
        "timeouts": sum(exchange.timed_out for tries in turns for exchange in tries),
        "retries": sum(max(0, len(tries) - 1) for tries in turns),
        "repaired": sum(result.repaired is not None for result in results),
        "failed_queries": sum(
            bool(r.grade and r.fault and r.fault.cause == "unreachable") for r in results
        ),
    }


def _usage(results: Sequence[CaseResult]) -> Usage:
    fields = list(Usage.model_fields)
    used = [attrgetter(*fields)(reply) for result in results for reply in result.replies]

    def total(field: str) -> Any:
        values = [each[fields.index(field)] for each in used]
        return round(math.fsum(values), 8) if values and None not in values else None

    return Usage(**{field: total(field) for field in Usage.model_fields})
