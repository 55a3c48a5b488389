"""What every encoder offers."""

from collections.abc import Sequence
from typing import Protocol

from langlane.inference.vectors import Floats


class Encoder(Protocol):
    """Turns texts into unit vectors, one row each, in order. Threads may share one."""

    def encode(self, texts: Sequence[str]) -> Floats: ...

    def encode_labels(self, texts: Sequence[str]) -> Floats:
        """More exact than `encode` where it can be, and slower: keep the result."""
