"""The experts whose scores a model blends, fitted on all rows and on folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from langlane.inference.learned.examples import Examples
from langlane.inference.learned.hinge import fit_dense, fit_sparse
from langlane.inference.learned.landmarks import choose_landmarks, kernel_features, whitening
from langlane.inference.learned.model import rows_by_language
from langlane.inference.learned.ngrams import Ngrams, Vocabulary
from langlane.inference.vectors import Floats

NGRAMS, OWN, SHARED, ZERO_SHOT, RARITY = range(5)

NGRAM_COST = 2.0
OWN_COST = 2.0
SHARED_COST = 8.0
SHARED_LINEAR = 0.3
# A row's cost goes with its label's rarity, to this power.
BALANCE = 0.5
SMALLEST_WEIGHT = 0.015


@dataclass(frozen=True)
class LanguageExperts:
    vocabulary: Vocabulary
    ngram_weights: csr_array
    vector_weights: Floats


class Experts:
    """Fits on creation. `held_out` is (experts, rows, labels), filled for folds 0 and up."""

    def __init__(
        self,
        examples: Examples,
        label_texts: Sequence[str],
        label_vectors: Floats,
        folds: NDArray[np.intp],
    ) -> None:
        self._examples, self._folds = examples, folds
        self._label_texts, self._label_vectors = label_texts, label_vectors
        self.held_out = np.zeros((5, *examples.targets.shape), np.float32)
        self.zero_shot_weights = label_vectors.T
        self.held_out[ZERO_SHOT] = examples.vectors @ self.zero_shot_weights
        # Heads lean toward the common labels. This score, the same for every row, leans back.
        counts = examples.targets.sum(axis=0) + 1
        self.rarity = -np.log(counts / counts.mean() + 0.5).astype(np.float32)
        self.held_out[RARITY] = self.rarity
        by_language = dict(rows_by_language(examples.languages))
        self.landmarks = as_stored(choose_landmarks(examples.vectors))
        self.shared_weights = self._fit_shared(SHARED_COST / len(by_language) ** 0.5)
        self.languages = {name: self._fit_language(rows) for name, rows in by_language.items()}

    def _fit_shared(self, cost: float) -> Floats:
        """Weights for a vector, followed by weights for its nearness to each landmark."""
        vectors = np.vstack([self._examples.vectors, self._label_vectors])
        whiten = whitening(self.landmarks)
        features = kernel_features(vectors, self.landmarks) @ whiten
        # Few landmarks do not span the vectors, which then take part themselves.
        width = vectors.shape[1] if len(whiten) < 2 * vectors.shape[1] else 0
        features = np.hstack([SHARED_LINEAR * vectors[:, :width], features])
        fitted = self._fit(SHARED, np.arange(len(self._folds)), features, cost)
        linear = np.zeros_like(self.zero_shot_weights)
        linear[:width] = SHARED_LINEAR * fitted[:width]
        return np.vstack([linear, whiten @ fitted[width:]])

    def _fit_language(self, rows: NDArray[np.intp]) -> LanguageExperts:
        ngrams = Ngrams.of([*(self._examples.texts[row] for row in rows), *self._label_texts])
        vocabulary = Vocabulary.of(ngrams)
        weights = self._fit(NGRAMS, rows, vocabulary.features(ngrams), NGRAM_COST)
        weights[np.abs(weights) < SMALLEST_WEIGHT] = 0
        # An n-gram that was seen once and has no weight left is the same as an unknown one.
        kept = weights.any(axis=1) | (vocabulary.counts > 1)
        vectors = np.vstack([self._examples.vectors[rows], self._label_vectors])
        return LanguageExperts(
            vocabulary=replace(
                vocabulary, hashes=vocabulary.hashes[kept], counts=vocabulary.counts[kept]
            ),
            ngram_weights=csr_array(as_stored(weights[kept])),
            vector_weights=self._fit(OWN, rows, vectors, OWN_COST),
        )

    def _fit(
        self, expert: int, rows: NDArray[np.intp], features: Floats | csr_array, cost: float
    ) -> Floats:
        """`features` ends with the label texts, which are examples in every fold."""
        labels = len(self._label_texts)
        targets = np.vstack([self._examples.targets[rows], np.eye(labels, dtype=np.bool_)])
        folds = np.append(self._folds[rows], np.full(labels, -1))
        fit = fit_dense if isinstance(features, np.ndarray) else fit_sparse
        for fold in np.unique(folds[folds >= 0]):
            seen, unseen = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            weights = fit(features[seen], targets[seen], cost * _balance(targets[seen]))
            self.held_out[expert, rows[unseen]] = features[unseen] @ weights
        return fit(features, targets, cost * _balance(targets))


def as_stored(weights: Floats) -> Floats:
    """Rounded as in the model's bytes, so that a fresh model answers like a loaded one."""
    return np.ascontiguousarray(weights, np.float16).astype(np.float32)


def _balance(targets: NDArray[np.bool_]) -> Floats:
    counts = targets.sum(axis=0)
    rarity = (targets * (counts.mean() / counts) ** BALANCE).max(axis=1)
    return np.where(targets.any(axis=1), rarity, 1).astype(np.float32)
