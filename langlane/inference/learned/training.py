"""Trains a model: fits the experts, blends them, and sets its thresholds on held-out rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from langlane.errors import InputError
from langlane.inference.learned import thresholds
from langlane.inference.learned.blending import Blend, fit_bend
from langlane.inference.learned.examples import Examples
from langlane.inference.learned.experts import (
    NGRAMS,
    OWN,
    RARITY,
    SHARED,
    ZERO_SHOT,
    Experts,
    as_stored,
)
from langlane.inference.learned.model import (
    LanguageHead,
    LearnedModel,
    VectorHead,
    rows_by_language,
)
from langlane.inference.learned.scarce_labels import zero_shot_floors
from langlane.inference.learned.scores import (
    NEVER,
    STRAIGHT,
    bent,
    confidence,
    decisions,
    probabilities,
)
from langlane.inference.vectors import Floats

FOLDS = 5
# Further folds are skipped once this many rows are held out, in one language or in all.
ENOUGH_IN_LANGUAGE = 4000
ENOUGH_IN_ALL = 15_000

# The experts' weights, in their order, before any held-out row has been seen.
ALL_EXPERTS = (7.0, 2.0, 2.5, 3.0, 0.2)
NGRAMS_ALONE = (10.0, 0.0, 0.0, 0.0, 0.2)
NEW_LANGUAGE = (0.0, 0.0, 5.0, 3.0, 0.2)
TASK_SPREAD = 2.0
LANGUAGE_SPREAD = 0.5


@dataclass(frozen=True)
class _Blends:
    full: Blend
    alone: Blend
    sure_from: float = NEVER

    def refitted(self, scores: Floats, targets: NDArray[np.bool_], multi_label: bool) -> _Blends:
        return _Blends(
            full=self.full.refitted(scores, targets, multi_label, LANGUAGE_SPREAD),
            alone=self.alone.refitted(scores, targets, multi_label, LANGUAGE_SPREAD),
        )


@contextmanager
def _one_thread() -> Iterator[None]:
    # BLAS's idle threads spin. On two busy cores, that makes training 3 to 8 times slower.
    with threadpool_limits(1):
        yield


@_one_thread()
def train(
    examples: Examples,
    label_texts: Sequence[str],
    label_vectors: Floats,
    *,
    multi_label: bool = False,
    calibrate: bool = True,
) -> LearnedModel:
    """Without `calibrate`, no folds are fitted: only the decisions mean something."""
    if not examples.texts:
        raise InputError("There are no labelled rows to learn from.")
    if not np.isfinite(examples.vectors).all():
        raise FloatingPointError("The vectors are not finite.")
    folds = _folds(examples) if calibrate else np.full(len(examples.texts), -1)
    experts = Experts(examples, label_texts, label_vectors, folds)
    held = np.flatnonzero(folds >= 0)
    scores, targets = experts.held_out[:, held], examples.targets[held]

    def pooled(weights: tuple[float, ...]) -> Blend:
        start = _default_blend(weights, len(label_texts), multi_label)
        return start.refitted(scores, targets, multi_label, TASK_SPREAD)

    task = _Blends(full=pooled(ALL_EXPERTS), alone=pooled(NGRAMS_ALONE))
    blends = dict.fromkeys(experts.languages, task)
    parts = dict(rows_by_language([examples.languages[row] for row in held.tolist()]))
    full, alone = np.empty(targets.shape, np.float32), np.empty(targets.shape, np.float32)
    for language, rows in parts.items():
        own = task.refitted(scores[:, rows], targets[rows], multi_label)
        blends[language] = own
        full[rows] = own.full.logits(scores[:, rows])
        alone[rows] = own.alone.logits(scores[:, rows])
    bends = np.stack(
        [STRAIGHT if multi_label else fit_bend(logits, targets) for logits in (full, alone)]
    )
    full = probabilities(bent(full, bends[0]), multi_label)
    alone = probabilities(bent(alone, bends[1]), multi_label)

    label_thresholds = thresholds.label_thresholds(full, targets)
    cuts = label_thresholds if multi_label else None
    sureness, losses = confidence(alone, cuts), _cascade_losses(full, alone, targets, cuts)
    for language, rows in parts.items():
        sure_from = thresholds.cascade_threshold(sureness[rows], losses[rows])
        blends[language] = replace(blends[language], sure_from=sure_from)
        answered = rows[sureness[rows] >= sure_from]
        full[answered] = alone[answered]
    right = (decisions(full, cuts) == targets).all(axis=1)
    return LearnedModel(
        heads={name: _language_head(experts, name, own) for name, own in blends.items()},
        shared=_vector_head(
            experts, np.zeros_like(experts.zero_shot_weights), pooled(NEW_LANGUAGE)
        ),
        landmarks=experts.landmarks,
        bends=bends,
        multi_label=multi_label,
        label_thresholds=label_thresholds,
        precision_curve=thresholds.precision_curve(
            confidence(full, cuts), right, examples.group_numbers()[held]
        ),
        zero_shot_floors=zero_shot_floors(examples, label_vectors, multi_label),
    )


def _folds(examples: Examples) -> NDArray[np.intp]:
    """Each row's fold, or -1 for a row that is never held out."""
    folds = examples.folds(FOLDS)
    largest = max(len(rows) for _, rows in rows_by_language(examples.languages))
    share = min(ENOUGH_IN_LANGUAGE / largest, ENOUGH_IN_ALL / len(folds))
    return np.where(folds < FOLDS * share, folds, -1)


def _default_blend(weights: tuple[float, ...], labels: int, multi_label: bool) -> Blend:
    bias = -0.4 * sum(weights) if multi_label else 0
    return Blend(np.array(weights, np.float32), np.full(labels, bias, np.float32))


def _cascade_losses(
    full: Floats, alone: Floats, targets: NDArray[np.bool_], cuts: Floats | None
) -> Floats:
    """The accuracy that each row loses if the n-grams answer it.

    Half is what happened, and half is what the full model expects, which is far less noisy.
    """

    def worth(chosen: NDArray[np.bool_]) -> Floats:
        expected = full[chosen] if cuts is None else np.where(chosen, full, 1 - full).prod(axis=1)
        mean: Floats = (expected + (chosen == targets).all(axis=1)) / 2
        return mean

    return worth(decisions(full, cuts)) - worth(decisions(alone, cuts))


def _vector_head(experts: Experts, own_weights: Floats, blend: Blend) -> VectorHead:
    # These experts are all linear in the same features, so their blend is one matrix.
    own, shared, zero_shot = blend.weights[[OWN, SHARED, ZERO_SHOT]]
    weights = shared * experts.shared_weights
    weights[: len(own_weights)] += own * own_weights + zero_shot * experts.zero_shot_weights
    return VectorHead(as_stored(weights.T), _bias(experts, blend))


def _bias(experts: Experts, blend: Blend) -> Floats:
    bias: Floats = blend.bias + blend.weights[RARITY] * experts.rarity
    return bias


def _language_head(experts: Experts, language: str, blends: _Blends) -> LanguageHead:
    own = experts.languages[language]
    return LanguageHead(
        vocabulary=own.vocabulary,
        ngram_weights=own.ngram_weights,
        scale_alone=float(blends.alone.weights[NGRAMS]),
        bias_alone=_bias(experts, blends.alone),
        scale_beside=float(blends.full.weights[NGRAMS]),
        vectors=_vector_head(experts, own.vector_weights, blends.full),
        sure_from=blends.sure_from,
    )
