"""The app that `celery -A langlane` finds: for `inspect`, `control`, `events`, `flower` and
`worker`."""

import logging
import os
from functools import cache
from typing import Any

from celery import bootsteps
from celery.concurrency.thread import TaskPool

from langlane.deployment import Deployment
from langlane.errors import ConfigError, HungError
from langlane.queues.channels import CHANNELS
from langlane.settings import load_settings

log = logging.getLogger(__name__)


class PoolStep(bootsteps.StartStopStep):  # type: ignore[misc]
    """Has `celery -A langlane worker` serve the queues that it consumes."""

    requires = ("celery.worker.components:Pool", "celery.worker.components:Timer")

    def __init__(self, worker: Any, **_: Any) -> None:
        from langlane.workers.runtime.celery_worker import attach, queue_names
        from langlane.workers.runtime.pool import WorkerPool

        if not issubclass(worker.pool_cls, TaskPool):
            raise SystemExit("langlane's workers need the threads pool. Leave --pool out.")
        queues = worker.app.amqp.queues
        named = {CHANNELS[name].queue for name in queues.consume_from if name in CHANNELS}
        self._pool = WorkerPool(_deployment(), sorted(named))
        for name in queue_names(self._pool):
            queues.select_add(queues[name])
        attach(worker.app, self._pool, worker.concurrency)
        self._pool.warm_up()

    def start(self, worker: Any) -> None:
        self._pool.start()
        worker.timer.call_repeatedly(1.0, self._exit_if_hung)

    def stop(self, worker: Any) -> None:
        self._pool.stop(finish_batches=True)

    def terminate(self, worker: Any) -> None:
        self._pool.stop(finish_batches=False)

    def _exit_if_hung(self) -> None:
        try:
            self._pool.raise_if_hung()
        except HungError as error:
            log.critical("%s", error)
            # An orderly exit would wait for the model.
            os._exit(2)


@cache
def _deployment() -> Deployment:
    return Deployment(load_settings())


@cache
def _app() -> Any:
    if (broker := _deployment().broker) is None:
        raise ConfigError("Set LANGLANE_BROKER_URL. The embedded deployment uses no Celery.")
    app = broker.new_app()
    app.steps["worker"].add(PoolStep)
    return app


def __getattr__(name: str) -> Any:
    # Made on first use, so that importing this module needs no settings.
    if name == "app":
        return _app()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
