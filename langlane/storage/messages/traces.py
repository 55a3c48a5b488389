"""Removes what was made of a message's text, before the text is erased or replaced."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from sqlalchemy import ColumnElement, Connection, delete, select, tuple_, update

from langlane.messages import text_digest
from langlane.next_steps import command
from langlane.storage.bulk import among
from langlane.storage.messages.copies import copies_of_texts, is_same_message, reported_id
from langlane.storage.messages.translations import purge_texts
from langlane.storage.metrics import counters
from langlane.storage.queue.batches import Arrival, withdraw
from langlane.storage.schema.evidence_tables import (
    examples,
    feedback,
    pairs,
    sampled_texts,
    shadow_runs,
    trials,
)
from langlane.storage.schema.tables import (
    LIVE,
    has_current_result,
    messages,
    rejected_deliveries,
    results,
)

log = logging.getLogger(__name__)


def detach(
    connection: Connection, task: str, message_ids: Collection[int], *, keep_imported: bool = False
) -> list[Arrival]:
    """Needs `hold_evidence`. Afterwards the messages have no work and are in no count."""
    arrivals = withdraw(connection, message_ids)
    listed = among(connection, messages.c.id, message_ids)
    # The lock waits for a translator that is caching these texts, and keeps out a later one.
    digests = connection.scalars(
        select(messages.c.text_digest).where(listed).order_by(messages.c.id).with_for_update()
    ).all()
    purge_texts(connection, digests, keep_imported=keep_imported)
    _leave_trials(connection, task, message_ids)
    # After an update, the earlier results stay as history.
    connection.execute(
        update(results)
        .where(among(connection, results.c.message_id, message_ids))
        .where(results.c.translation.is_not(None))
        .values(translation=None)
    )
    for table in (shadow_runs, feedback):
        connection.execute(delete(table).where(among(connection, table.c.message_id, message_ids)))
    states = select(results.c.status, results.c.fallback_reason).select_from(
        messages.outerjoin(results, has_current_result())
    )
    rows = connection.execute(states.where(listed, messages.c.run == LIVE)).all()
    kinds = Counter(counters.kind_of(*row) for row in rows if row.status)
    kinds[counters.ACCEPTED] = len(rows)
    counters.change(connection, {(task, kind): -count for kind, count in kinds.items()})
    return arrivals


def erase_messages(
    connection: Connection, task: str, message_ids: Collection[int], *, keep_imported: bool = False
) -> None:
    """Needs `hold_evidence`."""
    if message_ids:
        detach(connection, task, message_ids, keep_imported=keep_imported)
        delete_messages(connection, message_ids)


def delete_messages(connection: Connection, message_ids: Collection[int]) -> list[str]:
    """With their results. Returns the digests of their texts."""
    connection.execute(delete(results).where(among(connection, results.c.message_id, message_ids)))
    gone = delete(messages).where(among(connection, messages.c.id, message_ids))
    return list(connection.scalars(gone.returning(messages.c.text_digest)))


def erase_copies(connection: Connection, task: str, texts: Mapping[str, set[str]]) -> None:
    """Needs `hold_evidence`. Erases what `classify`, `replay` and `learn` keep of some messages,
    given as by `ids_by_text`."""
    ids_by_digest = {text_digest(text): ids for text, ids in texts.items()}
    erase_messages(connection, task, copies_of_texts(connection, task, ids_by_digest))
    alike = select(examples.c.key, examples.c.text).where(
        examples.c.task == task, among(connection, examples.c.text, texts)
    )
    for key, text in connection.execute(alike).all():
        if is_same_message(key, text_digest(text), ids_by_digest):
            erase_examples(connection, task, (examples.c.key == key) & (examples.c.text == text))


def erase_examples(
    connection: Connection, task: str, which: ColumnElement[bool], *, keep_imported: bool = False
) -> list[tuple[str, str]]:
    """Returns the id and text of each training row that is gone."""
    statement = delete(examples).where(examples.c.task == task, which)
    gone = connection.execute(statement.returning(examples.c.key, examples.c.text)).all()
    purge_texts(connection, (text_digest(row.text) for row in gone), keep_imported=keep_imported)
    return [(row.key, row.text) for row in gone]


def erase_set_aside(connection: Connection, task: str, which: ColumnElement[bool]) -> list[str]:
    """Returns their ids."""
    statement = delete(rejected_deliveries).where(rejected_deliveries.c.task == task, which)
    return list(connection.scalars(statement.returning(rejected_deliveries.c.key)))


def ids_by_text(connection: Connection, message_ids: Collection[int]) -> dict[str, set[str]]:
    query = select(*messages.c["run", "key", "text"])
    found = defaultdict(set)
    for row in connection.execute(query.where(among(connection, messages.c.id, message_ids))):
        found[row.text].add(reported_id(row.run, row.key))
    return found


def warn_of_learned(task: str, count: int) -> None:
    if count:
        log.warning(
            "A learned model was trained on %d of the removed texts. It holds no text, but its "
            "weights reflect their words. To be rid of it, run `%s`, activate its proposal, and "
            "run `%s`.",
            count,
            command(task, "learn --refit"),
            command(task, "erase --old-models"),
        )


def _leave_trials(connection: Connection, task: str, message_ids: Collection[int]) -> None:
    """A pair that is counted stays, with nothing of its text, so that no e-value changes."""
    listed = among(connection, pairs.c.message_id, message_ids)
    its_texts = select(pairs.c.trial_id, pairs.c.text_key).where(listed)
    connection.execute(
        delete(sampled_texts).where(tuple_(*sampled_texts.c["trial_id", "text_key"]).in_(its_texts))
    )
    counted = select(trials.c.counted).where(trials.c.id == pairs.c.trial_id).scalar_subquery()
    uncounted = pairs.c.position.is_(None) | (pairs.c.position > counted)
    if connection.execute(delete(pairs).where(listed, uncounted)).rowcount:
        # A trial may have been waiting at one of them.
        waiting = update(trials).filter_by(task=task, closed_at=None, changed_from=None)
        connection.execute(waiting.values(changed_from=trials.c.counted + 1))
    connection.execute(update(pairs).where(listed).values(text_key=None))
