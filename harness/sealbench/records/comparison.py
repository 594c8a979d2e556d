"""What `compare` reports."""

from typing import Literal

from sealbench.base.frozen import Frozen
from sealbench.base.statistics import Interval
from sealbench.base.text import count_of, p_text
from sealbench.records.provenance import Method
from sealbench.records.summary import Earned
from sealbench.suites.grade import Figure


class Repeats(Frozen):
    scores: list[float]  # the earned score of each epoch
    cases_changed: int


class Entrant(Frozen):
    name: str
    path: str
    bundle_id: str
    model: str
    methodology: Method
    mean: float
    floor: float
    ceiling: float
    earned: Earned | None
    figures: list[Figure]
    repeats: Repeats | None


class Flip(Frozen):
    case: int  # as the first bundle of the comparison numbers it
    name: str | None
    first: float
    second: float

    @property
    def shown(self) -> str:
        return self.name or str(self.case)


class CategoryDifference(Frozen):
    """A pair's difference on the cases of one category."""

    name: str
    cases: int
    difference: float
    interval: Interval
    wins: int
    losses: int
    ties: int
    p_value: float  # corrected for the number of categories

    @property
    def shown(self) -> str:
        low, high = (f"{100 * bound:+.1f}" for bound in self.interval)
        tally = f"won {self.wins}, lost {self.losses} of {count_of(self.cases, 'case')}"
        return f"{100 * self.difference:+.1f} ({low} to {high}), {tally}, p {p_text(self.p_value)}"


# Whether the second is worse than the first, or only seems so through faults of its set-up.
Regression = Literal["none", "real", "path_faults"]


class Pair(Frozen):
    """On the earned score: first less second."""

    first: str
    second: str
    cases: int
    difference: float
    interval: Interval
    wins: int
    losses: int
    ties: int
    p_value: float
    flipped: list[Flip]
    path_faults: int  # cases in which either side had one
    winner: str | None
    verdict: str
    categories: list[CategoryDifference]  # empty where there is only one
    regression: Regression

    @property
    def regression_text(self) -> str:
        low, high = (100 * bound for bound in self.interval)
        drop = f"{self.second} earned {low:.1f} to {high:.1f} points less than {self.first}"
        return {
            "none": f"{self.second} is not clearly worse than {self.first}, though a drop of up to "
            f"{max(high, 0):.1f} points is not ruled out.",
            "real": f"A regression: {drop}.",
            "path_faults": f"Inconclusive: {drop}, but not without the cases that it lost to path "
            "faults. Mend the set-up, and run it again.",
        }[self.regression]


class Comparison(Frozen):
    bundles: list[Entrant]
    pairs: list[Pair]
    conditions: dict[str, list[str]]  # those that differ, with each bundle's value
    notes: list[str]
    unchecked: list[str]  # claims that only the bundles make
    scoring: str  # whose method the means are by

    @property
    def figures(self) -> dict[str, list[str]]:
        shown = [{figure.name: figure.shown for figure in each.figures} for each in self.bundles]
        names = dict.fromkeys(name for figures in shown for name in figures)
        return {name: [figures.get(name, "none") for figures in shown] for name in names}
