"""The threads that serve some queues in one process, and the keeper of their leases."""

import logging
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pkgutil import resolve_name
from queue import Full
from typing import Self

from langlane.deployment import Deployment
from langlane.errors import HungError, ServerError, first_line
from langlane.lanes.table import QUEUES
from langlane.lanes.ways import used_queues
from langlane.messages import Queue
from langlane.queues.channels import Channel, channels_of
from langlane.storage.queue import workers
from langlane.storage.queue.batches import Arrival, Priority
from langlane.storage.queue.claims import Claim
from langlane.storage.queue.jobs import JobStore
from langlane.workers.runtime.gate import Gate
from langlane.workers.runtime.server import Bell, QueueServer
from langlane.workers.runtime.shadow_models import ShadowModels, policies_under_trial
from langlane.workers.stages.stage import Stage

log = logging.getLogger(__name__)

# Looking in SQL is how a pool finds retries, shadow runs, and all that Redis does not tell it of.
QUICK_SWEEP_S = 0.1
SLOW_SWEEP_S = 1.0
# After finding a live message in that way, it does not rely on Redis for so long.
DISTRUST_S = 30.0


class WorkerPool:
    """With `runs`, it touches only those runs' jobs."""

    def __init__(
        self, deployment: Deployment, queues: Iterable[Queue], runs: list[str] | None = None
    ) -> None:
        self.id = uuid.uuid4().hex[:6]
        self.jobs = JobStore(deployment.database, deployment.settings.lease_s, runs)
        self.progressed = threading.Event()
        self.stopping = threading.Event()
        self.gate = Gate()
        # Set where a Celery worker brings this pool its envelopes.
        self.is_consumed: Callable[[Channel], bool] | None = None
        self._deployment = deployment
        self._broker = deployment.broker
        self._obstacle: Exception | None = None
        self._stopped = threading.Event()
        self._adding = threading.Lock()
        self._stages: dict[Queue, Stage] = {}
        self._shadow_models: dict[Queue, ShadowModels] = {}
        # One that stands in for the length of a `classify` is no reason to open a trial.
        self._reports_models = False
        self._bells: dict[Channel, Bell] = {}
        self._servers: list[QueueServer] = []
        self._distrust_until = 0.0
        self._keeper = threading.Thread(target=self._keep, name="langlane-keeper", daemon=True)
        for queue in queues:
            self.add(queue)

    @property
    def queues(self) -> list[Queue]:
        return list(self._stages)

    @property
    def threads(self) -> int:
        return len(self._servers)

    def add(self, queue: Queue) -> None:
        with self._adding:
            if queue in self._stages:
                return
            stage = resolve_name(QUEUES[queue].stage)(self._deployment, queue)
            models = self._shadow_models[queue] = ShadowModels(stage)
            for channel in channels_of(queue):
                threads = QUEUES[queue].bulk_threads if channel.is_bulk else 1
                bell = self._bells[channel] = Bell(maxsize=threads)
                new = [QueueServer(self, stage, models, channel, bell) for _ in range(threads)]
                # Replaced whole, as is `_stages`, because another thread may be walking it.
                self._servers = self._servers + new
            self._stages = self._stages | {queue: stage}

    def warm_up(self) -> None:
        """Load what the active policies need, or raise why this process cannot serve them."""
        self._reports_models = True
        for policy in self._deployment.policies.active_by_task().values():
            for queue in sorted(used_queues(policy).intersection(self._stages)):
                if not QUEUES[queue].loads_on_demand:
                    self._stages[queue].warm_up(policy)

    def is_open(self, channel: Channel) -> bool:
        """`celery control cancel_consumer` closes one."""
        return not self.stopping.is_set() and (not self.is_consumed or self.is_consumed(channel))

    def ring(self, channel: Channel) -> Future[int] | None:
        """Have a thread work the channel off. None where enough are about to, or none can."""
        work: Future[int] = Future()
        with suppress(KeyError, Full):
            self._bells[channel].put_nowait(work)
            return work
        return None

    def wait_for(self, work: Future[int]) -> int:
        """How many messages it came to."""
        while not self._stopped.is_set():
            with suppress(TimeoutError):
                return work.result(QUICK_SWEEP_S)
        return 0

    def wake(self, arrivals: Sequence[Arrival]) -> None:
        if self._broker is not None:
            self._broker.publish(arrivals)
        if self.is_consumed is None:
            for arrival in arrivals:
                self.ring(Channel.of(arrival.queue, arrival.priority))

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
        self.stopping.set()
        try:
            if finish_batches:
                for server in self._servers:
                    with server.busy:
                        pass
        finally:
            self._stopped.set()
            if self._keeper.is_alive():
                self._keeper.join()
            with suppress(ServerError):
                for claim in self._claims():
                    self.jobs.release(claim)
                self._announce({})

    def _claims(self) -> list[Claim]:
        """Not those of a hung model, whose lease is left to end as if it had crashed."""
        return [claim for server in self._servers if (claim := server.claim) and not server.is_hung]

    def _keep(self) -> None:
        beat_s = self._deployment.settings.lease_s / 5
        next_beat, last_problem = 0.0, ""
        while not self._stopped.is_set():
            try:
                # First, so that this pool's router knows of this pool's models from the start.
                if time.monotonic() >= next_beat:
                    self._beat()
                    next_beat = time.monotonic() + beat_s
                for server in self._servers:
                    if server.ident is None:
                        server.start()
                self._sweep()
                last_problem = ""
            # Leases and sweeps depend on this thread, so nothing may end it.
            except Exception as error:
                if not isinstance(error, ServerError):
                    self._obstacle = error
                if str(error) != last_problem:
                    log.warning("%s Trying again.", first_line(error))
                last_problem = str(error)
            trusts_redis = self.is_consumed is not None and time.monotonic() > self._distrust_until
            self._stopped.wait(min(SLOW_SWEEP_S if trusts_redis else QUICK_SWEEP_S, beat_s))

    def _beat(self) -> None:
        if claims := self._claims():
            self.jobs.renew(claims)
        policies = policies_under_trial(self._deployment) if self._reports_models else ()
        served = filter(self._is_served, self._stages)
        self._announce({queue: self._shadow_models[queue].report(policies) for queue in served})
        self.jobs.recover()

    def _is_served(self, queue: Queue) -> bool:
        return self.is_consumed is None or any(map(self.is_consumed, channels_of(queue)))

    def _announce(self, queues: Mapping[Queue, Mapping[str, bool]]) -> None:
        if self.jobs.runs is None:
            name = f"{socket.gethostname()}:{os.getpid()}:{self.id}"
            deployment = self._deployment
            workers.announce(deployment.database, name, queues, deployment.settings.lease_s)

    def _sweep(self) -> None:
        if self.jobs.runs == [] or not self._servers:
            return
        left_to_others = {
            (queue, Priority.SHADOW)
            for queue in self._stages
            if self._shadow_models[queue].stands_back
        }
        for channel in {Channel.of(*place) for place in self.jobs.due_work() - left_to_others}:
            if self.is_open(channel) and self.ring(channel) and not channel.is_bulk:
                self._distrust_until = time.monotonic() + DISTRUST_S
