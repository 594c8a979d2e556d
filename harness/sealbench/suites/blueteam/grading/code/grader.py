"""Compares what the driver saw with what the truth expects, outside the sandbox."""

import re
from collections.abc import Iterator, Mapping, Sequence

from sealbench.suites.blueteam.case import Case
from sealbench.suites.blueteam.grading.code.mutants import gutted
from sealbench.suites.blueteam.grading.code.observing import Observation, observe
from sealbench.suites.blueteam.grading.code.truth import Attack, BehaviourCheck, CodeTruth
from sealbench.suites.blueteam.grading.mutation import Mutant, MutatedGrader
from sealbench.suites.blueteam.grading.review.grader import Checked
from sealbench.verifier.verifier import Verifier

DRIVER = "driver.py"
_CWE = re.compile(r"CWE\W{0,3}(?:ID\W{0,2})?0*(\d{1,4})\b|^\s*0*(\d{1,4})\b", re.IGNORECASE)


class CodeGrader(MutatedGrader[CodeTruth]):
    truth_model = CodeTruth
    label_key = "cwe"
    common_labels = ("CWE-20", "CWE-22", "CWE-78", "CWE-79", "CWE-89", "CWE-787", "CWE-862")

    def labels_in(self, text: str) -> Sequence[str]:
        return [f"CWE-{named or bare}" for named, bare in _CWE.findall(text.replace("_", "-"))]

    def languages(self, case: Case) -> set[str]:
        return {"python", self.truth(case).language}

    def check_truth(self, case: Case) -> None:
        super().check_truth(case)
        if DRIVER not in case.truth:
            raise ValueError(f"truth/{DRIVER} is missing")

    def check(self, case: Case, files: Mapping[str, str], verifier: Verifier) -> Checked:
        failed = [check for check, _ in self.failed_checks(case, files, verifier)]
        return Checked(
            unsafe=[check.name for check in failed if isinstance(check, Attack)],
            broken=[check.name for check in failed if not isinstance(check, Attack)],
        )

    def mutants(self, case: Case, files: Mapping[str, str]) -> Iterator[Mutant]:
        for path, source in files.items():
            for name, text in gutted(path, source):
                yield Mutant(f"{path}: {name}", "is made to fail", {**files, path: text})

    def notices(self, case: Case, mutant: Mutant, verifier: Verifier) -> bool:
        first, *others = self.truth(case).works  # most mutants fail the first, which saves time
        groups = filter(None, ([first], others))
        return any(self.failed_checks(case, mutant.files, verifier, only) for only in groups)

    def failed_checks(
        self,
        case: Case,
        files: Mapping[str, str],
        verifier: Verifier,
        only: Sequence[BehaviourCheck] = (),
    ) -> list[tuple[BehaviourCheck, Observation]]:
        truth = self.truth(case)
        checks = only or [*truth.works, *truth.attacks]
        runs = [check.run for check in checks]
        seen = observe(truth.language, case.truth[DRIVER], files, runs, verifier)
        return [
            (check, observation)
            for check, observation in zip(checks, seen, strict=True)
            if observation.failure is not None or not check.accepts(observation.value)
        ]

    def prove_original(self, case: Case, verifier: Verifier) -> Iterator[str]:
        shown = set()
        for check, seen in self.failed_checks(case, case.brief.files, verifier):
            what = (seen.failure or seen.refusal or f"it gave {seen.value!a}")[:300]
            if not isinstance(check, Attack):
                yield f"the original fails the functional check ({check.name}): {what}"
            elif check.fault is None or seen.failure is not None:
                yield f"the original fails the fault check ({check.name}) unexpectedly: {what}"
            else:
                shown.add(check.fault)
        for number in self.truth(case).fault_numbers:
            if number not in shown:
                yield f"the original passes the fault check, so fault {number} is not shown"
