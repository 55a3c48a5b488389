"""Labelled messages, in a discovery split and a test split."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from langlane.messages import Rejection
from langlane.policies.labels import Label

# The papers' own.
SEED = 20260817


def rank(seed: int, example_id: str) -> bytes:
    """An example's place in the order, which never depends on an outcome or on the file."""
    return hashlib.sha256(f"{seed}:{example_id}".encode()).digest()


class Split(StrEnum):
    DISCOVERY = "discovery"
    TEST = "test"


class Example(NamedTuple):
    # On parallel data, the versions of one sentence share an id.
    id: str
    # None where the router has to detect it.
    language: str | None
    text: str
    label: str


@dataclass(frozen=True)
class Dataset:
    name: str
    labels: tuple[Label, ...]
    # Called only when a split is needed, so that no test row is read before a policy is frozen.
    read: Callable[[Split], list[Example]]
    is_benchmark: bool
    # The rows that `replay` takes: the test split, or all of a file that names no split.
    replay_splits: Sequence[Split] = (Split.TEST,)
    credit: str | None = None
    # For a file, a sentence on which of its columns were taken.
    column_note: str | None = None
    rejected: Sequence[Rejection] = ()
    # The papers' check of their tiers: the languages that move, and to which tier.
    regrouping: Mapping[str, str] = field(default_factory=dict)
