"""Finds the zero-shot verdicts that a slightly different wording would have changed."""

import math
from collections.abc import Sequence

import numpy as np

from langlane.inference.encoders.encoder import Encoder
from langlane.inference.vectors import Floats, products
from langlane.messages import Verdict
from langlane.policies.labels import Label

# Some encoders, such as E5, put all texts close together. These show how close.
_UNRELATED = (
    "My invoice is wrong.",
    "The parcel never came.",
    "How do I reset a password?",
    "It rained all night.",
    "You are a fool.",
    "The match ended in a draw.",
)
# Their mean distance under the direct encoder.
_USUAL_DISTANCE = 0.93


class NearTies:
    """Measures how far a message lies from the border at which its labels would change.

    Two labels that mean much the same always have close scores, so the lead alone would flag
    every message of theirs.
    """

    def __init__(self, encoder: Encoder, labels: Sequence[Label], prototypes: Floats) -> None:
        self._places = {label.name: place for place, label in enumerate(labels)}
        self._thresholds = {
            label.name: label.threshold for label in labels if label.threshold is not None
        }
        self._distances = np.sqrt(2 * (1 - products(prototypes, prototypes)).clip(min=0))
        unrelated = encoder.encode(_UNRELATED)
        cosines = products(unrelated, unrelated)[np.triu_indices(len(unrelated), 1)]
        self._spread = math.sqrt(max(1 - float(cosines.mean()), 0) / _USUAL_DISTANCE)

    def is_one(self, verdict: Verdict, within: float) -> bool:
        reach = within * self._spread
        if self._thresholds:
            # A band on each side of a threshold, which together are as wide as the reach.
            return any(
                abs(score - self._thresholds[name]) < reach / 2 for name, score in verdict.top
            )
        (first, best), (second, next_best) = verdict.top[:2]
        distance = self._distances[self._places[first], self._places[second]]
        return bool(within) and bool(best - next_best <= reach * distance)
