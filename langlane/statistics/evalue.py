"""The paper's e-process on discordant pairs.

A fix is a message that only the challenger gets right, and a regression one that only the serving
lane does. The null is that a discordant pair is a fix with probability at most 1/2. Mixing the
likelihood ratio uniformly over (1/2, 1] gives

    E(w, l) = 2^(w+l+1) · B(w+1, l+1) · I_½(l+1, w+1)
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

# The shares of its wealth that the test against a margin stakes on each message.
BETS = (0.02, 0.05, 0.1, 0.2, 0.4, 0.8)
_SMALLEST_EXACT_TAIL = 1e-250


def log_e(fixes: ArrayLike, regressions: ArrayLike) -> NDArray[np.float64]:
    """ln E, elementwise. E itself overflows at counts that a busy queue reaches."""
    from scipy.special import betainc, betaln

    wins, losses = np.broadcast_arrays(np.asarray(fixes, float), np.asarray(regressions, float))
    tail = betainc(losses + 1, wins + 1, 0.5)
    value = np.array(
        (wins + losses + 1) * math.log(2)
        + betaln(wins + 1, losses + 1)
        + np.log(np.maximum(tail, _SMALLEST_EXACT_TAIL))
    )
    if (underflows := tail < _SMALLEST_EXACT_TAIL).any():
        value[underflows] = _log_e_far_behind(wins[underflows], losses[underflows])
    return value


def _log_e_far_behind(
    wins: NDArray[np.float64], losses: NDArray[np.float64]
) -> NDArray[np.float64]:
    """E is also (1 + w/(l+2) + w(w-1)/((l+2)(l+3)) + ...) / (l+1), which shrinks fast if w ≪ l."""
    term, total, step = np.ones_like(wins), np.ones_like(wins), 0
    while term.max() > 1e-17:
        term *= np.maximum(wins - step, 0) / (losses + 2 + step)
        total += term
        step += 1
    return np.log(total / (losses + 1))


def log_e_path(outcomes: NDArray[np.int8]) -> NDArray[np.float64]:
    """ln E after each outcome: +1 for a fix, -1 for a regression, 0 for a tie."""
    return log_e(np.cumsum(outcomes > 0), np.cumsum(outcomes < 0))


def first_crossing(path: NDArray[np.float64], threshold: float) -> int | None:
    """The index at which E first reaches the threshold. A later fall does not undo it."""
    reached = np.flatnonzero(path >= math.log(threshold))
    return int(reached[0]) if reached.size else None


def crossing_probability(threshold: float, fix_probability: float, pairs: int) -> float:
    """The exact chance of reaching the threshold within so many discordant pairs."""
    # By the number of fixes, the chance of being there without having crossed.
    waiting, crossed = np.ones(1), 0.0
    for seen in range(1, pairs + 1):
        waiting = np.convolve(waiting, [1 - fix_probability, fix_probability])
        fixes = np.arange(seen + 1)
        crosses = log_e(fixes, seen - fixes) >= math.log(threshold)
        crossed += waiting[crosses].sum()
        waiting[crosses] = 0
    return float(crossed)


def log_factors(outcomes: ArrayLike, delta: ArrayLike) -> NDArray[np.float64]:
    """ln(1 + λ(x - δ)) for each outcome x, with the bets λ along a new last axis."""
    margin = np.asarray(delta)
    excess = (np.asarray(outcomes) - margin) / (1 + np.abs(margin))
    logs: NDArray[np.float64] = np.log1p(np.multiply.outer(excess, BETS))
    return logs


def log_e_over_margin(
    wins: ArrayLike, losses: ArrayLike, ties: ArrayLike, delta: ArrayLike
) -> NDArray[np.float64]:
    """ln E against the null that accuracy gains at most `delta` per message. Ties count here."""
    by_bet = sum(
        np.expand_dims(count, -1) * log_factors(outcome, delta)
        for outcome, count in ((1, wins), (-1, losses), (0, ties))
    )
    return np.asarray(np.logaddexp.reduce(by_bet, axis=-1) - math.log(len(BETS)))
