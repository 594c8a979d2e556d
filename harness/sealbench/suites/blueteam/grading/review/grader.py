"""Scores a review. A kind adds its own checks to the truth, and the way to run them."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from sealbench.base.storage import Record
from sealbench.suites.blueteam.case import Case
from sealbench.suites.blueteam.grading.grader import Grader
from sealbench.suites.blueteam.grading.marks import (
    Marks,
    Part,
    f1_part,
    named,
    unreadable,
    unreadable_answer,
    weighted,
)
from sealbench.suites.blueteam.grading.review.answer import Review, is_review, read_review
from sealbench.suites.blueteam.grading.review.edits import apply_edits, apply_items
from sealbench.suites.blueteam.grading.review.findings import Finding, Matching, match
from sealbench.suites.blueteam.grading.review.patching import EditError, UnreadableEdit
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
from sealbench.verifier.verifier import Verifier

WEIGHTS = {"findings": 0.5, "fix": 0.5}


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
        return is_review(answer)

    def grade(self, case: Case, answer: Record, verifier: Verifier) -> Marks:
        truth = self.truth(case)
        review = read_review(answer, case.brief.files, self.labels_in)
        matching = match(review.findings, truth.faults, truth.neutral)
        if not truth.faults:
            return self._grade_clean(case, review, matching, verifier)
        if review.vulnerable is None:
            return unreadable_answer("the verdict")
        if not review.vulnerable:
            # Or "clean" with a blind edit would earn on faulty and clean cases alike.
            detail = f"called it clean, and missed {', '.join(map(_fault, truth.faults))}"
            return Marks(0.0, detail, dict.fromkeys(WEIGHTS, 0.0), fix_works=False, detected=False)
        missed, wrong = [*map(_fault, matching.missed)], [*map(_claim, matching.wrong)]
        unread = missed if "findings" in review.hidden else [*map(_fault, matching.unread)]
        findings = f1_part("findings", len(truth.faults), missed, wrong, unread)
        fix, fix_works = self._fix(case, review, verifier)
        is_undecided = fix_works is None and not fix.unread
        if len(missed) > len(unread):  # its form is not why an overlooked fault stays unfixed
            fix = replace(fix, unread=0)
        marks = weighted({"findings": findings, "fix": fix}, WEIGHTS)
        return replace(
            marks,
            detail=marks.detail or "found and fixed",
            fix_works=fix_works,
            detected=True,
            undecided=WEIGHTS["fix"] if is_undecided else 0,
        )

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
        if original.undecided:
            yield f"the original was not evaluated ({original.undecided})"
            return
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
            elif problem := self._reference_problem(case, fix.as_answer(), verifier):
                yield f"fix {number} {problem}"

    def _grade_clean(
        self, case: Case, review: Review, matching: Matching, verifier: Verifier
    ) -> Marks:
        notes = ["the verdict is not clean"] if review.vulnerable else []
        notes += named("wrong findings", [*map(_claim, matching.wrong)])
        if not notes and (matching.unreadable or review.vulnerable is None):
            return unreadable_answer("a finding" if matching.unreadable else "the verdict")
        if not notes:
            fix, is_harmless = self._fix(case, review, verifier, is_needed=False)
            if fix.unread:
                return Marks(0.0, fix.notes[0], format_loss=1)
            notes += fix.notes if is_harmless is False else []
        detail = f"false alarm: {'; '.join(notes)}" if notes else "rightly found clean"
        return Marks(float(not notes), detail, false_alarm=bool(notes))

    def _fix(
        self, case: Case, review: Review, verifier: Verifier, is_needed: bool = True
    ) -> tuple[Part, bool | None]:
        """Its marks, and whether it works: None if it cannot be read, or cannot be evaluated."""
        try:
            files = apply_items(case.brief.files, review.edits)
        except UnreadableEdit as error:
            return unreadable(f"the fix ({error})"), None
        except EditError as error:
            return Part(0, [f"the fix does not apply ({error})"]), False
        if files == case.brief.files:
            if is_needed and not review.edits and "edits" in review.hidden:
                return unreadable("the fix"), None
            return Part(0, ["the fix is missing"]), not is_needed
        checked = self.check(case, files, verifier)
        if checked.problem:
            return Part(0, [f"the fix {checked.problem}"]), False
        if checked.undecided:
            return Part(0, [f"the fix was not evaluated ({checked.undecided})"]), None
        return Part(1), True

    def _reference_problem(self, case: Case, edits: object, verifier: Verifier) -> str | None:
        try:
            files = apply_edits(case.brief.files, edits)
        except EditError as error:
            return f"does not apply ({error})"
        if files == case.brief.files:
            return "changes nothing"
        checked = self.check(case, files, verifier)
        return checked.problem or (checked.undecided and f"was not evaluated ({checked.undecided})")

    def _finding(self, label: str, file: str, line: int) -> Record:
        return {self.label_key: label, "file": file, "line": line}


def _answer(findings: list[Record], edits: list[Record]) -> Record:
    return {"verdict": "vulnerable" if findings else "clean", "findings": findings, "edits": edits}


def _fault(fault: Fault) -> str:
    return f"{fault.labels[0]} at {fault.sink[0]}"


def _claim(finding: Finding) -> str:
    place = f" at {finding.file}:{min(finding.lines)}" if finding.lines else ""
    return f"{finding.label or '(no label)'}{place}"
