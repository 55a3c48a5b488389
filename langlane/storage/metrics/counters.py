"""Running counts, so that nothing has to count a large table."""

from collections import Counter

from sqlalchemy import Connection, bindparam, select

from langlane.messages import Status
from langlane.storage.bulk import BulkInsert
from langlane.storage.schema.tables import counters

# By task and kind.
Changes = dict[tuple[str, str], int]

ACCEPTED = "accepted"
FALLBACK = "fallback"
_POSITION = ("", "position")

_OF_TASK = select(counters.c.name, counters.c.value).where(counters.c.task == bindparam("task"))
_ADD = BulkInsert(
    counters,
    ("task", "name", "value"),
    lambda statement: statement.on_conflict_do_update(
        index_elements=["task", "name"], set_={"value": counters.c.value + statement.excluded.value}
    ).returning(counters),
)


def kind_of(status: str, fallback_reason: str | None) -> str:
    """The one counter that a live message's current result adds to."""
    return FALLBACK if status == Status.DONE and fallback_reason is not None else status


def change(connection: Connection, changes: Changes) -> Changes:
    # One order for all writers, so that they cannot deadlock.
    rows = [
        {"task": task, "name": name, "value": step}
        for (task, name), step in sorted(changes.items())
    ]
    return {(task, name): value for task, name, value in _ADD.execute(connection, rows)}


def take_positions(connection: Connection, count: int, changes: Changes) -> int:
    """The first of `count` new positions of results. The counter stays locked until the commit,
    so positions become visible in order, and a reader's cursor never passes a late one."""
    return change(connection, changes | {_POSITION: count})[_POSITION] - count + 1


def of_task(connection: Connection, task: str) -> Counter[str]:
    return Counter(dict(connection.execute(_OF_TASK, {"task": task}).all()))


def pending(counts: Counter[str]) -> int:
    return counts[ACCEPTED] - counts[Status.DONE] - counts[Status.FAILED] - counts[FALLBACK]


def last_position(connection: Connection) -> int:
    return of_task(connection, _POSITION[0])[_POSITION[1]]
