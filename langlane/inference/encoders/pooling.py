"""Gives a window the mean of its pieces' vectors, so that no part of a text is encoded twice."""

from collections.abc import Sequence

import numpy as np

from langlane.inference.encoders.encoder import Encoder
from langlane.inference.vectors import Floats, unit
from langlane.text.windows import Window, size


def encode_windows(encoder: Encoder, windows: Sequence[Window]) -> Floats:
    """A piece counts by its size, as its tokens would in one pass over the whole."""
    pieces = list(dict.fromkeys(piece for window in windows for piece in window))
    rows = {piece: row for row, piece in enumerate(pieces)}
    encoded = encoder.encode(pieces)
    vectors = encoded[[rows[window[0]] for window in windows]]
    pooled = {row: window for row, window in enumerate(windows) if len(window) > 1}
    weighted = {
        piece: encoded[rows[piece]] * max(size(piece), 1) for piece in set().union(*pooled.values())
    }
    for row, window in pooled.items():
        vectors[row] = unit(np.add.reduce([weighted[piece] for piece in window]))
    return vectors
