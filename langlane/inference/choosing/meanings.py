"""Tells filler from requests and offences, by a line's nearness to example sentences."""

import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from langlane.inference.encoders.encoder import Encoder
from langlane.inference.vectors import Floats, products, rbf_kernel

# Of the kernel ridge regression.
_SHARPNESS = 3.0
_RIDGE = 0.3
# Between the examples under the default encoder. Other encoders' distances are scaled to match.
_USUAL_DISTANCE = 0.83
# A label this near to an example of an offence, and nearer to nothing else, is one.
_NEAR = 0.6


class Meaning(NamedTuple):
    # About -1 for filler, and 1 for a request or an offence.
    substance: float
    # About 1 for an offence, and 0 for all else.
    offence: float
    # Cosines with the nearest example of filler, and with the nearest of the task's labels.
    filler: float
    label: float


class Meanings:
    """The task's labels count as requests, so that a line about them is never plain filler."""

    def __init__(self, encoder: Encoder, prototypes: Floats) -> None:
        filler, requests, offences = map(_examples, ("filler", "requests", "offences"))
        examples = encoder.encode([*filler, *requests, *offences])
        self._known = np.vstack([examples, prototypes])
        self._filler, self._labels = slice(len(filler)), slice(len(examples), None)
        self._scale = _USUAL_DISTANCE / (1 - float(products(examples, examples).mean()))
        offending = slice(len(examples) - len(offences), len(examples))
        to_labels = self._nearness(prototypes)[:, : len(examples)]
        is_offence = to_labels[:, offending].max(axis=1) >= np.maximum(
            to_labels[:, : offending.start].max(axis=1), _NEAR
        )
        # Whether any of the task's labels is a kind of abuse or spam.
        self.moderates = bool(is_offence.any())
        targets = np.zeros((len(self._known), 2))
        targets[:, 0], targets[self._filler, 0] = 1, -1
        targets[offending, 1], targets[self._labels, 1] = 1, is_offence
        kernel = rbf_kernel(self._nearness(self._known), _SHARPNESS)
        ridge = _RIDGE * np.eye(len(kernel))
        self._weights = np.linalg.solve(kernel + ridge, targets).T.astype(np.float32)

    def of(self, vectors: Floats) -> list[Meaning]:
        nearness = self._nearness(vectors)
        fitted = products(rbf_kernel(nearness, _SHARPNESS), self._weights).tolist()
        fillers = nearness[:, self._filler].max(axis=1).tolist()
        labels = nearness[:, self._labels].max(axis=1).tolist()
        return [
            Meaning(substance=substance, offence=offence, filler=filler, label=label)
            for (substance, offence), filler, label in zip(fitted, fillers, labels, strict=True)
        ]

    def _nearness(self, vectors: Floats) -> Floats:
        return 1 - (1 - products(vectors, self._known)) * self._scale


@cache
def _examples(kind: str) -> Sequence[str]:
    groups = tomllib.loads(files(__package__).joinpath("examples.toml").read_text(encoding="utf-8"))
    return [line for group in groups[kind].values() for line in group.splitlines()]
