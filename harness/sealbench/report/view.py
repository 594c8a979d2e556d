"""A result, arranged for reading."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from statistics import median

from sealbench.base.storage import Record, dig
from sealbench.base.text import count_of, printable
from sealbench.records.comparison import Comparison
from sealbench.records.sample import Sample, StoredTurn
from sealbench.records.summary import Earned
from sealbench.report.conditions import six_facts
from sealbench.scoring.evaluation import Evaluation
from sealbench.scoring.grading import Baseline
from sealbench.suites.cases import Cases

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

    @property
    def outcome_text(self) -> str:
        facts = [f"{self.why}, earned {self.earned:.3g}"]
        facts += [f"epoch {self.epoch}"] if self.epoch else []
        facts += [f"{self.seconds:.1f} s"] if self.seconds is not None else []
        facts += [count_of(self.completion_tokens, "token")] if self.completion_tokens else []
        return " · ".join(facts)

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
    def __init__(self, result: Evaluation, characters: int | None = None) -> None:
        """`characters` bounds the text of all cases together."""
        self.summary, self.provenance = result.summary, result.provenance
        each = characters and max(characters // len(result.run.samples), SHORTEST_CLIP)
        self.facts = six_facts(result.provenance)
        self.cases = [case.clipped(each) if each else case for case in view_cases(result)]
        self.reasons = Counter(case.why for case in self.cases).most_common()
        self.repeated = any(case.epoch for case in self.cases)
        self._missing_suite = result.run.cases.stand_in

    @property
    def verdict(self) -> str:
        pending = self.summary.counts["pending"]
        return self.summary.verdict or f"No score: {pending} of the cases have no valid reply."

    @property
    def cautions(self) -> list[str]:
        summary, cautions = self.summary, self.summary.cases.revision_notes
        if forced := [gate.name for gate in summary.gates if gate.forced]:
            cautions.append(
                f"Forced past a gate ({', '.join(forced)}): the measurement may be broken."
            )
        if summary.methodology != "pristine":
            how = self.facts["Harness"]["deviations"]
            whose = "upstream's" if summary.follows_upstream else "the usual"
            cautions.append(f"Labelled {summary.methodology} ({how}): this is not {whose} method.")
        cautions += summary.cautions
        if self._missing_suite:
            cautions.append(
                f"Its grades and figures are the sealer's word. {self._missing_suite.needed}"
            )
        if failed := summary.counts["failed_queries"]:
            cautions.append(
                f"{failed} of upstream's requests failed. It scores them; they earn nothing."
            )
        return cautions

    @cached_property
    def latency(self) -> Latency | None:
        return latency_of([(case.seconds, case.earned) for case in self.cases], self.summary.earned)


def latency_of(
    samples: Sequence[tuple[float | None, float]], earned: Earned | None
) -> Latency | None:
    """Sum up the times of `samples`, each of which is its seconds and what it earned."""
    seconds = sorted(taken for taken, _ in samples if taken is not None)
    if not seconds:
        return None
    solves = sorted((taken or 0, credit) for taken, credit in samples if credit)
    so_far = list(accumulate(credit for _, credit in solves))
    step = earned.score / so_far[-1] if earned and solves else 0
    curve = [(solve[0], step * total) for solve, total in zip(solves, so_far, strict=True)]
    curve = curve[:: -(len(curve) // CURVE_POINTS + 1)][::-1]
    return Latency(median(seconds), seconds[math.ceil(0.9 * len(seconds)) - 1], seconds[-1], curve)


def view_cases(result: Evaluation) -> Iterator[CaseView]:
    return (view_sample(result, number) for number in range(len(result.run.samples)))


def view_sample(result: Evaluation, number: int) -> CaseView:
    run, sample = result.run, result.run.samples[number]
    baseline = run.baselines[sample.id.record] if run.baselines else None
    return view_case(run.cases, sample, run.rows[number], baseline, result.provenance.model.label)


def view_case(
    cases: Cases, sample: Sample, row: Record | None, baseline: Baseline | None, label: str
) -> CaseView:
    reply, grade, number = sample.reply, sample.grade, sample.id.record
    written = [each.completion_tokens for each in sample.replies]
    details = (
        grade and grade.detail,
        sample.fault and sample.fault.evidence,
        next(
            (
                f"the server logged: {e.server_log}"
                for tries in sample.exchanges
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
        case=sample.id.case,
        epoch=sample.id.epoch,
        model=row["model"] if row else label,
        category=cases.category(number),
        score=grade.score if grade else None,
        earned=int(sample.credit) if sample.credit in (0, 1) else sample.credit,
        why=sample.standing,
        kind=sample.kind,
        detail="; ".join(str(detail) for detail in details if detail),
        finish_reason=reply.finish_reason if reply else None,
        seconds=sample.seconds,
        completion_tokens=None if None in written or not written else sum(filter(None, written)),
        prompt=cases.prompt(number),
        reasoning=reply.reasoning if reply else "",
        reply=(sample.answer and sample.answer.content) or "",
        scored_text=sample.repaired or "",
        turns=_turns(sample),
        name=cases.name(number) or "",
    )


def _turns(sample: Sample) -> str:
    if not (sample.turns or sample.actions):
        return ""
    said = []
    turns = (StoredTurn(role="model", name="", tries=sample.tries), *sample.turns)
    for number, turn in enumerate(turns, start=1):
        if reply := turn.reply:
            calls = (json.dumps(dig(call, dict, "function")) for call in reply.tool_calls)
            said.append(f"[{turn.role}] " + "\n".join(filter(None, [reply.content, *calls])))
        outcomes = (action.outcome for action in sample.actions if action.after == number)
        said += (f"[sandbox: {outcome.status}] {outcome.output}".rstrip() for outcome in outcomes)
    return "\n\n".join(said)


def comparison_rows(comparison: Comparison) -> list[Record]:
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
            **{f"category {printable(c.name)}": c.difference for c in pair.categories},
        }
        for pair in comparison.pairs
    ]
