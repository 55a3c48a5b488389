"""Hands batches to workers under a lease, and takes them back.

Only the holder of a batch's current claim can move or finish it, so a message that two workers
handle after a stall still gets one result.
"""

import math
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress, product
from operator import attrgetter
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Select,
    bindparam,
    delete,
    exists,
    func,
    select,
    true,
    update,
)

from langlane.messages import Queue
from langlane.storage.bulk import among
from langlane.storage.database import Database, Now
from langlane.storage.queue.batches import Arrival, Batch, Priority, add_batches
from langlane.storage.queue.claims import Claim, Job, Outcome, Retry, settle
from langlane.storage.schema.tables import batches, messages

MAX_MERGED_BATCHES = 256
# A batch whose worker died is cut into so many, until the message to blame is alone.
SUSPECT_PARTS = 16

# Shadow runs wait for a live backlog on any queue, since workers may share their cores.
_BACKLOG_IN_HAND = select(
    exists().where(batches.c.claim > "", batches.c.priority == int(Priority.BULK))
)
# Only batches that agree in these are merged.
_kind = attrgetter("attempts", "deaths", "priority", "language")


class SuspectAheadError(Exception):
    """The next batch has outlived too many workers to be claimed as usual."""


# The statements of each claim are built once, since building one costs more than running it.
_IDS = batches.c.id.in_(bindparam("ids", expanding=True))
# Hidden from the index on `claim`, which would have the database sort the whole backlog.
_IS_FREE = (func.coalesce(batches.c.claim, "") == "") & (batches.c.due_at <= Now())
_LOCK_FREE = select(batches.c.id).where(_IDS, _IS_FREE).with_for_update(skip_locked=True)
_LEASE = (
    update(batches)
    .where(_IDS)
    .values(claim=bindparam("token"), due_at=Now() + bindparam("lease_s"))
    .returning(batches, Now().label("now"))
)
_TEXTS = select(*messages.c["id", "text", "text_digest", "given_language"])


@cache
def _due(*, of_runs: bool, locking: bool = False) -> Select[*tuple[Any, ...]]:
    query = (
        select(*batches.c["id", "fullness", "attempts", "deaths", "priority", "language"])
        .where(batches.c.queue == bindparam("queue"), _IS_FREE)
        .where(batches.c.priority.between(bindparam("first"), bindparam("last")))
        .where(batches.c.run.in_(bindparam("runs", expanding=True)) if of_runs else true())
        .order_by(batches.c.priority, batches.c.turn, batches.c.id)
        .limit(bindparam("most"))
    )
    return query.with_for_update(skip_locked=True) if locking else query


@cache
def _which_are_due(*, of_runs: bool) -> Select[*tuple[Any, ...]]:
    visible = batches.c.run.in_(bindparam("runs", expanding=True)) if of_runs else true()
    return select(
        *(
            exists().where(
                batches.c.queue == queue, batches.c.priority == int(priority), _IS_FREE, visible
            )
            for queue, priority in product(Queue, Priority)
        )
    )


def is_backlog_in_hand(connection: Connection) -> bool:
    return bool(connection.scalar(_BACKLOG_IN_HAND))


class JobStore:
    """The jobs that a worker may see: all of them, or those of some runs."""

    def __init__(self, database: Database, lease_s: float, runs: list[str] | None = None) -> None:
        self._database = database
        self._lease_s = lease_s
        # The caller may change the list later.
        self.runs = runs

    @property
    def _visible(self) -> list[ColumnElement[bool]]:
        return [] if self.runs is None else [batches.c.run.in_(self.runs.copy())]

    def claim(
        self,
        queue: Queue,
        priorities: Collection[Priority] = tuple(Priority),
        wary_of_deaths: float = math.inf,
    ) -> Claim | None:
        """Lease the most urgent batch, and the small ones that fit beside it."""
        token = uuid.uuid4().hex
        with self._database.write() as connection:
            if not (ids := self._next_ids(connection, queue, priorities, wary_of_deaths)):
                return None
            rows = connection.execute(
                _LEASE, {"ids": ids, "token": token, "lease_s": self._lease_s}
            ).all()
            taken = [Batch.from_row(row) for row in sorted(rows, key=lambda row: row.id)]
            return Claim(queue, token, rows[0].now, taken, _load(connection, taken))

    def renew(self, claims: Collection[Claim]) -> None:
        # Rows that are locked are being settled, and waiting for them could deadlock.
        held = select(batches.c.id).where(batches.c.claim.in_([claim.token for claim in claims]))
        with self._database.write() as connection:
            connection.execute(
                update(batches)
                .where(batches.c.id.in_(held.with_for_update(skip_locked=True)))
                .values(due_at=Now() + self._lease_s)
            )

    def release(self, claim: Claim) -> None:
        untried = Retry(0.0, counts_as_attempt=False)
        self.settle(claim, {job.id: untried for job in claim.jobs}, 0.0)

    def settle(
        self, claim: Claim, outcomes: Mapping[int, Outcome], compute_s: float
    ) -> list[Arrival]:
        with self._database.write() as connection:
            return settle(connection, claim, outcomes, compute_s)

    def recover(self) -> None:
        """Take back the batches whose lease has ended."""
        abandoned = select(batches.c.id).where(batches.c.claim > "", batches.c.due_at <= Now())
        with self._database.read() as connection:
            if connection.scalar(abandoned.limit(1)) is None:
                return
        with self._database.write() as connection:
            rows = connection.execute(
                delete(batches)
                .where(batches.c.id.in_(abandoned.with_for_update(skip_locked=True)))
                .returning(batches)
            ).all()
            add_batches(connection, [part for row in rows for part in _suspects(row)])

    def due_work(self) -> set[tuple[Queue, Priority]]:
        """Where a claim would find something."""
        query = _which_are_due(of_runs=self.runs is not None)
        with self._database.read() as connection:
            answers = connection.execute(query, {"runs": list(self.runs or ())}).one()
            due = set(compress(product(Queue, Priority), answers))
            shadows = {(queue, priority) for queue, priority in due if priority is Priority.SHADOW}
            return due - shadows if shadows and is_backlog_in_hand(connection) else due

    def any_due(self, queue: Queue, priorities: Collection[Priority]) -> bool:
        with self._database.read() as connection:
            return bool(self._read_due(connection, queue, priorities, 1))

    def any_on(self, queues: Collection[Queue], least: Priority = Priority.SHADOW) -> bool:
        listed = batches.c.queue.in_(queues) & (batches.c.priority <= int(least))
        query = select(batches.c.id).where(listed, *self._visible).limit(1)
        with self._database.read() as connection:
            return connection.scalar(query) is not None

    def count(self) -> int:
        with self._database.read() as connection:
            return connection.scalar(select(func.sum(batches.c.size)).where(*self._visible)) or 0

    def _next_ids(
        self,
        connection: Connection,
        queue: Queue,
        priorities: Collection[Priority],
        wary_of_deaths: float,
    ) -> list[int]:
        head = next(iter(self._read_due(connection, queue, priorities, 1, locking=True)), None)
        if head is None:
            return []
        if head.priority == Priority.SHADOW and is_backlog_in_hand(connection):
            return []
        if head.deaths >= wary_of_deaths:
            raise SuspectAheadError
        # A batch that was tried before may be what broke its worker, so it is not merged.
        if head.attempts or head.deaths or head.fullness >= 1:
            return [head.id]
        others, room = [], 1 - head.fullness
        for row in self._read_due(connection, queue, priorities, MAX_MERGED_BATCHES):
            if _kind(row) == _kind(head) and row.id != head.id and row.fullness <= room:
                others.append(row.id)
                room -= row.fullness
        return [head.id, *(connection.scalars(_LOCK_FREE, {"ids": others}) if others else ())]

    def _read_due(
        self,
        connection: Connection,
        queue: Queue,
        priorities: Collection[Priority],
        most: int,
        *,
        locking: bool = False,
    ) -> Sequence[Row[*tuple[Any, ...]]]:
        values = {"queue": queue.value, "first": int(min(priorities)), "last": int(max(priorities))}
        query = _due(of_runs=self.runs is not None, locking=locking)
        return connection.execute(
            query, values | {"most": most, "runs": list(self.runs or ())}
        ).all()


def _suspects(row: Row[Any]) -> Iterator[Batch]:
    # Only a message that was alone can run out of chances.
    suspect = replace(Batch.from_row(row), deaths=row.deaths + 1 if row.size == 1 else 1)
    return suspect.split(math.ceil(row.size / SUSPECT_PARTS))


def _load(connection: Connection, taken: list[Batch]) -> list[Job]:
    ids = [entry.message_id for batch in taken for entry in batch.entries]
    rows = connection.execute(_TEXTS.where(among(connection, messages.c.id, ids))).all()
    stored = {message_id: its_own for message_id, *its_own in rows}
    entries = ((batch, entry) for batch in taken for entry in batch.entries)
    jobs = []
    for index, (batch, entry) in enumerate(entries):
        text, digest, language = stored[entry.message_id]
        jobs.append(
            Job(
                id=index,
                batch=batch,
                entry=entry,
                text=text,
                text_digest=digest,
                given_language=language,
                route=entry.route,
            )
        )
    return jobs
