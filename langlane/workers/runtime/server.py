"""A thread that serves one channel: it claims a batch in SQL, has its stage handle it, and settles
it."""

import logging
import queue
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING

from langlane.errors import LanglaneError, ServerError
from langlane.queues.channels import Channel
from langlane.storage.queue.claims import Claim, Job, Outcome, Retry
from langlane.storage.queue.jobs import SuspectAheadError
from langlane.workers.runtime.shadow_models import ShadowModels
from langlane.workers.stages.stage import Stage, Stopwatch

if TYPE_CHECKING:
    from langlane.workers.runtime.pool import WorkerPool

log = logging.getLogger(__name__)

OUTAGE_WAIT_S = 2.0
_STOP_CHECK_S = 0.5

# Requests to work a channel off. Each is answered with how many messages that came to.
Bell = queue.Queue[Future[int]]


class QueueServer(threading.Thread):
    def __init__(
        self, pool: WorkerPool, stage: Stage, models: ShadowModels, channel: Channel, bell: Bell
    ) -> None:
        # A daemon, since a hung model must not keep its process alive.
        super().__init__(name=f"langlane-{channel.name}", daemon=True)
        self.stage = stage
        self.busy = threading.Lock()
        self.claim: Claim | None = None
        self._pool = pool
        self._shadow_models = models
        self._channel = channel
        self._bell = bell
        self._stopwatch = Stopwatch(stage.clock)
        self._most_deaths = max(stage.deployment.settings.max_attempts, 2)

    @property
    def is_hung(self) -> bool:
        since = self._stopwatch.running_since
        timeout_s = self.stage.deployment.settings.batch_timeout_s
        return since is not None and time.monotonic() > since + timeout_s

    def run(self) -> None:
        while not self._pool.stopping.is_set():
            with suppress(queue.Empty):
                request = self._bell.get(timeout=_STOP_CHECK_S)
                with self.busy:
                    request.set_result(self._work_off())

    def _work_off(self) -> int:
        """Claims come from SQL, most urgent first, which merges small batches."""
        channel, handled = self._channel, 0
        try:
            while self._pool.is_open(channel) and (claim := self._take_and_work()):
                handled += len(claim.jobs)
                # A claim that finds nothing would hold up SQLite's other writers.
                if not self._pool.jobs.any_due(channel.queue, channel.priorities):
                    break
        except ServerError as error:
            log.warning("%s The %s queue goes on when it is back.", error, channel.queue)
        # Nothing may end this thread. The batch is taken back when its lease ends.
        except Exception as error:
            log.error("The %s worker failed with %s.", channel.queue, type(error).__name__)
        return handled

    def _take_and_work(self) -> Claim | None:
        gate, jobs, channel = self._pool.gate, self._pool.jobs, self._channel
        try:
            with gate.together():
                wary_of_deaths = self._most_deaths - 1
                return self._work(jobs.claim(channel.queue, channel.priorities, wary_of_deaths))
        except SuspectAheadError:
            # A message's last chance comes alone, so that it is not blamed for another's crash.
            with gate.alone():
                return self._work(jobs.claim(channel.queue, channel.priorities))

    def _work(self, claim: Claim | None) -> Claim | None:
        self.claim = claim
        try:
            while claim is not None:
                try:
                    self._finish(claim)
                    break
                except ServerError as error:
                    # Letting the lease run out would count against messages that are not to blame.
                    log.warning("%s The batch in hand waits for it.", error)
                    if self._pool.stopping.wait(OUTAGE_WAIT_S):
                        break
            return claim
        finally:
            self.claim = None

    def _finish(self, claim: Claim) -> None:
        stopwatch = self._stopwatch = Stopwatch(self.stage.clock)
        if claim.batches[0].deaths >= self._most_deaths:
            cause = f"The {claim.queue} worker died each time that it took this message."
            outcomes = {job.id: self.stage.give_up(job, cause) for job in claim.jobs}
        else:
            outcomes = self._handle(claim.jobs, stopwatch)
        self._pool.wake(self._pool.jobs.settle(claim, outcomes, stopwatch.elapsed_s))
        self._pool.progressed.set()

    def _handle(self, jobs: Sequence[Job], stopwatch: Stopwatch) -> dict[int, Outcome]:
        """Halve a failing batch until the message that breaks it is alone."""
        try:
            held = self._shadow_models.hold_back(jobs)
            return held | self.stage.handle([job for job in jobs if job.id not in held], stopwatch)
        except ServerError:
            raise
        except Exception as error:
            if len(jobs) == 1:
                return {jobs[0].id: self._after_failure(jobs[0], error)}
        half = len(jobs) // 2
        return self._handle(jobs[:half], stopwatch) | self._handle(jobs[half:], stopwatch)

    def _after_failure(self, job: Job, error: Exception) -> Outcome:
        settings = self.stage.deployment.settings
        # Another library's error may quote the message, so only its kind is passed on.
        cause = str(error)
        if not isinstance(error, LanglaneError):
            cause = f"The {self.stage.queue} worker failed with {type(error).__name__}."
        attempts = job.batch.attempts + 1
        if attempts >= settings.max_attempts:
            return self.stage.give_up(job, cause)
        log.warning("Message %d, attempt %d: %s", job.entry.message_id, attempts, cause)
        return Retry(settings.retry_delay_s * 2 ** (attempts - 1))
