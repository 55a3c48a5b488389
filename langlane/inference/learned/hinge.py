"""One-against-the-rest linear heads with a squared hinge loss.

A label's score should be at least 1 where it applies, and at most 0 elsewhere. There is no
intercept: a text like no other scores 0 for everything. A row's cost multiplies its loss, and the
weights' squared norm costs 1. Weights are (features, labels).
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array, vstack
from sklearn.svm import LinearSVC

from langlane.inference.vectors import Floats

# With 15 steps, Banking77 loses 0.006 of Macro-F1. A tolerance of 0.1 gains nothing.
DENSE_STEPS = 40
SPARSE_TOLERANCE = 0.5
_INTERCEPT_SCALE = 0.01
_ANCHOR_COST = 1e8


def fit_sparse(features: csr_array, targets: NDArray[np.bool_], costs: Floats) -> Floats:
    # Ours is an SVM whose intercept is -1, at half the scale. LinearSVC cannot fix an intercept, so
    # it gets one that is costly to move, and a costlier empty row that pulls it down to -1.
    # A free intercept loses 0.02 of Macro-F1 on Banking77 at 8 rows a label.
    with_anchor = vstack([features, csr_array((1, features.shape[1]))], format="csr", dtype=float)
    row_costs = np.append(costs, np.float64(_ANCHOR_COST))
    svm = LinearSVC(
        C=0.5, dual=True, tol=SPARSE_TOLERANCE, intercept_scaling=_INTERCEPT_SCALE, random_state=0
    )
    weights = np.empty((features.shape[1], targets.shape[1]), np.float32)
    for label, applies in enumerate(targets.T):
        svm.fit(with_anchor, np.append(applies, False), sample_weight=row_costs)
        weights[:, label] = svm.coef_[0] / 2
    return weights


def fit_dense(features: Floats, targets: NDArray[np.bool_], costs: Floats) -> Floats:
    """All labels at once, through BLAS. On Banking77 that takes 8 s, and LinearSVC 38 s."""
    start = np.zeros((features.shape[1], targets.shape[1]))

    def loss_and_slope(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weights = values.reshape(start.shape).astype(np.float32)
        scores = features @ weights
        misses = np.where(targets, np.minimum(scores - 1, 0), np.maximum(scores, 0))
        costed = costs[:, None] * misses
        loss = (costed * misses).sum(dtype=float) + np.square(weights).sum(dtype=float)
        slope = 2 * (features.T @ costed + weights)
        return loss, slope.ravel().astype(float)

    options = {"maxiter": DENSE_STEPS, "maxcor": 5}
    found = minimize(loss_and_slope, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(found.x.reshape(start.shape), np.float32)
