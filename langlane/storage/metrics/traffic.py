"""A task's traffic and costs, by language, from the tallies."""

from sqlalchemy import Connection

from langlane.messages import Lane
from langlane.statistics.case import Costs
from langlane.storage.metrics.histograms import Histogram, Measure, Span, histograms
from langlane.storage.queue.batches import database_time

DAY_S = 86_400


def traffic(connection: Connection, task: str, window_s: float | None = None) -> dict[str, int]:
    """Live messages, over all time or over the hours that the window reaches."""
    span, since = Span.ALL_TIME, 0.0
    if window_s is not None:
        span, since = Span.HOUR, database_time(connection) - window_s
    found = _of_task(histograms(connection, Measure.TRAFFIC, span, since), task)
    return {language: histogram.count for language, histogram in found.items()}


def costs(connection: Connection, task: str) -> Costs:
    """Mean seconds of compute for one message, served or shadow-run."""
    found = _of_task(histograms(connection, Measure.COST, Span.ALL_TIME), task)
    named = ((subject.split("/"), histogram) for subject, histogram in found.items())
    return {(code, Lane(lane)): its.seconds / its.count for (code, lane), its in named}


def _of_task(by_subject: dict[str, Histogram], task: str) -> dict[str, Histogram]:
    prefix = f"{task}/"
    return {
        subject.removeprefix(prefix): histogram
        for subject, histogram in by_subject.items()
        if subject.startswith(prefix)
    }
