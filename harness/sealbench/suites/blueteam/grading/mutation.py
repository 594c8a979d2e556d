"""Tests a review case's checks: the first fix, with any one part broken, must fail them."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

from sealbench.suites.blueteam.case import Case
from sealbench.suites.blueteam.grading.review.edits import apply_edits
from sealbench.suites.blueteam.grading.review.grader import ReviewGrader
from sealbench.suites.blueteam.grading.review.truth import ReviewTruth
from sealbench.suites.blueteam.grading.truth_file import Items
from sealbench.verifier.verifier import Verifier


@dataclass(frozen=True)
class Mutant:
    part: str  # "FILE: NAME"
    change: str  # what happens to it, such as "is removed"
    files: Mapping[str, str]


class MutatedTruth(ReviewTruth, frozen=True):
    spare: Items[str] = []  # parts that a fix may break or remove without harm


Truth = TypeVar("Truth", bound=MutatedTruth)


class MutatedGrader(ReviewGrader[Truth]):
    @abstractmethod
    def mutants(self, case: Case, files: Mapping[str, str]) -> Iterator[Mutant]:
        """The files, each time with another part broken."""

    def notices(self, case: Case, mutant: Mutant, verifier: Verifier) -> bool:
        checked = self.check(case, mutant.files, verifier)
        return bool(checked.broken or checked.unsafe)

    def prove(self, case: Case, verifier: Verifier) -> Iterator[str]:
        failed = list(super().prove(case, verifier))
        yield from failed or self._survivors(case, verifier)

    def _survivors(self, case: Case, verifier: Verifier) -> Iterator[str]:
        truth = self.truth(case)
        if not truth.fixes:
            return
        fixed = apply_edits(case.brief.files, truth.fixes[0].as_answer())
        mutants = list(self.mutants(case, fixed))
        for part in sorted(set(truth.spare) - {mutant.part for mutant in mutants}):
            yield f'"spare" lists "{part}", which is no part of the files after fix 1'
        for mutant in mutants:
            if mutant.part not in truth.spare and not self.notices(case, mutant, verifier):
                yield (
                    f'fix 1 still passes when "{mutant.part}" {mutant.change}. '
                    'Add a functional check that needs it, or list it under "spare"'
                )
