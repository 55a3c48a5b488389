"""Opens a trial of a new learned model whenever a language's labels have doubled."""

import logging
from collections import Counter
from typing import NamedTuple

from sqlalchemy import Connection

from langlane.deployment import Deployment
from langlane.evidence.auditing import open_trial
from langlane.languages import UNDETERMINED
from langlane.messages import Lane
from langlane.policies.policy import Policy
from langlane.storage.evidence import trials
from langlane.storage.evidence.trials import Challenger
from langlane.storage.policies import learning
from langlane.storage.queue.batches import database_time

log = logging.getLogger(__name__)

MIN_LABELS = 30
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
            awaited = learning.count_unfinished(connection, task, seen.at if seen else 0)
            rows = usable_rows(policy, learning.labelled_rows(connection, task))
            counts = Counter(
                row.language
                for row in rows
                if tries_all or policy.lane_for(row.language) is Lane.LEARNED
            )
            due = _due(connection, task, policy, counts)
        if due:
            options = last_options(deployment.policies, task)
            trained = Teacher(deployment, policy, rows, options).publish(task, due)
            with deployment.database.write() as connection:
                trials.hold_evidence(connection, task)
                if deployment.policies.serving(task, connection).policy.id != policy.id:
                    return True
                # Another monitor may have been quicker.
                for language in _due(connection, task, policy, counts):
                    challenger = Challenger(Lane.LEARNED, trained, counts[language])
                    if trained.way_id(language, Lane.LEARNED) != policy.way_id(language):
                        open_trial(connection, deployment.settings, serving, language, challenger)
            log.info(
                "Trying a model of %d labels on %s in task %s.", len(rows), ", ".join(due), task
            )
        self._seen[task] = _Seen(policy.id, (seen.at if seen else 0) if awaited else now, len(rows))
        return bool(due)


def _due(connection: Connection, task: str, policy: Policy, counts: Counter[str]) -> list[str]:
    tried = trials.training_labels(connection, task, policy)
    return [
        language
        for language, count in counts.most_common()
        if language != UNDETERMINED and count >= max(MIN_LABELS, 2 * tried.get(language, 0))
    ]
