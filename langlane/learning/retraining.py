"""Trains a new model, and opens its trials, as labels come in."""

import logging
from collections import Counter
from typing import NamedTuple

from langlane.deployment import Deployment
from langlane.learning.doubling import doubled_languages, try_where_doubled
from langlane.messages import Lane
from langlane.storage.evidence import trials
from langlane.storage.policies import learning
from langlane.storage.queue.batches import database_time

log = logging.getLogger(__name__)

# Counting by language reads every label, so it waits until there are this many more.
_RECOUNT_GROWTH = 0.01


class _Seen(NamedTuple):
    policy_id: str
    at: float
    labels: int


class Retrainer:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._seen: dict[str, _Seen] = {}

    def step(self) -> bool:
        worked = [self._step_task(task) for task in self._deployment.policies.active_by_task()]
        return any(worked)

    def _step_task(self, task: str) -> bool:
        deployment = self._deployment
        serving = deployment.policies.serving(task)
        policy = serving.policy
        tries_all = Lane.LEARNED in deployment.settings.challengers
        if not (tries_all or policy.languages_on(Lane.LEARNED)):
            return False
        with deployment.database.read() as connection:
            now = database_time(connection)
            seen = self._seen.get(task)
            if seen is not None and seen.policy_id == policy.id:
                fresh = learning.labels_since(connection, task, seen.at)
                if fresh <= seen.labels * _RECOUNT_GROWTH:
                    return False
            from langlane.learning.teaching import Teacher, last_options, usable_rows

            # A label may come before its result, which has the language.
            since = seen.at if seen else 0.0
            awaited = learning.count_unfinished(connection, task, since)
            rows = usable_rows(policy, learning.labelled_rows(connection, task))
            counts = Counter(
                row.language
                for row in rows
                if tries_all or policy.lane_for(row.language) is Lane.LEARNED
            )
            due = doubled_languages(connection, serving, counts)
        if due:
            options = last_options(deployment.policies, task)
            trained = Teacher(deployment, policy, rows, options).publish(task, due)
            with deployment.database.write() as connection:
                trials.hold_evidence(connection, task)
                if deployment.policies.serving(task, connection).policy.id != policy.id:
                    return True
                # Another monitor may have been quicker.
                still = Counter({language: counts[language] for language in due})
                try_where_doubled(connection, deployment.settings, serving, trained, still)
            log.info(
                "Trying a model of %d labels on %s in task %s.", len(rows), ", ".join(due), task
            )
        self._seen[task] = _Seen(
            policy_id=policy.id, at=since if awaited else now, labels=len(rows)
        )
        return bool(due)
