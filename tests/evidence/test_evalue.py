import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import binomtest

from langlane.statistics.evalue import crossing_probability, first_crossing, log_e, log_e_path
from langlane.statistics.paired_tests import bootstrap_gain, mcnemar_p, paired_test_p


@pytest.mark.parametrize(
    ("fixes", "regressions", "e"),
    [
        (0, 0, 1),
        (1, 0, 1.5),
        (0, 1, 0.5),
        (10, 0, 186.0909),
        (11, 0, 341.25),
        (23, 21, 0.239698),
        (60, 30, 40.38852),
    ],
)
def test_known_e_values(fixes, regressions, e):
    assert math.exp(log_e(fixes, regressions)) == pytest.approx(e, rel=2e-6)


def test_a_value_that_is_given_as_its_logarithm():
    assert log_e(658, 244) == pytest.approx(96.05997, abs=1e-5)


@pytest.mark.parametrize(
    ("fixes", "regressions"), [(0, 2000), (100, 1500), (1500, 100), (400, 1900)]
)
def test_it_equals_exact_arithmetic_on_both_sides_of_underflow(fixes, regressions):
    total = fixes + regressions + 1
    tail = sum(math.comb(total, k) for k in range(fixes + 1))
    exact = Fraction(tail, total * math.comb(total - 1, fixes))

    expected = math.log(exact.numerator) - math.log(exact.denominator)
    assert log_e(fixes, regressions) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("fixes", [0, 100_000, 480_000, 490_000, 500_000, 502_000, 900_000])
def test_it_equals_the_integral_at_a_million_pairs(fixes):
    regressions = 1_000_000 - fixes
    peak = max(0.5, fixes / 1_000_000)

    def log_ratio(q):
        return fixes * math.log(2 * q) + regressions * math.log(2 * (1 - q))

    near_peak = [peak + step for step in (-1e-3, 1e-6, 1e-5, 1e-4, 1e-3) if peak + step > 0.5]
    area, _ = quad(
        lambda q: 2 * math.exp(log_ratio(q) - log_ratio(peak)),
        max(0.5, peak - 0.01),
        peak + 0.01,
        points=near_peak,
        epsabs=0,
    )

    assert log_e(fixes, regressions) == pytest.approx(log_ratio(peak) + math.log(area), abs=1e-6)


@pytest.mark.parametrize(
    ("threshold", "fix_probability", "chance"),
    [(280, 0.5, 0.002513), (280, 0.6, 0.78670), (20, 0.5, 0.034752), (20, 0.6, 0.94663)],
)
def test_crossing_probabilities(threshold, fix_probability, chance):
    tolerance = 5e-7 if fix_probability == 0.5 else 5e-6

    assert crossing_probability(threshold, fix_probability, 500) == pytest.approx(
        chance, abs=tolerance
    )


def test_the_first_crossing_stands_when_the_evidence_falls_again():
    path = log_e_path(np.array([1] * 10 + [0, 0, 1] + [-1] * 30, np.int8))

    assert first_crossing(path, 280) == 12
    assert first_crossing(path, 400) is None


@pytest.mark.parametrize(("fixes", "regressions"), [(23, 21), (3, 40), (397, 26), (5, 5)])
def test_exact_tests_agree_with_scipy(fixes, regressions):
    total = fixes + regressions

    assert mcnemar_p(fixes, regressions) == pytest.approx(binomtest(fixes, total).pvalue)
    assert paired_test_p(fixes, regressions) == pytest.approx(
        binomtest(fixes, total, alternative="greater").pvalue
    )


def test_the_bootstrap_resamples_within_each_stratum():
    always, never = np.ones(50, np.int8), np.zeros(50, np.int8)

    assert bootstrap_gain([always, never], 2000, seed=1) == (0.5, 0.5, 0.5)
    assert bootstrap_gain([np.concatenate([always, never])], 2000, seed=1) == pytest.approx(
        (0.5, 0.4, 0.6), abs=0.011
    )
