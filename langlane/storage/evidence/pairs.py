"""A trial's pairs, each one message on both lanes, and the checkpoints of their count."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from sqlalchemy import (
    Connection,
    Row,
    and_,
    bindparam,
    case,
    delete,
    func,
    insert,
    literal,
    select,
    update,
)

from langlane.lanes.table import LANES
from langlane.statistics.progress import OUTCOMES, Progress
from langlane.storage.bulk import among
from langlane.storage.evidence.trials import Trial, read_progress
from langlane.storage.policies.learning import MARK_DIGITS
from langlane.storage.schema.evidence_tables import (
    checkpoints,
    feedback,
    pairs,
    sampled_texts,
    shadow_runs,
    trained_texts,
)
from langlane.storage.schema.tables import results

CHECKPOINT_PAIRS = 256

UPDATE_PAIR = update(pairs).where(
    pairs.c.trial_id == bindparam("trial"), pairs.c.message_id == bindparam("message")
)


def next_pairs(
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
    lanes = (trial.serving_lane, trial.challenger_lane)
    is_trained_on = and_(
        literal(any(LANES[lane].learns_from_labels for lane in lanes)),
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


def drop_pairs(connection: Connection, trial: Trial, message_ids: Collection[int]) -> None:
    listed = among(connection, pairs.c.message_id, message_ids)
    connection.execute(delete(pairs).where(pairs.c.trial_id == trial.id, listed))


def read_kinds(
    connection: Connection, trial_id: int, after: int, limit: int
) -> tuple[list[int], np.typing.NDArray[np.int8]]:
    query = select(pairs.c.position, pairs.c.kind).where(
        pairs.c.trial_id == trial_id, pairs.c.position > after
    )
    rows = connection.execute(query.order_by(pairs.c.position).limit(limit)).all()
    return [row.position for row in rows], np.array([row.kind for row in rows], np.int8)


def gain_with_repeats(connection: Connection, trial: Trial) -> float:
    outcome = case(dict(enumerate(OUTCOMES.tolist())), value=pairs.c.kind)
    copies = func.coalesce(sampled_texts.c.copies, 1)
    same_text = (sampled_texts.c.trial_id == trial.id) & (
        sampled_texts.c.text_key == pairs.c.text_key
    )
    query = (
        select(func.sum(outcome * copies), func.sum(copies))
        .select_from(pairs)
        .outerjoin(sampled_texts, same_text)
    )
    counted = (pairs.c.trial_id == trial.id) & (pairs.c.position <= trial.counted)
    gained, seen = connection.execute(query.where(counted)).one()
    return float(gained / seen) if seen else 0.0


def add_checkpoints(
    connection: Connection, trial: Trial, by_position: Mapping[int, Progress]
) -> None:
    if rows := [{"position": at, "progress": progress} for at, progress in by_position.items()]:
        connection.execute(insert(checkpoints).values(trial_id=trial.id), rows)


def rewind(connection: Connection, trial: Trial, position: int) -> None:
    """Take the trial back to its last checkpoint before `position`."""
    its_own = checkpoints.c.trial_id == trial.id
    connection.execute(delete(checkpoints).where(its_own, checkpoints.c.position >= position))
    latest = select(checkpoints).where(its_own).order_by(checkpoints.c.position.desc()).limit(1)
    row = connection.execute(latest).first()
    trial.counted, trial.progress = (
        (row.position, read_progress(row.progress)) if row else (0, Progress())
    )
    if trial.crossed_at is not None and trial.crossed_at > trial.counted:
        trial.crossed_at = trial.crossing_counts = None
