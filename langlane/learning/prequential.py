"""Judges the learned lane on the rows that it learns from: each is predicted before it is learned.

That is evidence about the way of learning, not about the final fit on all rows.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from langlane.datasets.dataset import rank
from langlane.learning.teaching import Teacher
from langlane.storage.policies.learning import LabelledRow

# Where each block ends, as a share of the sentences. The first is the warm-up, which is not scored:
# an untrained model's losses would bury its later wins. `learn` reports on the last.
BLOCK_ENDS = (0.25, 0.4, 0.6, 0.8, 1.0)


def blocks(rows: Sequence[LabelledRow], seed: int) -> Iterator[tuple[list[int], list[int]]]:
    """The rows to train on, and those to score next. All versions of a sentence stay together."""
    keys = sorted(
        {row.key for row in rows if row.is_representative}, key=lambda key: rank(seed, key)
    )
    place = {key: index for index, key in enumerate(keys)}
    places = [place.get(row.key, -1) for row in rows]
    order = sorted(range(len(rows)), key=places.__getitem__)
    ends = [round(share * len(keys)) for share in BLOCK_ENDS]
    for start, end in pairwise(ends):
        known = [row for row in order if places[row] < start]
        block = [row for row in order if start <= places[row] < end and rows[row].is_representative]
        if known and block:
            yield known, block


def predict_ahead(teacher: Teacher, seed: int) -> dict[int, str]:
    """By row, in the order of scoring."""
    labels: dict[int, str] = {}
    for known, block in blocks(teacher.rows, seed):
        verdicts = teacher.predict(teacher.fit(known, calibrate=False), block)
        labels |= {row: verdict.label for row, verdict in zip(block, verdicts, strict=True)}
    return labels
