from functools import cache
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from sealbench.base.statistics import (
    bootstrap_interval,
    cases_needed,
    difference_interval,
    exact_interval,
    holm,
    paired_test,
    sign_test,
)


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
        coverage([0, -1, 1], [1 - rate, rate / 5, rate * 4 / 5], difference_interval),
    ]
    print(rate, [float(share) for share in found])
    assert min(found) >= 0.94


def like_the_published_study(chance):
    """24 small wins, 15 larger losses and 41 ties, at about -3.5 points (-7 to -0.4)."""
    return [*chance.uniform(0.02, 0.15, 24), *-chance.uniform(0.05, 0.6, 15), *[0] * 41]


def test_a_paired_interval_is_nearly_as_narrow_as_the_percentile_bootstrap():
    chance, ratios = np.random.default_rng(0), []
    for _ in range(20):
        differences = like_the_published_study(chance)
        plain = stats.bootstrap(
            (differences,), np.mean, method="percentile", n_resamples=2000, rng=chance
        ).confidence_interval
        low, high = difference_interval(differences)
        ratios.append((high - low) / (plain.high - plain.low))
    print(f"{np.mean(ratios):.2f} times as wide, and at most {max(ratios):.2f}")
    assert max(ratios) <= 1.25
    assert difference_interval([0] * 80) == pytest.approx((-0.03, 0.03), abs=0.001)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("outcomes", "chances", "least"),
    [
        ([0, 0.03, 0.14, -0.1, -0.55], [41 / 80, 12 / 80, 12 / 80, 7.5 / 80, 7.5 / 80], 0.94),
        ([0, 1], [0.965, 0.035], 0.92),  # just too rare to be sure of seeing
        ([0, 0.05, -0.05, -1], [0.47, 0.25, 0.25, 0.03], 0.9),  # and hidden among small ones
    ],
)
def test_a_paired_interval_covers_uneven_differences(outcomes, chances, least):
    found = coverage(outcomes, chances, difference_interval, cases=80)
    print(outcomes, found)
    assert found >= least


def test_the_paired_test_agrees_with_scipys_permutation_test():
    differences = like_the_published_study(np.random.default_rng(1))
    flips = stats.permutation_test((differences,), np.mean, permutation_type="samples", rng=1)
    assert paired_test(differences) == pytest.approx(flips.pvalue, abs=0.01)
    assert paired_test([0.5] * 24 + [-0.5] * 15 + [0]) == sign_test(24, 15)
    assert (paired_test([0, 0]), paired_test([0.9, 1, 1, 1])) == (1, 1 / 8)


def test_holms_correction_seldom_tells_equal_models_apart():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    studies = np.random.default_rng(0).choice([0, 0.3, 0.75, 1], (200, 6, 80))
    p_values = [[paired_test(a - b) for a, b in combinations(models, 2)] for models in studies]
    assert np.mean([min(each) < 0.05 for each in p_values]) > 0.25
    assert np.mean([min(holm(each)) < 0.05 for each in p_values]) <= 0.05


def test_the_cases_said_to_be_needed_show_the_difference_four_times_in_five():
    seen = [0.5] * 12 + [-0.3] * 12 + [0] * 56
    again = np.random.default_rng(0).choice(seen, (300, cases_needed(seen, comparisons=3)))
    assert np.mean([paired_test(each) < 0.05 / 3 for each in again]) == pytest.approx(0.8, abs=0.07)
    assert cases_needed([0.2, -0.2], 1) is None
