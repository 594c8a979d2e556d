"""A check is a question and its expected answer. A list in it stands for each of its items."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import Any, get_origin

from pydantic import BaseModel, PrivateAttr, ValidationError, model_validator

from sealbench.suites.blueteam.grading.infra.actions.exposure import ForkCode, Injection, StepRuns
from sealbench.suites.blueteam.grading.infra.bounds import (
    MAX_CHARACTERS,
    Undecidable,
    metered,
    spend,
)
from sealbench.suites.blueteam.grading.infra.docker.image import (
    ImageFile,
    ImageRoot,
    ImageSecret,
    ImageStarts,
    StepHasSecret,
)
from sealbench.suites.blueteam.grading.infra.kubernetes.network import Flow
from sealbench.suites.blueteam.grading.infra.kubernetes.pods import PodTrait
from sealbench.suites.blueteam.grading.infra.kubernetes.rbac import Rbac
from sealbench.suites.blueteam.grading.infra.question import Files, Question
from sealbench.suites.blueteam.grading.infra.terraform.iam import Iam, ResourcePolicy
from sealbench.suites.blueteam.grading.infra.terraform.security_groups import Reach
from sealbench.suites.blueteam.grading.review.grader import Checked

QUESTIONS: dict[str, type[Question]] = {
    "rbac": Rbac,
    "flow": Flow,
    "pod": PodTrait,
    "reach": Reach,
    "iam": Iam,
    "resource-policy": ResourcePolicy,
    "image-root": ImageRoot,
    "image-secret": ImageSecret,
    "image-file": ImageFile,
    "image-starts": ImageStarts,
    "step-has-secret": StepHasSecret,
    "injection": Injection,
    "fork-code": ForkCode,
    "step-runs": StepRuns,
}
MAX_COMBINATIONS = 200
MAX_QUESTION = 4_000  # characters

# What a value of the wrong shape raises, deep in an evaluator.
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


class Check(BaseModel, extra="allow"):
    ask: str
    expect: bool
    _questions: list[Question] = PrivateAttr()

    @model_validator(mode="after")
    def _expand(self) -> "Check":
        if self.ask not in QUESTIONS:
            raise ValueError(f"ask must be one of {', '.join(QUESTIONS)}")
        model, fields = QUESTIONS[self.ask], self.model_extra or {}
        plural = {n for n, f in model.model_fields.items() if get_origin(f.annotation) is tuple}
        choices = [v if isinstance(v, list) and k not in plural else [v] for k, v in fields.items()]
        if not 0 < prod(map(len, choices)) <= MAX_COMBINATIONS or len(str(fields)) > MAX_QUESTION:
            raise ValueError(f"a check must be short, with 1 to {MAX_COMBINATIONS} combinations")
        self._questions = [
            model.model_validate(dict(zip(fields, values, strict=True)))
            for values in product(*choices)
        ]
        return self

    def failures(self, files: Files) -> list[str]:
        spend(len(self._questions) * sum(map(len, files.texts.values())) // 200)
        return [
            f"{self.ask} {_described(question)}: {'no' if self.expect else 'yes'}"
            for question in self._questions
            if question.answer(files) != self.expect
        ]


def run_checks(
    texts: Mapping[str, str], fault_checks: Sequence[Check], functional_checks: Sequence[Check]
) -> Checked:
    files = Files(texts)
    try:
        if sum(map(len, texts.values())) > MAX_CHARACTERS:
            raise Undecidable(f"the files have more than {MAX_CHARACTERS} characters")
        with metered():
            unsafe, broken = (
                [failure for check in checks for failure in check.failures(files)]
                for checks in (fault_checks, functional_checks)
            )
    except _MALFORMED as error:
        cause = " ".join(_cause(error).split())[:200].encode(errors="replace").decode()
        unsafe = broken = [f"not evaluated: {cause}"]
    return Checked(unsafe, broken)


def _described(question: Question) -> str:
    fields: dict[str, Any] = question.model_dump(mode="json", exclude_defaults=True)
    return " ".join(f"{name}={value}" for name, value in fields.items())


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{error.title} {'.'.join(map(str, first['loc']))}: {first['msg']}"
    if isinstance(error, KeyError):
        return f"{error} is missing"
    # Python's own wording varies with its version, and a stored detail must not.
    return str(error) if isinstance(error, Undecidable) else "a value has the wrong form"
