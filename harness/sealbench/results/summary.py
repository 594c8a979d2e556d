"""The figures of a run. They are summary.json, and the body of the --json output."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, Literal, get_args

from pydantic import BaseModel

from sealbench.cases import CaseSource
from sealbench.endpoint.diagnosis import Kind
from sealbench.gates.result import GateResult
from sealbench.results.baseline import audit
from sealbench.results.case_result import CaseResult
from sealbench.results.deviations import deviations_of, methodology_of
from sealbench.results.earned import Earned, earned_of, verdict
from sealbench.results.methods import Method
from sealbench.results.scorecard import Scorecard
from sealbench.storage import Record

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


class Summary(BaseModel, frozen=True):
    status: Status
    forced: bool
    methodology: Method
    cases: CaseSource
    gates: list[GateResult]
    counts: dict[str, int]
    usage: Usage
    # The rest is unknown until every case has a score.
    stats: Record | None = None
    categories: list[Category] = []
    mean: float | None = None  # upstream's score, over all cases
    floor: float | None = None
    floor_control: str | None = None
    ceiling: float | None = None
    earned: Earned | None = None
    earned_by_model: dict[str, Earned | None] = {}  # in place of `earned`, for several models
    verdict: str | None = None


def summarize(
    scorecard: Scorecard, gates: Sequence[GateResult], status: Status | None = None
) -> Summary:
    """Without `status`, as a bundle holds it."""
    status = status or ("complete" if scorecard.complete else "blocked")
    return Summary(
        status=status,
        forced=any(gate.forced for gate in gates),
        methodology=methodology_of(deviations_of(scorecard)),
        cases=scorecard.cases.source,
        gates=list(gates),
        counts=_counts(scorecard.results),
        usage=_usage(scorecard.results),
        # Upstream's number is never shown alone.
        **(_figures(scorecard) if status == "complete" and scorecard.baselines else {}),
    )


def _figures(scorecard: Scorecard) -> Record:
    assert scorecard.baselines
    results, given = scorecard.results, audit(list(scorecard.baselines.values()))
    earned = {
        model: earned_of([results[number] for number in numbers], scorecard.baselines)
        for model, numbers in scorecard.by_model.items()
    }
    figures = {
        "stats": scorecard.cases.suite.stats(scorecard.judged_rows()),
        "categories": _categories(scorecard),
        **given.model_dump(include={"floor", "floor_control", "ceiling"}),
    }
    if len(earned) > 1:
        sentence = f"The file holds {len(earned)} models, each with an earned score of its own."
        return figures | {"earned_by_model": earned, "verdict": sentence}
    (only,) = earned.values()
    sentence = verdict(only, clean_cases=len({r.slot.case for r in results if r.kind == "clean"}))
    return figures | {"mean": _mean(results), "earned": only, "verdict": sentence}


def _mean(results: Sequence[CaseResult]) -> float:
    total = 0.0
    for result in results:  # in order and one by one, as upstream adds them
        total += result.grade.score if result.grade else 0
    return total / len(results)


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
    grades = [result.grade for result in results if result.grade]
    return {
        "cases": len(results),
        **{kind: kinds[kind] for kind in get_args(Kind)},
        "killed": sum(grade.outcome == "killed" for grade in grades),
        "unbuildable": sum(grade.outcome == "unbuildable" for grade in grades),
        "budget_closed": sum(result.budget_closed for result in results),
        "timeouts": sum(exchange.timed_out for result in results for exchange in result.tries),
        "retries": sum(max(0, len(result.tries) - 1) for result in results),
        "repaired": sum(result.repaired is not None for result in results),
        "failed_queries": sum(
            bool(r.grade and r.fault and r.fault.cause == "unreachable") for r in results
        ),
    }


def _usage(results: Sequence[CaseResult]) -> Usage:
    replies = [reply for result in results if (reply := result.reply)]

    def total(field: str) -> Any:
        values = [getattr(reply, field) for reply in replies]
        return round(math.fsum(values), 8) if values and None not in values else None

    return Usage(**{field: total(field) for field in Usage.model_fields})
