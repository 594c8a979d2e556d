"""Examined cases on their way to a score: graded, then set against the controls."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from sealbench.cases import Cases
from sealbench.events import OnEvent
from sealbench.parallel import map_on_cores
from sealbench.request import RequestFacts
from sealbench.results.baseline import Baseline, measure_baselines
from sealbench.results.case_result import CaseResult
from sealbench.results.earned import sample_of_others, why
from sealbench.results.methods import Method
from sealbench.storage import Record
from sealbench.text import without_home
from sealbench.verifier.verifier import Verifier


@dataclass(frozen=True)
class Scorecard:
    cases: Cases
    results: Sequence[CaseResult]
    rows: Sequence[Record | None]  # each result's row of the responses file; None while pending
    request: RequestFacts | None = None  # None: the rows came from a responses file
    method: Method = "pristine"
    baselines: Mapping[int, Baseline] | None = None  # by record; None until measured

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

    def record(self, number: int) -> Record:
        return self.cases.records[self.results[number].slot.record]

    def scored_text(self, number: int) -> str | None:
        repaired, row = self.results[number].repaired, self.rows[number]
        return repaired if repaired is not None or row is None else row["response"]

    def tooled(self, verifier: Verifier) -> Verifier:
        return verifier.with_compile_help() if self.method == "patched" else verifier

    def grade_one(self, number: int, verifier: Verifier) -> CaseResult:
        result = self.results[number]
        if self.rows[number] is None:
            return result
        text = self.scored_text(number)
        return result.graded(self.cases.suite, self.record(number), text, self.tooled(verifier))

    def graded(self, verifier: Verifier, on_event: OnEvent) -> Self:
        numbers = range(len(self.results))
        results = map_on_cores(lambda n: self.grade_one(n, verifier), numbers, "Scoring", on_event)
        return replace(self, results=results)

    def measured(self, verifier: Verifier, on_event: OnEvent) -> Self:
        """Try the controls, and the model's other answers. Raises SandboxError."""
        if not self.complete:
            return self
        slots = [result.slot for result in self.results]
        baselines = measure_baselines(self.cases, slots, self.tooled(verifier), on_event)
        solves = [
            number
            for number, result in enumerate(self.results)
            if result.clean_solve and baselines[result.slot.record].telling
        ]
        task = "Trying the model's other answers"
        found = map_on_cores(lambda n: self.is_generic(n, verifier), solves, task, on_event)
        generic = {number for number, is_generic in zip(solves, found, strict=True) if is_generic}
        results = [
            r.model_copy(update={"generic": n in generic}) for n, r in enumerate(self.results)
        ]
        return replace(self, results=results).explained(baselines)

    def explained(self, baselines: Mapping[int, Baseline]) -> Self:
        results = [
            r.model_copy(update={"why": why(r, baselines[r.slot.record])}) for r in self.results
        ]
        return replace(self, results=results, baselines=baselines)

    def is_generic(self, number: int, verifier: Verifier) -> bool:
        """Whether most of a sample of this model's clean answers to other cases solve it too."""
        row = self.rows[number]
        assert row
        numbers, pool = self._clean_answers[row["model"]]
        texts = [self.scored_text(numbers[n]) for n in sample_of_others(self.results[number], pool)]
        suite, record = self.cases.suite, self.record(number)
        # The answer that solved it is not run again, in case the verdict varies.
        solving = {self.scored_text(number)}
        tools = self.tooled(verifier)
        solving |= {t for t in set(texts) - solving if suite.grade(record, t, tools).score >= 1}
        return 2 * sum(text in solving for text in texts) > len(texts)

    @cached_property
    def _clean_answers(self) -> dict[str, tuple[list[int], list[CaseResult]]]:
        clean = {
            model: [number for number in numbers if self.results[number].kind == "clean"]
            for model, numbers in self.by_model.items()
        }
        return {model: (ns, [self.results[n] for n in ns]) for model, ns in clean.items()}

    def judged_rows(self) -> list[Record]:
        return [
            self.cases.suite.judged_row(row, result.grade)
            for result, row in zip(self.results, self.rows, strict=True)
            if row and result.grade
        ]


def score_replies(
    cases: Cases, results: Sequence[CaseResult], request: RequestFacts, method: Method = "pristine"
) -> Scorecard:
    """The scorecard of replies that we asked for ourselves."""
    label = without_home(request.label)

    def row(result: CaseResult) -> Record | None:
        slot, reply = result.slot, result.reply
        if reply is None:
            return None
        record = cases.records[slot.record]
        return cases.suite.response_row(record, slot.case, slot.epoch, reply.content, label)

    return Scorecard(cases, results, [row(result) for result in results], request, method)
