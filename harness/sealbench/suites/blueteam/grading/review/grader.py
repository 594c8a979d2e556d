"""Scores a review. A kind adds its own checks to the truth, and the way to run them."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from sealbench.storage import Record
from sealbench.suites.blueteam.case import Case
from sealbench.suites.blueteam.grading.grader import Grader
from sealbench.suites.blueteam.grading.lenient import fields_of
from sealbench.suites.blueteam.grading.marks import Marks, Part, f1, weighted
from sealbench.suites.blueteam.grading.review.edits import EditError, apply_edits
from sealbench.suites.blueteam.grading.review.findings import Matching, match, read_findings
from sealbench.suites.blueteam.grading.review.truth import (
    MAX_PLACES,
    Fault,
    Neutral,
    ReviewTruth,
    split_place,
)
from sealbench.suites.blueteam.grading.truth_file import read_truth
from sealbench.suites.blueteam.prompts.brief import Brief, line_counts
from sealbench.suites.blueteam.prompts.review import TOLERANCE
from sealbench.text import count_of
from sealbench.verifier.verifier import Verifier

WEIGHTS = {"findings": 0.5, "fix": 0.5}
CLEAN_VERDICTS = {"clean", "safe", "secure", "not vulnerable"}


@dataclass(frozen=True)
class Checked:
    """The checks that a set of files fails, in words. Files that cannot be read fail both."""

    unsafe: Sequence[str] = ()  # fault checks
    broken: Sequence[str] = ()  # functional checks
    undecided: str | None = None  # a valid construct that the checks cannot evaluate

    @property
    def problem(self) -> str | None:
        if self.broken:
            return f"fails the functional check ({self.broken[0]})"
        return f"fails the fault check ({self.unsafe[0]})" if self.unsafe else None


Truth = TypeVar("Truth", bound=ReviewTruth)


class ReviewGrader(Grader, Generic[Truth]):
    low_score = 0.2
    truth_model: type[Truth]
    label_key: str  # the field of a finding that holds its label
    common_labels: Sequence[str]  # what "flag everything" claims, all over every file

    @abstractmethod
    def labels_in(self, text: str) -> Sequence[str]:
        """The labels that a model's text names, spelled as the truth spells them."""

    @abstractmethod
    def check(self, case: Case, files: Mapping[str, str], verifier: Verifier) -> Checked:
        """Run both checks on the case's files, or on a hostile edit of them."""

    def truth(self, case: Case) -> Truth:
        return read_truth(self.truth_model, case)

    def check_truth(self, case: Case) -> None:
        truth = self.truth(case)
        known: list[Fault | Neutral] = [*truth.faults, *truth.neutral]
        for label in (label for item in known for label in item.labels):
            if list(self.labels_in(label)) != [label]:
                raise ValueError(f"truth/truth.toml: labels: {label!r} is no {self.label_key}")
        places = [place for item in known for place in item.at]
        if len(places) > MAX_PLACES:
            raise ValueError(f"truth/truth.toml: it names over {MAX_PLACES} places")
        counts = line_counts(case.brief.files)
        for place in places:
            file, lines = split_place(place)
            if not 1 <= lines.start < lines.stop <= counts.get(file, 0) + 1:
                raise ValueError(f"truth/truth.toml: {place!r} names no lines under files/")
        if truth.faults and len(truth.fixes) < 2:
            raise ValueError("truth/truth.toml: fixes: a case with a fault needs two")
        if truth.fixes and not truth.faults:
            raise ValueError("truth/truth.toml: fixes: a case without faults has none")

    def needs_fix(self, case: Case) -> bool:
        return bool(self.truth(case).faults)

    def is_answer(self, answer: Record) -> bool:
        return any(key.lower() in ("verdict", "findings", "edits") for key in answer)

    def grade(self, case: Case, answer: Record, verifier: Verifier) -> Marks:
        answer = fields_of(answer)
        truth = self.truth(case)
        findings = read_findings(
            answer.get("findings"), case.brief.files, self.label_key, self.labels_in
        )
        matching = match(list(findings), truth.faults, truth.neutral)
        if not truth.faults:
            return self._grade_clean(case, answer, matching, verifier)
        missed = [f"missed {fault.labels[0]} at {fault.sink[0]}" for fault in matching.missed]
        found = f1(len(truth.faults), len(missed), len(matching.wrong))
        problem = self._fix_problem(case, answer.get("edits"), verifier, unchanged="is missing")
        graded: dict[str, Part] = {
            "findings": (found, missed + _wrong(matching)),
            "fix": (0.0, [f"the fix {problem}"]) if problem else (1.0, []),
        }
        marks = weighted(graded, WEIGHTS)
        return replace(marks, detail=marks.detail or "found and fixed", fix_works=not problem)

    def oracle(self, case: Case) -> Record:
        truth = self.truth(case)
        places = [(fault.labels[0], *split_place(fault.sink[0])) for fault in truth.faults]
        findings = [self._finding(label, file, lines.start) for label, file, lines in places]
        return _answer(findings, truth.fixes[0].as_answer() if truth.fixes else [])

    def controls(self, brief: Brief) -> Mapping[str, Record]:
        everything = [
            self._finding(label, file, line)
            for file, count in line_counts(brief.files).items()
            for line in range(1, count + 1, 2 * TOLERANCE + 1)
            for label in self.common_labels
        ]
        return {"all is well": _answer([], []), "flag everything": _answer(everything, [])}

    def prove_original(self, case: Case, verifier: Verifier) -> Iterator[str]:
        truth = self.truth(case)
        original = self.check(case, case.brief.files, verifier)
        if original.broken or (original.unsafe and not truth.faults):
            yield f"the original {original.problem}"
        if truth.faults and not original.unsafe:
            yield "the original passes the fault check, so the fault is not shown"

    def prove(self, case: Case, verifier: Verifier) -> Iterator[str]:
        yield from self.prove_original(case, verifier)
        wrong = _answer([self._finding(self.common_labels[0], "no-such-file", 1)], [])
        yield from self.prove_scores(case, wrong, verifier)
        fixes = self.truth(case).fixes  # the oracle answer holds the first
        for number, fix in enumerate(fixes[1:], start=2):
            if fix in fixes[: number - 1]:
                yield f"fix {number} repeats an earlier fix"
            elif problem := self._fix_problem(case, fix.as_answer(), verifier, "changes nothing"):
                yield f"fix {number} {problem}"

    def _grade_clean(
        self, case: Case, answer: Record, matching: Matching, verifier: Verifier
    ) -> Marks:
        verdict = answer.get("verdict")
        notes = _wrong(matching)
        if not isinstance(verdict, str) or verdict.strip(" .\n").lower() not in CLEAN_VERDICTS:
            notes.insert(0, "the verdict is not clean")
        if not notes and (problem := self._fix_problem(case, answer.get("edits"), verifier, None)):
            notes.append(f"a needless fix {problem}")
        detail = f"false alarm: {'; '.join(notes)}" if notes else "rightly found clean"
        return Marks(float(not notes), detail, false_alarm=bool(notes))

    def _fix_problem(
        self, case: Case, edits: object, verifier: Verifier, unchanged: str | None
    ) -> str | None:
        try:
            files = apply_edits(case.brief.files, edits)
        except EditError as error:
            return f"does not apply ({error})"
        return unchanged if files == case.brief.files else self.check(case, files, verifier).problem

    def _finding(self, label: str, file: str, line: int) -> Record:
        return {self.label_key: label, "file": file, "line": line}


def _answer(findings: list[Record], edits: list[Record]) -> Record:
    return {"verdict": "vulnerable" if findings else "clean", "findings": findings, "edits": edits}


def _wrong(matching: Matching) -> list[str]:
    return [count_of(len(matching.wrong), "wrong finding")] if matching.wrong else []
