"""Where a trial stands, in figures that a person can judge."""

import math
from collections.abc import Iterable

import numpy as np
from pydantic import BaseModel

from langlane.messages import Lane
from langlane.policies.policy import Evidence
from langlane.statistics.evalue import log_e_over_margin
from langlane.statistics.progress import Counts, Rule

# The id of a trial on labelled rows, which is over once they are read.
FILE_TRIAL = 0
INTERVAL_ALPHA = 0.05
_GAINS = np.linspace(-1, 1, 2001)
_GROWTH = np.geomspace(1.01, 1000, 300)


class Estimate(BaseModel):
    """The challenger's gain in accuracy. Its 95% interval holds however the trial was stopped."""

    gain: float
    low: float
    high: float
    # Unknown until some messages on which the lanes agree have blind labels.
    serving_accuracy: float | None
    challenger_accuracy: float | None


class Standing(BaseModel):
    id: int
    language: str
    serving: Lane
    challenger: Lane
    delta: float
    threshold: float
    log_e: float
    crossed: bool
    alarmed_at: float | None = None
    rows: int
    fixes: int
    regressions: int
    ties: int
    # Counted as regressions until their labels come.
    missing: int
    # Disagreements that no reviewer has been given yet.
    to_review: int = 0
    # Labels of disagreements, if the trial goes on as it has. None where it is not gaining.
    labels_needed: int | None
    estimate: Estimate | None

    @classmethod
    def of(
        cls,
        trial_id: int,
        language: str,
        lanes: tuple[Lane, Lane],
        rule: Rule,
        counts: Counts,
        *,
        crossed: bool,
    ) -> Standing:
        return cls(
            id=trial_id,
            language=language,
            serving=lanes[0],
            challenger=lanes[1],
            delta=rule.delta,
            threshold=rule.threshold,
            log_e=float(rule.log_e(*counts.wins_losses_ties)),
            crossed=crossed,
            rows=counts.rows,
            fixes=counts.fixes,
            regressions=counts.regressions,
            ties=counts.wins_losses_ties[2],
            missing=counts.missing,
            labels_needed=0 if crossed else labels_needed(counts, rule),
            estimate=estimate(counts),
        )

    @property
    def least_gain(self) -> float:
        """A gain below this speaks against a challenger that has crossed."""
        return min(self.delta, 0)

    def evidence(self, at_crossing: Counts, source: str) -> Evidence:
        fixes, regressions, ties = at_crossing.wins_losses_ties
        return Evidence(
            language=self.language,
            lane=self.challenger,
            against=self.serving,
            source=source,
            rows=at_crossing.rows,
            fixes=fixes,
            regressions=regressions,
            log_e=round(float(Rule(self.threshold, self.delta).log_e(fixes, regressions, ties)), 4),
            threshold=self.threshold,
            delta=self.delta,
        )


def estimate(counts: Counts) -> Estimate | None:
    labelled = counts.fixes + counts.regressions + counts.neither_right
    if not counts.rows or (counts.missing and not labelled):
        return None
    # A labelled disagreement also stands for those whose labels are missing.
    weight = (labelled + counts.missing) / max(labelled, 1) / counts.rows
    wins, losses, ties = counts.wins_losses_ties
    serving = challenger = None
    if judged := counts.both_right + counts.agreed_wrong:
        shared = counts.both_right / judged * counts.agreements / counts.rows
        serving, challenger = (shared + weight * n for n in (counts.regressions, counts.fixes))
    return Estimate(
        gain=weight * (counts.fixes - counts.regressions),
        low=_lower_bound(wins, losses, ties),
        high=-_lower_bound(counts.regressions, wins + counts.missing, ties),
        serving_accuracy=serving,
        challenger_accuracy=challenger,
    )


def _lower_bound(wins: int, losses: int, ties: int) -> float:
    """The highest gain that the e-process has ruled out, along with all below it."""
    ruled_out = log_e_over_margin(wins, losses, ties, _GAINS) >= math.log(2 / INTERVAL_ALPHA)
    return round(float(_GAINS[max(int(ruled_out.argmin()) - 1, 0)]), 3)


def labels_needed(counts: Counts, rule: Rule) -> int | None:
    if not (labelled := counts.fixes + counts.regressions + counts.neither_right):
        return None
    ties = counts.neither_right + counts.agreements * labelled / (labelled + counts.missing)
    grown = (_GROWTH * count for count in (counts.fixes, counts.regressions, ties))
    if counts.fixes - counts.regressions <= rule.delta * (labelled - counts.neither_right + ties):
        return None
    enough = _GROWTH[rule.log_e(*grown) >= math.log(rule.threshold)]
    return math.ceil(labelled * (enough[0] - 1)) if enough.size else None


def audited_accuracy(standings: Iterable[Standing]) -> dict[str, float]:
    """The serving lane's, by language, from the longest trial that knows it."""
    return {
        standing.language: standing.estimate.serving_accuracy
        for standing in sorted(standings, key=lambda standing: standing.rows)
        if standing.estimate is not None and standing.estimate.serving_accuracy is not None
    }
