"""Unfinished work, as rows of `batches`: jobs that wait on one queue and travel together.

A row for each batch leaves two writes for each message, its own and its result's.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, select, text

from langlane.messages import Lane, Queue
from langlane.storage.bulk import BulkInsert, among, json_text
from langlane.storage.database import Now
from langlane.storage.schema.tables import batches


class Priority(IntEnum):
    """Workers take the lowest first."""

    INTERACTIVE = 0
    BULK = 1
    REPLAY = 2
    SHADOW = 3


class Capacity(NamedTuple):
    messages: int
    characters: int


CAPACITY = {
    Queue.ROUTE: Capacity(1024, 2_000_000),
    Queue.DIRECT: Capacity(512, 128_000),
    Queue.TRANSLATE: Capacity(128, 24_000),
    Queue.ENGLISH: Capacity(512, 128_000),
    Queue.LEARNED: Capacity(1024, 128_000),
}
# Live messages may have to wait for the batch in hand.
SHADOW_CAPACITY = Capacity(32, 8_000)


class Route(NamedTuple):
    """What is known of a job's way so far."""

    policy_id: str | None = None
    language: str | None = None
    lane: Lane | None = None
    translation: str | None = None
    translator: str | None = None
    fallback_reason: str | None = None


class Entry(NamedTuple):
    message_id: int
    revision: int
    characters: int
    route: Route


class Visit(NamedTuple):
    queue: str
    entered_at: float
    started_at: float
    left_at: float
    # One message's share of its batch's time, without loading models.
    compute_s: float


class Arrival(NamedTuple):
    """A stored batch, for the broker to announce."""

    id: int
    queue: Queue
    priority: Priority


@dataclass(frozen=True, slots=True)
class Batch:
    task: str
    run: str
    priority: Priority
    call: float
    # The order within a priority.
    turn: float
    entries: Sequence[Entry]
    queue: Queue = Queue.ROUTE
    entered_at: float = 0.0
    due_at: float = 0.0
    # How often it failed on this queue, and how many workers died while they held it.
    attempts: int = 0
    deaths: int = 0
    path: Sequence[Visit] = ()
    id: int | None = field(default=None, compare=False)

    @classmethod
    def from_row(cls, row: Row[Any]) -> "Batch":
        entries = [Entry._make((*own, Route(*route))) for *own, route in row.entries]
        path = [Visit(*visit) for visit in row.path]
        place = (
            Queue(row.queue),
            row.entered_at,
            row.due_at,
            row.attempts,
            row.deaths,
            path,
            row.id,
        )
        return cls(row.task, row.run, Priority(row.priority), row.call, row.turn, entries, *place)

    @property
    def capacity(self) -> Capacity:
        return SHADOW_CAPACITY if self.priority is Priority.SHADOW else CAPACITY[self.queue]

    def split(self, most: int | None = None) -> Iterator["Batch"]:
        """Parts that fit the queue's capacity, and have at most `most` entries."""
        capacity = self.capacity
        most = min(most or capacity.messages, capacity.messages)
        part: list[Entry] = []
        characters = 0
        for entry in self.entries:
            if part and (len(part) == most or characters + entry.characters > capacity.characters):
                yield replace(self, entries=part)
                part, characters = [], 0
            part.append(entry)
            characters += entry.characters
        if part:
            yield replace(self, entries=part)


_NOW = select(Now())
_PLAIN = (
    "task",
    "run",
    "priority",
    "call",
    "turn",
    "queue",
    "entered_at",
    "due_at",
    "attempts",
    "deaths",
)
_DERIVED = ("language", "size", "fullness", "first_message", "last_message", "entries", "path")
_INSERT = BulkInsert(
    batches,
    (*_PLAIN, *_DERIVED),
    lambda statement: statement.returning(batches.c.id, batches.c.queue, batches.c.priority),
)


def add_batches(connection: Connection, new: Iterable[Batch]) -> list[Arrival]:
    rows = [_row(part) for batch in new for part in batch.split()]
    stored = _INSERT.execute(connection, rows) if rows else ()
    return [Arrival(id_, Queue(queue), Priority(priority)) for id_, queue, priority in stored]


def _row(batch: Batch) -> tuple[object, ...]:
    entries, capacity = batch.entries, batch.capacity
    ids = [entry.message_id for entry in entries]
    characters = sum(entry.characters for entry in entries)
    return (
        *(getattr(batch, name) for name in _PLAIN),
        # A mixed claim would load one translator after another for a few rows each.
        entries[0].route.language if batch.queue is Queue.TRANSLATE else "",
        len(entries),
        max(len(entries) / capacity.messages, characters / capacity.characters),
        min(ids),
        max(ids),
        json_text(entries),
        json_text(batch.path),
    )


def hold_all_batches(connection: Connection) -> None:
    """Keep workers from claiming and settling until this transaction ends."""
    if connection.dialect.name == "postgresql":
        connection.execute(text("LOCK TABLE batches IN EXCLUSIVE MODE"))


def withdraw(connection: Connection, message_ids: Collection[int]) -> list[Arrival]:
    """Take messages out of their batches. A worker that holds one of those loses its claim, so
    nothing that it made of them is stored."""
    hold_all_batches(connection)
    unwanted = set(message_ids)
    near = (batches.c.first_message <= max(unwanted)) & (batches.c.last_message >= min(unwanted))
    changed, rest = [], []
    for row in connection.execute(select(batches).where(near)):
        batch = Batch.from_row(row)
        kept = [entry for entry in batch.entries if entry.message_id not in unwanted]
        if len(kept) < len(batch.entries):
            changed.append(row.id)
            rest.append(replace(batch, entries=kept, due_at=0.0))
    connection.execute(delete(batches).where(among(connection, batches.c.id, changed)))
    return add_batches(connection, rest)


def database_time(connection: Connection) -> float:
    return connection.execute(_NOW).scalar_one()
