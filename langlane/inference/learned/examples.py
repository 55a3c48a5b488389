"""Labelled rows to train on, and their folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Examples:
    texts: Sequence[str]
    languages: Sequence[str]
    # (rows, labels). One True a row, unless the task is multi-label.
    targets: NDArray[np.bool_]
    # The versions of one sentence share a group, which no fold splits.
    groups: Sequence[str]
    # Unit vectors from the encoder.
    vectors: NDArray[np.float32]

    def take(self, rows: Sequence[int]) -> Examples:
        index = np.asarray(rows, dtype=np.intp)
        return Examples(
            texts=[self.texts[row] for row in rows],
            languages=[self.languages[row] for row in rows],
            targets=self.targets[index],
            groups=[self.groups[row] for row in rows],
            vectors=self.vectors[index],
        )

    def group_numbers(self) -> NDArray[np.intp]:
        numbers: dict[str, int] = {}
        return np.array([numbers.setdefault(group, len(numbers)) for group in self.groups])

    def folds(self, count: int) -> NDArray[np.intp]:
        """Each row's fold. Groups are dealt out label by label, so every fold sees every label."""
        groups = self.group_numbers()
        _, first_rows = np.unique(groups, return_index=True)
        rarity = 1 / self.targets.sum(axis=0).clip(min=1)
        rarest = (self.targets[first_rows] * rarity).argmax(axis=1)
        order = np.lexsort((np.random.default_rng(0).random(len(rarest)), rarest))
        folds: NDArray[np.int64] = (np.argsort(order) % count)[groups]
        return folds
