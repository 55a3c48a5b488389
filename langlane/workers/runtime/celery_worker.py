"""Makes a pool one Celery worker, which hears envelopes and answers `celery -A langlane`."""

import logging
import socket
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Self

from celery.concurrency.thread import TaskPool
from celery.exceptions import WorkerShutdown
from celery.result import task_join_will_block

from langlane.errors import ServerError
from langlane.queues.broker import IDLE_QUEUE, SERVE_TASK, Broker
from langlane.queues.channels import CHANNELS, channels_of
from langlane.workers.runtime.pool import WorkerPool

log = logging.getLogger(__name__)

RETRY_S = 1.0
STOP_S = 1.5


def attach(app: Any, pool: WorkerPool, concurrency: int) -> None:
    """The task hands its channel to the pool's own threads, which also work while Redis does not.
    It lasts while they work, and returns how many messages they handled."""
    # One of Celery's threads stays free, to take the next envelope at once.
    spare_threads = threading.Semaphore(concurrency - 1)

    def serve(task: Any, batch_id: int) -> int:
        channel = CHANNELS[task.request.delivery_info["routing_key"]]
        # `celery control add_consumer` may have named a new queue.
        pool.add(channel.queue)
        if (work := pool.ring(channel)) is None or not spare_threads.acquire(blocking=False):
            return 0
        try:
            return pool.wait_for(work)
        finally:
            spare_threads.release()

    app.task(serve, name=SERVE_TASK, bind=True, shared=False, lazy=False)
    pool.is_consumed = lambda channel: channel.name in app.amqp.queues.consume_from


def queue_names(pool: WorkerPool) -> list[str]:
    return [channel.name for queue in pool.queues for channel in channels_of(queue)] or [IDLE_QUEUE]


class _GuestThreads(TaskPool):  # type: ignore[misc]
    """The `threads` pool, for a process whose default Celery app may be another program's."""

    @property
    def task_join_will_block(self) -> bool:
        """Celery sets this for the whole process, so it stays what it was."""
        return bool(task_join_will_block())

    def on_apply(self, target: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        def in_own_app(*its_arguments: Any, **its_options: Any) -> Any:
            self.app.set_current()
            return target(*its_arguments, **its_options)

        return super().on_apply(in_own_app, *arguments, **options)


class CeleryWorker:
    """Runs in a thread, and leaves signals and logging to the process. `celery control shutdown`
    sets `stop`."""

    def __init__(
        self, broker: Broker, pool: WorkerPool, roles: Iterable[str], stop: threading.Event
    ) -> None:
        self._broker, self._app = broker, broker.new_app()
        self._stop, self._left = stop, threading.Event()
        self._name = f"{'-'.join(roles)}.{pool.id}@{socket.gethostname()}"
        self._queues, self._concurrency = queue_names(pool), 2 * pool.threads + 1
        attach(self._app, pool, self._concurrency)
        self._controller = self._new_controller()
        self._thread = threading.Thread(target=self._run, name="langlane-celery", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._left.set()
        self._controller.consumer.call_soon(_shut_down)
        threading.Thread(target=self._nudge, daemon=True).start()
        self._thread.join(STOP_S)

    def _new_controller(self) -> Any:
        return self._app.WorkController(
            hostname=self._name,
            queues=self._queues,
            pool_cls=_GuestThreads,
            concurrency=self._concurrency,
            # Celery's event loop is one for the whole process, and cannot be started twice.
            use_eventloop=False,
            without_mingle=True,
            without_gossip=True,
        )

    def _run(self) -> None:
        self._app.set_current()
        while self._await_redis():
            self._controller.start()
            if self._controller.exitcode == 0:
                if not self._left.is_set():
                    self._stop.set()
                return
            self._controller = self._new_controller()
            self._left.wait(RETRY_S)

    def _await_redis(self) -> bool:
        """Celery would wait too, but its errors may repeat a password that a server quotes."""
        reported = ""
        while not self._left.is_set():
            try:
                self._broker.check()
                return True
            except ServerError as error:
                if str(error) != reported:
                    log.warning("%s Work is found in the database until it answers.", error)
                reported = str(error)
            self._left.wait(RETRY_S)
        return False

    def _nudge(self) -> None:
        """The consumer looks up from Redis only when something comes."""
        # Whatever is wrong with Redis, the worker has reported it.
        with suppress(Exception), self._app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            self._app.control.broadcast("ping", destination=[self._name], connection=connection)


def _shut_down() -> None:
    raise WorkerShutdown(0)
