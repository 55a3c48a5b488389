"""Stores the router's sample, and says up to which call the sample is whole."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, select, update

from langlane.messages import Queue
from langlane.storage.bulk import BulkInsert
from langlane.storage.database import Now, upsert
from langlane.storage.queue.batches import Batch, Entry, Priority, Route, database_time
from langlane.storage.schema.evidence_tables import (
    long_calls,
    pairs,
    sampled_texts,
    shadow_runs,
    trials,
)
from langlane.storage.schema.tables import LIVE, batches

# A caller who is silent for so long between two chunks is taken to have died.
CALL_PATIENCE_S = 60.0


class Shadow(NamedTuple):
    queue: Queue
    route: Route


class Audit(NamedTuple):
    """A sampled message's place in each trial, by the trial's id, and the shadow run for it."""

    draw: float
    rank: int
    text_key: str
    shadows: Mapping[int, Shadow]


_COUNT_TEXTS = BulkInsert(
    sampled_texts,
    ("trial_id", "text_key", "copies"),
    lambda statement: statement.on_conflict_do_update(
        index_elements=["trial_id", "text_key"],
        set_={"copies": sampled_texts.c.copies + statement.excluded.copies},
    ).returning(sampled_texts),
)
_ADD_PAIRS = BulkInsert(pairs, ("trial_id", "text_key", "message_id", "call", "draw", "rank"))
ADD_SHADOW_RUNS = BulkInsert(
    shadow_runs,
    ("message_id", "policy_id", "lane", "label"),
    lambda statement: statement.on_conflict_do_nothing(),
)


def record_sample(
    connection: Connection, sample: Sequence[tuple[Batch, Entry, Audit]], now: float
) -> list[Batch]:
    """Returns the shadow work. A text that a trial already has is only counted as a repeat."""
    copies = defaultdict(list)
    for batch, entry, audit in sample:
        for trial_id in audit.shadows:
            text = {"trial_id": trial_id, "text_key": audit.text_key}
            place = {"call": batch.call, "draw": audit.draw, "rank": audit.rank}
            copies[trial_id, audit.text_key].append(text | place | {"message_id": entry.message_id})
    # One order for all writers, so that they cannot deadlock.
    counted = [copies[key][0] | {"copies": len(copies[key])} for key in sorted(copies)]
    new = [
        copies[trial_id, key][0]
        for trial_id, key, total in _COUNT_TEXTS.execute(connection, counted).all()
        if total == len(copies[trial_id, key])
    ]
    _ADD_PAIRS.execute(connection, new)
    kept = {(pair["trial_id"], pair["message_id"]) for pair in new}
    work: dict[tuple[str, Shadow], list[Entry]] = defaultdict(list)
    for batch, entry, audit in sample:
        for shadow in {
            its for id_, its in audit.shadows.items() if (id_, entry.message_id) in kept
        }:
            work[batch.task, shadow].append(entry.on(shadow.route))
    return [
        Batch(
            task=task,
            run=LIVE,
            priority=Priority.SHADOW,
            call=now,
            turn=now,
            entries=entries,
            queue=shadow.queue,
            entered_at=now,
        )
        for (task, shadow), entries in work.items()
    ]


def keep_call_open(connection: Connection, task: str, call: float, *, is_open: bool) -> None:
    until = Now() + CALL_PATIENCE_S if is_open else 0.0
    connection.execute(
        upsert(connection, long_calls)
        .values(task=task, call=call, open_until=until, rates={})
        .on_conflict_do_update(index_elements=["task", "call"], set_={"open_until": until})
    )


def note_rates(connection: Connection, task: str, call: float, rates: Mapping[str, float]) -> None:
    """`rates` are by language, and by way for a challenger that is held back."""
    its_own = (long_calls.c.task == task) & (long_calls.c.call == call)
    lowest = connection.scalar(select(long_calls.c.rates).where(its_own).with_for_update())
    if lowest is not None:
        lowest |= {code: min(rate, lowest.get(code, 1.0)) for code, rate in rates.items()}
        connection.execute(update(long_calls).where(its_own).values(rates=lowest))


def whole_calls_before(connection: Connection, task: str) -> float:
    """Every call before the time returned has ended, and is routed."""
    # A task's calls commit in the order of their times, so none can appear before a routed one.
    now = database_time(connection)
    going_on = select(func.min(long_calls.c.call)).where(
        long_calls.c.task == task, long_calls.c.open_until > now
    )
    routing = select(func.min(batches.c.call)).where(
        batches.c.run == LIVE, batches.c.queue == Queue.ROUTE, batches.c.task == task
    )
    return float(min(connection.scalar(query) or now for query in (going_on, routing)))


def even_out_calls(connection: Connection, task: str, horizon: float) -> None:
    """Thin each long call's sample to its lowest rate.

    Rates fall as a call goes on, and a challenger may be held back for a part of it. If some of its
    rows stayed overrepresented, a file that is sorted by topic would bias the trial.
    """
    ended = delete(long_calls).where(long_calls.c.task == task, long_calls.c.call < horizon)
    for call, rates in connection.execute(
        ended.returning(long_calls.c.call, long_calls.c.rates)
    ).all():
        for rate in set(rates.values()):
            keys = [key for key in rates if rates[key] == rate]
            is_named = trials.c.language.in_(keys) | trials.c.challenger_way.in_(keys)
            its_trials = select(trials.c.id).where(trials.c.task == task, is_named)
            surplus = (pairs.c.position.is_(None), pairs.c.call == call, pairs.c.draw >= rate)
            connection.execute(delete(pairs).where(pairs.c.trial_id.in_(its_trials), *surplus))
