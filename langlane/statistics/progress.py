"""One online trial: which pairs count, what they prove, and when to suspect a change."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from langlane.statistics import evalue

# The mean number of pairs before a false alarm is at least this.
ALARM_LEVEL = 10_000


class Kind(IntEnum):
    """What is known of one message on which both lanes ran."""

    # The lanes agree, which is a tie whatever the label.
    AGREED = 0
    BOTH_RIGHT = 1
    AGREED_WRONG = 2
    # The lanes disagree.
    FIX = 3
    REGRESSION = 4
    NEITHER_RIGHT = 5
    AWAITED = 6
    UNASKED = 7


# By kind. A missing label counts against the challenger, which never overstates the evidence.
OUTCOMES = np.array([0, 0, 0, 1, -1, 0, -1, -1], np.int8)


def kind_of(served: str, challenged: str, truth: str | None, *, asked: bool = False) -> Kind:
    if served == challenged:
        if truth is None:
            return Kind.AGREED
        return Kind.BOTH_RIGHT if truth == served else Kind.AGREED_WRONG
    if truth is None:
        return Kind.AWAITED if asked else Kind.UNASKED
    return {challenged: Kind.FIX, served: Kind.REGRESSION}.get(truth, Kind.NEITHER_RIGHT)


def countable(
    kinds: NDArray[np.int8], positions: ArrayLike, complete_until: ArrayLike
) -> NDArray[np.bool_]:
    """A trial stops at the first disagreement that nobody was asked about, unless a complete
    source has labelled a later message."""
    is_later = np.asarray(positions) > np.asarray(complete_until)
    blocks: NDArray[np.bool_] = (kinds == Kind.UNASKED) & is_later
    return ~np.logical_or.accumulate(blocks, axis=-1)


class Counts(NamedTuple):
    """How many pairs are of each `Kind`."""

    agreed: int = 0
    both_right: int = 0
    agreed_wrong: int = 0
    fixes: int = 0
    regressions: int = 0
    neither_right: int = 0
    awaited: int = 0
    unasked: int = 0

    def plus(self, kinds: NDArray[np.int8]) -> Counts:
        return Counts(*(np.bincount(kinds, minlength=len(Kind)) + self).tolist())

    @property
    def rows(self) -> int:
        return sum(self)

    @property
    def missing(self) -> int:
        return self.awaited + self.unasked

    @property
    def agreements(self) -> int:
        return self.agreed + self.both_right + self.agreed_wrong

    @property
    def wins_losses_ties(self) -> tuple[int, int, int]:
        return self.fixes, self.regressions + self.missing, self.agreements + self.neither_right


@dataclass(frozen=True)
class Rule:
    """The challenger wins by showing that it gains more than `delta` of accuracy."""

    threshold: float
    delta: float = 0.0

    def log_e(self, wins: ArrayLike, losses: ArrayLike, ties: ArrayLike) -> NDArray[np.float64]:
        if self.delta == 0:
            return evalue.log_e(wins, losses)
        return evalue.log_e_over_margin(wins, losses, ties, self.delta)

    def crosses(
        self, outcomes: NDArray[np.int8], before: Sequence[ArrayLike] = (0, 0, 0)
    ) -> NDArray[np.bool_]:
        """Whether E is at the threshold after each outcome. `before` are wins, losses and ties."""
        wins, losses, ties = (
            np.cumsum(outcomes == outcome, axis=-1) + np.expand_dims(start, -1)
            for outcome, start in zip((1, -1, 0), before, strict=True)
        )
        level = math.log(self.threshold)
        # The paper's ln E is at most (w - l)² / (w + l), which spares most of the work.
        near = (wins - losses) ** 2 >= level * (wins + losses)
        crossed: NDArray[np.bool_] = (near & (wins > losses)) | (self.delta != 0)
        crossed[crossed] = self.log_e(wins[crossed], losses[crossed], ties[crossed]) >= level
        return crossed


class Progress(NamedTuple):
    """All that a trial needs of its past."""

    counts: Counts = Counts()
    # The drift statistic of each bet, cut off far above the alarm.
    drift: tuple[float, ...] = (0.0,) * len(evalue.BETS)


class Step(NamedTuple):
    progress: Progress
    # Indexes into the kinds that were taken.
    crossing: int | None
    alarm: int | None


def advance(progress: Progress, kinds: NDArray[np.int8], rule: Rule) -> Step:
    outcomes = OUTCOMES[kinds]
    crossings = np.flatnonzero(rule.crosses(outcomes, progress.counts.wins_losses_ties))
    # R ← (R + 1) · factor is P · (R₀ + Σ 1/P) over the running product P, taken here in logs.
    log_factors = evalue.log_factors(outcomes, rule.delta)
    log_products = np.cumsum(log_factors, axis=0)
    inverses = log_factors - log_products
    inverses[0] = np.log1p(progress.drift)
    drift = np.exp(np.minimum(log_products + np.logaddexp.accumulate(inverses, axis=0), 300))
    alarms = np.flatnonzero(drift.mean(axis=1) >= ALARM_LEVEL)
    return Step(
        Progress(progress.counts.plus(kinds), tuple(drift[-1].tolist())),
        int(crossings[0]) if crossings.size else None,
        int(alarms[0]) if alarms.size else None,
    )
