"""Serves one queue: claims a batch in SQL, has its stage handle it, and settles it."""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from langlane.errors import LanglaneError, ServerError
from langlane.queues.channels import Channel
from langlane.storage.queue.batches import Arrival
from langlane.storage.queue.claims import Claim, Job, Outcome, Retry
from langlane.storage.queue.jobs import JobStore, SuspectAheadError
from langlane.workers.runtime.gate import Gate
from langlane.workers.stages.stage import Stage, Stopwatch

log = logging.getLogger(__name__)

OUTAGE_WAIT_S = 2.0


class QueueServer:
    def __init__(
        self,
        stage: Stage,
        channel: Channel,
        jobs: JobStore,
        on_settled: Callable[[list[Arrival]], None],
        is_last_envelope: Callable[[], bool],
        gate: Gate,
        stop: threading.Event,
    ) -> None:
        self.stage = stage
        self.channel = channel
        self.busy = threading.Lock()
        self.claim: Claim | None = None
        self.served_at = time.monotonic()
        self._stopwatch = Stopwatch(stage.clock)
        self._jobs = jobs
        self._on_settled = on_settled
        self._is_last_envelope = is_last_envelope
        self._gate = gate
        self._stop = stop
        self._most_deaths = max(stage.deployment.settings.max_attempts, 2)

    @property
    def is_hung(self) -> bool:
        since = self._stopwatch.running_since
        timeout_s = self.stage.deployment.settings.batch_timeout_s
        return since is not None and time.monotonic() > since + timeout_s

    def serve(self, envelope: list[int]) -> None:
        """Work until every batch in the envelope is taken, by this worker or another.

        Claims come from SQL, most urgent first, which merges small batches.
        """
        remaining = set(envelope)
        try:
            with self.busy:
                while remaining and not self._stop.is_set() and self._jobs.any_due(remaining):
                    if (claim := self._take_and_work()) is None:
                        return
                    remaining.difference_update(batch.id for batch in claim.batches)
                # A backlog may have no envelopes, so go on with it until one waits.
                while self.channel.is_bulk and not self._stop.is_set() and self._is_last_envelope():
                    if self._take_and_work() is None:
                        return
        except ServerError as error:
            log.warning("%s The %s queue goes on when it is back.", error, self.stage.queue)
        finally:
            self.served_at = time.monotonic()

    def _take_and_work(self) -> Claim | None:
        queue, priorities = self.channel.queue, self.channel.priorities
        try:
            with self._gate.together():
                return self._work(self._jobs.claim(queue, priorities, self._most_deaths - 1))
        except SuspectAheadError:
            # A message's last chance comes alone, so that it is not blamed for another's crash.
            with self._gate.alone():
                return self._work(self._jobs.claim(queue, priorities))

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
                    if self._stop.wait(OUTAGE_WAIT_S):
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
        self._on_settled(self._jobs.settle(claim, outcomes, stopwatch.elapsed_s))

    def _handle(self, jobs: Sequence[Job], stopwatch: Stopwatch) -> dict[int, Outcome]:
        """Halve a failing batch until the message that breaks it is alone."""
        try:
            return self.stage.handle(jobs, stopwatch)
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
