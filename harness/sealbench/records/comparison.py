"""What `compare` reports."""

from sealbench.base.frozen import Frozen
from sealbench.base.statistics import Interval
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
