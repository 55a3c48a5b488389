"""py3langid's model, scored many texts at a time from tables that can be memory-mapped.

Its public API scores one text at a time in Python, and unpacks the model in every process. Measured
in CPU time, with `classify` and only for doubtful texts `rank`, that API costs:

- 0.6 s more at each start: `langlane classify` on 40 tickets takes 3.1 s in place of 2.6 s;
- a short message 90 to 130 µs in place of 22. Detection's share of a run grows from 2% to 7% on
  the learned lane, and from 0.5% to 2.7% on the direct lane;
- 73 MB of each process's own memory, where these tables are shared.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from langlane.inference.sealed_folders import (
    Condition,
    Inspection,
    Reopening,
    inspect_folder,
    rebuild,
)

log = logging.getLogger(__name__)

_FOLDER = "py3langid-0.4-uint8"
_PATIENCE_S = 30
_LONGEST_NGRAM_BYTES = 6
# Never part of UTF-8, so no n-gram spans two texts.
_BOUNDARY = b"\xff"
# Log-probabilities lie between -16 and 0, so one byte holds them to a sixteenth.
_COST_STEP = 1 / 16


@dataclass(frozen=True)
class _Tables:
    """Naive Bayes over byte n-grams, which an Aho-Corasick automaton finds."""

    classes: NDArray[np.str_]
    costs: NDArray[np.uint8]
    class_priors: NDArray[np.float32]
    next_states: NDArray[np.uint32]
    state_offsets: NDArray[np.uint32]
    state_ngrams: NDArray[np.int32]

    def scores(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A log-probability for each text and class. All zero for a text with no known n-gram."""
        encoded = [text.encode() + _BOUNDARY for text in texts]
        lengths = np.array([len(text) for text in encoded])
        ngrams = self._ngram_at_each_byte(b"".join(encoded))
        owners = np.repeat(np.arange(len(texts)), lengths)
        pairs, counts = np.unique((owners << 32 | ngrams)[ngrams >= 0], return_counts=True)
        ngrams = pairs & 0xFFFFFFFF
        weights = np.log1p(counts, dtype=np.float32) * np.float32(-_COST_STEP)
        bounds = np.searchsorted(pairs >> 32, np.arange(len(texts) + 1)).tolist()

        scores = np.zeros((len(texts), len(self.classes)), np.float32)
        for row, start, end in zip(scores, bounds, bounds[1:], strict=False):
            if start < end:
                costs = self.costs.take(ngrams[start:end], axis=0).astype(np.float32)
                row[:] = np.einsum("i,ij->j", weights[start:end], costs) + self.class_priors
        # py3langid's own calibration: n-grams overlap, so their evidence is not independent.
        scores /= np.sqrt(lengths, dtype=np.float32)[:, None]
        return scores

    def _ngram_at_each_byte(self, data: bytes) -> NDArray[Any]:
        # A state depends only on the last few bytes, so all places can step at once.
        values = np.frombuffer(data, np.uint8)
        states = np.zeros(len(values) + 1, np.uint32)
        for _ in range(_LONGEST_NGRAM_BYTES):
            states[1:] = self.next_states.take(self.state_offsets.take(states[:-1]) + values)
        return self.state_ngrams.take(states[1:])


class NgramModel:
    def __init__(self, current_tables: Callable[[], _Tables]) -> None:
        self._current_tables = current_tables
        self.classes = current_tables().classes.copy()

    def scores(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._current_tables().scores(texts)


def load_ngram_model(cache_dir: Path | None) -> NgramModel:
    """The cache only saves time and memory: without a usable one, the model is unpacked."""
    if cache_dir is None:
        return NgramModel(cache(_unpack))
    folder = cache_dir / _FOLDER
    return NgramModel(Reopening(folder, partial(_check_and_map, folder)).current)


def inspect_ngram_cache(cache_dir: Path) -> Inspection:
    return inspect_folder(cache_dir / _FOLDER)


def _check_and_map(folder: Path) -> _Tables:
    try:
        if inspect_folder(folder).condition is not Condition.WHOLE:
            rebuild(folder, _save, _PATIENCE_S)
        return _map(folder)
    except OSError:
        return _unpack()


def _unpack() -> _Tables:
    from py3langid.langid import MODEL_DIR, MODEL_FILE
    from py3langid.modelio import load_model

    log_probabilities, priors, classes, next_states, rows, ngrams = load_model(
        MODEL_DIR / MODEL_FILE
    )
    # Converting each of the 65,536 half-precision values once is faster than converting the table.
    with np.errstate(all="ignore"):
        halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
        cost_of_half = np.rint(halves / -_COST_STEP).astype(np.uint8)
    return _Tables(
        classes=np.array(classes),
        costs=cost_of_half[log_probabilities.view(np.uint16)],
        class_priors=priors,
        next_states=np.asarray(next_states, np.uint32),
        state_offsets=np.asarray(rows, np.uint32) << np.uint32(8),
        state_ngrams=np.asarray(ngrams, np.int32),
    )


def _map(folder: Path) -> _Tables:
    return _Tables(
        *(
            np.asarray(np.load(folder / f"{table.name}.npy", mmap_mode="r"))
            for table in fields(_Tables)
        )
    )


def _save(draft: Path, replaced: Inspection) -> None:
    if replaced.cause:
        log.warning("Unpacking the language detector again: %s.", replaced.cause)
    for name, table in vars(_unpack()).items():
        np.save(draft / f"{name}.npy", table)
