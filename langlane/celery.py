"""The app that `celery -A langlane` finds: for `inspect`, `control`, `events`, `flower` and
`worker`."""

import logging
import os
import threading
import time
from functools import cache
from typing import Any

from celery import bootsteps, signals
from celery.concurrency.thread import TaskPool

from langlane.deployment import Deployment
from langlane.errors import HungError
from langlane.messages import Queue
from langlane.queues.broker import IDLE_QUEUE
from langlane.queues.channels import CHANNELS
from langlane.settings import load_settings

log = logging.getLogger(__name__)

SHUTDOWN_PATIENCE_S = 5.0


class PoolStep(bootsteps.StartStopStep):  # type: ignore[misc]
    """Has `celery -A langlane worker` serve the queues that it consumes."""

    requires = ("celery.worker.components:Pool",)

    def __init__(self, worker: Any, **_: Any) -> None:
        from langlane.workers.runtime.celery_worker import attach, queue_names
        from langlane.workers.runtime.pool import WorkerPool

        if not issubclass(worker.pool_cls, TaskPool):
            raise SystemExit("langlane's workers need the threads pool. Leave --pool out.")
        worker.options.update(without_gossip=True, without_mingle=True)
        self._leaving = threading.Event()
        queues = worker.app.amqp.queues
        if unknown := sorted(queues.consume_from.keys() - {IDLE_QUEUE, *CHANNELS}):
            raise SystemExit(f"Unknown queue {unknown[0]!r}. The queues are: {', '.join(Queue)}.")
        named = {CHANNELS[name].queue for name in queues.consume_from if name in CHANNELS}
        self._pool = WorkerPool(_deployment(), sorted(named))
        for name in queue_names(self._pool):
            queues.select_add(queues[name])
        attach(worker.app, self._pool, worker.concurrency)
        self._pool.warm_up()

    def start(self, worker: Any) -> None:
        self._pool.start()
        signals.worker_shutting_down.connect(lambda **_: self._leaving.set(), weak=False)
        threading.Thread(target=self._watch, daemon=True).start()

    def stop(self, worker: Any) -> None:
        self._pool.stop(finish_batches=True)

    def terminate(self, worker: Any) -> None:
        self._pool.stop(finish_batches=False)

    def _watch(self) -> None:
        """Ends the process where Celery would wait for ever: on a hung model or a frozen Redis."""
        try:
            while not self._leaving.wait(1.0):
                self._pool.raise_if_hung()
        except HungError as error:
            log.critical("%s", error)
            os._exit(2)
        self._pool.stop(finish_batches=True)
        time.sleep(SHUTDOWN_PATIENCE_S)
        os._exit(0)


@cache
def _deployment() -> Deployment:
    return Deployment(load_settings())


@cache
def _app() -> Any:
    if (broker := _deployment().broker) is None:
        # Celery would print any other error with its traceback.
        raise SystemExit("Set LANGLANE_BROKER_URL. The embedded deployment uses no Celery.")
    app = broker.new_app()
    app.steps["worker"].add(PoolStep)
    return app


def __getattr__(name: str) -> Any:
    # Made on first use, so that importing this module needs no settings.
    if name == "app":
        return _app()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
