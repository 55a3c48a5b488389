"""The case for a proposal: what it would gain and cost, language by language."""

from collections.abc import Iterable, Mapping, Sequence

from pydantic import BaseModel

from langlane.messages import Lane
from langlane.policies.policy import Policy
from langlane.statistics.standing import FILE_TRIAL, Standing, audited_accuracy

# Measured seconds of compute for one message, by language and lane.
Costs = Mapping[tuple[str, Lane], float]


def added_compute_s(costs: Costs, language: str, before: Lane, after: Lane) -> float | None:
    """Unknown until both lanes have run on live messages of the language."""
    if (language, before) not in costs or (language, after) not in costs:
        return None
    return costs[language, after] - costs[language, before]


class Change(BaseModel):
    """One language's move."""

    trial: Standing
    # The gain where a text that came many times counts that often.
    gain_with_repeats: float
    added_compute_s: float | None = None

    @property
    def holds_with_repeats(self) -> bool:
        return self.gain_with_repeats >= self.trial.least_gain


class Outlook(BaseModel):
    """One language, before and after."""

    language: str
    traffic_share: float
    lane: tuple[Lane, Lane]
    accuracy: tuple[float | None, float | None]
    gain: float
    compute_s: tuple[float | None, float | None]


class Case(BaseModel):
    changes: list[Change] = []
    languages: list[Outlook] = []
    # Between the best and the worst served of the languages that have a figure, before and after.
    accuracy_gap: tuple[float | None, float | None] = (None, None)
    compute_gap_s: tuple[float | None, float | None] = (None, None)
    # For each message of the task's traffic.
    gain: float | None = None
    added_compute_s: float | None = None

    @property
    def trial_ids(self) -> list[int]:
        """Of the trials on live messages that it rests on."""
        return [change.trial.id for change in self.changes if change.trial.id != FILE_TRIAL]


def make_case(
    base: Policy,
    changes: Sequence[Change],
    standings: Iterable[Standing],
    traffic: Mapping[str, float],
    costs: Costs,
) -> Case:
    moves = {change.trial.language: _with_cost(change, costs) for change in changes}
    known = audited_accuracy(standings)
    total = sum(traffic.values()) or 1
    outlooks = []
    for language in sorted({*traffic, *moves}, key=lambda code: (-traffic.get(code, 0), code)):
        before = after = base.lane_for(language)
        accuracy, gain = (known.get(language), known.get(language)), 0.0
        if language in moves and (estimate := moves[language].trial.estimate) is not None:
            after, gain = moves[language].trial.challenger, estimate.gain
            accuracy = (estimate.serving_accuracy, estimate.challenger_accuracy)
        outlooks.append(
            Outlook(
                language=language,
                traffic_share=traffic.get(language, 0) / total,
                lane=(before, after),
                accuracy=accuracy,
                gain=gain,
                compute_s=(costs.get((language, before)), costs.get((language, after))),
            )
        )
    return Case(
        changes=list(moves.values()),
        languages=outlooks,
        accuracy_gap=_gaps([outlook.accuracy for outlook in outlooks]),
        compute_gap_s=_gaps([outlook.compute_s for outlook in outlooks]),
        gain=sum(outlook.traffic_share * outlook.gain for outlook in outlooks),
        added_compute_s=_mean_added_compute_s(outlooks, moves),
    )


def _with_cost(change: Change, costs: Costs) -> Change:
    trial = change.trial
    added_s = added_compute_s(costs, trial.language, trial.serving, trial.challenger)
    return change.model_copy(update={"added_compute_s": added_s})


def _mean_added_compute_s(outlooks: Sequence[Outlook], moves: Mapping[str, Change]) -> float | None:
    mean_s = 0.0
    for outlook in outlooks:
        if (change := moves.get(outlook.language)) is not None:
            if change.added_compute_s is None:
                return None
            mean_s += outlook.traffic_share * change.added_compute_s
    return mean_s


def _gaps(pairs: Sequence[tuple[float | None, float | None]]) -> tuple[float | None, float | None]:
    known = [(before, after) for before, after in pairs if before is not None and after is not None]
    if len(known) < 2:
        return None, None
    before, after = (max(values) - min(values) for values in zip(*known, strict=True))
    return before, after
