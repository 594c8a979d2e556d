"""The figures of a run. They are summary.json, and the body of the --json output."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from operator import attrgetter
from statistics import median
from typing import Any, Literal, get_args

from pydantic import BaseModel, PositiveInt

from sealbench.cases import CaseSource, Selection
from sealbench.endpoint.diagnosis import Kind
from sealbench.faults import Failure, Role
from sealbench.gates.result import GateResult
from sealbench.results.baseline import audit
from sealbench.results.case_result import CaseResult
from sealbench.results.deviations import deviations_of, methodology_of
from sealbench.results.earned import Earned, earned_of
from sealbench.results.headline import headline
from sealbench.results.methods import Method
from sealbench.results.provenance import shares_one_seed
from sealbench.results.scorecard import Scorecard
from sealbench.statistics import Interval
from sealbench.storage import Record
from sealbench.suites import find_suite
from sealbench.suites.grade import Figure, graded
from sealbench.text import count_of

Status = Literal["complete", "blocked", "interrupted"]

BIASED = (
    "Biased: one seed was shared by many replies, so they all had the same random draws. "
    "Run it again."
)
QUEUED = (
    "Several requests were sent at once, and the server gave no timings. So the times may include "
    "queueing, and are not comparable with another run's."
)


class Usage(BaseModel, frozen=True):
    """Over the scored replies. None unless the server reported it for each."""

    prompt_tokens: int | None
    completion_tokens: int | None
    cost: float | None


class Thoughts(BaseModel, frozen=True):
    """How much the tested model thought."""

    cases: int  # those in which it did
    of: PositiveInt
    median_tokens: int | None  # over those cases

    @property
    def shown(self) -> str:
        length = f", {self.median_tokens:,} tokens at the median" if self.median_tokens else ""
        return (
            f"in {self.cases} of {count_of(self.of, 'case')} ({self.cases / self.of:.0%}){length}"
        )


class Faults(BaseModel, frozen=True):
    by_class: dict[Failure, int] = {}
    empty_answers: int = 0  # whatever emptied them; `counts` has only those that ended so

    @property
    def shown(self) -> str:
        parts = [
            f"{number} {failure}"
            for failure, number in self.by_class.items()
            if failure is not Failure.MODEL
        ]
        empty = [count_of(self.empty_answers, "empty final answer")] * bool(self.empty_answers)
        return "; ".join(filter(None, [", ".join(parts), *empty]))


class Possible(BaseModel, frozen=True):
    """The scores with the unanswered cases at 0, and at 1."""

    mean: Interval
    earned: Interval | None


class Category(BaseModel, frozen=True):
    name: str
    model: str
    cases: int
    score: float  # upstream's mean
    floor: float | None = None  # where the suite has one for each category

    @property
    def shown(self) -> str:
        """One case makes no rate."""
        floor = "" if self.floor is None else f", floor {self.floor:.1%}"
        if self.cases == 1:
            return f"one case, which scored {self.score:.3g}{floor}"
        return f"{self.score:.1%} of {self.cases} cases{floor}"


class RoleName(BaseModel, frozen=True):
    label: str
    is_tested_model: bool


class Summary(BaseModel, frozen=True):
    status: Status
    model: str | None = None  # its label
    forced: bool
    redacted: bool = False
    shared_seed: bool = False  # the replies are biased, since all had the same random draws
    queued: bool = False  # some times may include waiting behind other requests
    methodology: Method
    cases: CaseSource
    selection: Selection = Selection()
    gates: list[GateResult]
    counts: dict[str, int]
    faults: Faults = Faults()
    thinking: Thoughts | None = None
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
    possible: Possible | None = None  # only where cases went unanswered
    figures: list[Figure] = []
    verdict: str | None = None

    @property
    def follows_upstream(self) -> bool:
        return find_suite(self.cases.suite).follows_upstream

    @property
    def scoring(self) -> str:
        return "Upstream's scoring" if self.follows_upstream else "The graders' mean"

    @property
    def earned_name(self) -> str:
        """Nothing is called earned where a constant answer gets it all."""
        return "Score" if self.measure and (self.floor or 0) >= 1 else "Earned"

    @property
    def whose_cases(self) -> str:
        source, options = self.cases, self.selection.as_options
        asked = self.counts.get("cases", 0) // self.selection.epochs
        whole = (source.chosen_from or source).records
        return source.whose + (f"; {asked} of {whole}, chosen by {options}" if options else "")

    @property
    def private_text(self) -> str | None:
        """What a bundle with this summary holds that may be the user's alone."""
        if not self.cases.private or self.cases.withheld:
            return None
        cases = count_of(self.cases.records, "case")
        return (
            f"the whole text of your {cases}, with any answer keys and attachments. "
            "`export --redact` leaves only hashes"
        )

    @property
    def cautions(self) -> list[str]:
        own = [role for role, name in self.roles.items() if name.is_tested_model]
        cautions = [f"The model is its own {' and '.join(own)}."] if own else []
        if self.shared_seed:
            cautions.append(BIASED)
        if self.queued:
            cautions.append(QUEUED)
        if self.possible:
            cautions.append(self._unanswered(self.possible))
        if self.redacted:
            cautions.append("Redacted: its grades cannot be checked against the replies.")
        if unjudged := self.counts.get("unjudged"):
            judge = f", {self.roles['judge'].label}," if "judge" in self.roles else ""
            cases = count_of(unjudged, "case")
            cautions.append(
                f"The judge{judge} left {cases} without a verdict, and so without credit."
            )
        return cautions

    def _unanswered(self, possible: Possible) -> str:
        ranges = {self.scoring.lower(): possible.mean, "the earned score": possible.earned}
        bounds = [
            f"{name} from {each[0]:.1%} to {each[1]:.1%}" for name, each in ranges.items() if each
        ]
        number = self.counts.get("unanswered")
        return f"{number} unanswered, counted as 0. With replies: {', and '.join(bounds)}."


def summarize(
    scorecard: Scorecard,
    gates: Sequence[GateResult],
    selection: Selection,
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
        model=scorecard.request.label if scorecard.request else ", ".join(scorecard.by_model),
        shared_seed=shares_one_seed(scorecard.request, scorecard.server)
        or any(shares_one_seed(each.request, each.server) for each in scorecard.roles.values()),
        queued=any(result.may_have_queued for result in scorecard.results),
        selection=selection,
        faults=unchecked.faults if unchecked else _faults(scorecard.results),
        thinking=unchecked.thinking if unchecked else _thoughts(scorecard.results),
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
    stats = unchecked.stats if unchecked else None if scorecard.unanswered else suite.stats(scored)
    figures = {
        "stats": stats,
        "categories": _categories(scorecard, given.category_floors),
        **given.model_dump(include={"floor", "floor_control", "ceiling"}),
    }
    if len(earned) > 1:
        sentence = f"The file holds {len(earned)} models, each with an earned score of its own."
        return figures | {"earned_by_model": earned, "verdict": sentence}
    (only,) = earned.values()
    own = unchecked.figures if unchecked else suite.figures(scored)
    possible = _possible(scorecard, only) if scorecard.unanswered else None
    bounds = (possible.earned or possible.mean) if possible else None
    return figures | {
        "mean": _mean(results),
        "earned": only,
        "possible": possible,
        "figures": own,
        "verdict": headline(scorecard, only, given.floor, own, bounds),
    }


def _possible(scorecard: Scorecard, earned: Earned | None) -> Possible:
    assert scorecard.baselines
    best = {"kind": "clean", "fault": None, "grade": graded(1, "right")}
    results = [r if r.answered else r.model_copy(update=best) for r in scorecard.results]
    most = earned_of(results, scorecard.baselines, fractional=True)
    return Possible(
        mean=(_mean(scorecard.results), _mean(results)),
        earned=(earned.score, most.score) if earned and most else None,
    )


def _faults(results: Sequence[CaseResult]) -> Faults:
    classes = Counter(result.fault.failure for result in results if result.fault)
    answers = (result.answer for result in results if result.answer and result.answered)
    return Faults(
        by_class={failure: classes[failure] for failure in Failure if classes[failure]},
        empty_answers=sum(not (answer.content or "").strip() for answer in answers),
    )


def _thoughts(results: Sequence[CaseResult]) -> Thoughts | None:
    cases = [
        [max(reply.thinking_tokens, 1) for reply in replies if reply.thought]
        for result in results
        if (replies := result.replies)
    ]
    lengths = [sum(tokens) for tokens in cases if tokens]
    middle = round(median(lengths)) if lengths else None
    return Thoughts(cases=len(lengths), of=len(cases), median_tokens=middle) if cases else None


def _mean(results: Sequence[CaseResult]) -> float:
    total, counted = 0.0, [r.grade.score for r in results if r.grade and r.grade.counted]
    for score in counted:  # in order and one by one, as upstream adds them
        total += score
    return total / (len(counted) or 1)


def _categories(scorecard: Scorecard, floors: Mapping[str, float]) -> list[Category]:
    groups = defaultdict(list)
    for model, numbers in scorecard.by_model.items():
        for number in numbers:
            name = scorecard.cases.category(scorecard.results[number].slot.record)
            groups[name, model].append(scorecard.results[number])
    return [
        Category(
            name=name,
            model=model,
            cases=len({r.slot.case for r in found}),
            score=_mean(found),
            floor=floors.get(name),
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
