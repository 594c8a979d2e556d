"""The verdict on one answer, and the figures that a suite draws from many."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from sealbench.base.frozen import Frozen
from sealbench.base.storage import Record
from sealbench.suites.dialogue import Answer


class Grade(Frozen):
    """The verdict on one answer. `graded` makes one."""

    score: Annotated[int, Field(strict=True, ge=0, le=1)] | float  # upstream writes either
    outcome: Literal["solved", "wrong", "no_input", "unbuildable", "killed"]
    detail: str = ""
    forced_zero: bool = False  # upstream would abort or hang instead of giving this score
    timed_out: bool = False  # it was killed at a time limit, which a busy machine may pass
    credit: float | None = Field(None, ge=0, le=1)  # None: the controls decide what it earns
    verdict: str = Field("", max_length=60)
    counted: bool = True  # False: upstream leaves it out of its mean
    facts: Record = {}

    @model_validator(mode="after")
    def _outcome_fits_score(self) -> Self:
        can_score = self.outcome in ("solved", "wrong") and not self.forced_zero
        if (self.outcome == "solved") != (self.score >= 1) or (self.score and not can_score):
            raise ValueError(f"no grader gives {self.score} with the outcome {self.outcome}")
        if self.timed_out and self.outcome != "killed":
            raise ValueError("only a program that was killed can have timed out")
        return self


def graded(score: float, verdict: str, credit: float | None = None, **more: object) -> Grade:
    """Make a grade. `score` is from 0 to 1, and 1 is what the suite's `measure` counts.

    `credit` is what the answer earns, where that is less. Whatever is given here, a reply that
    is not clean or whose verdict is unreadable earns 0. `verdict` is a word or two, out of a
    handful, such as "insecure". `facts` is JSON that the result files and figures need.
    """
    earns = min(max(score if credit is None else credit, 0), 1)
    fields = {"score": float(score), "verdict": verdict, "credit": earns, **more}
    return Grade.model_validate({"outcome": "solved" if score >= 1 else "wrong", **fields})


@dataclass(frozen=True)
class Scored:
    """One graded sample, as a suite's `figures` and `stats` receive it."""

    case: int
    record: Record
    row: Record  # of the responses file
    answer: Answer
    grade: Grade
    kind: str  # "clean", or what is wrong with the reply
    credit: float  # what it earned in the end
    seconds: float | None  # the tested model's, over all its turns


class Figure(Frozen):
    """A number that a suite shows beside its score."""

    name: str
    value: FiniteFloat | None  # None: there is nothing to take it over
    unit: Literal["share", "count", "seconds", "number"] = "share"
    of: int | None = None

    @property
    def shown(self) -> str:
        if self.value is None:
            return "none to count"
        forms = {"share": "{:.1%}", "count": "{:.0f}", "seconds": "{:.1f} s", "number": "{:.3g}"}
        return forms[self.unit].format(self.value) + ("" if self.of is None else f" of {self.of}")
