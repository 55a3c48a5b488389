"""Turns the trials that have crossed into one proposal."""

import logging

from sqlalchemy import Connection

from langlane.evidence.judging import case_for, judge, weigh_trial
from langlane.storage.evidence import proposals, trials
from langlane.storage.evidence.proposals import State
from langlane.storage.evidence.trials import Trial
from langlane.storage.policies import policy_log
from langlane.storage.policies.policy_log import Action
from langlane.storage.policies.store import PolicyStore, store_policy

log = logging.getLogger(__name__)

MONITOR = "monitor"
# Weighing reads all of a trial's pairs, so it is repeated only when the labels grew by this much.
_REWEIGH_GROWTH = 1.1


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
    policy, changes = judge(base, [weigh_trial(connection, policies, trial) for trial in crossed])
    its_case = case_for(connection, task, base, changes)
    chosen = {change.trial.id for change in changes}
    if not chosen:
        proposals.withdraw(connection, task, "its gain is negative once repeated texts are counted")
    elif latest is not None and chosen == resting:
        if latest.state is State.OPEN:
            proposals.refresh(connection, latest, its_case)
    else:
        store_policy(connection, task, policy)
        proposals.add(connection, task, policy.id, base.id, its_case, MONITOR)
        note = ", ".join(f"{each.trial.language} to {each.trial.challenger}" for each in changes)
        policy_log.log(connection, task, MONITOR, Action.PROPOSE, policy.id, note)
        log.info("Proposal %s for task %s: %s.", policy.id, task, note)
    for trial in crossed:
        trial.weighed_at = _known_rows(trial)
        trial.save(connection)
    return True
