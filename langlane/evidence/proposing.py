"""Turns the trials that have crossed into one proposal."""

import logging
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, case, func, select

from langlane.policies.policy import Policy
from langlane.statistics.case import Case, Change, State, added_compute_s, make_case
from langlane.statistics.progress import OUTCOMES
from langlane.statistics.standing import Standing
from langlane.storage.evidence import proposals, review, trials
from langlane.storage.evidence.trials import Trial
from langlane.storage.metrics import traffic
from langlane.storage.policies import policy_log
from langlane.storage.policies.policy_log import Action
from langlane.storage.policies.store import PolicyStore, store_policy
from langlane.storage.schema.evidence_tables import pairs, sampled_texts

log = logging.getLogger(__name__)

MONITOR = "monitor"
# Weighing reads all of a trial's pairs, so it is repeated only when the labels grew by this much.
_REWEIGH_GROWTH = 1.1
_TRAFFIC_WINDOW_S = 30 * traffic.DAY_S


def standing(connection: Connection, trial: Trial) -> Standing:
    lanes, counts = (trial.serving_lane, trial.challenger_lane), trial.progress.counts
    its = Standing.of(
        trial.id, trial.language, lanes, trial.rule, counts, crossed=trial.crossed_at is not None
    )
    its.alarmed_at, its.to_review = trial.alarmed_at, review.count_unasked(connection, trial)
    return its


def is_unweighed(trial: Trial) -> bool:
    if trial.crossed_at is None or trial.changed_from is not None:
        return False
    return _known_rows(trial) > trial.weighed_at * _REWEIGH_GROWTH


def _known_rows(trial: Trial) -> int:
    return trial.progress.counts.rows - trial.progress.counts.missing


def propose(connection: Connection, policies: PolicyStore, task: str) -> bool:
    """Needs `hold_evidence`. Returns whether the trials were weighed."""
    running = trials.open_trials(connection, task)
    base, latest = policies.serving(task, connection).policy, proposals.latest(connection, task)
    is_current = latest is not None and latest.base == base.id and latest.state is not State.STALE
    resting = (
        {change.trial.id for change in latest.case.changes} if latest and is_current else set()
    )
    # A person's proposal is not pushed aside, and a trial that is being recounted is waited for.
    if latest is not None and latest.state is State.OPEN and latest.made_by != MONITOR:
        return False
    if any(trial.changed_from is not None and trial.id in resting for trial in running):
        return False
    crossed = [t for t in running if t.crossed_at is not None and t.changed_from is None]
    changes = best_changes(connection, task, crossed)
    its_case = case_for(connection, task, base, list(changes.values()))
    chosen = {change.trial.id for change in changes.values()}
    if not chosen:
        proposals.withdraw(connection, task, "its gain is negative once repeated texts are counted")
    elif latest is not None and chosen == resting:
        if latest.state is State.OPEN:
            proposals.refresh(connection, latest, its_case)
    else:
        policy = _next_policy(base, crossed, its_case, policies)
        store_policy(connection, task, policy)
        proposals.add(connection, task, policy.id, base.id, its_case, MONITOR)
        note = ", ".join(f"{code} to {each.trial.challenger}" for code, each in changes.items())
        policy_log.log(connection, task, MONITOR, Action.PROPOSE, policy.id, note)
        log.info("Proposal %s for task %s: %s.", policy.id, task, note)
    for trial in crossed:
        trial.weighed_at = _known_rows(trial)
        trial.save(connection)
    return True


def best_changes(connection: Connection, task: str, crossed: Sequence[Trial]) -> dict[str, Change]:
    """For each language, the challenger with the surest gain that repeated texts do not undo."""
    costs, changes = traffic.costs(connection, task), {}
    judged = [
        (standing(connection, trial), gain_with_repeats(connection, trial)) for trial in crossed
    ]
    for its, gain in sorted(judged, key=lambda both: _promise(both[0])):
        if gain >= its.least_gain:
            added_s = added_compute_s(costs, its.language, its.serving, its.challenger)
            changes[its.language] = Change(
                trial=its, gain_with_repeats=gain, added_compute_s=added_s
            )
    return changes


def case_for(
    connection: Connection,
    task: str,
    base: Policy,
    changes: Sequence[Change],
    otherwise: Mapping[str, float] | None = None,
) -> Case:
    """`otherwise` stands for the traffic of a task that has had none."""
    standings = [standing(connection, trial) for trial in trials.open_trials(connection, task)]
    recent = traffic.traffic(connection, task, _TRAFFIC_WINDOW_S) or otherwise or {}
    return make_case(base, changes, standings, recent, traffic.costs(connection, task))


def _promise(its: Standing) -> float:
    return its.estimate.low - its.delta if its.estimate else -1


def gain_with_repeats(connection: Connection, trial: Trial) -> float:
    outcome = case(dict(enumerate(OUTCOMES.tolist())), value=pairs.c.kind)
    copies = func.coalesce(sampled_texts.c.copies, 1)
    same_text = (sampled_texts.c.trial_id == trial.id) & (
        sampled_texts.c.text_key == pairs.c.text_key
    )
    query = (
        select(func.sum(outcome * copies), func.sum(copies))
        .select_from(pairs)
        .outerjoin(sampled_texts, same_text)
    )
    counted = (pairs.c.trial_id == trial.id) & (pairs.c.position <= trial.counted)
    gained, seen = connection.execute(query.where(counted)).one()
    return float(gained / seen) if seen else 0.0


def _next_policy(
    base: Policy, crossed: Sequence[Trial], case: Case, policies: PolicyStore
) -> Policy:
    winners, policy = {change.trial.id: change.trial for change in case.changes}, base
    for trial in crossed:
        if trial.id in winners and trial.crossing_counts is not None:
            source = f"trial {trial.id} on live messages"
            evidence = winners[trial.id].evidence(trial.crossing_counts, source)
            policy = policy.adopting(policies.get(trial.challenger_policy), evidence)
    return policy
