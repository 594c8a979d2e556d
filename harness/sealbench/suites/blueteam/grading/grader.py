"""What each kind of case supplies."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from sealbench.storage import Record
from sealbench.suites.blueteam.case import Case
from sealbench.suites.blueteam.prompts.brief import Brief
from sealbench.verifier.verifier import Verifier


@dataclass(frozen=True)
class Marks:
    score: float  # 0 to 1; exactly 1.0 for a perfect answer
    detail: str  # what was missed, for a person
    parts: Mapping[str, float] = field(default_factory=dict)  # each 0 to 1, before weighting
    fix_works: bool | None = None  # None where there is nothing to fix
    false_alarm: bool | None = None  # None unless the case is a clean control


class Grader(Protocol):
    def check_truth(self, case: Case) -> None:
        """Raise ValueError, naming the file and field, unless it can be graded. Runs nothing."""

    def is_clean(self, case: Case) -> bool: ...

    def needs_fix(self, case: Case) -> bool: ...

    def languages(self, case: Case) -> set[str]:
        """Those of the verifier's languages that grading runs."""

    def is_answer(self, answer: Record) -> bool:
        """Whether a JSON object is an attempt at this kind's answer format."""

    def grade(self, case: Case, answer: Record, verifier: Verifier) -> Marks:
        """`answer` is hostile JSON of any shape. Raises nothing but SandboxError."""

    def oracle(self, case: Case) -> Record:
        """A perfect answer."""

    def controls(self, brief: Brief) -> Mapping[str, Record]:
        """The answers "all is well" and "flag everything", which take no thought."""

    def prove(self, case: Case, verifier: Verifier) -> Iterator[str]:
        """Each check of its own soundness that the case fails, in words."""
