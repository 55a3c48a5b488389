"""Deliveries from a user's queue that could not be accepted."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import select

from langlane.messages import storable
from langlane.storage.database import Database, Now, upsert
from langlane.storage.schema.tables import rejected_deliveries

KEPT_BYTES = 1_000_000


def set_aside(database: Database, task: str, bad: Sequence[tuple[str | None, str, bytes]]) -> None:
    """`bad` has each one's id, cause and body. The same body again is kept once."""
    rows = [
        {"digest": hashlib.sha256(body).hexdigest(), "key": key, "cause": storable(cause)}
        | {"body": storable(body[:KEPT_BYTES].decode(errors="replace"))}
        for key, cause, body in bad
    ]
    if rows:
        with database.write() as connection:
            statement = upsert(connection, rejected_deliveries).values(task=task, at=Now())
            connection.execute(statement.on_conflict_do_nothing(), rows)


def read_set_aside(database: Database, task: str) -> Iterator[dict[str, Any]]:
    query = select(rejected_deliveries).filter_by(task=task).order_by(rejected_deliveries.c.digest)
    last = ""
    while True:
        with database.read() as connection:
            rows = connection.execute(
                query.where(rejected_deliveries.c.digest > last).limit(64)
            ).all()
        if not rows:
            return
        yield from (
            {"id": row.key, "at": row.at, "cause": row.cause, "body": row.body} for row in rows
        )
        last = rows[-1].digest
