"""A user's own queue of plain JSON, on Redis or RabbitMQ. Nothing leaves it unacknowledged."""

import base64
import json
import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from kombu.connection import Connection

from langlane.errors import ConfigError
from langlane.queues.endpoint import Endpoint
from langlane.queues.link import Link

MOST_AT_ONCE = 512
MOST_BYTES_AT_ONCE = 8_000_000
WAIT_S = 0.2


class Delivery(NamedTuple):
    body: bytes
    # The same when it is delivered again, where the broker allows that.
    id: str


class Stream(ABC):
    def __init__(self, url: str, queue: str, options: dict[str, Any]) -> None:
        self.queue = queue
        endpoint = Endpoint(url, "ingest_url")
        connect = partial(
            Connection, endpoint.url, ssl=endpoint.tls, connect_timeout=3, transport_options=options
        )
        self._link = Link(f"the queue {queue} on", endpoint, connect, self._set_up)

    @abstractmethod
    def take(self) -> list[Delivery]:
        """Wait a moment for deliveries. Those that are not acknowledged come again."""

    @abstractmethod
    def acknowledge(self) -> None:
        """Let go of what `take` returned last."""

    @abstractmethod
    def publish(self, bodies: Sequence[bytes]) -> None:
        """Returns once the broker has them."""

    @abstractmethod
    def depth(self) -> int: ...

    def close(self) -> None:
        self._link.close()

    def _set_up(self, connection: Any) -> None:  # noqa: B027
        """Prepare a new connection."""


# kombu pops a message before it records it, and a kill in between loses it. This moves messages to
# a list of their own in one step, under a lease, or takes over a list whose lease has ended.
_TAKE = """
local now = redis.call('TIME')[1]
local token = redis.call('ZRANGEBYSCORE', KEYS[2], 0, now, 'LIMIT', 0, 1)[1]
if not token then
    local bytes = 0
    for _ = 1, ARGV[3] do
        local body = redis.call('LMOVE', KEYS[1], KEYS[2] .. ':' .. ARGV[1], 'RIGHT', 'RIGHT')
        if not body then break end
        token, bytes = ARGV[1], bytes + #body
        if bytes > tonumber(ARGV[4]) then break end
    end
end
if not token then return {} end
redis.call('ZADD', KEYS[2], now + ARGV[2], token)
return {token, redis.call('LRANGE', KEYS[2] .. ':' .. token, 0, -1)}
"""


class RedisStream(Stream):
    """A list that publishers fill with LPUSH."""

    # Two workers that store the same deliveries do no harm, so it can be short.
    LEASE_S = 5

    def __init__(self, url: str, queue: str) -> None:
        super().__init__(url, queue, {"socket_timeout": 10, "socket_connect_timeout": 3})
        self._leases, self._token = f"{queue}:langlane-taken", ""

    def server_info(self) -> dict[str, object]:
        with self._link.channel() as channel:
            return dict(channel.client.info())

    def take(self) -> list[Delivery]:
        with self._link.channel() as channel:
            limits = (self.LEASE_S, MOST_AT_ONCE, MOST_BYTES_AT_ONCE)
            if not (
                taken := channel.client.eval(
                    _TAKE, 2, self.queue, self._leases, uuid.uuid4().hex, *limits
                )
            ):
                # Moving the next message onto its own place waits for one, and takes nothing.
                channel.client.blmove(self.queue, self.queue, WAIT_S, "RIGHT", "RIGHT")
                return []
        self._token = taken[0].decode()
        return [Delivery(_unwrapped(body), f"{self._token}-{n}") for n, body in enumerate(taken[1])]

    def acknowledge(self) -> None:
        with self._link.channel() as channel:
            channel.client.pipeline().delete(f"{self._leases}:{self._token}").zrem(
                self._leases, self._token
            ).execute()

    def publish(self, bodies: Sequence[bytes]) -> None:
        with self._link.channel() as channel:
            channel.client.lpush(self.queue, *bodies)

    def depth(self) -> int:
        with self._link.channel() as channel:
            return int(
                sum(channel.client.pipeline().llen(self.queue).zcard(self._leases).execute())
            )


def _unwrapped(body: bytes) -> bytes:
    """A publisher that uses kombu puts its own JSON around the row."""
    if b'"body_encoding"' in body[-1000:]:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            envelope = json.loads(body)
            if envelope["properties"]["body_encoding"] == "base64":
                return base64.b64decode(envelope["body"])
    return body


class AmqpStream(Stream):
    def __init__(self, url: str, queue: str) -> None:
        super().__init__(url, queue, {"read_timeout": 10, "write_timeout": 10})
        self._held: list[Any] = []
        self._taken = 0
        self._is_consuming = False

    def _set_up(self, connection: Any) -> None:
        self._held, self._taken, self._is_consuming = [], 0, False
        try:
            # The queue's owner may have declared it with options that we cannot know.
            connection.channel().queue_declare(self.queue, passive=True)
        except connection.channel_errors:
            connection.default_channel.queue_declare(self.queue, durable=True, auto_delete=False)
        connection.default_channel.auto_decode = False
        # A commit confirms a whole batch, of publications or of acknowledgements.
        connection.default_channel.tx_select()

    def take(self) -> list[Delivery]:
        with self._link.channel() as channel:
            if not self._is_consuming:
                channel.basic_qos(0, MOST_AT_ONCE, False)
                channel.basic_consume(
                    self.queue, callback=lambda message: self._held.append(message)
                )
                self._is_consuming = True
            with suppress(TimeoutError):
                while (
                    len(self._held) < MOST_AT_ONCE
                    and sum(len(m.body) for m in self._held) < MOST_BYTES_AT_ONCE
                ):
                    self._link.connection.drain_events(timeout=0.005 if self._held else WAIT_S)
        self._taken = len(self._held)
        return [
            Delivery(bytes(m.body or b""), m.properties.get("message_id") or uuid.uuid4().hex)
            for m in self._held
        ]

    def acknowledge(self) -> None:
        with self._link.channel() as channel:
            taken, self._held = self._held[: self._taken], self._held[self._taken :]
            if taken:
                channel.basic_ack(taken[-1].delivery_tag, multiple=True)
                channel.tx_commit()

    def publish(self, bodies: Sequence[bytes]) -> None:
        with self._link.channel() as channel:
            # RabbitMQ would drop them silently if the queue had been deleted.
            channel.queue_declare(self.queue, passive=True)
            for body in bodies:
                message = channel.prepare_message(
                    body, content_type="application/json", properties={"delivery_mode": 2}
                )
                channel.basic_publish(message, routing_key=self.queue)
            channel.tx_commit()

    def depth(self) -> int:
        with self._link.channel() as channel:
            return int(channel.queue_declare(self.queue, passive=True).message_count) + len(
                self._held
            )


def open_stream(url: str | None, queue: str) -> Stream:
    scheme = (url or "").partition("://")[0]
    if url and scheme in ("redis", "rediss"):
        return RedisStream(url, queue)
    if url and scheme in ("amqp", "amqps"):
        return AmqpStream(url, queue)
    raise ConfigError(
        f"For the queue {queue}, set LANGLANE_INGEST_URL to redis://host:6379/0 or amqp://user:password@host."
    )
