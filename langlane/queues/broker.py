"""Publishes envelopes. The broker only wakes workers: what it loses is found again in SQL."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from celery import Celery

from langlane.errors import ConfigError, ServerError, first_line
from langlane.messages import Queue
from langlane.queues import in_process
from langlane.queues.endpoint import Endpoint

log = logging.getLogger(__name__)

SERVE_TASK = "langlane.serve"
_SCHEMES = ("redis://", "rediss://", "redis+socket://")


class Broker:
    def __init__(self, url: str | None) -> None:
        if url is not None and not url.startswith(_SCHEMES):
            raise ConfigError("The broker URL must look like redis://host:6379/0.")
        self._endpoint = None if url is None else Endpoint(url, "broker_url")
        self._mailboxes = in_process.Mailboxes()
        self._app = self.new_app()
        self._lock = threading.Lock()
        self._connection: Any = None

    @property
    def is_shared(self) -> bool:
        """Whether other processes hear what is published."""
        return self._endpoint is not None

    def new_app(self) -> Any:
        app = Celery("langlane", backend="disabled", set_as_current=False, fixups=[])
        if self._endpoint is None:
            url, tls = "memory://localhost", None
            options: dict[str, Any] = {"mailboxes": self._mailboxes}
        else:
            url, tls = self._endpoint.url, self._endpoint.tls
            options = {"socket_timeout": 10, "socket_connect_timeout": 3, "socket_keepalive": True}
        app.conf.update(
            # Unlike `broker_url`, these two do not yield to another program's CELERY_BROKER_URL.
            broker_read_url=url,
            broker_write_url=url,
            broker_use_ssl=tls,
            broker_transport=None if self._endpoint else in_process.TRANSPORT,
            broker_transport_options=options,
            # A consumer that loses its connection ends, and its pool starts another. Celery's own
            # retries can neither be stopped nor trusted to resume.
            broker_connection_retry=False,
            broker_connection_retry_on_startup=False,
            accept_content=["json"],
            task_ignore_result=True,
            worker_enable_remote_control=False,
            worker_prefetch_multiplier=1,
            worker_disable_rate_limits=True,
            worker_cancel_long_running_tasks_on_connection_loss=True,
        )
        return app

    def check(self) -> None:
        self.depth(Queue.ROUTE.value)

    def depth(self, channel: str) -> int:
        """How many envelopes wait."""
        with self._connected() as connection:
            return int(connection.default_channel.queue_declare(channel).message_count)

    def server_info(self) -> dict[str, object]:
        """Redis's answer to INFO."""
        with self._connected() as connection:
            return dict(connection.default_channel.client.info())

    def publish(self, channel: str, batch_ids: Sequence[int]) -> None:
        """An envelope for each batch, so that as many workers wake as there is work for."""
        try:
            with self._connected() as connection:
                for batch_id in batch_ids:
                    self._app.send_task(
                        SERVE_TASK,
                        args=[[batch_id]],
                        argsrepr="[...]",
                        queue=channel,
                        connection=connection,
                        retry=False,
                        ignore_result=True,
                    )
        except ServerError as error:
            log.warning("%s The messages are stored, and go on when it is back.", error)

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        with self._lock:
            try:
                if self._connection is None:
                    self._connection = self._app.connection_for_write()
                    self._connection.ensure_connection(max_retries=0)
                yield self._connection
            # kombu passes on its own errors, those of Redis and those of a bad URL alike.
            except Exception as error:
                self._disconnect()
                if self._endpoint is None:
                    raise ServerError(f"Cannot use the broker: {first_line(error)}") from error
                # Not chained, because a traceback would print the library's own words.
                raise ServerError(
                    f"Cannot use the broker {self._endpoint.shown}: "
                    f"{self._endpoint.describe(error)}"
                ) from None

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.collect()
            self._connection = None
