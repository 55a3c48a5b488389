"""The cheap features: hashed character and word n-grams, weighted by tf-idf.

Stored models depend on these hashes. Whoever changes them must raise `model.FORMAT`.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

MAX_CHARACTERS = 1000
LONGEST_NGRAM = 5
MAX_VOCABULARY = 200_000
_TEXTS_AT_ONCE = 512
_NGRAMS_IN_SHORT_TEXT = 220

_Integers = NDArray[np.uint64]
_STEP = np.uint64(0x9E3779B97F4A7C15)
_MIX = np.uint64(0xBF58476D1CE4E5B9)
_HALF = np.uint64(32)


@dataclass(frozen=True)
class Ngrams:
    """The distinct hashes of some texts, in order, and how strongly each text holds them."""

    hashes: NDArray[np.uint32]
    # (hashes, texts)
    strengths: csr_array

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        keys, counts = [], []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            rows, hashes = _hash(texts[start : start + _TEXTS_AT_ONCE])
            key, count = np.unique(hashes << _HALF | rows + np.uint64(start), return_counts=True)
            keys.append(key)
            counts.append(count.astype(np.float32))
        joined = np.concatenate(keys)
        order = np.argsort(joined, kind="stable")
        joined = joined[order]
        ordered = (joined >> _HALF).astype(np.uint32)
        starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
        by_hash = csr_array(
            (
                1 + np.log(np.concatenate(counts)[order]),
                joined.astype(np.uint32).astype(np.int32),
                np.append(starts, len(joined)).astype(np.int32),
            ),
            shape=(len(starts), len(texts)),
        )
        return cls(ordered[starts], by_hash)


@dataclass(frozen=True)
class Vocabulary:
    hashes: NDArray[np.uint32]
    # How many of the training texts hold each n-gram, and how many texts there were.
    counts: NDArray[np.uint16]
    texts: int
    idf_power: float

    @classmethod
    def of(cls, ngrams: Ngrams) -> Self:
        counts = np.diff(ngrams.strengths.indptr)
        kept = np.sort(np.argsort(-counts, kind="stable")[:MAX_VOCABULARY])
        capped = counts[kept].clip(max=np.iinfo(np.uint16).max).astype(np.uint16)
        texts = ngrams.strengths.shape[1]
        # In longer texts, the common n-grams drown the few that tell. In short ones they tell too.
        power = float(np.clip(counts.sum() / texts / _NGRAMS_IN_SHORT_TEXT, 1, 2))
        return cls(hashes=ngrams.hashes[kept], counts=capped, texts=texts, idf_power=power)

    def features(self, ngrams: Ngrams) -> csr_array:
        """A row for each text. Unknown n-grams count in its norm, so strange text scores low."""
        columns = np.searchsorted(self.hashes, ngrams.hashes).clip(max=len(self.hashes) - 1)
        known = self.hashes[columns] == ngrams.hashes
        counts = np.where(known, self.counts[columns], 1).astype(np.float32)
        idf = (1 + np.log((1 + self.texts) / (1 + counts))) ** self.idf_power
        by_text = ngrams.strengths.T.tocsr()
        values = by_text.data * idf[by_text.indices]
        # No row is empty: every text is padded with spaces.
        norms = np.sqrt(np.add.reduceat(values * values, by_text.indptr[:-1]))
        values *= known[by_text.indices] / np.repeat(norms, np.diff(by_text.indptr))
        features = csr_array(
            (values, columns.astype(np.int32)[by_text.indices], by_text.indptr),
            shape=(by_text.shape[0], len(self.hashes)),
        )
        features.eliminate_zeros()
        return features


def _normalise(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text[:MAX_CHARACTERS]).casefold()
    return f" {' '.join(folded[:MAX_CHARACTERS].split())} "


def _hash(texts: Sequence[str]) -> tuple[_Integers, _Integers]:
    """The row and the 32-bit hash of every n-gram, from one pass over all the texts."""
    padded = [_normalise(text) for text in texts]
    joined = "".join(padded).encode("utf-32-le", "surrogatepass")
    points = np.frombuffer(joined, "<u4").astype(np.uint64)
    rows = np.repeat(np.arange(len(texts), dtype=np.uint64), [len(text) for text in padded])
    rolling = (points + np.uint64(1)) * _STEP
    found = [(rows, rolling), *_words(rows, points)]
    for length in range(2, LONGEST_NGRAM + 1):
        rolling = (rolling[:-1] + points[length - 1 :]) * _STEP
        first_rows = rows[: len(rolling)]
        inside = first_rows == rows[length - 1 :]
        found.append((first_rows[inside], rolling[inside]))
    all_rows, hashes = map(np.concatenate, zip(*found, strict=True))
    return all_rows, _mixed(hashes) >> _HALF


def _words(rows: _Integers, points: _Integers) -> list[tuple[_Integers, _Integers]]:
    """The rows and hashes of words, and of pairs of words."""
    spaces = points == ord(" ")
    starts = np.flatnonzero(spaces[:-1] & ~spaces[1:])
    places = np.arange(len(points), dtype=np.uint64)
    places -= np.maximum.accumulate(places * spaces)
    words = np.add.reduceat(_mixed(points * _STEP + places) * ~spaces, starts)
    rows = rows[starts]
    inside = rows[1:] == rows[:-1]
    return [(rows, words), (rows[1:][inside], (words[:-1] * _STEP + words[1:])[inside])]


def _mixed(values: _Integers) -> _Integers:
    values = (values ^ values >> _HALF) * _MIX
    return values ^ values >> _HALF
