"""The monitor: keeps trials up to date, raises alarms and makes proposals.

All its state is in SQL and each step is one transaction under the task's lock. So two monitors may
run at once, and one that is killed leaves nothing half done.
"""

import logging
from collections.abc import Collection

from sqlalchemy import Connection, exists, or_

from langlane.deployment import Deployment
from langlane.evidence import counting
from langlane.evidence.opening import open_trial, required_gain
from langlane.evidence.proposing import MONITOR, is_unweighed, propose
from langlane.storage.evidence import audits, trials
from langlane.storage.evidence.trials import Challenger, Trial
from langlane.storage.policies import policy_log
from langlane.storage.policies.policy_log import Action
from langlane.storage.queue.batches import database_time
from langlane.storage.queue.jobs import is_backlog_in_hand
from langlane.storage.schema.evidence_tables import pairs
from langlane.storage.schema.evidence_tables import trials as trial_rows

log = logging.getLogger(__name__)

_HAS_WORK = or_(
    trial_rows.c.changed_from.is_not(None),
    exists().where(pairs.c.trial_id == trial_rows.c.id, pairs.c.position.is_(None)),
)


class Monitor:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment

    def step(self) -> bool:
        """Do a bounded amount of work. Returns whether there was any."""
        worked = [self.step_task(task) for task in self._deployment.policies.active_by_task()]
        return any(worked)

    def step_task(self, task: str) -> bool:
        database = self._deployment.database
        with database.read() as connection:
            # Looked at without the lock, which on SQLite would hold up every worker.
            horizon = audits.whole_calls_before(connection, task)
            # No shadow run finishes while a backlog is being worked on.
            expects_pairs = not is_backlog_in_hand(connection)
            busy = [
                trial
                for trial in trials.open_trials(connection, task, _HAS_WORK)
                if trial.changed_from
                or (expects_pairs and counting.can_compare(connection, trial, horizon))
            ]
        worked = [self._move(task, trial.id) for trial in busy]
        with database.read() as connection:
            running = trials.open_trials(connection, task)
        if any(map(is_unweighed, running)):
            with database.write() as connection:
                trials.hold_evidence(connection, task)
                worked.append(propose(connection, self._deployment.policies, task))
        return any(worked)

    def count_labels(self, connection: Connection, task: str, trial_ids: Collection[int]) -> None:
        """Needs `hold_evidence`. Afterwards these trials miss no label of their pairs."""
        for trial in trials.open_trials(connection, task, trial_rows.c.id.in_(trial_ids)):
            while trial.changed_from is not None:
                self._count(connection, trial)

    def _move(self, task: str, trial_id: int) -> bool:
        with self._deployment.database.write() as connection:
            trials.hold_evidence(connection, task)
            for trial in trials.open_trials(connection, task, trial_rows.c.id == trial_id):
                policy = self._deployment.policies.get(trial.challenger_policy)
                horizon = audits.whole_calls_before(connection, task)
                audits.even_out_calls(connection, task, horizon)
                had_pairs = trial.compared > 0
                worked = counting.compare(connection, trial, horizon, policy) or bool(
                    trial.changed_from
                )
                if trial.compared > 0 and not had_pairs:
                    self._price(connection, trial)
                self._count(connection, trial)
                return worked
        return False

    def _price(self, connection: Connection, trial: Trial) -> None:
        """Both lanes have just run, perhaps for the first time. No pair is counted yet, so the
        trial's rule may still change."""
        settings = self._deployment.settings
        if settings.compute_price > 0:
            lanes = (trial.serving_lane, trial.challenger_lane)
            trial.delta = required_gain(connection, settings, trial.task, trial.language, lanes)

    def _count(self, connection: Connection, trial: Trial) -> None:
        if counting.count(connection, trial) and trial.alarmed_at is None:
            self._alarm(connection, trial)
        trial.save(connection)

    def _alarm(self, connection: Connection, trial: Trial) -> None:
        """The challenger has been winning of late, and the trial's long past would hide it."""
        same_way = trial_rows.c.challenger_way == trial.challenger_way
        alike = [
            t for t in trials.open_trials(connection, trial.task, same_way) if t.id != trial.id
        ]
        if any(each.crossed_at is not None for each in alike):
            return
        trial.alarmed_at = database_time(connection)
        trials.close(connection, [each for each in alike if each.log_e < 0])
        policies = self._deployment.policies
        serving = policies.serving(trial.task, connection)
        challenger = Challenger(
            trial.challenger_lane, policies.get(trial.challenger_policy), trial.training_labels
        )
        if trial.crossed_at is None:
            open_trial(connection, self._deployment.settings, serving, trial.language, challenger)
        note = f"{trial.language}: {trial.challenger_lane} beats {trial.serving_lane} of late"
        policy_log.log(connection, trial.task, MONITOR, Action.ALARM, serving.policy.id, note)
        log.warning("Drift alarm in task %s. %s.", trial.task, note)
