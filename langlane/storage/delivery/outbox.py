"""The outbox is `results` itself, in the order of commits. Each reader keeps its place here."""

from sqlalchemy import Connection, or_, select, update

from langlane.storage.database import Database, Now, upsert
from langlane.storage.metrics import counters
from langlane.storage.schema.tables import outbox_readers

# A reader that outlasts its lease only causes repeats.
LEASE_S = 10.0


def position_if_behind(database: Database, reader: str) -> int | None:
    with database.read() as connection:
        position = connection.scalar(select(outbox_readers.c.position).filter_by(name=reader)) or 0
        return position if position < counters.last_position(connection) else None


def lease(database: Database, reader: str, holder: str) -> int | None:
    """The reader's position, unless another process is reading for it."""
    held = {"holder": holder, "held_until": Now() + LEASE_S}
    is_free = or_(outbox_readers.c.holder == holder, outbox_readers.c.held_until < Now())
    with database.write() as connection:
        position: int | None = connection.scalar(
            upsert(connection, outbox_readers)
            .values(name=reader, position=0, **held)
            .on_conflict_do_update(index_elements=["name"], set_=held, where=is_free)
            .returning(outbox_readers.c.position)
        )
    return position


def advance(connection: Connection, reader: str, start: int, end: int) -> bool:
    """Says whether the reader was still at `start`."""
    change = update(outbox_readers).filter_by(name=reader, position=start)
    return connection.execute(change.values(position=end, held_until=0)).rowcount > 0
