"""Which queues have a living worker."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection, delete, func, insert, or_, select

from langlane.messages import Queue
from langlane.storage.database import Database, Now
from langlane.storage.schema.tables import workers


def announce(database: Database, name: str, queues: Iterable[Queue], alive_for_s: float) -> None:
    """Say that `name` serves `queues`. With no queues, it has stopped."""
    stale = select(workers.c.name).where(or_(workers.c.name == name, workers.c.alive_until < Now()))
    with database.write() as connection:
        connection.execute(
            delete(workers).where(workers.c.name.in_(stale.with_for_update(skip_locked=True)))
        )
        if rows := [{"queue": queue} for queue in queues]:
            connection.execute(
                insert(workers).values(name=name, alive_until=Now() + alive_for_s), rows
            )


def living(database: Database) -> dict[Queue, int]:
    query = (
        select(workers.c.queue, func.count())
        .where(workers.c.alive_until >= Now())
        .group_by(workers.c.queue)
    )
    with database.read() as connection:
        return {Queue(queue): count for queue, count in connection.execute(query)}


def by_name(connection: Connection) -> dict[str, list[str]]:
    queues = defaultdict(list)
    for row in connection.execute(select(workers).where(workers.c.alive_until >= Now())):
        queues[row.name].append(row.queue)
    return queues
