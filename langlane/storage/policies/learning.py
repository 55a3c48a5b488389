"""Training rows, and the models that are learned from them."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, Select, Text, bindparam, case, exists, func, select, update

from langlane.errors import ModelUnavailableError
from langlane.messages import text_digest
from langlane.policies.policy import Policy
from langlane.statistics.sampling import text_key
from langlane.storage.bulk import BulkInsert, among
from langlane.storage.database import Now, chunks, upsert
from langlane.storage.messages.translations import purge_texts
from langlane.storage.policies.store import store_policy
from langlane.storage.schema.evidence_tables import (
    examples,
    feedback,
    learned_models,
    trained_texts,
)
from langlane.storage.schema.tables import has_current_result, messages, policies, results, tasks

# A trained text's mark outlives its erasure, so it is only this many hex digits of the text's key:
# countless texts share each mark. Of the others, a trial loses 0.6% for each 100,000 trained texts,
# at random.
MARK_DIGITS = 6


class LabelledRow(NamedTuple):
    key: str
    language: str
    text: str
    label: str
    # Whether it is from a source that labels everything, and so may judge a lane.
    is_representative: bool = True


_TASK = bindparam("_task", type_=Text)
_ADD_EXAMPLES = BulkInsert(
    examples,
    ("key", "language", "text", "label"),
    lambda statement: statement.on_conflict_do_update(
        index_elements=["task", "key", "language"],
        set_={name: statement.excluded[name] for name in ("text", "label", "added_at")},
    ),
    task=_TASK,
    added_at=Now(),
)
_MARK_TRAINED = BulkInsert(
    trained_texts,
    ("text_key",),
    lambda statement: statement.on_conflict_do_nothing(),
    task=_TASK,
    since=Now(),
)


def add_examples(connection: Connection, task: str, rows: Iterable[LabelledRow]) -> None:
    """A row replaces the one with its id and language."""
    for chunk in chunks({(row.key, row.language): row for row in rows}.values()):
        texts = {(row.key, row.language): row.text for row in chunk}
        earlier = select(*examples.c["key", "language", "text"]).where(
            examples.c.task == task, among(connection, examples.c.key, {key for key, _ in texts})
        )
        replaced = [
            text_digest(row.text)
            for row in connection.execute(earlier)
            if texts.get((row.key, row.language), row.text) != row.text
        ]
        purge_texts(connection, replaced, keep_imported=True)
        _ADD_EXAMPLES.execute(connection, [row._asdict() for row in chunk], _task=task)


def labelled_rows(connection: Connection, task: str) -> list[LabelledRow]:
    """Those of earlier files, then the feedback, each oldest first."""
    from_files = select(*examples.c["key", "language", "text", "label"]).filter_by(task=task)
    # A complete source's labels judge the lane, so no correction may change or remove one.
    is_representative = feedback.c.is_complete
    label = func.coalesce(case((~is_representative, feedback.c.correction)), feedback.c.blind_label)
    given = (
        select(messages.c.key, results.c.language, messages.c.text, label, is_representative)
        .select_from(feedback)
        .join(messages, messages.c.id == feedback.c.message_id)
        .join(results, has_current_result())
        .where(feedback.c.task == task, label.is_not(None), results.c.language.is_not(None))
    )
    queries = (
        from_files.order_by(*examples.c["added_at", "key", "language"]),
        given.order_by(feedback.c.labelled_at, messages.c.id),
    )
    return [LabelledRow(*row) for query in queries for row in connection.execute(query)]


def labels_since(connection: Connection, task: str, since: float) -> int:
    return connection.scalar(_count_since(task, since)) or 0


def count_unfinished(connection: Connection, task: str, since: float) -> int:
    finished = exists().where(results.c.message_id == feedback.c.message_id)
    return connection.scalar(_count_since(task, since).where(~finished)) or 0


def _count_since(task: str, since: float) -> Select[int]:
    return select(func.count()).where(feedback.c.task == task, feedback.c.labelled_at >= since)


def mark_trained(connection: Connection, task: str, texts: Iterable[str]) -> None:
    """The task's later trials leave these texts out. A task that is not set up has no trials."""
    if (key := _audit_key(connection, task)) is None:
        return
    for chunk in chunks(sorted({_mark(key, text) for text in texts}), 10_000):
        _MARK_TRAINED.execute(connection, [{"text_key": mark} for mark in chunk], _task=task)


def learned_texts(connection: Connection, task: str, texts: Iterable[str]) -> set[str]:
    """Those that a model of the task was trained on, and by chance a few that share a mark."""
    if (key := _audit_key(connection, task)) is None:
        return set()
    marks = {text: _mark(key, text) for text in texts}
    stored = select(trained_texts.c.text_key).filter_by(task=task)
    found: set[str] = set()
    for chunk in chunks(set(marks.values())):
        found.update(connection.scalars(stored.where(trained_texts.c.text_key.in_(chunk))))
    return {text for text, mark in marks.items() if mark in found}


def _mark(audit_key: str, text: str) -> str:
    return text_key(audit_key, text)[:MARK_DIGITS]


def _audit_key(connection: Connection, task: str) -> str | None:
    key: str | None = connection.scalar(select(tasks.c.audit_key).filter_by(name=task))
    return key


def _model_id(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()[:32]


def store_model(connection: Connection, body: bytes) -> str:
    statement = upsert(connection, learned_models).values(
        id=_model_id(body), body=body, stored_at=Now()
    )
    connection.execute(statement.on_conflict_do_nothing())
    return _model_id(body)


def store_as_newest(connection: Connection, task: str, policy: Policy) -> None:
    """The same rows and options give the same policy again, which is then the newest once more."""
    store_policy(connection, task, policy)
    connection.execute(update(policies).filter_by(task=task, id=policy.id).values(stored_at=Now()))


def load_model(connection: Connection, model_id: str) -> bytes:
    body: bytes | None = connection.scalar(select(learned_models.c.body).filter_by(id=model_id))
    if body is None or _model_id(body) != model_id:
        raise ModelUnavailableError(
            f"The learned model {model_id} is not in this database, or was edited. "
            "Run `langlane learn` here."
        )
    return body
