"""The thresholds that held-out predictions support: for labels, the cascade and review."""

import numpy as np
from numpy.typing import NDArray

from langlane.inference.learned.scores import NEVER
from langlane.inference.vectors import Floats

Flags = NDArray[np.bool_]

# The accuracy that the cascade may give up, as a share of all rows.
CASCADE_LOSS = 0.002
MIN_CASCADE_ROWS = 100
AMPLE_CASCADE_ROWS = 1400
MIN_POSITIVES = 10
# One-sided 95%.
MARGIN_Z = 1.645
CURVE_POINTS = 400


def label_thresholds(predicted: Floats, targets: Flags) -> Floats:
    """The best F1 for each label. With true probabilities, that is never above one half."""
    candidates = np.linspace(0.5, 0.25, 6, dtype=np.float32)
    chosen = predicted >= candidates[:, None, None]
    f1 = (chosen & targets).sum(axis=1) / (chosen.sum(axis=1) + targets.sum(axis=0)).clip(min=1)
    best = np.where(targets.sum(axis=0) >= MIN_POSITIVES, f1.argmax(axis=0), 0)
    return np.take(candidates, best)


def cascade_threshold(confidences: Floats, losses: Floats) -> float:
    """The lowest confidence of the n-grams at which they may answer alone.

    `losses` is what each row loses by that.
    """
    if len(confidences) < MIN_CASCADE_ROWS:
        return NEVER
    order = np.argsort(-confidences, kind="stable")
    # Among few rows, the lowest threshold that passes does so by luck, so they get less to spend.
    budget = CASCADE_LOSS * len(order) * min(1, len(order) / AMPLE_CASCADE_ROWS) ** 2
    allowed = np.flatnonzero(np.cumsum(losses[order]) <= budget)
    return float(confidences[order[allowed[-1]]]) if len(allowed) else NEVER


def precision_curve(confidences: Floats, right: Flags, groups: NDArray[np.intp]) -> Floats:
    """Confidences, and a lower bound (Wilson's) on the precision at or above each."""
    if not len(confidences):
        return np.zeros((2, 0), np.float32)
    points = []
    levels = np.quantile(confidences, np.linspace(0, 1, CURVE_POINTS), method="lower")
    for level in np.unique(levels):
        kept = confidences >= level
        precision = right[kept].mean()
        # The versions of a sentence fail together, so they count as fewer independent rows.
        squares = np.square(np.bincount(groups[kept], right[kept] - precision)).sum()
        rows: float = len(np.unique(groups[kept]))
        if squares:
            rows = float(min(kept.sum(), precision * (1 - precision) * kept.sum() ** 2 / squares))
        share = MARGIN_Z**2 / rows
        margin = np.sqrt(share * precision * (1 - precision) + share**2 / 4)
        points.append((level, (precision + share / 2 - margin) / (1 + share)))
    return np.array(points, np.float32).T
