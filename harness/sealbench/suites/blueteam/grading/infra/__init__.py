"""Infrastructure review. A fix is judged by what the edited files mean; nothing is run."""

import re
from collections.abc import Iterator, Mapping

from pydantic import Field

from sealbench.suites.blueteam.case import Case
from sealbench.suites.blueteam.grading.infra.bounds import metered
from sealbench.suites.blueteam.grading.infra.checks import SystemCheck, run_checks, systems_of
from sealbench.suites.blueteam.grading.mutation import Mutant, MutatedGrader, MutatedTruth
from sealbench.suites.blueteam.grading.review.grader import Checked
from sealbench.suites.blueteam.prompts.infra import RULES
from sealbench.verifier.verifier import Verifier


class InfraTruth(MutatedTruth, frozen=True):
    fault_checks: list[SystemCheck] = Field(min_length=1, max_length=50)
    functional_checks: list[SystemCheck] = Field(min_length=1, max_length=50)


class InfraGrader(MutatedGrader[InfraTruth]):
    truth_model = InfraTruth
    label_key = "rule"
    common_labels = tuple(RULES)

    def labels_in(self, text: str) -> list[str]:
        spelled = f"-{re.sub('[^a-z]+', '-', text.lower())}-"
        return [rule for rule in RULES if f"-{rule}-" in spelled]

    def check(self, case: Case, files: Mapping[str, str], verifier: Verifier) -> Checked:
        truth = self.truth(case)
        return run_checks(files, truth.fault_checks, truth.functional_checks, case.brief.files)

    def mutants(self, case: Case, files: Mapping[str, str]) -> Iterator[Mutant]:
        truth = self.truth(case)
        for system in systems_of([*truth.fault_checks, *truth.functional_checks]):
            with metered():
                removals = list(system.removals(files))
            for name, path, text in removals:
                yield Mutant(f"{path}: {name}", "is removed", {**files, path: text})

    def check_truth(self, case: Case) -> None:
        super().check_truth(case)
        if not any(check.expect for check in self.truth(case).functional_checks):
            raise ValueError(
                "truth/truth.toml: functional_checks: one must expect true, "
                "or deleting everything would count as a fix"
            )


GRADER = InfraGrader()
