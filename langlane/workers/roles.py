"""The roles of `langlane worker`, and the loop of a process that plays some of them."""

import logging
import threading
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack, closing, suppress

from langlane.deployment import Deployment
from langlane.errors import BacklogError, ConfigError, ServerError
from langlane.evidence.monitor import Monitor
from langlane.learning.retraining import Retrainer
from langlane.messages import Queue
from langlane.queues.streams import Stream, open_stream
from langlane.settings import Settings
from langlane.storage.queue import workers
from langlane.workers.runtime.pool import WorkerPool
from langlane.workers.services.housekeeping import Housekeeper
from langlane.workers.services.service import Service
from langlane.workers.services.streaming import Ingestor, ResultPublisher
from langlane.workers.services.webhooks import WebhookSender

log = logging.getLogger(__name__)

ROLES = {"router" if queue is Queue.ROUTE else queue.value: queue for queue in Queue}
MONITOR_IDLE_S = 0.5
STREAM_IDLE_S = 0.05
WEBHOOK_IDLE_S = 0.2
DRAIN_CHECK_S = 0.1
# How long a draining worker waits for the workers before it to start.
FEEDER_START_S = 10.0


def _services(deployment: Deployment, roles: Collection[str], stack: ExitStack) -> list[Service]:
    settings, services = deployment.settings, []
    if "ingest" in roles:
        deployment.policies.active(settings.task)

        def connect(queue: str) -> Stream:
            stream = stack.enter_context(closing(open_stream(settings.ingest_url, queue)))
            stream.depth()
            return stream

        steps = {"ingest": Ingestor(deployment, connect(settings.ingest_queue)).step}
        if settings.results_queue is not None:
            steps["publisher"] = ResultPublisher(deployment, connect(settings.results_queue)).step
        services += [Service(title, step, STREAM_IDLE_S) for title, step in steps.items()]
    if "monitor" in roles:
        steps = {
            "monitor": Monitor(deployment).step,
            "trainer": Retrainer(deployment).step,
            "housekeeper": Housekeeper(deployment).step,
        }
        services += [Service(title, step, MONITOR_IDLE_S) for title, step in steps.items()]
    if "webhooks" in roles:
        services.append(Service("webhook sender", WebhookSender(deployment).step, WEBHOOK_IDLE_S))
    return services


def _named(roles: Iterable[str], settings: Settings) -> list[str]:
    names, known = {role.lower() for role in roles}, ["ingest", *ROLES, "monitor", "webhooks"]
    if unknown := sorted(names.difference(known, ["all"])):
        raise ConfigError(f"Unknown role {unknown[0]!r}. The roles are: {', '.join(known)}, all.")
    if "all" in names:
        names.update(role for role in known if role != "ingest" or settings.ingest_url)
    return [role for role in known if role in names]


def work(deployment: Deployment, roles: Sequence[str], drain: bool, stop: threading.Event) -> None:
    names = _named(roles, deployment.settings)
    pool = WorkerPool(deployment, [ROLES[role] for role in names if role in ROLES])
    pool.warm_up()
    with ExitStack() as running:
        if deployment.broker is None:
            deployment.local_pools.append(pool.wake)
            running.callback(deployment.local_pools.remove, pool.wake)
        else:
            from langlane.workers.runtime.celery_worker import CeleryWorker

            running.enter_context(CeleryWorker(deployment.broker, pool, roles, stop))
        running.enter_context(pool)
        services = _services(deployment, names, running)
        for service in services:
            running.enter_context(service)
        log.info("Serving %s", ", ".join(names))
        feeders = _feeders(deployment.settings, names)
        patient_until = time.monotonic() + FEEDER_START_S
        while not stop.wait(DRAIN_CHECK_S):
            pool.raise_if_hung()
            # The pool reports an outage, and the work is still there afterwards.
            with suppress(ServerError, BacklogError):
                if drain:
                    awaited = feeders
                    if time.monotonic() > patient_until:
                        awaited = feeders.intersection(workers.living(deployment.database))
                    if _is_drained(pool, awaited, services):
                        return


def _feeders(settings: Settings, roles: Collection[str]) -> set[Queue]:
    """Any queue may pass a job to any lane, by a fallback or once its language is corrected."""
    follows_lanes = (
        any(ROLES.get(role, Queue.ROUTE) is not Queue.ROUTE for role in roles)
        or "monitor" in roles
        or ("ingest" in roles and settings.results_queue)
    )
    return set(Queue) if follows_lanes else set()


def _is_drained(pool: WorkerPool, feeders: set[Queue], services: Sequence[Service]) -> bool:
    pool.raise_if_stuck()
    # Twice, since a service may add work while the queues are looked at.
    for _ in range(2):
        if pool.jobs.any_on(feeders.union(pool.queues)) or any(each.step() for each in services):
            return False
    return True
