from functools import cache

import numpy as np
import pytest
from scipy import stats

from sealbench.base.statistics import bootstrap_interval, exact_interval, sign_test


@pytest.mark.parametrize("trials", [1, 10, 75, 20_000])
def test_the_exact_interval_agrees_with_scipy(trials):
    for successes in {0, 1, trials // 3, trials}:
        expected = stats.binomtest(successes, trials).proportion_ci(method="exact")
        assert exact_interval(successes, trials) == pytest.approx(tuple(expected), abs=1e-6)


def test_the_sign_test_agrees_with_scipy():
    assert (round(sign_test(24, 15), 2), round(sign_test(7, 3), 2), sign_test(0, 0)) == (
        0.20,
        0.34,
        1,
    )
    for wins in range(0, 40, 3):
        for losses in range(1, 40, 4):
            assert sign_test(wins, losses) == pytest.approx(
                stats.binomtest(wins, wins + losses).pvalue
            )


def test_the_bootstrap_agrees_with_scipy_but_for_its_imagined_case():
    chance = np.random.default_rng(1)
    values = chance.choice([0, 1 / 3, 2 / 3, 1], 300)
    expected = stats.bootstrap(
        (values,), np.mean, method="percentile", rng=chance
    ).confidence_interval
    assert bootstrap_interval(list(values), 0, 1) == pytest.approx(tuple(expected), abs=2 / 300)
    assert bootstrap_interval([0.0] * 75, 0, 1) == pytest.approx(exact_interval(0, 75), abs=0.003)


def coverage(outcomes, chances, interval, cases=75, trials=1000):
    """The share of simulated runs whose interval holds the true mean."""
    truth, of_counts = (
        np.dot(outcomes, chances),
        cache(lambda c: interval(list(np.repeat(outcomes, c)))),
    )
    runs = np.random.default_rng(0).multinomial(cases, chances, trials)
    return np.mean([low <= truth <= high for low, high in map(of_counts, map(tuple, runs))])


@pytest.mark.parametrize("rate", [0.005, 0.02, 0.1, 0.5, 0.98])
def test_every_interval_covers_the_truth(rate):
    found = [
        coverage([0, 1], [1 - rate, rate], lambda v: exact_interval(sum(v), len(v))),
        coverage(
            [0, 1 / 3, 1], [1 - rate, rate / 2, rate / 2], lambda v: bootstrap_interval(v, 0, 1)
        ),
        coverage(
            [0, -1, 1], [1 - rate, rate / 5, rate * 4 / 5], lambda v: bootstrap_interval(v, -1, 1)
        ),
    ]
    print(rate, [float(share) for share in found])
    assert min(found) >= 0.94
