"""study.json: what a study's bundle says beyond its results."""

from typing import Annotated, Literal

from pydantic import Field

from sealbench.base.frozen import Frozen
from sealbench.suites.registry import SUITE_NAME

MODEL_NAME = r"^[A-Za-z0-9]([A-Za-z0-9._-]{0,62}[A-Za-z0-9])?$"  # it names a folder too
MAX_MODELS = 100

ModelName = Annotated[str, Field(pattern=MODEL_NAME)]
SuiteName = Annotated[str, Field(pattern=SUITE_NAME)]
Share = Annotated[float, Field(ge=0, le=1, strict=True)]
Sentence = Annotated[str, Field(max_length=500)]


class FinalistRule(Frozen, extra="forbid"):
    """What a model must reach on one suite, to take those that are only for finalists."""

    suite: SuiteName
    within: Share | None = None  # of the best earned score
    max_false_alarms: Share | None = None
    min_completion: Share | None = None

    @property
    def shown(self) -> str:
        parts = {
            "within {:g} points of the best": self.within,
            "at most {:g}% false alarms": self.max_false_alarms,
            "at least {:g}% completed": self.min_completion,
        }
        limits = [text.format(100 * share) for text, share in parts.items() if share is not None]
        return f"on {self.suite}, {', '.join(limits)}"


class Unscored(Frozen):
    """A model and a suite of which the bundle holds no result."""

    model: ModelName
    suite: SuiteName
    status: Literal["blocked", "pending", "skipped"]  # skipped: the model is no finalist
    reason: Sentence


class Move(Frozen):
    """One model's score and rank on one suite, in the parent bundle and after the regrade."""

    model: ModelName
    suite: SuiteName
    score_before: float
    score: float
    rank_before: int
    rank: int


class StudyRecord(Frozen):
    """The design of a study, who its finalists are, and what a regrade changed."""

    models: list[ModelName] = Field(max_length=MAX_MODELS)  # in the order of the file
    suites: list[SuiteName] = Field(max_length=100)
    finalists_only: list[SuiteName] = []
    rule: FinalistRule | None = None
    frozen: Sentence | None = None  # when the rule was
    finalists: list[ModelName] = []  # by the results in this bundle
    unscored: list[Unscored] = []
    parent: Sentence | None = None  # the ID of the study that this one regrades
    moves: list[Move] = []
