"""Tests and intervals for a fixed sample. Unlike an e-process, they allow only one look."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr


def paired_test_p(fixes: int, regressions: int) -> float:
    """The exact one-sided test that fixes are more likely than regressions."""
    return float(bdtr(regressions, fixes + regressions, 0.5))


def mcnemar_p(fixes: int, regressions: int) -> float:
    """McNemar's exact test, two-sided."""
    return min(1.0, 2 * paired_test_p(max(fixes, regressions), min(fixes, regressions)))


def bootstrap_gain(
    strata: Sequence[NDArray[np.int8]], samples: int, seed: int
) -> tuple[float, float, float]:
    """The mean outcome with its 95% percentile interval, resampling pairs within each stratum."""
    random = np.random.default_rng(seed)
    totals = np.zeros(samples)
    for outcomes in strata:
        # Drawing the three counts is the same as drawing the pairs one by one.
        shares = np.bincount(outcomes + 1, minlength=3) / outcomes.size
        totals += random.multinomial(outcomes.size, shares, samples) @ (-1, 0, 1)
    pooled = np.concatenate(strata)
    low, high = np.percentile(totals / pooled.size, (2.5, 97.5))
    return float(pooled.mean()), float(low), float(high)


def bootstrap_ratio(
    hits: NDArray[np.number], totals: NDArray[np.number], samples: int = 2000
) -> tuple[float, float]:
    """The 95% percentile interval of all hits over all totals, resampling whole groups."""
    random = np.random.default_rng(0)
    draws = (random.integers(len(hits), size=len(hits)) for _ in range(samples))
    low, high = np.percentile([hits[d].sum() / max(totals[d].sum(), 1) for d in draws], (2.5, 97.5))
    return float(low), float(high)
