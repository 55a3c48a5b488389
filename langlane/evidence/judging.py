"""Where trials stand, and which changes to a policy they support.

A trial runs on live messages or, for `learn`, on labelled rows. Both are judged alike.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from langlane.lanes.ways import adopting
from langlane.messages import Lane
from langlane.policies.policy import Evidence, Policy
from langlane.statistics.case import Case, Change, make_case
from langlane.statistics.progress import OUTCOMES, Counts, Kind, Progress, Rule, advance
from langlane.statistics.standing import FILE_TRIAL, Standing
from langlane.storage.evidence import review, trials
from langlane.storage.evidence.pairs import gain_with_repeats
from langlane.storage.evidence.trials import Challenger, Trial
from langlane.storage.metrics import traffic
from langlane.storage.policies.store import PolicyStore

_TRAFFIC_WINDOW_S = 30 * traffic.DAY_S


class Weighing(NamedTuple):
    """What a trial says of its challenger."""

    change: Change
    challenger: Policy
    # None until the trial crosses.
    evidence: Evidence | None


class LabelledPairs(NamedTuple):
    """One language's labelled rows, in the order of their trial."""

    language: str
    serving_lane: Lane
    kinds: list[Kind]
    # How often each row's text came.
    copies: list[int]


def standing(connection: Connection, trial: Trial) -> Standing:
    lanes, counts = (trial.serving_lane, trial.challenger_lane), trial.progress.counts
    its = Standing.of(
        trial.id, trial.language, lanes, trial.rule, counts, crossed=trial.crossed_at is not None
    )
    its.alarmed_at, its.to_review = trial.alarmed_at, review.count_unasked(connection, trial)
    return its


def standings(connection: Connection, task: str) -> list[Standing]:
    return [standing(connection, trial) for trial in trials.open_trials(connection, task)]


def weigh_trial(connection: Connection, policies: PolicyStore, trial: Trial) -> Weighing:
    its, crossing = standing(connection, trial), trial.crossing_counts
    return Weighing(
        change=Change(trial=its, gain_with_repeats=gain_with_repeats(connection, trial)),
        challenger=policies.get(trial.challenger_policy),
        evidence=its.evidence(crossing, f"trial {trial.id} on live messages") if crossing else None,
    )


def weigh_rows(rows: LabelledPairs, challenger: Challenger, rule: Rule) -> Weighing:
    kinds, lanes = np.array(rows.kinds, np.int8), (rows.serving_lane, challenger.lane)
    progress, crossing, _ = advance(Progress(), kinds, rule)
    its = Standing.of(
        FILE_TRIAL, rows.language, lanes, rule, progress.counts, crossed=crossing is not None
    )
    evidence = None
    if crossing is not None:
        at_crossing = Counts().plus(kinds[: crossing + 1])
        evidence = its.evidence(at_crossing, "rows predicted before they were learned")
    gain = float(np.average(OUTCOMES[kinds], weights=rows.copies))
    return Weighing(
        change=Change(trial=its, gain_with_repeats=gain),
        challenger=challenger.policy,
        evidence=evidence,
    )


def judge(base: Policy, weighed: Iterable[Weighing]) -> tuple[Policy, list[Change]]:
    """The next policy. Each language takes the challenger with the surest gain, of those that have
    crossed and whose gain repeated texts do not undo."""
    proven = [
        (change, challenger, evidence)
        for change, challenger, evidence in weighed
        if evidence is not None and change.holds_with_repeats
    ]
    surest = {
        change.trial.language: change
        for change in sorted((change for change, _, _ in proven), key=_sure_gain)
    }
    policy, changes = base, []
    for change, challenger, evidence in proven:
        if change is surest[evidence.language]:
            policy = adopting(policy, challenger, evidence)
            changes.append(change)
    return policy, changes


def case_for(
    connection: Connection,
    task: str,
    base: Policy,
    changes: Sequence[Change],
    otherwise: Mapping[str, float] | None = None,
) -> Case:
    """`otherwise` stands for the traffic of a task that has had none."""
    recent = traffic.traffic(connection, task, _TRAFFIC_WINDOW_S) or otherwise or {}
    costs = traffic.costs(connection, task)
    return make_case(base, changes, standings(connection, task), recent, costs)


def _sure_gain(change: Change) -> float:
    trial = change.trial
    return trial.estimate.low - trial.delta if trial.estimate else -1
