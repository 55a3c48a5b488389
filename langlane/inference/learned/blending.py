"""Blends the experts' scores into logits, with weights that fit their held-out scores."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax

from langlane.inference.learned.scores import STRAIGHT, bent, probabilities
from langlane.inference.vectors import Floats

# How far, in logits, the data may easily move a label's bias.
BIAS_SPREAD = 1.5
MAX_BEND_ROWS = 10_000
BEND_POWERS = (0.5, 0.6, 0.7, 0.85, 1.0)


@dataclass(frozen=True)
class Blend:
    # One for each expert.
    weights: Floats
    # One for each label. With one label a row it stays 0: fitted, it would bury the rare labels.
    bias: Floats

    def logits(self, scores: Floats) -> Floats:
        """`scores` is (experts, rows, labels)."""
        logits: Floats = np.einsum("e,erl->rl", self.weights, scores) + self.bias
        return logits

    def refitted(
        self, scores: Floats, targets: NDArray[np.bool_], multi_label: bool, spread: float
    ) -> Blend:
        """The likeliest blend, given that its weights lie about `spread` from these.

        A weight of 0 leaves its expert out.
        """
        if not len(targets):
            return self
        experts = len(self.weights)
        start = np.append(self.weights, self.bias).astype(float)
        spreads = np.where(np.arange(len(start)) < experts, spread, BIAS_SPREAD)
        flat = scores.reshape(experts, -1)

        def blend(values: NDArray[np.float64]) -> Blend:
            weights, bias = np.split(values.astype(np.float32), [experts])
            return Blend(weights=weights, bias=bias)

        def loss(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            logits = blend(values).logits(scores)
            if multi_label:
                surprise = np.logaddexp(0, np.where(targets, -logits, logits))
            else:
                surprise = -log_softmax(logits, axis=1)[targets]
            errors = probabilities(logits, multi_label) - targets
            moved = (values - start) / spreads
            slope = np.append(flat @ errors.ravel(), errors.sum(axis=0)) + moved / spreads
            total = surprise.sum(dtype=float) + moved @ moved / 2
            return total / len(targets), slope / len(targets)

        bounds = [(0, None if weight else 0) for weight in self.weights]
        free: tuple[int | None, int | None] = (None, None) if multi_label else (0, 0)
        found = minimize(
            loss,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=bounds + [free] * len(self.bias),
            options={"maxiter": 100, "ftol": 1e-6},
        )
        return blend(found.x)


def fit_bend(logits: Floats, targets: NDArray[np.bool_]) -> Floats:
    """The bend with which the top probability best says whether the top label is right."""
    if not len(logits):
        return STRAIGHT
    step = math.ceil(len(logits) / MAX_BEND_ROWS)
    logits, targets = logits[::step], targets[::step]
    right = targets[np.arange(len(logits)), logits.argmax(axis=1)]

    def loss(log_scale: float, power: float) -> float:
        bend = np.array([np.exp(log_scale), power], np.float32)
        top = probabilities(bent(logits, bend), False).max(axis=1)
        # The second term keeps it nearly straight while rows are few.
        return float(np.square(top - right).sum() + 2 * (log_scale**2 + np.log(power) ** 2))

    # Scale and power trade along a narrow valley, in which a joint search stops early.
    fits = {
        power: minimize_scalar(loss, bounds=(-1, 1.5), args=(power,), options={"xatol": 0.02})
        for power in BEND_POWERS
    }
    power = min(fits, key=lambda power: fits[power].fun)
    return np.array([np.exp(fits[power].x), power], np.float32)
