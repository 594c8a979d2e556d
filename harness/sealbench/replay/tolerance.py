"""How far honest arithmetic may take a reply from the draws. docs/replay.md has the measurements.

The noise of a model is not assumed. It is measured, by a second reading with other arithmetic.
"""

import math
from dataclasses import dataclass

import numpy as np

from sealbench.replay.draws import Floats, Reading

MIN_TOKENS = 500
MISS_RATIO = 1.5  # times the misses between two honest readings
MISS_FLOOR = 0.004  # of the tokens, on each side, however quiet those readings are
RUN_ODDS = 1e-4  # that chance alone explains the misses
REPLY_ODDS = 1e-6
SHORTFALL_FLOOR = 3.0  # logits
SHORTFALL_RATIO = 2.0  # times the widest difference between two honest readings
# Up to so many times a limit, the verdict is inconclusive.
ON_A_GPU = 2.0
UNMEASURED = 100.0


@dataclass(frozen=True)
class Misses:
    """Tokens that their draws would not have chosen: the too rare ones, and the too likely.

    Each side has its own test, since another temperature moves all of its misses one way.
    """

    tokens: int
    found: Floats
    honest: Floats

    @classmethod
    def of(cls, pairs: list[tuple[Reading, Reading]]) -> "Misses":
        return cls(
            sum(len(first) for first, _ in pairs),
            sum((first.misses for first, _ in pairs), start=np.zeros(2)),
            sum((first.misses_against(second) for first, second in pairs), start=np.zeros(2)),
        )

    def allowed(self, slack: float = 1) -> Floats:
        return slack * (MISS_RATIO * self.honest + MISS_FLOOR * self.tokens)

    @property
    def within_limits(self) -> bool:
        return bool(self.found.sum() <= self.allowed().sum()) and self.odds() > 0.01

    def odds(self, slack: float = 1) -> float:
        """Give the chance of so many misses, on the worse side or in all, at the allowed rate."""
        found, allowed = ([*each, each.sum()] for each in (self.found, self.allowed(slack)))
        return min(map(chance_of_at_least, found, allowed))


def chance_of_at_least(count: float, mean: float) -> float:
    """Bound the upper tail of Poisson's distribution from above, by a geometric series."""
    if count <= mean:
        return 1
    term = math.exp(count * math.log(mean) - mean - math.lgamma(count + 1))
    return min(1, term * (count + 1) / (count + 1 - mean))


def shortfall_limit(pairs: list[tuple[Reading, Reading]]) -> float:
    widest = max((first.widest_difference(second) for first, second in pairs), default=0)
    return max(SHORTFALL_FLOOR, SHORTFALL_RATIO * widest)
