"""Stores true labels, and carries the blind ones to the trials."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection, Text, bindparam, case, exists, select

from langlane.statistics.progress import kind_of
from langlane.statistics.standing import FILE_TRIAL
from langlane.storage.bulk import BulkInsert, among
from langlane.storage.database import Now
from langlane.storage.evidence import proposals
from langlane.storage.evidence.pairs import UPDATE_PAIR
from langlane.storage.evidence.trials import open_trials
from langlane.storage.messages.admission import Scope
from langlane.storage.schema.evidence_tables import feedback, pairs, trials
from langlane.storage.schema.tables import has_first_result, messages, results


class LabelOrigin(StrEnum):
    # Asked for by the review queue, which hides what the lanes said.
    AUDIT = "audit"
    # From a source that labels every message without seeing its result.
    COMPLETE = "complete"
    # Volunteered. People correct what they see to be wrong, so these are never evidence.
    CORRECTION = "correction"


class Known(NamedTuple):
    message_id: int
    policy_id: str | None
    is_asked: bool | None
    blind_label: str | None
    is_complete: bool | None
    correction: str | None


def look_up(connection: Connection, task: str, keys: Collection[str]) -> dict[str, Known]:
    query = (
        select(messages.c.key, messages.c.id, results.c.policy_id, *feedback.c[Known._fields[2:]])
        .select_from(messages)
        .outerjoin(results, has_first_result())
        .outerjoin(feedback, feedback.c.message_id == messages.c.id)
        .where(Scope(task).holds_keys(connection, keys))
    )
    return {key: Known(*rest) for key, *rest in connection.execute(query)}


def has_complete_source(connection: Connection, task: str, within_s: float) -> bool:
    """Whether one has given a label lately."""
    is_recent = feedback.c.labelled_at > Now() - within_s
    labels = exists().where(feedback.c.task == task, is_recent, feedback.c.is_complete)
    return bool(connection.scalar(select(labels)))


_LABELS = ("blind_label", "is_complete", "correction", "is_asked")
_WRITER = ("labelled_by", "labelled_at")
_STORE = BulkInsert(
    feedback,
    ("message_id", *_LABELS),
    lambda statement: statement.on_conflict_do_update(
        index_elements=["message_id"],
        set_={name: statement.excluded[name] for name in (*_LABELS, *_WRITER)}
        | {
            "awaited_since": case(
                (statement.excluded.blind_label.is_(None), feedback.c.awaited_since)
            )
        },
    ),
    task=bindparam("_task", type_=Text),
    labelled_by=bindparam("_by", type_=Text),
    labelled_at=Now(),
)


def record(
    connection: Connection, task: str, labels: Mapping[Known, str], origin: LabelOrigin, by: str
) -> int:
    """Needs `hold_evidence`. Returns how many labels were new or different."""
    rows, blind, revised = [], {}, set()
    for known, label in labels.items():
        if origin is LabelOrigin.CORRECTION:
            new = known._replace(correction=label)
        else:
            is_complete = origin is LabelOrigin.COMPLETE or known.is_complete
            new = known._replace(blind_label=label, is_complete=is_complete)
        if new != known:
            flags = {"is_complete": bool(new.is_complete), "is_asked": bool(new.is_asked)}
            rows.append(new._asdict() | flags)
            if origin is not LabelOrigin.CORRECTION:
                blind[known.message_id] = label
                if known.blind_label not in (None, label):
                    revised.add(known.message_id)
    if rows:
        _STORE.execute(connection, rows, _task=task, _by=by)
    if blind:
        touched = tell_trials(connection, task, blind, is_complete=origin is LabelOrigin.COMPLETE)
        if revised:
            relabelled = {
                FILE_TRIAL,
                *(id_ for id_, message_id in touched if message_id in revised),
            }
            cause = "a label that it rested on was changed"
            proposals.withdraw(connection, task, cause, relabelled)
            # A live trial is recounted and speaks for itself, but one on rows cannot be.
            proposals.object_to_frozen(connection, task, cause, FILE_TRIAL)
    return len(rows)


def tell_trials(
    connection: Connection,
    task: str,
    truths: Mapping[int, str | None],
    *,
    is_complete: bool = False,
) -> list[tuple[int, int]]:
    """Update the pairs of these messages. None is a label that has been asked for.

    Returns the trial and message of each. Pairs that have no position yet read `feedback` later.
    """
    # A pair that outlived an update belongs to the earlier text.
    is_of_this_text = pairs.c.text_key.is_not(None)
    query = select(*pairs.c["trial_id", "message_id", "position", "served", "challenged"])
    rows = connection.execute(
        query.where(among(connection, pairs.c.message_id, truths), is_of_this_text)
    ).all()
    positions, changes = defaultdict(list), []
    for trial_id, message_id, position, served, challenged in rows:
        if position is not None:
            kind = kind_of(served, challenged, truths[message_id], asked=True)
            changes.append({"trial": trial_id, "message": message_id, "kind": int(kind)})
            positions[trial_id].append(position)
    if changes:
        connection.execute(UPDATE_PAIR, changes)
    for trial in open_trials(connection, task, trials.c.id.in_(positions)):
        trial.changed_from = min(*positions[trial.id], trial.changed_from or trial.counted + 1)
        if is_complete:
            trial.complete_until = max(*positions[trial.id], trial.complete_until)
        trial.save(connection)
    return [(change["trial"], change["message"]) for change in changes]
