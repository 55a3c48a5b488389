"""The review queue: hands out audits for blind labels, in the order of their trials."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from pydantic import BaseModel
from sqlalchemy import (
    Connection,
    Select,
    Text,
    bindparam,
    delete,
    exists,
    false,
    func,
    or_,
    select,
    true,
    update,
)

from langlane.statistics.progress import Kind
from langlane.storage.bulk import BulkInsert, among
from langlane.storage.database import Now
from langlane.storage.evidence import proposals
from langlane.storage.evidence.feedback import tell_trials
from langlane.storage.evidence.proposals import State
from langlane.storage.evidence.trials import Trial, open_trials
from langlane.storage.messages.admission import Scope
from langlane.storage.messages.results import in_scope
from langlane.storage.metrics import counters
from langlane.storage.queue.batches import database_time
from langlane.storage.schema.evidence_tables import feedback, pairs, trials
from langlane.storage.schema.tables import (
    UNSURE,
    has_current_result,
    has_first_result,
    messages,
    results,
)

# Another reviewer gets a message that has had no label for so long.
REVIEWER_PATIENCE_S = 3600.0
# The queue jumps over what is older, so that reviewers who fall behind still judge the present.
REVIEW_WINDOW_S = 14 * 86_400.0
# Unsure messages are looked for among so many of the latest results.
UNSURE_WINDOW = 100_000


class ReviewItem(BaseModel):
    """It says nothing of either lane's label."""

    id: str
    language: str
    text: str


@dataclass(frozen=True)
class ReviewRequest:
    reviewer: str
    limit: int = 1
    languages: Collection[str] = ()
    # Messages on which the lanes agree. They show accuracy, and add nothing to a trial.
    agreements: bool = False


_ASK = BulkInsert(
    feedback,
    ("message_id", "is_asked"),
    lambda statement: statement.on_conflict_do_update(
        index_elements=["message_id"],
        set_={name: statement.excluded[name] for name in ("is_asked", "reviewer", "awaited_since")},
    ),
    task=bindparam("_task", type_=Text),
    reviewer=bindparam("_reviewer", type_=Text),
    is_complete=false(),
    awaited_since=Now(),
)


def hand_out(connection: Connection, task: str, request: ReviewRequest) -> list[ReviewItem]:
    """Needs `hold_evidence`. What the reviewer has not answered yet comes first."""
    ids = _unanswered(connection, task, request)
    wanted = [trials.c.language.in_(request.languages)] if request.languages else []
    # Trials take turns.
    hungry = sorted(open_trials(connection, task, *wanted), key=lambda trial: trial.last_asked_at)
    if not request.agreements:
        hungry = wanting_labels(connection, task, hungry)
    offers = [_offer(connection, trial, request) for trial in hungry]
    new: dict[int, None] = {}
    for round_ in zip_longest(*offers):
        for trial, message_id in zip(hungry, round_, strict=True):
            if message_id is not None and len(ids) + len(new) < request.limit:
                new[message_id] = None
                connection.execute(
                    update(trials).filter_by(id=trial.id).values(last_asked_at=Now())
                )
    if not (ids := [*ids, *new]):
        return []
    _reserve(connection, task, request.reviewer, ids, is_audit=True)
    tell_trials(connection, task, new)
    query = _with_first_result(messages.c.id, messages.c.key, results.c.language, messages.c.text)
    rows = connection.execute(query.where(among(connection, messages.c.id, ids)))
    items = {id_: ReviewItem(id=key, language=code, text=text) for id_, key, code, text in rows}
    return [items[id_] for id_ in ids if id_ in items]


def wanting_labels(connection: Connection, task: str, running: Sequence[Trial]) -> list[Trial]:
    """One that has crossed needs no more, unless its proposal is withheld."""
    latest = proposals.latest(connection, task)
    changes = latest.case.changes if latest and latest.state is not State.STALE else []
    proposed = {change.trial.language for change in changes}
    return [each for each in running if each.crossed_at is None or each.language not in proposed]


def hand_out_unsure(connection: Connection, task: str, request: ReviewRequest) -> list[ReviewItem]:
    """Needs `hold_evidence`. Unlabelled results that are marked `needs_review`, newest first."""
    since = feedback.c.awaited_since
    is_mine = (feedback.c.reviewer == request.reviewer) & (since > 0)
    is_abandoned = since < Now() - REVIEWER_PATIENCE_S
    is_for_audit = exists().where(
        pairs.c.message_id == messages.c.id,
        pairs.c.kind == int(Kind.UNASKED),
        pairs.c.trial_id == trials.c.id,
        trials.c.closed_at.is_(None),
        trials.c.crossed_at.is_(None),
    )
    is_unlabelled = feedback.c.correction.is_(None) & ~feedback.c.is_asked
    query = (
        select(messages.c.id, messages.c.key, results.c.language, messages.c.text)
        .join_from(results, messages, has_current_result())
        .outerjoin(feedback, feedback.c.message_id == messages.c.id)
        .where(UNSURE, in_scope(Scope(task)), ~is_for_audit)
        .where(results.c.position > counters.last_position(connection) - UNSURE_WINDOW)
        .where(feedback.c.message_id.is_(None) | (is_unlabelled & (is_mine | is_abandoned)))
        .where(results.c.language.in_(request.languages) if request.languages else true())
    )
    rows = connection.execute(query.order_by(results.c.position.desc()).limit(request.limit)).all()
    _reserve(connection, task, request.reviewer, [row.id for row in rows], is_audit=False)
    return [ReviewItem(id=key, language=code, text=text) for _, key, code, text in rows]


def _reserve(
    connection: Connection, task: str, reviewer: str, ids: list[int], *, is_audit: bool
) -> None:
    rows = [{"message_id": id_, "is_asked": is_audit} for id_ in ids]
    _ASK.execute(connection, rows, _task=task, _reviewer=reviewer)


def skip(connection: Connection, message_id: int) -> None:
    """Ask nobody again. The pair goes on counting against its challenger."""
    connection.execute(update(feedback).filter_by(message_id=message_id).values(awaited_since=None))


def count_unasked(connection: Connection, trial: Trial, most: int = 1000) -> int:
    unasked = select(pairs.c.kind).filter_by(trial_id=trial.id, kind=int(Kind.UNASKED)).limit(most)
    return connection.scalar(select(func.count()).select_from(unasked.subquery())) or 0


def count_unanswered(connection: Connection, trial_ids: Collection[int]) -> dict[int, int]:
    """By trial, the disagreements that can still get a label: not erased, and not skipped."""
    is_awaited = exists().where(
        feedback.c.message_id == pairs.c.message_id, feedback.c.awaited_since.is_not(None)
    )
    query = (
        select(pairs.c.trial_id, func.count())
        .where(pairs.c.trial_id.in_(trial_ids), pairs.c.text_key.is_not(None))
        .where(pairs.c.kind.in_([int(Kind.AWAITED), int(Kind.UNASKED)]))
        .where((pairs.c.kind == int(Kind.UNASKED)) | is_awaited)
        .group_by(pairs.c.trial_id)
    )
    return dict(connection.execute(query).all())


def _with_first_result(*columns: Any) -> Select[*tuple[Any, ...]]:
    return select(*columns).select_from(messages).join(results, has_first_result())


def _unanswered(connection: Connection, task: str, request: ReviewRequest) -> list[int]:
    since = feedback.c.awaited_since
    still_matters = exists().where(
        pairs.c.message_id == feedback.c.message_id,
        pairs.c.trial_id == trials.c.id,
        trials.c.closed_at.is_(None),
    )
    query = (
        _with_first_result(messages.c.id)
        .join(feedback, feedback.c.message_id == messages.c.id)
        .where(feedback.c.task == task, feedback.c.is_asked, since > 0, still_matters)
        .where(or_(feedback.c.reviewer == request.reviewer, since < Now() - REVIEWER_PATIENCE_S))
        .where(results.c.language.in_(request.languages) if request.languages else true())
    )
    return list(connection.scalars(query.order_by(since, messages.c.id).limit(request.limit)))


def _offer(connection: Connection, trial: Trial, request: ReviewRequest) -> list[int]:
    kind = Kind.AGREED if request.agreements else Kind.UNASKED
    query = select(*pairs.c["message_id", "position", "call"]).filter_by(
        trial_id=trial.id, kind=int(kind)
    )
    # An erased message's pair has no text key.
    query = query.where(pairs.c.text_key.is_not(None)).order_by(pairs.c.position)
    if request.agreements:
        query = query.where(
            ~exists().where(feedback.c.message_id == pairs.c.message_id, feedback.c.is_asked)
        )
    elif (head := connection.execute(query.limit(1)).first()) is not None:
        recent = database_time(connection) - REVIEW_WINDOW_S
        if head.call < recent and head.position > max(trial.counted, trial.complete_until):
            # The stretch goes whole, ties included. The pair that the trial stopped at stays,
            # since the ties before it are counted already.
            later = (pairs.c.position > head.position, pairs.c.call < recent)
            connection.execute(delete(pairs).where(pairs.c.trial_id == trial.id, *later))
    return list(connection.scalars(query.limit(request.limit)))
