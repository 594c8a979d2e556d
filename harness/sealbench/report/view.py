"""A result, arranged for reading."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from statistics import median
from typing import TYPE_CHECKING

from sealbench.cases import Cases
from sealbench.results.baseline import Baseline
from sealbench.results.case_result import CaseResult, LaterTurn
from sealbench.results.facts import six_facts
from sealbench.results.files import Result
from sealbench.storage import Record, dig

if TYPE_CHECKING:
    from sealbench.results.compare import Comparison

CURVE_POINTS = 200
SHORTEST_CLIP = 200
TEXTS = ("reply", "scored_text", "turns", "prompt", "reasoning")


@dataclass(frozen=True)
class CaseView:
    case: int
    epoch: int
    model: str
    category: str
    score: float | None
    earned: float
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
    turns: str = ""  # every reply in order, where the case took more than one
    name: str = ""  # the case's own, such as infra-01

    @property
    def title(self) -> str:
        return self.name or f"Case {self.case}"

    def clipped(self, characters: int) -> "CaseView":
        texts = {name: getattr(self, name) for name in TEXTS}
        if sum(map(len, texts.values())) <= characters:
            return self
        share = characters // sum(map(bool, texts.values()))
        note = "\n[{:,} more characters are in the CSV report]"
        long = {name: text for name, text in texts.items() if len(text) > share}
        return replace(
            self, **{n: t[:share] + note.format(len(t) - share) for n, t in long.items()}
        )


@dataclass(frozen=True)
class Latency:
    median: float
    p90: float
    longest: float
    curve: list[tuple[float, float]]  # each deadline at which the earned score rises, and to what


class ResultView:
    def __init__(self, result: Result, characters: int | None = None) -> None:
        """`characters` bounds the text of all cases together."""
        self.summary, self.provenance = result.summary, result.provenance
        each = characters and max(characters // len(result.scorecard.results), SHORTEST_CLIP)
        self.facts = six_facts(result.provenance)
        self.cases = [case.clipped(each) if each else case for case in view_cases(result)]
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
            whose = "upstream's" if summary.follows_upstream else "the usual"
            cautions.append(f"Labelled {summary.methodology} ({how}): this is not {whose} method.")
        cautions += summary.cautions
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
        solves = sorted((case.seconds or 0, case.earned) for case in self.cases if case.earned)
        so_far = list(accumulate(credit for _, credit in solves))
        step = earned.score / so_far[-1] if earned and solves else 0
        curve = [(solve[0], step * total) for solve, total in zip(solves, so_far, strict=True)]
        curve = curve[:: -(len(curve) // CURVE_POINTS + 1)][::-1]
        return Latency(
            median(seconds), seconds[math.ceil(0.9 * len(seconds)) - 1], seconds[-1], curve
        )


def view_cases(result: Result) -> Iterator[CaseView]:
    scorecard, label = result.scorecard, result.provenance.model.label
    for case, row in zip(scorecard.results, scorecard.rows, strict=True):
        baseline = scorecard.baselines[case.slot.record] if scorecard.baselines else None
        yield view_case(scorecard.cases, case, row, baseline, label)


def view_case(
    cases: Cases, result: CaseResult, row: Record | None, baseline: Baseline | None, label: str
) -> CaseView:
    reply, grade, number = result.reply, result.grade, result.slot.record
    written = [each.completion_tokens for each in result.replies]
    details = (
        grade and grade.detail,
        result.fault and result.fault.evidence,
        next(
            (
                f"the server logged: {e.server_log}"
                for tries in result.exchanges
                for e in tries
                if e.server_log
            ),
            None,
        ),
        baseline
        and not baseline.always_counts
        and baseline.solved_by
        and f"controls that solve it: {', '.join(baseline.solved_by)}",
    )
    return CaseView(
        case=result.slot.case,
        epoch=result.slot.epoch,
        model=row["model"] if row else label,
        category=cases.category(number),
        score=grade.score if grade else None,
        earned=int(result.credit) if result.credit in (0, 1) else result.credit,
        why=result.standing,
        kind=result.kind,
        detail="; ".join(str(detail) for detail in details if detail),
        finish_reason=reply.finish_reason if reply else None,
        seconds=result.seconds,
        completion_tokens=None if None in written or not written else sum(filter(None, written)),
        prompt=_prompt(cases, number),
        reasoning=reply.reasoning if reply else "",
        reply=(result.answer and result.answer.content) or "",
        scored_text=result.repaired or "",
        turns=_turns(result),
        name=cases.name(number) or "",
    )


def _prompt(cases: Cases, number: int) -> str:
    record = cases.records[number]
    if cases.source.withheld:
        return f"sha256:{cases.digest(number)}"
    try:
        return cases.suite.prompt(record)
    except ValueError:  # a responses file need not hold its prompts
        return json.dumps(record, indent=2, ensure_ascii=False)


def _turns(result: CaseResult) -> str:
    if not result.turns:
        return ""
    said = []
    for turn in (LaterTurn(role="model", name="", tries=result.tries), *result.turns):
        if reply := turn.reply:
            calls = (json.dumps(dig(call, dict, "function")) for call in reply.tool_calls)
            said.append(f"[{turn.role}] " + "\n".join(filter(None, [reply.content, *calls])))
    return "\n\n".join(said)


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
            "flipped": " ".join(flip.shown for flip in pair.flipped),
        }
        for pair in comparison.pairs
    ]
