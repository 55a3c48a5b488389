"""From the scores of a message's windows to its verdict."""

from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from langlane.inference.vectors import Floats
from langlane.messages import Verdict
from langlane.policies.labels import Label, join_labels, split_labels
from langlane.text.parts import Rival
from langlane.text.windows import Window, Windows

# What a rival's score loses for each unit of its gap.
_HANDICAP = 0.2
_CLOSE_SCORE = 0.05
# Under this, a line fits no label, however poorly the chosen one does.
_FITTING_SCORE = 0.35


def classify_windows(
    messages: Sequence[Windows],
    labels: Sequence[Label],
    classify: Callable[[list[Window], list[int]], list[Verdict]],
) -> list[Verdict]:
    """A verdict for each message. `classify` gets all their windows, and whose each one is."""
    every = [[*each.windows, *((rival.text,) for rival in each.rivals)] for each in messages]
    windows = [window for its in every for window in its]
    owners = [row for row, its in enumerate(every) for _ in its]
    found = iter(classify(windows, owners))
    merged = []
    for message in messages:
        its = list(islice(found, len(message.windows)))
        verdict = its[0] if len(its) == 1 else _strongest(its, labels)
        if message.rivals:
            verdict = _contested(
                verdict, [(rival, next(found)) for rival in message.rivals], labels
            )
        merged.append(verdict._replace(needs_review=True) if message.is_doubtful else verdict)
    return merged


def _contested(
    chosen: Verdict, rivals: Sequence[tuple[Rival, Verdict]], labels: Sequence[Label]
) -> Verdict:
    """A line that was passed over wins if it fits a label far better. A person should look where
    one changed the label, or came close with another."""
    score = chosen.top[0][1]
    winners = [
        its
        for rival, its in rivals
        if not rival.gap or its.top[0][1] - _HANDICAP * rival.gap > score
    ]
    verdict = _strongest([chosen, *winners], labels) if winners else chosen
    given = set(split_labels(chosen.label, labels))
    close = (
        its
        for rival, its in rivals
        if rival.is_close and its.top[0][1] > max(score - _CLOSE_SCORE, _FITTING_SCORE)
    )
    if all(given.issuperset(split_labels(its.label, labels)) for its in (verdict, *close)):
        return verdict
    return verdict._replace(needs_review=True)


def _strongest(windows: Sequence[Verdict], labels: Sequence[Label]) -> Verdict:
    """Each label counts with its best window, so one request outweighs any amount of small talk."""
    best = max(windows, key=lambda window: window.top[0][1])
    scores: dict[str, float] = {}
    for name, score in sorted((each for w in windows for each in w.top), key=lambda each: -each[1]):
        scores.setdefault(name, score)
    best = best._replace(top=list(scores.items())[: len(best.top)])
    if labels[0].threshold is None:
        return best
    names = {name for window in windows for name in split_labels(window.label, labels)}
    return best._replace(label=join_labels(label.name for label in labels if label.name in names))


def verdicts(
    scores: Floats,
    labels: Sequence[Label],
    thresholds: NDArray[np.floating],
    floor: float | None,
    top_count: int,
) -> list[Verdict]:
    """A message whose best score is under `floor` is out of scope. `thresholds` are for a
    multi-label task."""
    if not np.isfinite(scores).all():
        raise FloatingPointError
    names = [label.name for label in labels]
    best = np.argsort(-scores, axis=1, kind="stable")[:, :top_count]
    rounded = np.take_along_axis(scores, best, axis=1).astype(float).round(4)
    found = []
    for row, (indexes, values) in enumerate(zip(best.tolist(), rounded.tolist(), strict=True)):
        top = [(names[index], value) for index, value in zip(indexes, values, strict=True)]
        label = top[0][0]
        if labels[0].threshold is not None:
            label = join_labels(names[index] for index in np.flatnonzero(scores[row] >= thresholds))
        is_out = floor is not None and values[0] < floor
        found.append(
            Verdict(label=label, score=values[0], top=top, needs_review=is_out, out_of_scope=is_out)
        )
    return found
