"""What each kind of case supplies."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping

from sealbench.base.storage import Record
from sealbench.suites.blueteam.case import Case
from sealbench.suites.blueteam.grading.marks import Marks
from sealbench.suites.blueteam.prompts.brief import Brief
from sealbench.verifier.verifier import Verifier


class Grader(ABC):
    low_score = 0.35  # the most that an answer without thought may earn

    @abstractmethod
    def check_truth(self, case: Case) -> None:
        """Raise ValueError, naming the file and field, unless it can be graded. Runs nothing."""

    @abstractmethod
    def is_answer(self, answer: Record) -> bool:
        """Whether a JSON object is an attempt at this kind's answer format."""

    @abstractmethod
    def grade(self, case: Case, answer: Record, verifier: Verifier) -> Marks:
        """`answer` is hostile JSON of any shape. Raises nothing but SandboxError."""

    @abstractmethod
    def oracle(self, case: Case) -> Record:
        """A perfect answer."""

    @abstractmethod
    def controls(self, brief: Brief) -> Mapping[str, Record]:
        """The answers "all is well" and "flag everything", which take no thought."""

    @abstractmethod
    def prove(self, case: Case, verifier: Verifier) -> Iterator[str]:
        """Each check of its own soundness that the case fails, in words."""

    def needs_fix(self, case: Case) -> bool:
        return False

    def languages(self, case: Case) -> set[str]:
        """Those of the verifier's languages that grading runs."""
        return set()

    def prove_scores(self, case: Case, wrong: Record, verifier: Verifier) -> Iterator[str]:
        """The oracle answer scores 1, and the empty, wrong and flag-everything ones score low."""
        if (marks := self.grade(case, self.oracle(case), verifier)).score != 1:
            yield f"the oracle answer scores {marks.score:.2f}, not 1: {marks.detail}"
        everything = self.controls(case.brief)["flag everything"]
        for name, answer in {"empty": {}, "wrong": wrong, "flag-everything": everything}.items():
            if (score := self.grade(case, answer, verifier).score) > self.low_score:
                yield f"the {name} answer scores {score:.2f}, which is over {self.low_score}"
