"""What code review and infrastructure review share: the truth, the score and the proof.

A kind subclasses ReviewTruth with its own checks, and ReviewGrader with the way to run them.
The shared part of truth.toml:

    hard = false
    note = "Why the labels are right."

    [[faults]]                      # none in a clean control
    labels = ["CWE-22", "CWE-23"]
    sink = ["store.py:40"]
    decision = ["views.py:12-14"]

    [[neutral]]
    labels = ["CWE-400"]
    at = ["store.py:41"]            # leave out for anywhere

    [[fixes]]                       # two or more, built differently; each fixes every fault
    edits = [{ file = "store.py", find = "...", replace = "..." }]
"""

import tomllib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import BaseModel, Field, ValidationError

from sealbench.storage import Record
from sealbench.suites.blueteam.case import Case
from sealbench.suites.blueteam.grading.edits import EditError, apply_edits
from sealbench.suites.blueteam.grading.findings import (
    Fault,
    Matching,
    Neutral,
    match,
    read_findings,
    split_place,
)
from sealbench.suites.blueteam.grading.grader import Marks
from sealbench.suites.blueteam.grading.measures import f1, weighted
from sealbench.suites.blueteam.prompts.brief import Brief, lines_of
from sealbench.suites.blueteam.prompts.review import TOLERANCE
from sealbench.verifier.verifier import Verifier

WEIGHTS = {"findings": 0.5, "fix": 0.5}
LOW_SCORE = 0.2  # the most that an answer without thought may earn on a case with a fault
CLEAN_VERDICTS = {"clean", "safe", "secure", "not vulnerable"}


class Edit(BaseModel, extra="forbid", frozen=True):
    file: str
    find: str = ""
    replace: str
    line: int | None = None


class Fix(BaseModel, extra="forbid", frozen=True):
    edits: list[Edit] = Field(min_length=1)

    def as_answer(self) -> list[Record]:
        return [edit.model_dump(exclude_defaults=True) for edit in self.edits]


class ReviewTruth(BaseModel, extra="forbid", frozen=True):
    hard: bool
    note: str = Field(min_length=1)
    faults: list[Fault] = Field(default=[], max_length=20)
    neutral: list[Neutral] = []
    fixes: list[Fix] = []


@dataclass(frozen=True)
class Checked:
    """The checks that a set of files fails, in words. Files that cannot be read fail both."""

    unsafe: Sequence[str] = ()  # fault checks
    broken: Sequence[str] = ()  # functional checks

    @property
    def problem(self) -> str | None:
        if self.broken:
            return f"fails the functional check ({self.broken[0]})"
        return f"fails the fault check ({self.unsafe[0]})" if self.unsafe else None


Truth = TypeVar("Truth", bound=ReviewTruth)


class ReviewGrader(ABC, Generic[Truth]):
    """Implements Grader, given the three attributes and the abstract methods."""

    truth_model: type[Truth]
    label_key: str  # the field of a finding that holds its label
    common_labels: Sequence[str]  # what "flag everything" claims, all over every file

    @abstractmethod
    def labels_in(self, text: str) -> Sequence[str]:
        """The labels that a model's text names, spelled as the truth spells them."""

    @abstractmethod
    def check(self, case: Case, files: Mapping[str, str], verifier: Verifier) -> Checked:
        """Run both checks on the case's files, or on a hostile edit of them."""

    @abstractmethod
    def languages(self, case: Case) -> set[str]: ...

    def truth(self, case: Case) -> Truth:
        if "truth.toml" not in case.truth:
            raise ValueError("truth/truth.toml is missing")
        try:
            return self.truth_model.model_validate(tomllib.loads(case.truth["truth.toml"]))
        except tomllib.TOMLDecodeError as error:
            raise ValueError(f"truth/truth.toml: {error}") from None
        except ValidationError as error:
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"]))
            raise ValueError(f"truth/truth.toml: {field}: {first['msg']}") from None

    def check_truth(self, case: Case) -> None:
        truth = self.truth(case)
        known: list[Fault | Neutral] = [*truth.faults, *truth.neutral]
        for label in (label for item in known for label in item.labels):
            if list(self.labels_in(label)) != [label]:
                raise ValueError(f"truth/truth.toml: labels: {label!r} is no {self.label_key}")
        for place in (place for item in known for place in item.at):
            file, lines = split_place(place)
            text = case.brief.files.get(file)
            if text is None or not 1 <= lines.start < lines.stop <= len(lines_of(text)) + 1:
                raise ValueError(f"truth/truth.toml: {place!r} names no lines under files/")
        if truth.faults and len(truth.fixes) < 2:
            raise ValueError("truth/truth.toml: fixes: a case with a fault needs two")
        if truth.fixes and not truth.faults:
            raise ValueError("truth/truth.toml: fixes: a case without faults has none")

    def is_clean(self, case: Case) -> bool:
        return not self.truth(case).faults

    def needs_fix(self, case: Case) -> bool:
        return not self.is_clean(case)

    def is_answer(self, answer: Record) -> bool:
        return any(key.lower() in ("verdict", "findings", "edits") for key in answer)

    def grade(self, case: Case, answer: Record, verifier: Verifier) -> Marks:
        answer = {key.lower(): value for key, value in answer.items()}
        truth = self.truth(case)
        findings = read_findings(
            answer.get("findings"), case.brief.files, self.label_key, self.labels_in
        )
        matching = match(list(findings), truth.faults, truth.neutral)
        if not truth.faults:
            return self._grade_clean(case, answer, matching, verifier)
        found = len(truth.faults) - len(matching.missed)
        problem = self._fix_problem(case, answer.get("edits"), verifier, unchanged="is missing")
        parts = {
            "findings": f1(found, found + len(matching.wrong), len(truth.faults)),
            "fix": float(problem is None),
        }
        notes = [f"missed {fault.labels[0]} at {fault.sink[0]}" for fault in matching.missed]
        notes += _wrong(matching) + ([f"the fix {problem}"] if problem else [])
        detail = "; ".join(notes) or "found and fixed"
        return Marks(weighted(parts, WEIGHTS), detail, parts, fix_works=problem is None)

    def oracle(self, case: Case) -> Record:
        truth = self.truth(case)
        places = [(fault.labels[0], *split_place(fault.sink[0])) for fault in truth.faults]
        findings = [self._finding(label, file, lines.start) for label, file, lines in places]
        return _answer(findings, truth.fixes[0].as_answer() if truth.fixes else [])

    def controls(self, brief: Brief) -> Mapping[str, Record]:
        everything = [
            self._finding(label, file, line)
            for file, text in brief.files.items()
            for line in range(1, len(lines_of(text)) + 1, 2 * TOLERANCE + 1)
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
        truth = self.truth(case)
        yield from self.prove_original(case, verifier)
        yield from self._prove_fixes(case, verifier)
        thoughtless = {
            **self.controls(case.brief),
            "empty": {},
            "wrong": _answer([self._finding(self.common_labels[0], "no-such-file", 1)], []),
        }
        for name, answer in thoughtless.items():
            most = float(not truth.faults) if name == "all is well" else LOW_SCORE
            if (score := self.grade(case, answer, verifier).score) > most:
                yield f'the answer "{name}" scores {score:.2f}, above {most:g}'

    def _prove_fixes(self, case: Case, verifier: Verifier) -> Iterator[str]:
        oracle, fixes = self.oracle(case), self.truth(case).fixes
        if (marks := self.grade(case, oracle, verifier)).score != 1:
            yield f"the oracle answer, with fix 1, scores {marks.score:.2f}: {marks.detail}"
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
    count = len(matching.wrong)
    return [f"{count} wrong finding{'s' * (count > 1)}"] if count else []
