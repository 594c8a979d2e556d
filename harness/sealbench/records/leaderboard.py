"""What a leaderboard reports."""

from pydantic import Field

from sealbench.base.frozen import Frozen
from sealbench.base.statistics import Interval
from sealbench.records.summary import Earned


class Gap(Frozen):
    """How far one model of a ranking is ahead of a later one, case by case."""

    first: str
    second: str
    difference: float
    p_value: float  # corrected for the number of pairs in the ranking
    told_apart: bool
    more_cases: int | None  # about how many would settle it; None if it is settled, or is 0


class Row(Frozen):
    """One model on one suite. None means unknown."""

    suite: str
    model: str
    status: str
    earned: Earned | None = None  # on the cases that its whole ranking shares
    reason: str | None = None  # why it has no score, or is ranked apart
    rank: int | None = None  # within its ranking; equal scores share one
    rank_range: tuple[int, int] | None = None  # the ranks that the tests do not rule out
    tied_with: list[str] = []  # the models that it cannot be told from
    floor: float | None = None
    categories: dict[str, float] = {}  # the earned score in each
    false_alarms: float | None = None
    completion: float | None = None
    median_seconds: float | None = None
    p90_seconds: float | None = None
    tokens_per_case: float | None = None  # written, thinking included
    cost_per_case: float | None = None
    cost: float | None = None
    memory_mib: int | None = None
    epochs: int | None = None
    cautions: list[str] = []
    bundle_id: str | None = None
    deadline_curve: list[Interval] = Field([], exclude=True)  # seconds, and the score by then


class Ranking(Frozen):
    """The results on one suite that may be compared with each other, best first."""

    suite: str
    verdict: str
    apart: str | None  # why these are not in the suite's first ranking
    cases: int
    whose_cases: str
    floor: float  # of the earned score, so 0 where the controls are already taken out of it
    category_cases: dict[str, int]
    rows: list[Row] = Field(exclude=True)
    models: list[str]
    pairs: list[Gap]
    notes: list[str]
    conditions: dict[str, list[str]]  # those that differ, with each model's value
    unchecked: list[str]  # claims that only the bundles make

    @property
    def gaps_to_best(self) -> dict[str, Gap]:
        return {gap.second: gap for gap in self.pairs if gap.first == self.models[0]}

    @property
    def top(self) -> list[Row]:
        """The best row, and those that cannot be told from it."""
        best = self.rows[0]
        return [row for row in self.rows if row is best or row.model in best.tied_with]

    @property
    def shows_skill(self) -> bool:
        """Whether the best model's whole interval lies above the floor."""
        earned = self.rows[0].earned
        return earned is not None and earned.interval[0] > self.floor

    @property
    def recommended(self) -> list[Row]:
        return self.top if self.shows_skill and len(self.rows) > 1 and not self.apart else []

    @property
    def cautions(self) -> list[str]:
        return [caution for row in self.rows for caution in row.cautions]
