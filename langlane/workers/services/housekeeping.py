"""Erases what is past its retention, and drops what nothing reads any more."""

import time

from langlane.deployment import Deployment
from langlane.storage.evidence import trials
from langlane.storage.messages.erasing import erase_older
from langlane.storage.messages.runs import forget_abandoned_lists
from langlane.storage.metrics import histograms
from langlane.storage.metrics.traffic import DAY_S

EVERY_S = 3600.0
SCRUB_EVERY_S = 30.0


class Housekeeper:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._due_at = self._scrub_due_at = time.monotonic()

    def step(self) -> bool:
        is_due = time.monotonic() >= self._due_at
        if is_due:
            self._tidy()
            self._due_at = time.monotonic() + EVERY_S
        if is_due or time.monotonic() >= self._scrub_due_at:
            # A reader may have kept any process from clearing what it erased or replaced.
            self._deployment.database.scrub()
            self._scrub_due_at = time.monotonic() + SCRUB_EVERY_S
        return is_due

    def _tidy(self) -> None:
        database, days = self._deployment.database, self._deployment.settings.retention_days
        if days is not None:
            for task in self._deployment.policies.task_names():
                erase_older(database, task, days * DAY_S)
        forget_abandoned_lists(database)
        with database.write() as connection:
            histograms.prune(connection)
            trials.forget_texts_of_closed(connection)
