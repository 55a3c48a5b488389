"""A worker's claim, what may become of its jobs, and the one transaction that records it."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete

from langlane.lanes.table import QUEUES
from langlane.messages import Queue, Status, Verdict, storable
from langlane.storage.bulk import BulkInsert, json_text
from langlane.storage.database import Now
from langlane.storage.evidence.audits import ADD_SHADOW_RUNS, Audit, record_sample
from langlane.storage.metrics import counters
from langlane.storage.metrics.histograms import Measure, Tally
from langlane.storage.queue.batches import (
    Arrival,
    Batch,
    Entry,
    Priority,
    Route,
    Visit,
    add_batches,
)
from langlane.storage.schema.tables import LIVE, batches, results


class Job(NamedTuple):
    """One message on one queue."""

    # Its place in its claim.
    id: int
    batch: Batch
    entry: Entry
    text: str
    text_digest: str
    given_language: str | None
    route: Route

    @property
    def is_shadow(self) -> bool:
        return self.batch.priority is Priority.SHADOW


class Move(NamedTuple):
    queue: Queue
    route: Route
    audit: Audit | None = None


class Failed(NamedTuple):
    error: str


class Retry(NamedTuple):
    delay_s: float
    # False where the message is not to blame.
    counts_as_attempt: bool = True


Outcome = Move | Verdict | Failed | Retry


@dataclass(frozen=True)
class Claim:
    queue: Queue
    token: str
    claimed_at: float
    batches: list[Batch]
    jobs: list[Job]


_TAKE_BACK = (
    delete(batches).where(batches.c.claim == bindparam("token")).returning(batches.c.id, Now())
)
_NO_VERDICT = dict.fromkeys(Verdict._fields) | Verdict._field_defaults | {"top": None}
_INSERT_RESULTS = BulkInsert(
    results,
    (
        "position",
        "message_id",
        "revision",
        "path",
        "status",
        "error",
        *Verdict._fields,
        *Route._fields,
    ),
    finished_at=bindparam("now", type_=results.c.finished_at.type),
)


def settle(
    connection: Connection, claim: Claim, outcomes: Mapping[int, Outcome], compute_s: float
) -> list[Arrival]:
    """Apply the outcomes of the batches that are still held. Returns those that entered a queue."""
    held = connection.execute(_TAKE_BACK, {"token": claim.token}).all()
    if not held:
        return []
    held_ids = {batch_id for batch_id, _ in held}
    settlement = _Settlement(claim, held[0][1], compute_s / len(claim.jobs))
    for batch_id, jobs in groupby(claim.jobs, lambda job: job.batch.id):
        if batch_id in held_ids:
            settlement.add(list(jobs), outcomes)
    return settlement.store(connection)


class _Settlement:
    def __init__(self, claim: Claim, now: float, each_s: float) -> None:
        self._claim, self._now, self._each_s = claim, now, each_s
        self._onward: list[Batch] = []
        self._retried: list[Batch] = []
        self._results: list[dict[str, object]] = []
        self._sample: list[tuple[Batch, Entry, Audit]] = []
        self._shadow_runs: list[dict[str, object]] = []
        self._counts: counters.Changes = defaultdict(int)
        self._tally = Tally()

    def add(self, jobs: Sequence[Job], outcomes: Mapping[int, Outcome]) -> None:
        batch, now = jobs[0].batch, self._now
        visit = Visit(
            queue=batch.queue,
            entered_at=round(batch.entered_at, 4),
            started_at=round(self._claim.claimed_at, 4),
            left_at=round(now, 4),
            compute_s=round(self._each_s, 7),
        )
        path = [*batch.path, visit]
        moves: dict[tuple[Queue, str | None], list[Entry]] = defaultdict(list)
        retries: dict[Retry, list[Entry]] = defaultdict(list)
        finished = []
        for job in jobs:
            outcome = outcomes[job.id]
            if isinstance(outcome, Move):
                queue, route, audit = outcome
                if audit is not None:
                    self._sample.append((batch, job.entry, audit))
                language = route.language if QUEUES[queue].keeps_languages_apart else None
                moves[queue, language].append(job.entry.on(route))
            elif isinstance(outcome, Retry):
                retries[outcome].append(job.entry)
            else:
                finished.append((job, outcome))
        moved = replace(batch, entered_at=now, due_at=0.0, attempts=0, deaths=0, path=path)
        self._onward += [replace(moved, queue=to, entries=its) for (to, _), its in moves.items()]
        for retry, entries in retries.items():
            attempts = batch.attempts + retry.counts_as_attempt
            again = replace(batch, entries=entries, due_at=now + retry.delay_s, attempts=attempts)
            self._retried += again.split(1 if retry.counts_as_attempt else None)
        if batch.queue is Queue.ROUTE and batch.run == LIVE:
            routed = (
                entry for entries in moves.values() for entry in entries if entry.revision == 1
            )
            for code, count in Counter(entry.route.language for entry in routed).items():
                self._tally.count(Measure.TRAFFIC, f"{batch.task}/{code}", count)
        left = len(jobs) - sum(map(len, retries.values()))
        if left and batch.priority is not Priority.SHADOW:
            self._tally.add(Measure.WAIT, batch.queue, visit.started_at - visit.entered_at, left)
            self._tally.add(Measure.COMPUTE, batch.queue, self._each_s, left)
        self._finish(batch, finished, path)

    def store(self, connection: Connection) -> list[Arrival]:
        add_batches(connection, self._retried)
        if self._sample:
            # Nobody is woken for shadow runs. An idle worker finds them.
            add_batches(connection, record_sample(connection, self._sample, self._now))
        arrivals = add_batches(connection, self._onward)
        if self._shadow_runs:
            ADD_SHADOW_RUNS.execute(connection, self._shadow_runs)
        if self._results:
            first = counters.take_positions(connection, len(self._results), self._counts)
            for position, row in enumerate(self._results, first):
                row["position"] = position
            _INSERT_RESULTS.execute(connection, self._results, now=self._now)
        self._tally.store(connection, self._now)
        return arrivals

    def _finish(
        self, batch: Batch, finished: list[tuple[Job, Verdict | Failed]], path: list[Visit]
    ) -> None:
        if batch.run == LIVE:
            each_s = sum(visit.compute_s for visit in path if visit.queue != Queue.ROUTE)
            ways = Counter(
                (job.route.language, job.route.lane)
                for job, its in finished
                if isinstance(its, Verdict)
            )
            for (code, lane), count in ways.items():
                self._tally.count(Measure.COST, f"{batch.task}/{code}/{lane}", count, each_s)
                if batch.priority is not Priority.SHADOW:
                    self._tally.add(
                        Measure.LATENCY, str(lane), self._now - path[0].entered_at, count
                    )
        if batch.priority is Priority.SHADOW:
            for job, outcome in finished:
                label = outcome.label if isinstance(outcome, Verdict) else None
                self._shadow_runs.append(
                    job.route._asdict() | {"message_id": job.entry.message_id, "label": label}
                )
            return
        written_path = json_text(path)
        routes = {route: route._asdict() for route in {job.route for job, _ in finished}}
        for job, outcome in finished:
            if isinstance(outcome, Failed):
                row = _NO_VERDICT | {"status": Status.FAILED, "error": storable(outcome.error)}
            else:
                row = {
                    "status": Status.DONE,
                    "error": None,
                    "label": outcome.label,
                    "score": outcome.score,
                    "top": json_text(outcome.top),
                    "needs_review": outcome.needs_review,
                    "out_of_scope": outcome.out_of_scope,
                }
            row.update(
                routes[job.route],
                message_id=job.entry.message_id,
                revision=job.entry.revision,
                path=written_path,
            )
            self._results.append(row)
            if batch.run == LIVE:
                kind = counters.kind_of(str(row["status"]), job.route.fallback_reason)
                self._counts[batch.task, kind] += 1
