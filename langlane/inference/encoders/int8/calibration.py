"""Measures what each matrix product is fed, on sample texts and on draws from the vocabulary."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np
import torch

from langlane.inference.encoders.int8.weights import Floats

_DRAWN_TOKENS = 4_000


class InputStatistics:
    """Each channel's range and mean, and the covariance, of one matrix product's input."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        width = linear.in_features
        self.low: Floats = np.full(width, np.inf)
        self.high: Floats = np.full(width, -np.inf)
        self._count = 0
        self._sum = np.zeros(width)
        self._products = np.zeros((width, width), np.float32)
        linear.register_forward_pre_hook(self._observe)

    def _observe(self, linear: torch.nn.Module, inputs: tuple[torch.Tensor]) -> None:
        rows = inputs[0].flatten(0, 1).numpy()
        self.low = np.minimum(self.low, rows.min(axis=0))
        self.high = np.maximum(self.high, rows.max(axis=0))
        self._count += len(rows)
        self._sum += rows.sum(axis=0)
        self._products += rows.T @ rows

    @property
    def mean(self) -> Floats:
        return self._sum / self._count

    @property
    def covariance(self) -> Floats:
        covariance: Floats = self._products / self._count - np.outer(self.mean, self.mean)
        return covariance


@dataclass(frozen=True)
class LayerStatistics:
    query_key_value: InputStatistics
    attention_output: InputStatistics
    expand: InputStatistics
    contract: InputStatistics


def sample_texts() -> tuple[list[str], list[str]]:
    """Texts to calibrate on, and others to check the result on."""
    lines = files(__package__).joinpath("samples.txt").read_text(encoding="utf-8").splitlines()
    return [line for row, line in enumerate(lines) if row % 3], lines[::3]


def drawn_sequences(frame: list[int], vocabulary_size: int, max_tokens: int) -> list[list[int]]:
    """Random tokens between the frame's ends, which reach scripts and lengths that samples miss."""
    random = np.random.default_rng(0)
    first, *_, last = frame
    lengths = (3, 4, 6, 10, 16, 32, 64, min(max_tokens, 512))
    sequences = []
    for length in (min(length, max_tokens) for length in lengths):
        shape = (max(1, _DRAWN_TOKENS // len(lengths) // length), length - 2)
        # Vocabularies list frequent tokens first, and cubing favours those.
        drawn = 5 + (vocabulary_size - 5) * random.random(shape) ** 3
        sequences += [[first, *row, last] for row in drawn.astype(int).tolist()]
    return sequences


def observe(network: Any, batches: Iterable[list[list[int]]]) -> list[LayerStatistics]:
    statistics = [
        LayerStatistics(
            query_key_value=InputStatistics(layer.attention.self.query),
            attention_output=InputStatistics(layer.attention.output.dense),
            expand=InputStatistics(layer.intermediate.dense),
            contract=InputStatistics(layer.output.dense),
        )
        for layer in network.encoder.layer
    ]
    with torch.inference_mode():
        for batch in batches:
            network(input_ids=torch.tensor(batch))
    return statistics
