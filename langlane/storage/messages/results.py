"""Reads each message's current result."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, Select, select

from langlane.messages import Candidate, Result
from langlane.storage.bulk import among, unindexed
from langlane.storage.database import CHUNK_ROWS, Database
from langlane.storage.messages.admission import Scope
from langlane.storage.metrics import counters
from langlane.storage.schema.tables import messages, results


class StoredResult(NamedTuple):
    text_digest: str
    result: Result


_ANY_REVISION = select(
    *messages.c["key", "text_digest", "input"],
    *(column for column in results.c if column.name != "path"),
).join_from(messages, results, results.c.message_id == messages.c.id)
_CURRENT = _ANY_REVISION.where(results.c.revision == messages.c.revision)


def results_by_key(
    database: Database, scope: Scope, keys: Collection[str]
) -> dict[str, StoredResult]:
    with database.read() as connection:
        rows = connection.execute(_CURRENT.where(scope.holds_keys(connection, keys)))
        return {row.key: StoredResult(row.text_digest, _result(row)) for row in rows}


class Page(NamedTuple):
    results: list[Result]
    # The position to go on from.
    cursor: int
    positions: list[int]


def results_after(database: Database, task: str, position: int, limit: int = CHUNK_ROWS) -> Page:
    """Every revision of the task's live results, in the order of their commits."""
    with database.read() as connection:
        # A bounded stretch, so that a quiet task does not read all of a busy one's.
        end = min(counters.last_position(connection), position + 20 * CHUNK_ROWS)
        query = _ANY_REVISION.where(
            in_scope(Scope(task)), results.c.position.between(position + 1, end)
        )
        rows = connection.execute(query.order_by(results.c.position).limit(limit)).all()
    cursor = rows[-1].position if len(rows) == limit else max(end, position)
    return Page([_result(row) for row in rows], cursor, [row.position for row in rows])


def results_at(database: Database, positions: Collection[int]) -> dict[int, tuple[float, Result]]:
    """With the time at which each was stored."""
    with database.read() as connection:
        rows = connection.execute(
            _ANY_REVISION.where(among(connection, results.c.position, positions))
        )
        return {row.position: (row.finished_at, _result(row)) for row in rows}


def in_scope(scope: Scope) -> ColumnElement[bool]:
    return unindexed(scope.holds_message())


def all_results(database: Database, scope: Scope) -> Iterator[Result]:
    """In the order of enqueueing."""
    return map(_result, _paged(database, scope, _CURRENT))


def input_columns(database: Database, scope: Scope) -> list[str]:
    names: dict[str, None] = {}
    for row in _paged(database, scope, select(messages.c.id.label("message_id"), messages.c.input)):
        names |= dict.fromkeys(row.input or ())
    return list(names)


def _paged(database: Database, scope: Scope, query: Select[Any]) -> Iterator[Row[Any]]:
    """A page at a time, so that no transaction stays open while the caller works."""
    last_id = 0
    while True:
        after = query.selected_columns.message_id > last_id
        page = query.where(in_scope(scope), messages.c.id > last_id, after).order_by(messages.c.id)
        with database.read() as connection:
            rows = connection.execute(page.limit(CHUNK_ROWS)).all()
        if not rows:
            return
        yield from rows
        last_id = rows[-1].message_id


def _result(row: Row[Any]) -> Result:
    return Result(
        id=row.key,
        status=row.status,
        error=row.error,
        language=row.language,
        lane=row.lane,
        label=row.label,
        score=row.score,
        top=[Candidate(label=label, score=score) for label, score in row.top or ()],
        needs_review=row.needs_review,
        out_of_scope=row.out_of_scope,
        translation=row.translation,
        translator=row.translator,
        fallback=row.fallback_reason is not None,
        fallback_reason=row.fallback_reason,
        policy=row.policy_id,
        revision=row.revision,
        input=row.input or {},
    )
