"""Histograms of durations, kept in SQL so that they cover every worker process."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from operator import itemgetter

from sqlalchemy import Connection, delete, func, select

from langlane.storage.bulk import BulkInsert
from langlane.storage.database import Now
from langlane.storage.schema.tables import tallies

BUCKETS_PER_DOUBLING = 4
_SHORTEST_S = 2**-17


class Measure(StrEnum):
    # By queue.
    WAIT = "wait"
    COMPUTE = "compute"
    # By lane.
    LATENCY = "latency"
    # By task/language, and by task/language/lane. These have one bucket, and no rows by minute.
    TRAFFIC = "traffic"
    COST = "cost"


class Span(IntEnum):
    """How many seconds a row covers."""

    ALL_TIME = 0
    MINUTE = 60
    HOUR = 3600


@dataclass
class Histogram:
    """By bucket, a count and a sum of seconds. Bucket `b` ends at 2^(b/4) s."""

    buckets: dict[int, tuple[int, float]] = field(default_factory=dict)

    def add(self, bucket: int, count: int, seconds: float) -> None:
        known_count, known_s = self.buckets.get(bucket, (0, 0.0))
        self.buckets[bucket] = (known_count + count, known_s + seconds)

    @property
    def count(self) -> int:
        return sum(count for count, _ in self.buckets.values())

    @property
    def seconds(self) -> float:
        return sum(seconds for _, seconds in self.buckets.values())

    @property
    def mean_s(self) -> float | None:
        return round(self.seconds / self.count, 6) if self.buckets else None

    def percentile_s(self, percent: float) -> float | None:
        """The mean of the bucket that holds it, which is within 19% of the exact value."""
        remaining = self.count * percent / 100
        for _, (count, seconds) in sorted(self.buckets.items()):
            if (remaining := remaining - count) <= 0:
                return round(seconds / count, 6)
        return None


_SPANS = {Measure.TRAFFIC: (Span.ALL_TIME, Span.HOUR), Measure.COST: (Span.ALL_TIME,)}
_KEY = ("span", "measure", "start", "subject", "bucket")
_ADD = BulkInsert(
    tallies,
    (*_KEY, "messages", "seconds"),
    lambda statement: statement.on_conflict_do_update(
        index_elements=_KEY,
        set_={name: tallies.c[name] + statement.excluded[name] for name in ("messages", "seconds")},
    ),
)


class Tally:
    """What one transaction adds."""

    def __init__(self) -> None:
        self._histograms: dict[tuple[Measure, str], Histogram] = defaultdict(Histogram)

    def add(self, measure: Measure, subject: str, each_s: float, count: int) -> None:
        bucket = math.ceil(math.log2(max(each_s, _SHORTEST_S)) * BUCKETS_PER_DOUBLING)
        self._histograms[measure, subject].add(bucket, count, max(each_s, 0.0) * count)

    def count(self, measure: Measure, subject: str, count: int, each_s: float = 0.0) -> None:
        self._histograms[measure, subject].add(0, count, each_s * count)

    def store(self, connection: Connection, now: float) -> None:
        rows = [
            {
                "span": span,
                "measure": measure,
                "start": span and int(now // span * span),
                "subject": subject,
                "bucket": bucket,
                "messages": count,
                "seconds": seconds,
            }
            for (measure, subject), histogram in self._histograms.items()
            for bucket, (count, seconds) in histogram.buckets.items()
            for span in _SPANS.get(measure, Span)
        ]
        if rows:
            # One order for all writers, so that they cannot deadlock.
            _ADD.execute(connection, sorted(rows, key=itemgetter(*_KEY)))


def histograms(
    connection: Connection, measure: Measure, span: Span, since: float = 0
) -> dict[str, Histogram]:
    """By subject. A subject with nothing since then has an empty histogram."""
    sums = (func.sum(tallies.c.messages), func.sum(tallies.c.seconds))
    query = (
        select(tallies.c.subject, tallies.c.bucket, *sums)
        .where(tallies.c.span == int(span), tallies.c.measure == measure)
        .where(tallies.c.start >= int(since))
        .group_by(tallies.c.subject, tallies.c.bucket)
    )
    found: dict[str, Histogram] = defaultdict(Histogram)
    for subject, bucket, count, seconds in connection.execute(query):
        found[subject].add(bucket, int(count), seconds)
    return found


def over_time(
    connection: Connection, measure: Measure, span: Span, since: int
) -> dict[str, dict[int, Histogram]]:
    """By subject, and by the start of each minute or hour."""
    query = select(*tallies.c["subject", "start", "bucket", "messages", "seconds"]).where(
        tallies.c.span == int(span), tallies.c.measure == measure, tallies.c.start >= since
    )
    found: dict[str, dict[int, Histogram]] = defaultdict(lambda: defaultdict(Histogram))
    for subject, start, bucket, count, seconds in connection.execute(query):
        found[subject][start].add(bucket, count, seconds)
    return found


def latest_minute(connection: Connection) -> int:
    waits = (tallies.c.span == int(Span.MINUTE)) & (tallies.c.measure == Measure.WAIT)
    return connection.scalar(select(func.max(tallies.c.start)).where(waits)) or 0


def prune(connection: Connection) -> None:
    for span, days in ((Span.MINUTE, 2), (Span.HOUR, 60)):
        old = tallies.c.start < Now() - days * 24 * int(Span.HOUR)
        connection.execute(delete(tallies).where(tallies.c.span == int(span), old))
