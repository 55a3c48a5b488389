"""Accepts messages: each new one is committed together with its job."""

import json
import logging
import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import TypedDict

from sqlalchemy import (
    ARRAY,
    ColumnElement,
    Connection,
    Text,
    bindparam,
    func,
    literal,
    or_,
    select,
    update,
)

from langlane.errors import BacklogError
from langlane.messages import Message, Status, text_digest
from langlane.storage.bulk import BulkInsert, among
from langlane.storage.database import Database, chunks, hold_lock
from langlane.storage.evidence.audits import keep_call_open
from langlane.storage.evidence.trials import hold_evidence
from langlane.storage.messages import traces
from langlane.storage.metrics import counters
from langlane.storage.policies.learning import learned_texts
from langlane.storage.queue.batches import (
    Arrival,
    Batch,
    Entry,
    Priority,
    Route,
    add_batches,
    database_time,
)
from langlane.storage.schema.tables import (
    LIVE,
    escaped_json,
    has_current_result,
    messages,
    rejected_deliveries,
    results,
)

log = logging.getLogger(__name__)

# Trials wait for a call's end, so an endless stream is taken as one call after another.
LONGEST_CALL_S = 600.0
INTERACTIVE_HEADROOM = 1.1
_KEYED = messages.alias()


@dataclass(frozen=True)
class Scope:
    """Where ids are unique. A run's messages are pinned to its policy from the start."""

    task: str
    run: str = LIVE
    policy_id: str | None = None

    def holds_message(self) -> ColumnElement[bool]:
        return (messages.c.task == self.task) & (messages.c.run == self.run)

    def holds_keys(self, connection: Connection, keys: Iterable[str]) -> ColumnElement[bool]:
        if connection.dialect.name == "sqlite":
            return self.holds_message() & among(connection, messages.c.key, keys)
        # One look-up for each key. Until PostgreSQL has statistics on a scope, it takes the scope
        # to be tiny, and would compare all of its messages with all of the keys.
        listed = func.unnest(literal(list(keys), ARRAY(Text))).alias()
        found = select(_KEYED.c.id).filter_by(task=self.task, run=self.run, key=listed.column)
        each = select(found.correlate_except(_KEYED).scalar_subquery()).select_from(listed)
        return messages.c.id == func.any(func.array(each.scalar_subquery()))

    def entry(self, message_id: int, *, revision: int, characters: int) -> Entry:
        return Entry(message_id, revision, characters, self._route)

    @cached_property
    def _route(self) -> Route:
        return Route(policy_id=self.policy_id)

    def hold(self, connection: Connection) -> None:
        """Be the only one who adds or changes this scope's messages."""
        hold_lock(connection, f"{self.task}/{self.run}")


@dataclass
class Call:
    """One call that sends messages, in as many chunks as it takes."""

    scope: Scope
    priority: Priority
    # Whether a known id with another text replaces that text.
    updates: bool = False
    max_backlog: float = math.inf
    started_at: float | None = None
    sent: int = 0
    # Whether another chunk follows, and whether one has gone before.
    continues: bool = False
    is_long: bool = False

    def add_jobs(self, connection: Connection, now: float, entries: list[Entry]) -> list[Arrival]:
        scope = self.scope
        if self.started_at and now > self.started_at + LONGEST_CALL_S and scope.run == LIVE:
            keep_call_open(connection, scope.task, self.started_at, is_open=False)
            self.started_at = None
        self.started_at = self.started_at or now
        self.is_long |= self.continues
        if self.is_long and scope.run == LIVE:
            keep_call_open(connection, scope.task, self.started_at, is_open=self.continues)
        # Each message waits as if it had come a second after the one before. So calls take turns,
        # and a small one does not wait for the end of a large one.
        turn = self.started_at + self.sent
        self.sent += len(entries)
        batch = Batch(
            task=scope.task,
            run=scope.run,
            priority=self.priority,
            call=self.started_at,
            turn=turn,
            entries=entries,
            entered_at=now,
        )
        return add_batches(connection, [batch])


class Admission(Enum):
    NEW = auto()
    DUPLICATE = auto()
    CONFLICT = auto()
    UPDATED = auto()


class _NewRow(TypedDict):
    key: str
    text: str
    text_digest: str
    given_language: str | None
    input: str | None


_INSERT = BulkInsert(
    messages,
    list(_NewRow.__annotations__),
    lambda statement: statement.returning(messages.c.key, messages.c.id),
    revision=literal(1),
    **{
        name: bindparam(f"_{name}", type_=messages.c[name].type)
        for name in ("task", "run", "enqueued_at")
    },
)


def admit(
    database: Database, call: Call, keyed: Sequence[tuple[str, Message]]
) -> tuple[list[Admission], list[Arrival]]:
    """Store one chunk. Returns what became of each message, and the new batches."""
    with database.write() as connection:
        admissions, arrivals = _admit(connection, call, keyed)
        has_replaced = call.updates and (
            _replace_columns(connection, call.scope, keyed) or Admission.UPDATED in admissions
        )
    if has_replaced and not database.scrub():
        log.warning(
            "What was replaced stays in the files of %s while another program reads them. Then "
            "the monitor clears it, and so does the next update or erasure.",
            database.name,
        )
    return admissions, arrivals


def _admit(
    connection: Connection, call: Call, keyed: Sequence[tuple[str, Message]]
) -> tuple[list[Admission], list[Arrival]]:
    scope = call.scope
    admissions = []
    rows: dict[str, _NewRow] = {}
    if call.updates:
        hold_evidence(connection, scope.task)
    scope.hold(connection)
    earlier = select(*messages.c["key", "text_digest", "id"]).where(
        scope.holds_keys(connection, [key for key, _ in keyed])
    )
    stored = connection.execute(earlier).all()
    digests = {row.key: row.text_digest for row in stored}
    for key, message in keyed:
        digest, known = text_digest(message.text), digests.get(key)
        if known == digest or (known and not call.updates):
            admissions.append(Admission.DUPLICATE if known == digest else Admission.CONFLICT)
            continue
        digests[key] = digest
        admissions.append(Admission.UPDATED if known else Admission.NEW)
        own = escaped_json(message.input) if scope.run == LIVE else None
        rows[key] = _NewRow(
            key=key,
            text=message.text,
            text_digest=digest,
            given_language=message.language,
            input=own,
        )
    if not rows:
        if call.is_long and call.started_at and scope.run == LIVE:
            keep_call_open(connection, scope.task, call.started_at, is_open=call.continues)
        return admissions, []
    now, count = database_time(connection), len(rows)
    replaced = {row.id: rows.pop(row.key) for row in stored if row.key in rows}
    arrivals = _forget_texts(connection, scope.task, replaced) if replaced else []
    new = [_replace(connection, scope, id_, row, now) for id_, row in replaced.items()]
    shared = {"_task": scope.task, "_run": scope.run, "_enqueued_at": now}
    ids = {row.key: row.id for row in _INSERT.execute(connection, rows.values(), **shared)}
    new += [
        scope.entry(ids[key], revision=1, characters=len(row["text"])) for key, row in rows.items()
    ]
    arrivals += call.add_jobs(connection, now, new)
    if scope.run == LIVE:
        _count_in(connection, call, count)
    return admissions, arrivals


def _replace_columns(
    connection: Connection, scope: Scope, keyed: Sequence[tuple[str, Message]]
) -> bool:
    """An update may redact one of the caller's own columns, and leave the text as it is."""
    wanted = {key: message.input for key, message in keyed}
    query = select(*messages.c["id", "key", "input"]).where(scope.holds_keys(connection, wanted))
    changes = [
        {"message": row.id, "input": wanted[row.key]}
        for row in connection.execute(query)
        if escaped_json(row.input) != escaped_json(wanted[row.key])
    ]
    if changes:
        connection.execute(update(messages).where(messages.c.id == bindparam("message")), changes)
    return bool(changes)


def _forget_texts(connection: Connection, task: str, message_ids: Collection[int]) -> list[Arrival]:
    """An update may be a redaction, so the text that it replaces goes as if it were erased."""
    texts = traces.ids_by_text(connection, message_ids)
    arrivals = traces.detach(connection, task, message_ids)
    traces.erase_copies(connection, task, texts)
    listed = among(connection, rejected_deliveries.c.key, set[str]().union(*texts.values()))
    traces.erase_set_aside(connection, task, listed)
    traces.warn_of_learned(task, len(learned_texts(connection, task, texts)))
    return arrivals


def _replace(
    connection: Connection, scope: Scope, message_id: int, row: _NewRow, now: float
) -> Entry:
    values = {**row, "input": json.loads(row["input"] or "null")}
    change = (
        update(messages)
        .filter_by(id=message_id)
        .values(revision=messages.c.revision + 1, enqueued_at=now, **values)
    )
    revision = connection.execute(change.returning(messages.c.revision)).scalar_one()
    return scope.entry(message_id, revision=revision, characters=len(row["text"]))


def _count_in(connection: Connection, call: Call, count: int) -> None:
    task = call.scope.task
    counters.change(connection, {(task, counters.ACCEPTED): count})
    # Small calls have some room of their own, so that an import cannot lock them out.
    limit = call.max_backlog * (
        INTERACTIVE_HEADROOM if call.priority is Priority.INTERACTIVE else 1
    )
    if (pending := counters.pending(counters.of_task(connection, task))) > limit:
        raise BacklogError(
            f"{pending - count:,} messages of task {task} are pending, and {count:,} more would "
            f"pass the limit of {call.max_backlog:,} (max_backlog). {call.sent - count:,} of this "
            "call were accepted. Send it again when the workers have caught up."
        )


def requeue(
    database: Database, scope: Scope, priority: Priority = Priority.BULK
) -> tuple[int, list[Arrival]]:
    """Give failed and fallback messages a new revision and a job. Earlier results stay."""
    to_redo = (
        select(messages.c.id, messages.c.revision, func.length(messages.c.text).label("length"))
        .add_columns(results.c.status, results.c.fallback_reason)
        .join_from(messages, results, has_current_result())
        .where(or_(results.c.status == Status.FAILED, results.c.fallback_reason.is_not(None)))
    )
    with database.read() as connection:
        ids = sorted(connection.scalars(to_redo.where(scope.holds_message())))
    call, arrivals = Call(scope, priority), []
    for chunk in chunks(ids):
        with database.write() as connection:
            scope.hold(connection)
            rows = connection.execute(to_redo.where(among(connection, messages.c.id, chunk))).all()
            connection.execute(
                update(messages)
                .where(among(connection, messages.c.id, [row.id for row in rows]))
                .values(revision=messages.c.revision + 1)
            )
            new = sorted(
                scope.entry(row.id, revision=row.revision + 1, characters=row.length)
                for row in rows
            )
            arrivals += call.add_jobs(connection, database_time(connection), new)
            if scope.run == LIVE:
                kinds = Counter(counters.kind_of(row.status, row.fallback_reason) for row in rows)
                counters.change(connection, {(scope.task, kind): -n for kind, n in kinds.items()})
    return call.sent, arrivals
