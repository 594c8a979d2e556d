"""A check is a question and its expected answer. A list in it stands for each of its items."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any, get_origin

from pydantic import BaseModel, PrivateAttr, model_validator

from sealbench.suites.blueteam.grading.infra.bounds import MAX_CHARACTERS, metered, spend
from sealbench.suites.blueteam.grading.infra.errors import (
    MALFORMED,
    Invalid,
    TooLarge,
    Undecidable,
    cause_of,
)
from sealbench.suites.blueteam.grading.infra.question import Files, Question
from sealbench.suites.blueteam.grading.infra.schemas import Rejection
from sealbench.suites.blueteam.grading.infra.systems import SYSTEMS, System
from sealbench.suites.blueteam.grading.review.grader import Checked

QUESTIONS = {ask: question for system in SYSTEMS for ask, question in system.questions.items()}
MAX_COMBINATIONS = 200
MAX_QUESTION = 4_000  # characters


class SystemCheck(BaseModel, extra="allow"):
    ask: str
    expect: bool
    _questions: list[Question] = PrivateAttr()

    @model_validator(mode="after")
    def _expand(self) -> "SystemCheck":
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

    @property
    def questions(self) -> list[Question]:
        return self._questions


def systems_of(checks: Sequence[SystemCheck]) -> list[System]:
    return [system for system in SYSTEMS if any(c.ask in system.questions for c in checks)]


def run_checks(
    texts: Mapping[str, str],
    fault_checks: Sequence[SystemCheck],
    functional_checks: Sequence[SystemCheck],
    original: Mapping[str, str] | None = None,
) -> Checked:
    """Given the original, the files also fail if they add something that their system rejects.

    They are undecided only if no question that could be answered has failed them.
    """
    inquiry = _Inquiry(Files(texts))
    try:
        if sum(map(len, texts.values())) > MAX_CHARACTERS:
            raise TooLarge(f"the files have more than {MAX_CHARACTERS} characters")
        if original is not None and texts != original:
            for system in systems_of([*fault_checks, *functional_checks]):
                _validate(system, inquiry.files, Files(original))
        with metered():
            unsafe, broken = map(inquiry.failures, (fault_checks, functional_checks))
    except MALFORMED as error:
        sort = "too large" if isinstance(error, TooLarge | RecursionError) else "invalid"
        unsafe = broken = [f"{sort}: {_shown(error)}"]
    return Checked(unsafe, broken, None if unsafe or broken else inquiry.gap)


def _validate(system: System, files: Files, original: Files) -> None:
    if found := _rejections(system, files):
        before = set(_rejections(system, original))
        for rejection in found:
            if rejection not in before:
                raise Invalid(f"{rejection.place}: {rejection.reason}")


def _rejections(system: System, files: Files) -> list[Rejection]:
    """What cannot be evaluated matters only if a question needs it."""
    found: list[Rejection] = []
    try:
        with metered(), suppress(Undecidable):
            found.extend(system.rejections(files))
    except (TooLarge, RecursionError):
        raise
    except MALFORMED as error:
        found.append(Rejection(cause_of(error), "the files"))
    return found


@dataclass
class _Inquiry:
    files: Files
    gap: str | None = None  # the first thing that could not be evaluated

    def failures(self, checks: Sequence[SystemCheck]) -> list[str]:
        failed = []
        for check in checks:
            spend(len(check.questions) * sum(map(len, self.files.texts.values())) // 200)
            for question in check.questions:
                try:
                    if question.answer(self.files) != check.expect:
                        answer = "no" if check.expect else "yes"
                        failed.append(f"{check.ask} {_described(question)}: {answer}")
                except Undecidable as error:
                    self.gap = self.gap or _shown(error)
        return failed


def _described(question: Question) -> str:
    fields: dict[str, Any] = question.model_dump(mode="json", exclude_defaults=True)
    return " ".join(f"{name}={value}" for name, value in fields.items())


def _shown(error: Exception) -> str:
    return " ".join(cause_of(error).split())[:200].encode(errors="replace").decode()
