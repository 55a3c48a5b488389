"""Lets a linear head bend: it reads a vector's nearness to the centres of clusters."""

import warnings

import numpy as np
from scipy.sparse import csr_array
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from langlane.inference.learned.model import SHARPNESS
from langlane.inference.vectors import Floats, rbf_kernel

MAX_LANDMARKS = 1024
# Each landmark is a mean of at least this many rows, so a model keeps no row's own vector.
MIN_MEMBERS = 2
_SAMPLE_ROWS = 16_000
_ROUNDS = 2


def choose_landmarks(vectors: Floats) -> Floats:
    sample = np.random.default_rng(0).permutation(np.unique(vectors, axis=0))[:_SAMPLE_ROWS]
    count = min(MAX_LANDMARKS, len(sample) // (2 * MIN_MEMBERS))
    if not count:
        return sample[:0]
    # It warns of empty clusters, which are dropped below.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        clusters = KMeans(count, init=sample[:count], max_iter=_ROUNDS).fit_predict(sample)
    # KMeans assigns the rows once more after it has placed its centres, so a centre of its own
    # could be a single row's vector although it has members enough.
    members = csr_array((np.ones(len(sample), np.float32), (clusters, np.arange(len(sample)))))
    return np.asarray(normalize((members @ sample)[np.bincount(clusters) >= MIN_MEMBERS]))


def kernel_features(vectors: Floats, landmarks: Floats) -> Floats:
    return rbf_kernel(vectors @ landmarks.T, SHARPNESS)


def whitening(landmarks: Floats) -> Floats:
    """Makes the features' products approximate the kernel (Nyström's method)."""
    kernel = kernel_features(landmarks, landmarks)
    # The ridge, which scikit-learn's Nystroem lacks, keeps the weights small enough for 16 bits.
    factor = np.linalg.cholesky(kernel + 0.02 * np.eye(len(kernel)))
    return np.linalg.inv(factor).T.astype(np.float32)
