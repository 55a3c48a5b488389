"""A task's labels, and how a set of them is written."""

import re
from collections.abc import Iterable, Mapping, Sequence

from pydantic import Field

from langlane.messages import normalised
from langlane.policies.models import PolicyPart

NO_LABELS = "none"
SEPARATORS = re.compile(r"[,;|\n]")


class Label(PolicyPart):
    """`name` is what a result says. `text` is the English that messages are compared with."""

    format_1_fields = ("name", "text", "threshold")

    name: str = Field(min_length=1)
    text: str = Field(min_length=1)
    # In a multi-label task every label has one: the cosine from which it applies.
    threshold: float | None = Field(None, ge=-1, le=1)


def join_labels(names: Iterable[str]) -> str:
    """One spelling for each set, so that two lanes agree exactly when their whole sets do."""
    return ",".join(sorted(set(names))) or NO_LABELS


def split_labels(label: str, labels: Sequence[Label]) -> list[str]:
    if labels[0].threshold is None:
        return [label]
    return [] if label == NO_LABELS else label.split(",")


class LabelNames:
    """Reads a true label as a person wrote it."""

    def __init__(self, labels: Sequence[Label], renamed: Mapping[str, str] | None = None) -> None:
        names = dict(renamed or {}) | {label.name: label.name for label in labels}
        self._names = {normalised(written): name for written, name in names.items()}
        self._is_multi_label = labels[0].threshold is not None

    def read(self, written: str) -> str | None:
        """Its name today, whatever the letter case, or None if it is unknown."""
        if not self._is_multi_label:
            return self._names.get(normalised(written))
        parts = set(map(normalised, SEPARATORS.split(written))) - {"", NO_LABELS}
        return (
            join_labels(self._names[part] for part in parts)
            if parts <= self._names.keys()
            else None
        )
