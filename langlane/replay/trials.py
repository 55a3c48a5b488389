"""Runs one discovery trial's e-process, and the checks of how stable its verdict is."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from langlane.datasets.dataset import rank
from langlane.messages import Lane
from langlane.reports.figures import Crossing, DiscoveryTrial
from langlane.statistics.evalue import first_crossing, log_e_path
from langlane.statistics.paired_tests import paired_test_p

PATH_POINTS = 300


class Pair(NamedTuple):
    example_id: str
    direct_right: bool
    challenger_right: bool


@dataclass(frozen=True)
class Rules:
    seed: int
    alpha: float
    threshold: float
    orderings: int


class PairedRun:
    """The paired outcomes of one language and challenger, in the order of `rules.seed`."""

    def __init__(
        self, language: str, challenger: Lane, pairs: Sequence[Pair], rules: Rules
    ) -> None:
        self.language = language
        self.challenger = challenger
        self._rules = rules
        self._ids = [pair.example_id for pair in pairs]
        self._outcomes = np.array([p.challenger_right - p.direct_right for p in pairs], np.int8)
        self.mean_gain = float(self._outcomes.mean())
        self.other_crossings = [
            self._crossing_in_order(rules.seed + offset) for offset in range(1, rules.orderings + 1)
        ]

    def trial(self) -> DiscoveryTrial:
        rules, outcomes = self._rules, self._outcomes
        path = log_e_path(outcomes)
        at = first_crossing(path, rules.threshold)
        whole = _counted(outcomes)
        p_value = paired_test_p(whole.fixes, whole.regressions)
        crossings = [rows for rows in self.other_crossings if rows is not None]
        return DiscoveryTrial(
            language=self.language,
            challenger=self.challenger,
            **whole.model_dump(),
            final_log_e=float(path[-1]) if path.size else 0.0,
            crossing=None if at is None else _counted(outcomes[: at + 1]),
            path=_thinned(outcomes, path, at),
            orderings_crossed=len(crossings),
            median_crossing_rows=median(crossings) if crossings else None,
            crosses_per_language_threshold=first_crossing(path, 1 / rules.alpha) is not None,
            paired_test_p=p_value,
            paired_test_passes=p_value <= 1 / rules.threshold,
        )

    def _crossing_in_order(self, seed: int) -> int | None:
        order = sorted(range(len(self._ids)), key=lambda row: rank(seed, self._ids[row]))
        at = first_crossing(log_e_path(self._outcomes[order]), self._rules.threshold)
        return None if at is None else at + 1


def _counted(outcomes: NDArray[np.int8]) -> Crossing:
    return Crossing(
        rows=outcomes.size, fixes=int((outcomes > 0).sum()), regressions=int((outcomes < 0).sum())
    )


def _thinned(
    outcomes: NDArray[np.int8], path: NDArray[np.float64], crossing: int | None
) -> list[tuple[int, float]]:
    discordant = np.flatnonzero(outcomes).tolist()
    kept = {*discordant[:: len(discordant) // PATH_POINTS + 1], *discordant[-1:], crossing}
    return [(at + 1, round(float(path[at]), 4)) for at in discordant if at in kept]
