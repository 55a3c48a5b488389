"""Redis, through Celery. An envelope tells a worker of a batch, which it would otherwise find in
SQL a little later. So no caller waits for Redis, and none fails with it."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from importlib import import_module
from typing import Any

from celery import Celery

from langlane.errors import ConfigError, ServerError
from langlane.queues.channels import CHANNELS, Channel
from langlane.queues.endpoint import Endpoint
from langlane.queues.link import Link
from langlane.storage.queue.batches import Arrival

log = logging.getLogger(__name__)

SERVE_TASK = "langlane.serve"
# Nothing is sent to it. A Celery worker needs some queue, and `celery` may be another program's.
IDLE_QUEUE = "langlane"
TIMEOUT_S = 2.0
# One envelope sets a worker going on its whole channel, so more would only fill Redis.
MOST_WAITING = 64
_LAST_WORDS_S = 0.5
_CHECK_MEMORY_S = 2.0
_CHECK_PATIENCE_S, _RECHECK_PATIENCE_S = 0.8, 0.05
_SCHEMES = ("redis://", "rediss://", "redis+socket://")


class Broker:
    def __init__(self, url: str) -> None:
        if not url.startswith(_SCHEMES):
            raise ConfigError("The broker URL must look like redis://host:6379/0.")
        self._endpoint = Endpoint(url, "broker_url")
        self._app = self.new_app()
        self._unsent: deque[Arrival] = deque(maxlen=MOST_WAITING * len(CHANNELS))
        self._sender: threading.Thread | None = None
        self._sender_lock = threading.Lock()
        self._link = self._new_link()
        self._reported = ""
        self._check_lock = threading.Lock()
        self._checker = ThreadPoolExecutor(1, "langlane-redis-check")
        self._check: Future[None] | None = None
        self._check_due_at = 0.0

    def new_app(self) -> Any:
        app = Celery("langlane", backend="disabled", set_as_current=False, fixups=[])
        app.conf.update(
            broker_url=self._endpoint.url,
            # Unlike `broker_url`, these two do not yield to another program's CELERY_BROKER_URL.
            broker_read_url=self._endpoint.url,
            broker_write_url=self._endpoint.url,
            broker_use_ssl=self._endpoint.tls,
            broker_transport_options={
                "socket_timeout": TIMEOUT_S,
                "socket_connect_timeout": TIMEOUT_S,
                "socket_keepalive": True,
            },
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_channel_error_retry=True,
            # On a shared Redis, another application's commands and events stay its own.
            control_exchange="langlane",
            event_exchange="langlane.events",
            task_default_queue=IDLE_QUEUE,
            task_queues={name: {"routing_key": name} for name in (IDLE_QUEUE, *CHANNELS)},
            task_ignore_result=True,
            # Models do not survive a fork.
            worker_pool="threads",
            # No limit, so that a backlog's envelopes cannot keep out a live message's.
            worker_prefetch_multiplier=0,
            worker_cancel_long_running_tasks_on_connection_loss=True,
        )
        return app

    def publish(self, arrivals: Iterable[Arrival]) -> None:
        """Returns at once. An envelope goes for each batch, to wake as many workers as it needs."""
        # On a busy machine, this import alone would use up the sender's time before an exit.
        import_module("kombu.transport.redis")
        with self._sender_lock:
            self._unsent.extend(arrivals)
            if self._unsent and not (self._sender and self._sender.is_alive()):
                self._sender = threading.Thread(target=self._send_all, daemon=True)
                self._sender.start()

    def check(self) -> None:
        """Raises why Redis does not answer."""
        with closing(self._new_link()) as link, link.channel() as channel:
            channel.client.ping()

    def server_info(self) -> dict[str, object]:
        """Redis's answer to INFO."""
        with closing(self._new_link()) as link, link.channel() as channel:
            return dict(channel.client.info())

    def answers(self) -> bool:
        """By a recent check. While Redis is frozen, only the first caller waits for one."""
        with self._check_lock:
            last = self._check
            if last is None or (last.done() and time.monotonic() >= self._check_due_at):
                self._check = self._checker.submit(self.check)
                self._check_due_at = time.monotonic() + _CHECK_MEMORY_S
                was_up = last is None or last.exception() is None
                wait([self._check], _CHECK_PATIENCE_S if was_up else _RECHECK_PATIENCE_S)
            return bool(self._check and self._check.done() and self._check.exception() is None)

    def close(self) -> None:
        if (sender := self._sender) is not None:
            sender.join(_LAST_WORDS_S)
        with self._sender_lock:
            if self._sender is None:
                self._link.close()

    def _new_link(self) -> Link:
        return Link("the broker", self._endpoint, self._app.connection_for_write)

    def _send_all(self) -> None:
        while arrivals := self._take_unsent():
            try:
                self._send(arrivals)
                self._reported = ""
            except ServerError as error:
                if str(error) != self._reported:
                    log.warning("%s The messages are stored, and workers find them there.", error)
                self._reported = str(error)

    def _take_unsent(self) -> list[Arrival]:
        with self._sender_lock:
            arrivals = list(self._unsent)
            self._unsent.clear()
            if not arrivals:
                self._sender = None
            return arrivals

    def _send(self, arrivals: list[Arrival]) -> None:
        with self._link.channel() as channel:
            for arrival in arrivals:
                name = Channel.of(arrival.queue, arrival.priority).name
                if channel.client.llen(name) < MOST_WAITING:
                    self._app.send_task(
                        SERVE_TASK,
                        args=[arrival.id],
                        queue=name,
                        connection=self._link.connection,
                        retry=False,
                        ignore_result=True,
                    )
