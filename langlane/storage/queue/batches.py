"""Unfinished work, as rows of `batches`: jobs that wait on one queue and travel together.

A row for each batch leaves two writes for each message, its own and its result's.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, select, text

from langlane.lanes.definition import Capacity
from langlane.lanes.table import QUEUES
from langlane.messages import Lane, Queue
from langlane.storage.bulk import BulkInsert, among
from langlane.storage.database import Now
from langlane.storage.schema.tables import batches, escaped_json


class Priority(IntEnum):
    """Workers take the lowest first."""

    INTERACTIVE = 0
    BULK = 1
    REPLAY = 2
    SHADOW = 3


# Live messages may have to wait for the batch in hand.
SHADOW_CAPACITY = Capacity(messages=32, characters=8_000)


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

    def on(self, route: Route) -> Entry:
        return Entry(self.message_id, self.revision, self.characters, route)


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
    def from_row(cls, row: Row[Any]) -> Batch:
        return cls(
            task=row.task,
            run=row.run,
            priority=Priority(row.priority),
            call=row.call,
            turn=row.turn,
            entries=[Entry._make((*own, Route(*route))) for *own, route in row.entries],
            queue=Queue(row.queue),
            entered_at=row.entered_at,
            due_at=row.due_at,
            attempts=row.attempts,
            deaths=row.deaths,
            path=[Visit(*visit) for visit in row.path],
            id=row.id,
        )

    @property
    def capacity(self) -> Capacity:
        return SHADOW_CAPACITY if self.priority is Priority.SHADOW else QUEUES[self.queue].capacity

    def split(self, most: int | None = None) -> Iterator[Batch]:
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
_INSERT = BulkInsert(
    batches,
    [column.name for column in batches.c if column.name not in ("id", "claim")],
    lambda statement: statement.returning(batches.c.id, batches.c.queue, batches.c.priority),
)


def add_batches(connection: Connection, new: Iterable[Batch]) -> list[Arrival]:
    rows = [_row(part) for batch in new for part in batch.split()]
    stored = _INSERT.execute(connection, rows) if rows else ()
    return [Arrival(id_, Queue(queue), Priority(priority)) for id_, queue, priority in stored]


def _row(batch: Batch) -> dict[str, object]:
    entries, capacity = batch.entries, batch.capacity
    ids = [entry.message_id for entry in entries]
    characters = sum(entry.characters for entry in entries)
    return {each.name: getattr(batch, each.name) for each in fields(batch)} | {
        "language": entries[0].route.language if QUEUES[batch.queue].keeps_languages_apart else "",
        "size": len(entries),
        "fullness": max(len(entries) / capacity.messages, characters / capacity.characters),
        "first_message": min(ids),
        "last_message": max(ids),
        "entries": escaped_json(entries),
        "path": escaped_json(batch.path),
    }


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
