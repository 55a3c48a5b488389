"""Runs the workers of one process, and finds in SQL the work that the broker did not bring."""

import logging
import os
import socket
import threading
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Self

from langlane.deployment import Deployment
from langlane.errors import HungError, ServerError, first_line
from langlane.messages import Queue
from langlane.policies.policy import Policy
from langlane.queues.broker import Broker
from langlane.queues.channels import Channel, wake
from langlane.queues.consumer import Consumer
from langlane.storage.queue import workers
from langlane.storage.queue.batches import Arrival
from langlane.storage.queue.claims import Claim
from langlane.storage.queue.jobs import JobStore
from langlane.workers.runtime.gate import Gate
from langlane.workers.runtime.server import QueueServer
from langlane.workers.stages.classify import ClassifyStage
from langlane.workers.stages.learned import LearnedStage
from langlane.workers.stages.route import RouteStage
from langlane.workers.stages.stage import Stage
from langlane.workers.stages.translate import TranslateStage

log = logging.getLogger(__name__)

STAGES: dict[Queue, type[Stage]] = {
    Queue.ROUTE: RouteStage,
    Queue.DIRECT: ClassifyStage,
    Queue.TRANSLATE: TranslateStage,
    Queue.ENGLISH: ClassifyStage,
    Queue.LEARNED: LearnedStage,
}
# Without Redis, looking in SQL is the only way to hear of what another process enqueued.
EMBEDDED_SWEEP_S = 0.1
SHARED_SWEEP_S = 1.0
SWEEP_BATCHES = 64
# A consumer that is idle for so long while envelopes wait has lost its broker without noticing.
DEAF_S = 15.0


class WorkerPool:
    """Celery workers for each of `queues`. With `runs`, they touch only those runs' jobs."""

    def __init__(
        self, deployment: Deployment, queues: Iterable[Queue], runs: list[str] | None = None
    ) -> None:
        self.broker = deployment.shared_broker or Broker(None)
        self.jobs = JobStore(deployment.database, deployment.settings.lease_s, runs)
        self.progressed = threading.Event()
        self._deployment = deployment
        self._obstacle: Exception | None = None
        self._name = f"{socket.gethostname()}:{os.getpid()}:{uuid.uuid4().hex[:6]}"
        self._gate = Gate()
        self._stop = threading.Event()
        self._stopped = threading.Event()
        self._stages: dict[Queue, Stage] = {}
        self._servers: list[QueueServer] = []
        self._consumers: dict[QueueServer, Consumer] = {}
        # When each last had no work waiting for it, or was at work.
        self._content_at: dict[QueueServer, float] = {}
        self._keeper = threading.Thread(target=self._keep, name="langlane-keeper", daemon=True)
        for queue in queues:
            self.add(queue)

    def add(self, queue: Queue) -> None:
        if queue not in self._stages:
            stage = STAGES[queue](self._deployment, queue)
            channels = [Channel(queue, False), *[Channel(queue, True)] * stage.bulk_workers]
            # Replaced whole, because the keeper's thread may be walking them.
            self._stages = self._stages | {queue: stage}
            self._servers = self._servers + [
                QueueServer(
                    stage,
                    channel,
                    self.jobs,
                    self._forward,
                    partial(self._is_quiet, channel),
                    self._gate,
                    self._stop,
                )
                for channel in channels
            ]

    def warm_up(self, policy: Policy) -> None:
        for stage in self._stages.values():
            stage.warm_up(policy)

    def serves(self, queue: Queue) -> bool:
        return queue in self._stages

    def raise_if_hung(self) -> None:
        for server in self._servers:
            if server.is_hung:
                raise HungError(
                    f"The {server.stage.queue} worker's model took longer than batch_timeout_s."
                )

    def raise_if_stuck(self) -> None:
        """Raise, once, what keeps this pool's jobs from finishing."""
        self.raise_if_hung()
        for stage in self._stages.values():
            obstacle, stage.obstacle = stage.obstacle, None
            if obstacle is not None:
                raise obstacle
        obstacle, self._obstacle = self._obstacle, None
        if obstacle is not None:
            raise obstacle

    def start(self) -> Self:
        self._keeper.start()
        return self

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.stop(finish_batches=kind is None)

    def stop(self, *, finish_batches: bool) -> None:
        """Batches that are not finished are handed back."""
        self._stop.set()
        try:
            if finish_batches:
                for server in self._servers:
                    with server.busy:
                        pass
        finally:
            self._stopped.set()
            self._keeper.join()
            for consumer in self._consumers.values():
                consumer.stop()
            with suppress(ServerError):
                for claim in self._claims():
                    self.jobs.release(claim)
                self._announce(())

    def _claims(self) -> list[Claim]:
        """Not those of a hung model, whose lease is left to end as if it had crashed."""
        return [claim for server in self._servers if (claim := server.claim) and not server.is_hung]

    def _is_quiet(self, channel: Channel) -> bool:
        return self.broker.depth(channel.name) == 0

    def _forward(self, arrivals: list[Arrival]) -> None:
        heard = (each for each in arrivals if self.broker.is_shared or self.serves(each.queue))
        wake(self.broker, heard)
        self.progressed.set()

    def _keep(self) -> None:
        sweep_s = SHARED_SWEEP_S if self.broker.is_shared else EMBEDDED_SWEEP_S
        beat_s = self._deployment.settings.lease_s / 5
        next_beat, last_problem = 0.0, ""
        while not self._stopped.is_set():
            try:
                if time.monotonic() >= next_beat:
                    self._beat()
                    next_beat = time.monotonic() + beat_s
                self._start_consumers()
                self._sweep()
                last_problem = ""
            # Leases and sweeps depend on this thread, so nothing may end it.
            except Exception as error:
                if not isinstance(error, ServerError):
                    self._obstacle = error
                if str(error) != last_problem:
                    log.warning("%s Trying again.", first_line(error))
                last_problem = str(error)
            self._stopped.wait(min(sweep_s, beat_s))

    def _start_consumers(self) -> None:
        for server in self._servers:
            running = server in self._consumers and self._consumers[server].is_running
            if not running and not self._stop.is_set():
                if server in self._consumers:
                    self.broker.check()
                self._consumers[server] = Consumer(self.broker, server.channel.name, server.serve)
                server.served_at = time.monotonic()

    def _beat(self) -> None:
        if claims := self._claims():
            self.jobs.renew(claims)
        self._announce(self._stages)
        self.jobs.recover()

    def _announce(self, queues: Iterable[Queue]) -> None:
        if self.jobs.runs is None:
            deployment = self._deployment
            workers.announce(deployment.database, self._name, queues, deployment.settings.lease_s)

    def _sweep(self) -> None:
        """Publish due jobs again. Only an idle worker with an empty queue does, so that a
        backlog which is merely long is never multiplied."""
        if self._stop.is_set() or self.jobs.runs == [] or not self._servers:
            return
        waiting = {Channel.of(*place) for place in self.jobs.due_work()}
        for server in self._servers:
            channel, idle_s = server.channel, time.monotonic() - server.served_at
            if channel not in waiting or server.busy.locked() or idle_s < EMBEDDED_SWEEP_S:
                self._content_at[server] = time.monotonic()
                continue
            if self._is_quiet(channel):
                # A bulk worker goes on by itself once it is awake.
                most = 1 if channel.is_bulk else SWEEP_BATCHES
                self.broker.publish(
                    channel.name, self.jobs.due_ids(channel.queue, channel.priorities, most)
                )
            elif time.monotonic() > self._content_at.get(server, server.served_at) + DEAF_S:
                self._content_at[server] = time.monotonic()
                self._consumers[server].stop()
