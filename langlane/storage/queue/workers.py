"""Which queues have a living worker, and which models it has."""

from collections import defaultdict
from collections.abc import Mapping

from sqlalchemy import Connection, delete, func, insert, or_, select

from langlane.messages import Queue
from langlane.storage.database import Database, Now
from langlane.storage.schema.tables import workers

# By queue and model, whether any of the queue's workers has it.
Reports = Mapping[tuple[Queue, str], bool]


def announce(
    database: Database, name: str, queues: Mapping[Queue, Mapping[str, bool]], alive_for_s: float
) -> None:
    """Say that `name` serves `queues`, with or without each model. With none, it has stopped."""
    stale = select(workers.c.name).where(or_(workers.c.name == name, workers.c.alive_until < Now()))
    with database.write() as connection:
        connection.execute(
            delete(workers).where(workers.c.name.in_(stale.with_for_update(skip_locked=True)))
        )
        if rows := [{"queue": queue, "models": models} for queue, models in queues.items()]:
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


def reported_models(connection: Connection) -> Reports:
    query = select(workers.c.queue, workers.c.models).where(workers.c.alive_until >= Now())
    reports: dict[tuple[Queue, str], bool] = {}
    for queue, models in connection.execute(query):
        for key, is_there in (models or {}).items():
            reports[queue, key] = is_there or reports.get((queue, key), False)
    return reports


def by_name(connection: Connection) -> dict[str, list[str]]:
    queues = defaultdict(list)
    for row in connection.execute(select(workers).where(workers.c.alive_until >= Now())):
        queues[row.name].append(row.queue)
    return queues
