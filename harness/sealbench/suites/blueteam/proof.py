"""Has a case prove itself, by the checks of its kind."""

from sealbench.suites.blueteam.case import Case
from sealbench.suites.blueteam.grading import check_truth, grader_for
from sealbench.verifier.verifier import Verifier


def failed_checks(case: Case, verifier: Verifier) -> list[str]:
    try:
        check_truth(case)
    except ValueError as error:
        return [str(error)]
    return list(grader_for(case.brief.kind).prove(case, verifier))
