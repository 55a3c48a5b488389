"""Queues: depth, latency over time, workers, failures and webhooks."""

from collections.abc import Mapping
from typing import Literal

from fastapi import APIRouter, Response
from sqlalchemy import Connection

from langlane.messages import Lane, Queue
from langlane.reports.charts import Axis, LinesChart
from langlane.reports.document import Table
from langlane.reports.status_text import queue_table
from langlane.storage.api_keys import Right
from langlane.storage.delivery import webhooks
from langlane.storage.messages.search import recent_trouble
from langlane.storage.metrics.health import stalled_queues
from langlane.storage.metrics.histograms import Histogram, Measure, Span, over_time
from langlane.storage.queue import workers
from langlane.storage.queue.batches import database_time
from langlane.web.pages.visitor import Admin, Observer

router = APIRouter()

_WINDOWS = {"hour": (Span.MINUTE, 60, "minutes"), "days": (Span.HOUR, 48, "hours")}


@router.get("/queues")
def queues(visitor: Observer, window: Literal["hour", "days"] = "hour") -> Response:
    database, task = visitor.server.database, visitor.client.settings.task
    status = visitor.client.status()
    with database.read() as connection:
        stalled, charts = stalled_queues(connection), _charts(connection, *_WINDOWS[window])
        trouble = [
            ["failed" if state == "failed" else "fallback", language or "-", cause, f"{count:,}"]
            for state, language, cause, count in recent_trouble(connection, task)
        ]
        living = [[name, " ".join(its)] for name, its in workers.by_name(connection).items()]
    return visitor.see(
        "queues.html",
        status=status,
        stalled=stalled,
        window=window,
        charts=charts,
        table=queue_table(status),
        trouble=Table(
            "Recent failures and fallbacks", ["kind", "language", "cause", "messages"], trouble, 3
        ),
        workers=Table("Workers", ["process", "queues"], living, 2),
        webhooks=webhooks.states(database, task, listed=10) if visitor.key.may(Right.ADMIN) else [],
    )


@router.post("/webhooks/{id}/retry")
def retry(visitor: Admin, id: str) -> Response:
    database = visitor.server.database
    webhooks.retry_now(database, webhooks.find_webhook(database, visitor.client.settings.task, id))
    return visitor.go_to("/queues")


def _charts(
    connection: Connection, span: Span, steps: int, unit: str
) -> dict[str, list[LinesChart]]:
    latest = int(database_time(connection)) // span * span
    starts = range(latest - steps * span, latest + 1, span)
    found = {
        measure: over_time(connection, measure, span, starts[0])
        for measure in (Measure.WAIT, Measure.COMPUTE, Measure.LATENCY)
    }

    def chart(title: str, y: str, lines: Mapping[str, Mapping[int, float]]) -> LinesChart:
        points = {
            name: [((at - latest) / span, value) for at, value in sorted(its.items())]
            for name, its in lines.items()
        }
        values = [value for line in points.values() for _, value in line]
        return LinesChart(
            title, Axis.covering(unit, [-steps, 0]), Axis.covering(y, [0, *values]), points
        )

    def percentiles(title: str, its: Mapping[int, Histogram]) -> LinesChart:
        lines = {
            f"p{p}": {at: 1000 * (each.percentile_s(p) or 0) for at, each in its.items()}
            for p in (50, 95, 99)
        }
        return chart(title, "ms", lines)

    def throughput(its: Mapping[int, Histogram]) -> LinesChart:
        counts = {at: its[at].count * 60 / span if at in its else 0 for at in starts}
        return chart("Throughput", "messages a minute", {"": counts})

    charts = {
        f"Queue {queue}": [
            throughput(waits),
            percentiles("Wait", waits),
            percentiles("Compute", found[Measure.COMPUTE][queue]),
        ]
        for queue in Queue
        if (waits := found[Measure.WAIT].get(queue))
    }
    return charts | {
        f"Lane {lane}": [
            throughput(latencies),
            percentiles("From enqueueing to the result", latencies),
        ]
        for lane in Lane
        if (latencies := found[Measure.LATENCY].get(lane))
    }
