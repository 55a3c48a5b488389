"""How good a set of predictions is."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike

from langlane.policies.labels import Label, split_labels
from langlane.reports.figures import Calibration

CALIBRATION_BINS = 10


def macro_f1(
    truth: Sequence[str], predicted: Sequence[str | None], labels: Sequence[Label] = ()
) -> float:
    """The mean F1 over the labels that are true or predicted at least once."""
    hits, mentions = Counter[str](), Counter[str]()
    for (label, guess), count in Counter(zip(truth, map(str, predicted), strict=True)).items():
        true, said = (split_labels(each, labels) if labels else [each] for each in (label, guess))
        for name in (*true, *said):
            mentions[name] += count
            hits[name] += count * (name in true and name in said)
    return fmean(hits[name] / count for name, count in mentions.items()) if mentions else 1.0


def calibration(right: ArrayLike, probabilities: ArrayLike, needs_review: ArrayLike) -> Calibration:
    is_right, chances, sure = (
        np.array(right, float),
        np.array(probabilities),
        ~np.array(needs_review),
    )
    bins = np.minimum((chances * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return Calibration(
        rows=is_right.size,
        error=float(np.abs(np.bincount(bins, is_right - chances)).sum() / is_right.size),
        coverage=float(sure.mean()),
        precision=float(is_right[sure].mean()) if sure.any() else None,
    )
