"""Intervals and tests over cases."""

import math
from collections import Counter
from collections.abc import Sequence

TAIL = 0.025  # on each side of a 95% interval
RESAMPLES = 2000
DIGITS = 6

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
    """Both bounds come from one procedure, so that swapping the sides mirrors them exactly."""
    low, high = (bootstrap_interval([sign * d for d in differences], -1, 1)[0] for sign in (1, -1))
    return low, 0 - high


def score_interval(scores: Sequence[float], binary: bool) -> Interval:
    if binary:
        return exact_interval(round(sum(scores)), len(scores))
    return bootstrap_interval(scores, 0, 1)


def sign_test(wins: int, losses: int) -> float:
    """Exact and two-sided, with ties left out."""
    return min(1.0, 2 * _at_most(min(wins, losses), wins + losses, 0.5))
