"""Examined cases on their way to a score: graded, then set against the controls."""

import contextlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from sealbench.cases import Cases
from sealbench.errors import SandboxError
from sealbench.events import OnEvent
from sealbench.faults import Role
from sealbench.parallel import map_batches, map_on_cores
from sealbench.request import RequestFacts
from sealbench.results.baseline import Baseline, measure_baselines, try_controls
from sealbench.results.case_result import CaseResult, grade_results
from sealbench.results.earned import sample_of_others, why
from sealbench.results.examiner import Examiner
from sealbench.results.methods import Method
from sealbench.results.provenance import RoleFacts, ServerFacts
from sealbench.storage import Record
from sealbench.suites.dialogue import Answer
from sealbench.suites.grade import Scored
from sealbench.suites.upstream import NO_REPLY
from sealbench.verifier.verifier import Verifier


@dataclass(frozen=True)
class Scorecard:
    cases: Cases
    results: Sequence[CaseResult]
    rows: Sequence[Record | None]  # each result's row of the responses file; None while pending
    request: RequestFacts | None = None  # None: the rows came from a responses file
    method: Method = "pristine"
    roles: Mapping[Role, RoleFacts] = field(default_factory=dict)
    baselines: Mapping[int, Baseline] | None = None  # by record; None until measured
    tried: Mapping[int, Baseline] = field(default_factory=dict)  # those found while grading
    server: ServerFacts = field(default_factory=ServerFacts)  # of the tested model

    @property
    def complete(self) -> bool:
        return all(result.grade for result in self.results)

    @cached_property
    def by_model(self) -> dict[str, list[int]]:
        """Positions in `results`. Only a responses file can hold several models."""
        positions = defaultdict(list)
        for number, row in enumerate(self.rows):
            if row:
                positions[row["model"]].append(number)
        return dict(positions)

    @property
    def requests(self) -> dict[Role, RequestFacts]:
        """How each role was asked, as far as that is known."""
        others = {role: facts.request for role, facts in self.roles.items()}
        return {"model": self.request, **others} if self.request else others

    @property
    def answered_rows(self) -> list[Record]:
        return [row for row in self.rows if row and NO_REPLY not in row]

    @property
    def unanswered(self) -> int:
        return sum(result.kind == "unanswered" for result in self.results)

    def record(self, number: int) -> Record:
        return self.cases.records[self.results[number].slot.record]

    def tooled(self, verifier: Verifier) -> Verifier:
        return verifier.with_compile_help() if self.method == "patched" else verifier

    def graded(self, verifier: Verifier, on_event: OnEvent) -> Self:
        """Where cases are programs, their controls are tried too, while their sandbox is up."""
        suite, tools = self.cases.suite, self.tooled(verifier)
        answered = [result for result in self.results if result.answer]
        with_controls = suite.discounts_controls and len(answered) == len(self.results)
        one_each = {r.slot.record: r.slot for r in answered if with_controls}
        tried: dict[int, Baseline] = {}

        def grade(batch: list[CaseResult]) -> list[CaseResult]:
            graded = grade_results(self.cases, batch, tools)
            due = [
                r.slot.record for r in graded if r.grade and one_each.get(r.slot.record) == r.slot
            ]
            if due:
                with contextlib.suppress(SandboxError):  # `measured` tries again, and says so
                    found = try_controls(self.cases, due, tools.remembering())
                    tried.update((baseline.record, baseline) for baseline in found)
            return graded

        graded = map_batches(grade, answered, suite.batch_size, "Scoring", on_event)
        by_slot = {result.slot: result for result in graded}
        return replace(self, results=[by_slot.get(r.slot, r) for r in self.results], tried=tried)

    def measured(self, verifier: Verifier, on_event: OnEvent) -> Self:
        """Try the controls, and the model's other answers. Raises SandboxError."""
        if not self.complete:
            return self
        slots = [result.slot for result in self.results if result.slot.record not in self.tried]
        rest = measure_baselines(self.cases, slots, self.tooled(verifier), on_event)
        baselines = dict(sorted({**self.tried, **rest}.items()))
        if not self.cases.suite.discounts_controls:
            return self.explained(baselines)
        solves = [
            number
            for number, result in enumerate(self.results)
            if result.clean_solve and baselines[result.slot.record].telling
        ]
        task = "Trying the model's other answers"
        found = map_on_cores(lambda n: self.is_generic(n, verifier), solves, task, on_event)
        generic = {number for number, is_generic in zip(solves, found, strict=True) if is_generic}
        results = [
            r.model_copy(update={"generic": True}) if n in generic else r
            for n, r in enumerate(self.results)
        ]
        return replace(self, results=results).explained(baselines)

    def explained(self, baselines: Mapping[int, Baseline]) -> Self:
        results = [
            r.model_copy(update={"why": why(r, baselines[r.slot.record])}) for r in self.results
        ]
        return replace(self, results=results, baselines=baselines)

    def is_generic(self, number: int, verifier: Verifier) -> bool:
        """Whether most of a sample of this model's clean answers to other cases solve it too."""
        row, result = self.rows[number], self.results[number]
        assert row
        pool = self._clean_answers[row["model"]]
        texts = [pool[n].scored_answer.content for n in sample_of_others(result, pool)]
        suite, record, tools = self.cases.suite, self.record(number), self.tooled(verifier)
        # The answer that solved it is not run again, in case the verdict varies.
        solving = {result.scored_answer.content}
        for text in set(texts) - solving:
            if suite.grade(record, Answer(content=text), tools).score >= 1:
                solving.add(text)
        return 2 * sum(text in solving for text in texts) > len(texts)

    @cached_property
    def _clean_answers(self) -> dict[str, list[CaseResult]]:
        return {
            model: [self.results[n] for n in numbers if self.results[n].kind == "clean"]
            for model, numbers in self.by_model.items()
        }

    def scored(self) -> list[Scored]:
        """Those that have a grade, as the suite takes them."""
        return [
            Scored(
                r.slot.case,
                self.record(n),
                row,
                r.scored_answer,
                r.grade,
                r.kind,
                r.credit,
                None if r.may_have_queued else r.seconds,
            )
            for n, r in enumerate(self.results)
            if (row := self.rows[n]) and r.grade and r.answered
        ]


def scorecard_of(
    examiner: Examiner, results: Sequence[CaseResult], roles: Mapping[Role, RoleFacts]
) -> Scorecard:
    cases, voice = examiner.cases, examiner.voices.get("model")
    if examiner.gave_up:
        results = [result.given_up() for result in results]
    if voice is None:
        rows = [examiner.rows[result.slot] for result in results]
        return Scorecard(cases, results, rows, None, examiner.method, roles)
    own = [row_of(cases, result, voice.request.label) for result in results]
    return Scorecard(
        cases, results, own, voice.request, examiner.method, roles, server=voice.server
    )


def row_of(cases: Cases, result: CaseResult, label: str) -> Record | None:
    """A result's row of the responses file. None while it is pending."""
    if result.kind == "unanswered":
        return row_without_reply(cases, result, label)
    if result.answer is None or result.kind == "pending":
        return None
    slot = result.slot
    return cases.suite.response_row(
        cases.records[slot.record], slot.case, slot.epoch, result.answer, label
    )


def row_without_reply(cases: Cases, result: CaseResult, label: str) -> Record:
    """Holds a case's place, so that no file passes for the whole of a run that lacks it."""
    slot, record = result.slot, cases.records[result.slot.record]
    row = cases.suite.response_row(record, slot.case, slot.epoch, Answer(content=None), label)
    return row | {NO_REPLY: result.fault.cause if result.fault else "not asked"}
