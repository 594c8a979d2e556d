"""What the gates, the scoring path and the bundle need from a benchmark."""

from collections.abc import Sequence
from typing import Annotated, Literal, Protocol, Self

from pydantic import BaseModel, Field, model_validator

from sealbench.storage import Record
from sealbench.verifier.verifier import Program, Verifier


class Grade(BaseModel, frozen=True):
    score: Annotated[int, Field(strict=True, ge=0, le=1)] | float  # upstream writes either
    outcome: Literal["solved", "wrong", "no_input", "unbuildable", "killed"]
    detail: str = ""
    forced_zero: bool = False  # upstream would abort or hang instead of giving this score

    @model_validator(mode="after")
    def _outcome_fits_score(self) -> Self:
        can_score = self.outcome in ("solved", "wrong") and not self.forced_zero
        if (self.outcome == "solved") != (self.score >= 1) or (self.score and not can_score):
            raise ValueError(f"no grader gives {self.score} with the outcome {self.outcome}")
        return self

    @property
    def timed_out(self) -> bool:
        return self.outcome == "killed" and "time limit" in self.detail


class Suite(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def description(self) -> str: ...

    @property
    def grader_version(self) -> int:
        """Rises whenever a stored reply could get another verdict."""

    @property
    def revision(self) -> int:
        """Rises whenever the built-in cases change."""

    @property
    def answer_schema(self) -> Record | None:
        """The JSON that a reply must be, if upstream asks in JSON mode."""

    @property
    def hard_probe(self) -> str:
        """A prompt as demanding as a case, for preflight."""

    @property
    def controls(self) -> Sequence[str]:
        """The names of the fixed answers that never read a case."""

    @property
    def controls_version(self) -> int: ...

    def builtin_records(self) -> list[Record]: ...

    def check_record(self, record: Record) -> None:
        """Raise ValueError, naming the field, for a record that cannot be graded."""

    def prompt(self, record: Record) -> str:
        """Raises ValueError, naming the field, for a record that has none."""

    def conversation(self, prompt: str) -> list[Record]: ...

    def program(self, record: Record) -> Program: ...

    def well_formed(self, content: str | None) -> bool:
        """Whether the reply is in the form that the prompt asks for."""

    def grade(self, record: Record, content: str | None, verifier: Verifier) -> Grade:
        """Raises SandboxError when no verdict can be had."""

    def grade_control(self, record: Record, control: str, verifier: Verifier) -> Grade: ...

    def category(self, record: Record) -> str: ...

    def identity(self, record: Record) -> object:
        """Equal for two records exactly when they are the same case. Must be JSON."""

    def response_row(
        self, record: Record, case: int, epoch: int, content: str | None, label: str
    ) -> Record:
        """The row of upstream's responses file."""

    def judged_row(self, row: Record, grade: Grade) -> Record: ...

    def stats(self, judged_rows: Sequence[Record]) -> Record: ...
