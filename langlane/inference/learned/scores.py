"""From logits to probabilities, decisions and confidences."""

import numpy as np
from numpy.typing import NDArray

from langlane.inference.vectors import Floats

# A threshold that no confidence reaches.
NEVER = 2.0
STRAIGHT = np.ones(2, np.float32)


def bent(logits: Floats, bend: Floats) -> Floats:
    """Takes each label's gap to the best one to a power, and scales it. The order stays.

    A wide lead is less safe than a softmax believes, and one temperature cannot say that.
    """
    scale, power = bend
    if scale == power == 1:
        return logits
    gaps: Floats = -scale * (logits.max(axis=1, keepdims=True) - logits) ** power
    return gaps


def probabilities(logits: Floats, multi_label: bool) -> Floats:
    if multi_label:
        return np.asarray((1 + np.tanh(logits / 2)) / 2, np.float32)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    shares: Floats = odds / odds.sum(axis=1, keepdims=True)
    return shares


def decisions(predicted: Floats, thresholds: Floats | None) -> NDArray[np.bool_]:
    """Without thresholds, each row gets one label."""
    if thresholds is None:
        labels = np.arange(predicted.shape[1])
        return np.asarray(predicted.argmax(axis=1)[:, None] == labels)
    return predicted >= thresholds


def confidence(predicted: Floats, thresholds: Floats | None) -> Floats:
    if thresholds is None:
        return np.asarray(predicted.max(axis=1))
    return np.asarray(np.where(predicted >= thresholds, predicted, 1 - predicted).prod(axis=1))
