"""Which labels have too few examples to be left to the heads, which would bury them."""

import numpy as np

from langlane.inference.learned.examples import Examples
from langlane.inference.learned.model import OTHER_LANGUAGES, rows_by_language
from langlane.inference.learned.scores import decisions
from langlane.inference.vectors import Floats

ENOUGH_EXAMPLES = 5
# Where every label has few examples, none is at a disadvantage. A scarce one has less than this
# part of an even share.
PART_OF_EVEN_SHARE = 0.5
# A language with fewer rows for each label lacks labels by chance, and others make up for that.
LEAST_ROWS_A_LABEL = 2
# Each example lets the model overrule the zero-shot rule a little more.
FLOOR_PER_EXAMPLE = 0.01
# So does each even share of the rows that the rule takes from other labels. In a language that the
# encoder hardly knows, a few labels attract much of the traffic.
FLOOR_PER_SHARE_TAKEN = 0.03


def zero_shot_floors(
    examples: Examples, label_vectors: Floats, multi_label: bool
) -> dict[str, Floats]:
    """`LearnedModel.zero_shot_floors`. A language without a scarce label is left out."""
    everywhere = _floors(examples)
    floors = {OTHER_LANGUAGES: everywhere}
    is_taught = examples.targets.any(axis=0)
    for language, rows in rows_by_language(examples.languages):
        own = examples.take(rows.tolist())
        its = everywhere
        if len(set(own.groups)) >= LEAST_ROWS_A_LABEL * len(label_vectors):
            its = np.minimum(_floors(own), everywhere)
        if not multi_label:
            its = its + FLOOR_PER_SHARE_TAKEN * _shares_taken(own, label_vectors) * is_taught
        floors[language] = its
    return {language: its for language, its in floors.items() if np.isfinite(its).any()}


def _floors(examples: Examples) -> Floats:
    # The parts of a long row, and the versions of a sentence, are one example.
    groups = examples.group_numbers()
    counts = np.array([len(np.unique(groups[has_label])) for has_label in examples.targets.T])
    even_share = len(np.unique(groups)) / len(counts)
    is_scarce = counts < min(ENOUGH_EXAMPLES, PART_OF_EVEN_SHARE * even_share)
    return np.where(is_scarce, FLOOR_PER_EXAMPLE * counts, np.inf).astype(np.float32)


def _shares_taken(examples: Examples, label_vectors: Floats) -> Floats:
    is_taken = decisions(examples.vectors @ label_vectors.T, None) & ~examples.targets
    return np.asarray(is_taken.mean(axis=0) * len(label_vectors), np.float32)
