"""Health means progress: a queue is stalled when work waits on it and none is being done."""

from sqlalchemy import Connection, exists, select

from langlane.messages import Queue
from langlane.storage.database import Now
from langlane.storage.metrics.histograms import Measure, Span
from langlane.storage.queue.batches import Priority
from langlane.storage.schema.tables import batches, tallies

STALL_S = 30.0


def stalled_queues(connection: Connection) -> list[Queue]:
    return [queue for queue in Queue if _is_stalled(connection, queue)]


def _is_stalled(connection: Connection, queue: Queue) -> bool:
    on_it = batches.c.queue == queue
    waits = exists().where(
        on_it, batches.c.priority < int(Priority.SHADOW), batches.c.entered_at < Now() - STALL_S
    )
    in_hand = exists().where(batches.c.claim > "", on_it, batches.c.due_at > Now())
    has_moved = exists().where(
        tallies.c.span == int(Span.MINUTE),
        tallies.c.measure == Measure.WAIT,
        tallies.c.subject == queue,
        tallies.c.start > Now() - STALL_S - int(Span.MINUTE),
    )
    return bool(connection.scalar(select(~has_moved & ~in_hand & waits)))
