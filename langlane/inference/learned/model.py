"""A trained model: its predictions, and its bytes."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save
from scipy.sparse import csr_array

from langlane.errors import ModelUnavailableError
from langlane.inference.learned.ngrams import Ngrams, Vocabulary
from langlane.inference.learned.scores import NEVER, bent, confidence, probabilities
from langlane.inference.vectors import Floats, products, rbf_kernel

# Format 2 adds `zero_shot_floors`. A model without any is written in format 1.
FORMAT = 2
OTHER_LANGUAGES = "*"
# Of the kernel that gives the nearness to a landmark. Stored models depend on it.
SHARPNESS = 2.0
_FLOORS = "zero_shot_floors."


@dataclass(frozen=True)
class VectorHead:
    """Logits from the encoder's vectors, each followed by its nearness to the landmarks."""

    # (labels, features)
    weights: Floats
    bias: Floats

    def logits(self, vectors: Floats) -> Floats:
        return products(vectors, self.weights) + self.bias


@dataclass(frozen=True)
class LanguageHead:
    vocabulary: Vocabulary
    # (n-grams, labels)
    ngram_weights: csr_array
    # The n-grams' scores become logits alone, or beside the vectors'.
    scale_alone: float
    bias_alone: Floats
    scale_beside: float
    vectors: VectorHead
    # The confidence from which the n-grams answer alone.
    sure_from: float

    def ngram_scores(self, texts: Sequence[str]) -> Floats:
        scores: Floats = (self.vocabulary.features(Ngrams.of(texts)) @ self.ngram_weights).toarray()
        return scores


@dataclass(frozen=True)
class LearnedModel:
    heads: Mapping[str, LanguageHead]
    # Serves the languages that have no head of their own.
    shared: VectorHead
    landmarks: Floats
    # For the full logits, and for those of the n-grams alone.
    bends: Floats
    multi_label: bool
    label_thresholds: Floats
    # (2, points): confidences, and the held-out precision that is safe to promise from each.
    precision_curve: Floats
    # By language, for each label: the zero-shot rule may give it unless the model finds it less
    # likely than this, as a share of what it needs to be chosen. Infinite for a well-taught label.
    zero_shot_floors: Mapping[str, Floats]

    def predict(
        self,
        texts: Sequence[str],
        languages: Sequence[str],
        encode: Callable[[list[int]], Floats],
        *,
        cascade: bool = True,
    ) -> Floats:
        """Probabilities (rows, labels). `encode` is asked once, for the rows that need it."""
        logits = np.zeros((len(texts), len(self.label_thresholds)), np.float32)
        unsure = np.ones(len(texts), np.bool_)
        by_language = list(rows_by_language(languages))
        for language, rows in by_language:
            if head := self.heads.get(language):
                scores = head.ngram_scores([texts[row] for row in rows])
                logits[rows] = head.scale_beside * scores
                if cascade:
                    alone = bent(head.scale_alone * scores + head.bias_alone, self.bends[1])
                    sure = self.confidence(probabilities(alone, self.multi_label)) >= head.sure_from
                    logits[rows[sure]] = alone[sure]
                    unsure[rows[sure]] = False
        if unsure.any():
            vectors = encode(np.flatnonzero(unsure).tolist())
            if not np.isfinite(vectors).all():
                raise FloatingPointError
            nearness = rbf_kernel(products(vectors, self.landmarks), SHARPNESS)
            vectors = np.hstack([vectors, nearness])
            places = np.cumsum(unsure) - 1
            for language, rows in by_language:
                left = rows[unsure[rows]]
                reader = self.heads[language].vectors if language in self.heads else self.shared
                logits[left] += reader.logits(vectors[places[left]])
            logits[unsure] = bent(logits[unsure], self.bends[0])
        return probabilities(logits, self.multi_label)

    def left_to_zero_shot(self, predicted: Floats, languages: Sequence[str]) -> NDArray[np.bool_]:
        """For each row of `predict`, the labels that the zero-shot rule may give it."""
        left = np.zeros(predicted.shape, np.bool_)
        if not self.zero_shot_floors:
            return left
        needed = self.label_thresholds if self.multi_label else predicted.max(axis=1, keepdims=True)
        shares = predicted / needed
        elsewhere = self.zero_shot_floors.get(OTHER_LANGUAGES, np.inf)
        for language, rows in rows_by_language(languages):
            left[rows] = shares[rows] >= self.zero_shot_floors.get(language, elsewhere)
        return left

    def confidence(self, predicted: Floats) -> Floats:
        """For each row of `predict`, the probability that its label, or whole set, is right."""
        return confidence(predicted, self.label_thresholds if self.multi_label else None)

    def review_threshold(self, target_precision: float) -> float:
        """The lowest confidence that meets the target, or `NEVER`, above 1, where none does."""
        confidences, precisions = self.precision_curve
        return float(confidences[precisions >= target_precision].min(initial=NEVER))

    def to_bytes(self) -> bytes:
        tensors = {
            "label_thresholds": self.label_thresholds,
            "bends": self.bends,
            "landmarks": self.landmarks.astype(np.float16),
            "precision_curve": self.precision_curve,
            **_vector_tensors("shared", self.shared),
        }
        numbers = {}
        for index, (language, head) in enumerate(sorted(self.heads.items())):
            numbers[language] = [
                head.vocabulary.texts,
                head.vocabulary.idf_power,
                head.scale_alone,
                head.scale_beside,
                head.sure_from,
            ]
            weights, small = head.ngram_weights, np.min_scalar_type(len(self.label_thresholds))
            tensors |= {
                f"{index}.hashes": head.vocabulary.hashes,
                f"{index}.counts": head.vocabulary.counts,
                f"{index}.ngram_weights": weights.data.astype(np.float16),
                f"{index}.ngram_labels": weights.indices.astype(small),
                f"{index}.ngram_lengths": np.diff(weights.indptr).astype(small),
                f"{index}.bias_alone": head.bias_alone,
                **_vector_tensors(str(index), head.vectors),
            }
        for language, floors in self.zero_shot_floors.items():
            tensors[_FLOORS + language] = floors
        header = {
            "format": FORMAT if self.zero_shot_floors else 1,
            "multi_label": self.multi_label,
            "languages": numbers,
        }
        tensors["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
        return save({name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        try:
            tensors = load(data)
            header = json.loads(tensors["header"].tobytes())
            if header["format"] not in range(1, FORMAT + 1):
                raise ModelUnavailableError(
                    f"The learned model has format {header['format']}, and this version of "
                    f"langlane reads formats up to {FORMAT}. Use the version that trained it, or "
                    "train it again."
                )
            heads = {
                language: _read_head(tensors, str(index), numbers)
                for index, (language, numbers) in enumerate(header["languages"].items())
            }
            return cls(
                heads=heads,
                shared=_read_vector_head(tensors, "shared"),
                landmarks=tensors["landmarks"].astype(np.float32),
                bends=tensors["bends"],
                multi_label=header["multi_label"],
                label_thresholds=tensors["label_thresholds"],
                precision_curve=tensors["precision_curve"],
                zero_shot_floors={
                    name.removeprefix(_FLOORS): tensor
                    for name, tensor in tensors.items()
                    if name.startswith(_FLOORS)
                },
            )
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise ModelUnavailableError("The learned model is damaged. Train it again.") from error


def rows_by_language(languages: Sequence[str]) -> Iterator[tuple[str, NDArray[np.intp]]]:
    rows: dict[str, list[int]] = {}
    for row, language in enumerate(languages):
        rows.setdefault(language, []).append(row)
    return ((language, np.array(found)) for language, found in rows.items())


def _vector_tensors(name: str, head: VectorHead) -> dict[str, NDArray[Any]]:
    return {f"{name}.weights": head.weights.astype(np.float16), f"{name}.bias": head.bias}


def _read_vector_head(tensors: Mapping[str, NDArray[Any]], name: str) -> VectorHead:
    return VectorHead(tensors[f"{name}.weights"].astype(np.float32), tensors[f"{name}.bias"])


def _read_head(tensors: Mapping[str, NDArray[Any]], name: str, numbers: list[Any]) -> LanguageHead:
    texts, idf_power, scale_alone, scale_beside, sure_from = numbers
    vocabulary = Vocabulary(
        hashes=tensors[f"{name}.hashes"],
        counts=tensors[f"{name}.counts"],
        texts=texts,
        idf_power=idf_power,
    )
    bias_alone = tensors[f"{name}.bias_alone"]
    row_ends = np.cumsum(tensors[f"{name}.ngram_lengths"], dtype=np.int64)
    weights = csr_array(
        (
            tensors[f"{name}.ngram_weights"].astype(np.float32),
            tensors[f"{name}.ngram_labels"].astype(np.int32),
            np.append(0, row_ends).astype(np.int32),
        ),
        shape=(len(vocabulary.hashes), len(bias_alone)),
    )
    # SciPy's products trust the indexes.
    weights.check_format(full_check=True)
    return LanguageHead(
        vocabulary=vocabulary,
        ngram_weights=weights,
        scale_alone=scale_alone,
        bias_alone=bias_alone,
        scale_beside=scale_beside,
        vectors=_read_vector_head(tensors, name),
        sure_from=sure_from,
    )
