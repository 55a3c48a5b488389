"""A kombu connection that is opened on first use, and anew after a failure."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from langlane.errors import ServerError
from langlane.queues.endpoint import Endpoint


class Link:
    def __init__(
        self,
        subject: str,
        endpoint: Endpoint,
        new_connection: Callable[[], Any],
        set_up: Callable[[Any], None] = lambda connection: None,
    ) -> None:
        self.connection: Any = None
        self._subject = subject
        self._endpoint = endpoint
        self._new_connection = new_connection
        self._set_up = set_up

    @contextmanager
    def channel(self) -> Iterator[Any]:
        try:
            if self.connection is None:
                self.connection = self._new_connection().ensure_connection(max_retries=0)
                self._set_up(self.connection)
            yield self.connection.default_channel
        # kombu passes on its own errors, those of each broker's client and those of a bad URL.
        except Exception as error:
            self.close()
            # Not chained, because a traceback would print the library's own words.
            cause = self._endpoint.describe(error)
            raise ServerError(
                f"Cannot use {self._subject} {self._endpoint.shown}: {cause}"
            ) from None

    def close(self) -> None:
        connection, self.connection = self.connection, None
        if connection is not None:
            connection.collect()
