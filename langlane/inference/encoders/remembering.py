"""An encoder that encodes each text once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from langlane.inference.encoders.encoder import Encoder


class RememberingEncoder:
    """It keeps every vector, so it must be short-lived."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._vectors: dict[str, NDArray[np.float32]] = {}

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        if new := list(dict.fromkeys(text for text in texts if text not in self._vectors)):
            self._vectors.update(zip(new, self._encoder.encode(new), strict=True))
        return np.stack([self._vectors[text] for text in texts])

    def encode_labels(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._encoder.encode_labels(texts)
