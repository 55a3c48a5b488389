"""From a text to its label by the papers' rule, the highest cosine, and from scores to verdicts."""

from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from langlane.inference.encoders.loading import Encoder
from langlane.messages import Verdict
from langlane.policies.labels import Label, join_labels, split_labels
from langlane.text.windows import Windows

TOP_LABELS = 3


class ZeroShotClassifier:
    def __init__(self, encoder: Encoder, labels: Sequence[Label]) -> None:
        self._encoder = encoder
        self._labels = labels
        self._prototypes = encoder.encode_labels([label.text for label in labels])

    def classify(self, texts: Sequence[str], min_similarity: float | None = None) -> list[Verdict]:
        distinct = list(dict.fromkeys(texts))
        found = self.of_vectors(self._encoder.encode(distinct), min_similarity)
        by_text = dict(zip(distinct, found, strict=True))
        return [by_text[text] for text in texts]

    def of_vectors(
        self, vectors: NDArray[np.float32], min_similarity: float | None
    ) -> list[Verdict]:
        # BLAS adds in an order that depends on the batch, and its idle threads spin. einsum does
        # neither.
        cosines = np.einsum("td,ld->tl", vectors, self._prototypes)
        thresholds = np.array([label.threshold for label in self._labels], float)
        return verdicts(cosines, self._labels, thresholds, min_similarity)


def classify_windows(
    messages: Sequence[Windows],
    labels: Sequence[Label],
    classify: Callable[[list[str], list[int]], list[Verdict]],
) -> list[Verdict]:
    """A verdict for each message. `classify` gets all their windows, and whose each one is."""
    texts = [text for message in messages for text in message.texts]
    owners = [row for row, message in enumerate(messages) for _ in message.texts]
    found = iter(classify(texts, owners))
    merged = []
    for message in messages:
        its = list(islice(found, len(message.texts)))
        verdict = its[0] if len(its) == 1 else _strongest(its, labels)
        merged.append(verdict._replace(needs_review=True) if message.is_doubtful else verdict)
    return merged


def _strongest(windows: Sequence[Verdict], labels: Sequence[Label]) -> Verdict:
    """Each label counts with its best window, so one request outweighs any amount of small talk."""
    best = max(windows, key=lambda window: window.top[0][1])
    scores: dict[str, float] = {}
    for name, score in sorted((each for w in windows for each in w.top), key=lambda each: -each[1]):
        scores.setdefault(name, score)
    best = best._replace(top=list(scores.items())[:TOP_LABELS])
    if labels[0].threshold is None:
        return best
    names = {name for window in windows for name in split_labels(window.label, labels)}
    return best._replace(label=join_labels(label.name for label in labels if label.name in names))


def verdicts(
    scores: NDArray[np.float32],
    labels: Sequence[Label],
    thresholds: NDArray[np.floating],
    floor: float | None,
) -> list[Verdict]:
    """A message whose best score is under `floor` is out of scope. `thresholds` are for a
    multi-label task."""
    if not np.isfinite(scores).all():
        raise FloatingPointError
    names = [label.name for label in labels]
    best = np.argsort(-scores, axis=1, kind="stable")[:, :TOP_LABELS]
    rounded = np.take_along_axis(scores, best, axis=1).astype(float).round(4)
    found = []
    for row, (indexes, values) in enumerate(zip(best.tolist(), rounded.tolist(), strict=True)):
        top = [(names[index], value) for index, value in zip(indexes, values, strict=True)]
        label = top[0][0]
        if labels[0].threshold is not None:
            label = join_labels(names[index] for index in np.flatnonzero(scores[row] >= thresholds))
        is_out = floor is not None and values[0] < floor
        found.append(Verdict(label, values[0], top, needs_review=is_out, out_of_scope=is_out))
    return found
