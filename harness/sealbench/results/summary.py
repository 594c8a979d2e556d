"""The figures of a run. They are summary.json, and the body of the --json output."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, get_args

from pydantic import BaseModel

from sealbench.cases import CaseSource
from sealbench.endpoint.diagnosis import Kind
from sealbench.gates.result import GateResult
from sealbench.request import RequestFacts
from sealbench.results.case_result import CaseResult
from sealbench.results.provenance import Deviation, Methodology
from sealbench.storage import Record

Status = Literal["complete", "blocked", "interrupted"]


class Usage(BaseModel, frozen=True):
    """Over the scored replies. None unless the server reported it for each."""

    prompt_tokens: int | None
    completion_tokens: int | None
    cost: float | None


class Summary(BaseModel, frozen=True):
    status: Status
    forced: bool
    methodology: Methodology
    cases: CaseSource
    gates: list[GateResult]
    counts: dict[str, int]
    usage: Usage
    stats: Record | None  # None until every case has a score


def count(results: Sequence[CaseResult]) -> dict[str, int]:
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
        "failed_queries": sum(
            bool(r.grade and r.fault and r.fault.cause == "unreachable") for r in results
        ),
    }


def usage_of(results: Sequence[CaseResult]) -> Usage:
    replies = [reply for result in results if (reply := result.reply)]

    def total(field: str) -> Any:
        values = [getattr(reply, field) for reply in replies]
        return round(math.fsum(values), 8) if values and None not in values else None

    return Usage(
        prompt_tokens=total("prompt_tokens"),
        completion_tokens=total("completion_tokens"),
        cost=total("cost"),
    )


def deviations_of(results: Sequence[CaseResult], request: RequestFacts | None) -> list[Deviation]:
    deviations = []
    if request and request.epoch_seeds:
        deviations.append(Deviation(kind="seeded_passes", label="pristine"))
    if request and request.provider:  # it routes the request, and never reaches the model
        deviations.append(Deviation(kind="pinned_provider", label="pristine"))
    if request and request.response_format != "json_object":
        deviations.append(Deviation(kind="changed_request", label="patched"))
    if zeroed := sorted({r.slot.case for r in results if r.grade and r.grade.forced_zero}):
        deviations.append(Deviation(kind="forced_zero", label="patched", cases=zeroed))
    return deviations


def methodology_of(deviations: Sequence[Deviation]) -> Methodology:
    """The strongest label that any deviation carries."""
    labels: list[Methodology] = ["pristine", *(deviation.label for deviation in deviations)]
    return max(labels, key=get_args(Methodology).index)
