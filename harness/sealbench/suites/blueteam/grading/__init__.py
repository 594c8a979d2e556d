"""The deterministic graders, one for each kind of case."""

from importlib import import_module

from sealbench.suites.blueteam.case import Case
from sealbench.suites.blueteam.grading.grader import Grader


def grader_for(kind: str) -> Grader:
    """Loads it only now, since some need heavy parsers."""
    grader: Grader = import_module(f"{__name__}.{'logs' if kind == 'agent' else kind}").GRADER
    return grader


def check_truth(case: Case) -> None:
    try:
        grader_for(case.brief.kind).check_truth(case)
    except RecursionError:
        raise ValueError("a file of the case nests too deeply") from None
