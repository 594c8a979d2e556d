"""A result, arranged for reading."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import TYPE_CHECKING

from sealbench.cases import Cases
from sealbench.results.baseline import Baseline
from sealbench.results.case_result import CaseResult
from sealbench.results.earned import SOLVED
from sealbench.results.facts import six_facts
from sealbench.results.files import Result
from sealbench.storage import Record

if TYPE_CHECKING:
    from sealbench.results.compare import Comparison

CURVE_POINTS = 200


@dataclass(frozen=True)
class CaseView:
    case: int
    epoch: int
    model: str
    category: str
    score: float | None
    earned: int
    why: str
    kind: str
    detail: str
    finish_reason: str | None
    seconds: float | None
    completion_tokens: int | None
    prompt: str
    reasoning: str
    reply: str
    scored_text: str  # empty unless a kinder method scored something other than the reply


@dataclass(frozen=True)
class Latency:
    median: float
    p90: float
    longest: float
    curve: list[tuple[float, float]]  # each deadline at which the earned score rises, and to what


class ResultView:
    def __init__(self, result: Result) -> None:
        self._scorecard = result.scorecard
        self.summary, self.provenance = result.summary, result.provenance
        self.facts = six_facts(result.provenance)
        self.cases = [self._case(number) for number in range(len(result.scorecard.results))]
        self.reasons = Counter(case.why for case in self.cases).most_common()
        self.repeated = any(case.epoch for case in self.cases)

    @property
    def verdict(self) -> str:
        pending = self.summary.counts["pending"]
        return self.summary.verdict or f"No score: {pending} of the cases have no valid reply."

    @property
    def cautions(self) -> list[str]:
        summary, cautions = self.summary, []
        if forced := [gate.name for gate in summary.gates if gate.forced]:
            cautions.append(
                f"Forced past a gate ({', '.join(forced)}): the measurement may be broken."
            )
        if summary.methodology != "pristine":
            how = self.facts["Harness"]["deviations"]
            cautions.append(
                f"Labelled {summary.methodology} ({how}): this is not upstream's method."
            )
        if failed := summary.counts["failed_queries"]:
            cautions.append(
                f"{failed} of upstream's requests failed. It scores them; they earn nothing."
            )
        return cautions

    @cached_property
    def latency(self) -> Latency | None:
        seconds = sorted(case.seconds for case in self.cases if case.seconds is not None)
        if not seconds:
            return None
        earned = self.summary.earned
        solves = sorted(case.seconds or 0 for case in self.cases if case.earned)
        step = earned.score / len(solves) if earned and solves else 0
        curve = [(deadline, step * count) for count, deadline in enumerate(solves, start=1)]
        curve = curve[:: -(len(curve) // CURVE_POINTS + 1)][::-1]
        return Latency(
            median(seconds), seconds[math.ceil(0.9 * len(seconds)) - 1], seconds[-1], curve
        )

    def _case(self, number: int) -> CaseView:
        scorecard = self._scorecard
        result, row = scorecard.results[number], scorecard.rows[number]
        baseline = scorecard.baselines[result.slot.record] if scorecard.baselines else None
        return view_case(scorecard.cases, result, row, baseline, self.provenance.model.label)


def view_case(
    cases: Cases, result: CaseResult, row: Record | None, baseline: Baseline | None, label: str
) -> CaseView:
    suite, record = cases.suite, cases.records[result.slot.record]
    reply, grade = result.reply, result.grade
    details = (
        grade and grade.detail,
        result.fault and result.fault.evidence,
        baseline
        and baseline.solved_by
        and f"controls that solve it: {', '.join(baseline.solved_by)}",
    )
    try:
        prompt = suite.prompt(record)
    except ValueError:  # a responses file need not hold its prompts
        prompt = suite.program(record).source
    return CaseView(
        case=result.slot.case,
        epoch=result.slot.epoch,
        model=row["model"] if row else label,
        category=suite.category(record),
        score=grade.score if grade else None,
        earned=int(result.why == SOLVED),
        why=result.standing,
        kind=result.kind,
        detail="; ".join(str(detail) for detail in details if detail),
        finish_reason=reply.finish_reason if reply else None,
        seconds=result.tries[-1].seconds if reply else None,
        completion_tokens=reply.completion_tokens if reply else None,
        prompt=prompt,
        reasoning=reply.reasoning if reply else "",
        reply=(row["response"] if row else reply and reply.content) or "",
        scored_text=result.repaired or "",
    )


def comparison_rows(comparison: "Comparison") -> list[Record]:
    entrants = {entrant.name: entrant for entrant in comparison.bundles}
    return [
        {
            "first": entrants[pair.first].path,
            "first_model": entrants[pair.first].model,
            "second": entrants[pair.second].path,
            "second_model": entrants[pair.second].model,
            **pair.model_dump(include={"cases", "difference"}),
            "low": pair.interval[0],
            "high": pair.interval[1],
            **pair.model_dump(include={"wins", "losses", "ties", "p_value"}),
            "flipped": " ".join(str(flip.case) for flip in pair.flipped),
        }
        for pair in comparison.pairs
    ]
