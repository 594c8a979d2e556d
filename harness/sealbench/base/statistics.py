"""Intervals and tests over cases."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

TAIL = 0.025  # on each side of a 95% interval
SIGNIFICANT = 2 * TAIL
POWER = 0.8
RESAMPLES = 2000
DIGITS = 6
UNSEEN_SQUARE = 0.5  # the guess at a difference's square, before any is seen
UNSEEN_CASES = 2

Interval = tuple[float, float]


def exact_interval(successes: int, trials: int) -> Interval:
    """Clopper and Pearson's."""
    low, high = 1 - _highest_chance(trials - successes, trials), _highest_chance(successes, trials)
    return round(low, DIGITS), round(high, DIGITS)


def _highest_chance(successes: int, trials: int) -> float:
    """At which so few successes are still as likely as TAIL. Importing SciPy takes far longer."""
    low, high = successes / trials, 1.0
    while high - low > 1e-13:
        middle = (low + high) / 2
        low, high = (middle, high) if _at_most(successes, trials, middle) > TAIL else (low, middle)
    return high


def _at_most(successes: int, trials: int, chance: float) -> float:
    """The binomial distribution, for `successes` up to its mean. The largest term is first."""
    failures = trials - successes
    ways = math.lgamma(trials + 1) - math.lgamma(successes + 1) - math.lgamma(failures + 1)
    total = term = math.exp(ways + successes * math.log(chance) + failures * math.log1p(-chance))
    for count in range(successes, 0, -1):
        term *= count / (trials - count + 1) * (1 - chance) / chance
        total += term
    return total


def bootstrap_interval(values: Sequence[float], least: float, most: float) -> Interval:
    """A Bayesian bootstrap of the mean, with one imagined extreme case on the side being bounded.

    A plain percentile bootstrap gives [0, 0] when no case scored, and so misses most small true
    scores. This is Gaffke's bound; on scores of 0 and 1 it comes to the exact interval.
    """
    import numpy as np

    distinct, counts = zip(*sorted(Counter(values).items()), strict=True)
    # Unlike Generator, RandomState promises the same numbers in every release of NumPy.
    chance = np.random.RandomState(0)
    weights = chance.standard_gamma(counts, (RESAMPLES, len(counts)))
    imagined = chance.standard_exponential(RESAMPLES)
    total, weight = (weights * distinct).sum(axis=1), weights.sum(axis=1) + imagined
    low = np.quantile((total + imagined * least) / weight, TAIL)
    high = np.quantile((total + imagined * most) / weight, 1 - TAIL)
    return round(float(low), DIGITS), round(float(high), DIGITS)


def difference_interval(differences: Sequence[float]) -> Interval:
    """Bound the mean of paired differences. Swapping the sides mirrors the interval exactly.

    The bootstrap's imagined case is as large as the differences that were seen. The interval is
    never narrower than the effect of a few whole cases, which a sample this size may have missed.
    """
    seen = [difference for difference in differences if difference]
    size = math.sqrt((UNSEEN_SQUARE + math.fsum(d * d for d in seen)) / (1 + len(seen)))

    def lower_bound(values: Sequence[float]) -> float:
        missed = (math.fsum(values) - UNSEEN_CASES) / len(values)
        return max(-1.0, min(bootstrap_interval(values, -size, size)[0], round(missed, DIGITS)))

    return lower_bound(differences), 0 - lower_bound([-d for d in differences])


def score_interval(scores: Sequence[float], binary: bool) -> Interval:
    if binary:
        return exact_interval(round(sum(scores)), len(scores))
    return bootstrap_interval(scores, 0, 1)


def sign_test(wins: int, losses: int) -> float:
    """Exact and two-sided, with ties left out."""
    return min(1.0, 2 * _at_most(min(wins, losses), wins + losses, 0.5))


def paired_test(differences: "ArrayLike") -> float:
    """The two-sided p-value of a sign-flip test that the mean difference is 0.

    Where all differences are of one size, that is the exact sign test. Elsewhere it is the normal
    approximation, held above the least value that the exact test can give.
    """
    import numpy as np

    values = np.asarray(differences)
    seen = values[values != 0]
    if not seen.size or np.ptp(np.abs(seen)) == 0:
        return sign_test(int((seen > 0).sum()), int((seen < 0).sum()))
    z = abs(float(seen.sum())) / math.sqrt(seen @ seen)
    return max(math.erfc(z / math.sqrt(2)), math.ldexp(2, -seen.size))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values for their number, by Holm's step-down method."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for step, position in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - step) * p_values[position]))
        adjusted[position] = highest
    return adjusted


def cases_needed(differences: "ArrayLike", comparisons: int) -> int | None:
    """How many cases in all would show a difference of this size four times in five.

    It is one of so many `comparisons`. None if the mean difference is 0.
    """
    import numpy as np

    values = np.asarray(differences)
    if not (mean := round(float(values.mean()), 9)):
        return None
    quantile = NormalDist().inv_cdf
    z = quantile(1 - TAIL / comparisons) + quantile(POWER)
    return math.ceil(z**2 * float((values**2).mean()) / mean**2)
