"""Mends LaBSE's weakness with short label texts, by a matrix that leads to the direct encoder.

LaBSE was trained to match translations, so a sentence is far from the one word that names its
topic. The direct encoder was trained on paraphrases, and puts them near each other. A message's
vector is LaBSE's, joined to the bridge's guess of the direct encoder's. Labels are English, so
they get the direct encoder's real one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Self

import numpy as np
from safetensors.numpy import load, save

from langlane.inference.encoders.encoder import Encoder
from langlane.inference.vectors import Floats, products, unit

# Chosen on train and dev rows. Each is on a wide plateau.
_GUESS_IN_LABEL = 0.5
_CENTRING = 0.5
# Joined vectors have lower cosines. This brings a threshold near its meaning on the direct lane.
SCORE_SCALE = 1.1


@dataclass(frozen=True)
class Bridge:
    # (the direct encoder's width, LaBSE's)
    weights: Floats
    bias: Floats
    # Of the joined vectors of the text that it was fitted on.
    mean: Floats

    @classmethod
    def shipped(cls, name: str) -> Self:
        tensors = load(files(__package__).joinpath(f"{name}.safetensors").read_bytes())
        return cls(**{key: tensor.astype(np.float32) for key, tensor in tensors.items()})

    def to_bytes(self) -> bytes:
        return save({key: np.ascontiguousarray(its, np.float16) for key, its in vars(self).items()})

    def guess(self, vectors: Floats) -> Floats:
        return unit(products(vectors, self.weights) + self.bias)

    def joined(self, direct: Floats, wide: Floats) -> Floats:
        # What all texts share would favour the vaguest label.
        return unit(np.hstack([direct, wide]) - _CENTRING * self.mean)


class BridgedEncoder:
    """The direct encoder is opened only while labels are encoded."""

    def __init__(self, wide: Encoder, bridge: Bridge, open_direct: Callable[[], Encoder]) -> None:
        self._wide, self._bridge, self._open_direct = wide, bridge, open_direct

    def encode(self, texts: Sequence[str]) -> Floats:
        wide = self._wide.encode(texts)
        return self._bridge.joined(self._bridge.guess(wide), wide)

    def encode_labels(self, texts: Sequence[str]) -> Floats:
        direct = self._open_direct().encode_labels(texts)
        wide = self._wide.encode_labels(texts)
        return self._bridge.joined(direct + _GUESS_IN_LABEL * self._bridge.guess(wide), wide)
