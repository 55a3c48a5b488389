"""Moves a trial forward: pairs up the lanes' labels in order, and counts the pairs."""

from typing import Any

import numpy as np
from sqlalchemy import (
    Connection,
    Row,
    and_,
    bindparam,
    delete,
    func,
    insert,
    literal,
    select,
    update,
)

from langlane.messages import OWN_FALLBACKS, Lane, Status
from langlane.policies.policy import Policy
from langlane.statistics.progress import Progress, advance, countable, kind_of
from langlane.storage.bulk import among
from langlane.storage.evidence.trials import Trial, read_progress
from langlane.storage.policies.learning import MARK_DIGITS
from langlane.storage.schema.evidence_tables import (
    checkpoints,
    feedback,
    pairs,
    shadow_runs,
    trained_texts,
)
from langlane.storage.schema.tables import results

# One transaction's worth, since SQLite's other writers wait for it.
COMPARED_AT_ONCE = 2048
COUNTED_AT_ONCE = 32_768
CHECKPOINT_PAIRS = 256

UPDATE_PAIR = update(pairs).where(
    pairs.c.trial_id == bindparam("trial"), pairs.c.message_id == bindparam("message")
)


def can_compare(connection: Connection, trial: Trial, horizon: float) -> bool:
    return any(row.status and row.shadow_lane for row in _next_pairs(connection, trial, horizon, 1))


def compare(connection: Connection, trial: Trial, horizon: float, policy: Policy) -> bool:
    """Give positions to the next pairs whose lanes have both run. Says whether there were any."""
    void, changes = [], []
    for row in _next_pairs(connection, trial, horizon, COMPARED_AT_ONCE):
        if row.status is None or row.shadow_lane is None:
            break
        has_run = row.status == Status.DONE and row.fallback_reason in (None, *OWN_FALLBACKS)
        # A message whose language was corrected was served on that language's lane.
        if not has_run or row.language != trial.language or row.challenged is None or row.since:
            void.append(row.message_id)
            continue
        trial.compared += 1
        if row.is_complete:
            trial.complete_until = trial.compared
        # The label may have been given under an earlier name.
        truth = row.blind_label and (policy.label_named(row.blind_label) or row.blind_label)
        kind = kind_of(row.served, row.challenged, truth, asked=bool(row.is_asked))
        changes.append(
            {"trial": trial.id, "message": row.message_id, "position": trial.compared}
            | {"served": row.served, "challenged": row.challenged, "kind": int(kind)}
        )
    if void:
        listed = among(connection, pairs.c.message_id, void)
        connection.execute(delete(pairs).where(pairs.c.trial_id == trial.id, listed))
    if changes:
        connection.execute(UPDATE_PAIR, changes)
        trial.changed_from = trial.changed_from or trial.counted + 1
    return bool(void or changes)


def _next_pairs(
    connection: Connection, trial: Trial, horizon: float, most: int
) -> list[Row[*tuple[Any, ...]]]:
    waiting = (
        select(*pairs.c["message_id", "call", "rank", "text_key"])
        .where(pairs.c.trial_id == trial.id, pairs.c.position.is_(None), pairs.c.call < horizon)
        .order_by(pairs.c.position, pairs.c.call, pairs.c.rank)
        .limit(most)
        .subquery()
    )
    shadowed = and_(
        shadow_runs.c.message_id == waiting.c.message_id,
        shadow_runs.c.policy_id == trial.challenger_policy,
        shadow_runs.c.lane == trial.challenger_lane,
    )
    is_trained_on = and_(
        literal(Lane.LEARNED in (trial.serving_lane, trial.challenger_lane)),
        trained_texts.c.task == trial.task,
        trained_texts.c.text_key == func.substr(waiting.c.text_key, 1, MARK_DIGITS),
        trained_texts.c.since <= trial.opened_at,
    )
    query = (
        select(waiting.c.message_id, results.c.label.label("served"))
        .add_columns(
            shadow_runs.c.label.label("challenged"), shadow_runs.c.lane.label("shadow_lane")
        )
        .add_columns(*results.c["status", "fallback_reason", "language"])
        .add_columns(*feedback.c["blind_label", "is_complete", "is_asked"])
        .add_columns(trained_texts.c.since)
        .select_from(waiting)
        .outerjoin(trained_texts, is_trained_on)
        .outerjoin(
            results, (results.c.message_id == waiting.c.message_id) & (results.c.revision == 1)
        )
        .outerjoin(shadow_runs, shadowed)
        .outerjoin(feedback, feedback.c.message_id == waiting.c.message_id)
        .order_by(waiting.c.call, waiting.c.rank)
    )
    return list(connection.execute(query))


def count(connection: Connection, trial: Trial) -> bool:
    """Count from the first pair that changed. Says whether the drift statistic hit its alarm."""
    if trial.changed_from is None:
        return False
    if trial.changed_from <= trial.counted:
        _rewind(connection, trial, trial.changed_from)
    positions, kinds = read_kinds(connection, trial.id, trial.counted, COUNTED_AT_ONCE)
    taken = int(countable(kinds, positions, trial.complete_until).sum())
    is_alarming, saved, start = False, [], 0
    while start < taken:
        before = trial.progress
        end = min(taken, start + CHECKPOINT_PAIRS - before.counts.rows % CHECKPOINT_PAIRS)
        trial.progress, crossing, alarm = advance(before, kinds[start:end], trial.rule)
        trial.counted = positions[end - 1]
        if crossing is not None and trial.crossed_at is None:
            trial.crossed_at = positions[start + crossing]
            trial.crossing_counts = before.counts.plus(kinds[start : start + crossing + 1])
        if alarm is not None:
            is_alarming |= trial.crossed_at is None or positions[start + alarm] < trial.crossed_at
        if trial.progress.counts.rows % CHECKPOINT_PAIRS == 0:
            saved.append({"position": trial.counted, "progress": trial.progress})
        start = end
    if saved:
        connection.execute(insert(checkpoints).values(trial_id=trial.id), saved)
    trial.changed_from = trial.counted + 1 if taken == COUNTED_AT_ONCE else None
    return is_alarming


def read_kinds(
    connection: Connection, trial_id: int, after: int, limit: int
) -> tuple[list[int], np.typing.NDArray[np.int8]]:
    query = select(pairs.c.position, pairs.c.kind).where(
        pairs.c.trial_id == trial_id, pairs.c.position > after
    )
    rows = connection.execute(query.order_by(pairs.c.position).limit(limit)).all()
    return [row[0] for row in rows], np.array([row[1] for row in rows], np.int8)


def _rewind(connection: Connection, trial: Trial, position: int) -> None:
    its_own = checkpoints.c.trial_id == trial.id
    connection.execute(delete(checkpoints).where(its_own, checkpoints.c.position >= position))
    latest = select(checkpoints).where(its_own).order_by(checkpoints.c.position.desc()).limit(1)
    row = connection.execute(latest).first()
    trial.counted, trial.progress = (
        (row.position, read_progress(row.progress)) if row else (0, Progress())
    )
    if trial.crossed_at is not None and trial.crossed_at > trial.counted:
        trial.crossed_at = trial.crossing_counts = None
