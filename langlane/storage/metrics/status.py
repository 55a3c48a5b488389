"""Counts, queue depth and latency."""

from pydantic import BaseModel
from sqlalchemy import Connection, func, select

from langlane.messages import Queue, Status
from langlane.statistics.holds import AuditHolds
from langlane.storage.database import Database, Now
from langlane.storage.metrics import counters
from langlane.storage.metrics.histograms import Measure, Span, histograms, latest_minute
from langlane.storage.queue.batches import Priority
from langlane.storage.queue.workers import living
from langlane.storage.schema.tables import batches, tasks

# Latency is taken over the time before the latest work, so that it shows the present.
LATENCY_WINDOW_S = 900
_SERVED = batches.c.priority < int(Priority.SHADOW)


class MessageCounts(BaseModel):
    pending: int = 0
    done: int = 0
    failed: int = 0
    # Of those that are done.
    fallback: int = 0


class QueueStatus(BaseModel):
    depth: int
    # Audits that wait until no live message does. They are not in `depth`.
    shadow_depth: int
    oldest_age_s: float
    wait_p50_s: float | None
    wait_p95_s: float | None
    wait_p99_s: float | None
    compute_mean_s: float | None
    workers: int


class DeploymentStatus(BaseModel):
    """`messages` counts one task's live messages. All tasks and runs share the queues."""

    task: str
    policy: str | None
    messages: MessageCounts
    queues: dict[Queue, QueueStatus]
    audits: AuditHolds = AuditHolds()


def read_status(database: Database, task: str) -> DeploymentStatus:
    workers = living(database)
    with database.read(snapshot=True) as connection:
        return DeploymentStatus(
            task=task,
            policy=connection.scalar(select(tasks.c.active_policy).where(tasks.c.name == task)),
            messages=count_messages(connection, task),
            queues=_queues(connection, workers),
        )


def count_messages(connection: Connection, task: str) -> MessageCounts:
    counts = counters.of_task(connection, task)
    return MessageCounts(
        pending=counters.pending(counts),
        done=counts[Status.DONE] + counts[counters.FALLBACK],
        failed=counts[Status.FAILED],
        fallback=counts[counters.FALLBACK],
    )


def _queues(connection: Connection, workers: dict[Queue, int]) -> dict[Queue, QueueStatus]:
    waiting = select(
        batches.c.queue, func.sum(batches.c.size), Now() - func.min(batches.c.entered_at)
    ).group_by(batches.c.queue)
    backlogs = {
        queue: (depth, age_s) for queue, depth, age_s in connection.execute(waiting.where(_SERVED))
    }
    shadows = {queue: depth for queue, depth, _ in connection.execute(waiting.where(~_SERVED))}
    since = latest_minute(connection) - LATENCY_WINDOW_S
    waits = histograms(connection, Measure.WAIT, Span.MINUTE, since)
    computes = histograms(connection, Measure.COMPUTE, Span.MINUTE, since)
    return {
        queue: QueueStatus(
            depth=backlogs.get(queue, (0, 0))[0],
            shadow_depth=shadows.get(queue, 0),
            oldest_age_s=round(backlogs.get(queue, (0, 0))[1], 3),
            wait_p50_s=waits[queue].percentile_s(50),
            wait_p95_s=waits[queue].percentile_s(95),
            wait_p99_s=waits[queue].percentile_s(99),
            compute_mean_s=computes[queue].mean_s,
            workers=workers.get(queue, 0),
        )
        for queue in Queue
    }
