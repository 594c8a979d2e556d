"""Intervals and tests over cases."""

from collections import Counter
from collections.abc import Sequence

TAIL = 0.025  # on each side of a 95% interval
RESAMPLES = 2000
DIGITS = 6

Interval = tuple[float, float]


def exact_interval(successes: int, trials: int) -> Interval:
    """Clopper and Pearson's."""
    from scipy.special import betaincinv

    failures = trials - successes
    low = betaincinv(successes, failures + 1, TAIL) if successes else 0
    high = betaincinv(successes + 1, failures, 1 - TAIL) if failures else 1
    return round(float(low), DIGITS), round(float(high), DIGITS)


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


def score_interval(scores: Sequence[float], binary: bool) -> Interval:
    if binary:
        return exact_interval(round(sum(scores)), len(scores))
    return bootstrap_interval(scores, 0, 1)


def sign_test(wins: int, losses: int) -> float:
    """Exact and two-sided, with ties left out."""
    from scipy.special import bdtr

    return (
        min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5))) if wins + losses else 1.0
    )
