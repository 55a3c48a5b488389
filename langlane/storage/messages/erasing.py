"""Erases messages, by id or by age, with all that holds their text."""

from collections.abc import Collection

from sqlalchemy import Connection, exists, select

from langlane.storage.bulk import among, unindexed
from langlane.storage.database import Database, chunks
from langlane.storage.evidence.trials import hold_evidence
from langlane.storage.messages import traces
from langlane.storage.messages.admission import Scope
from langlane.storage.messages.copies import copies_with_ids
from langlane.storage.messages.translations import purge
from langlane.storage.policies.learning import learned_texts
from langlane.storage.queue.batches import database_time
from langlane.storage.schema.evidence_tables import examples
from langlane.storage.schema.tables import (
    has_current_result,
    messages,
    rejected_deliveries,
    translations,
)

_AT_ONCE = 2000
# Erasing by id reads the texts, each of which may have a million characters.
_IDS_AT_ONCE = 256


def erase_ids(database: Database, task: str, ids: Collection[str]) -> set[str]:
    """Also reaches the copies of `classify`, `replay` and `learn`. Returns the ids found."""
    found: set[str] = set()
    learned = 0
    for chunk in chunks(ids, _IDS_AT_ONCE):
        with database.write() as connection:
            _hold(connection, task)
            live = select(messages.c.id).where(Scope(task).holds_keys(connection, chunk))
            stored = [*connection.scalars(live), *copies_with_ids(connection, task, chunk)]
            texts = traces.ids_by_text(connection, stored)
            traces.erase_messages(connection, task, stored)
            listed = among(connection, examples.c.key, chunk)
            for id_, text in traces.erase_examples(connection, task, listed):
                texts.setdefault(text, set()).add(id_)
            traces.erase_copies(connection, task, texts)
            listed = among(connection, rejected_deliveries.c.key, chunk)
            found.update(*texts.values(), traces.erase_set_aside(connection, task, listed))
            learned += len(learned_texts(connection, task, texts))
    traces.warn_of_learned(task, learned)
    return found


def erase_older(database: Database, task: str, age_s: float) -> int:
    """Messages that are still pending stay, since nobody has had their result."""
    with database.read() as connection:
        cutoff = database_time(connection) - age_s
    # An update makes an old row recent, so the order of rows says nothing of their age.
    old = select(messages.c.id).where(
        unindexed(messages.c.task == task),
        messages.c.enqueued_at < cutoff,
        exists().where(has_current_result()),
    )
    erased, last_id = 0, 0
    while True:
        # Searched for without the lock, which would hold up the workers.
        with database.read() as connection:
            page = old.where(messages.c.id > last_id).order_by(messages.c.id).limit(_AT_ONCE)
            if not (candidates := connection.scalars(page).all()):
                break
        with database.write() as connection:
            _hold(connection, task)
            ids = connection.scalars(old.where(among(connection, messages.c.id, candidates))).all()
            traces.erase_messages(connection, task, ids, keep_imported=True)
        erased, last_id = erased + len(ids), candidates[-1]
    with database.write() as connection:
        purge(connection, translations.c.made_at < cutoff, keep_imported=True)
        is_old = examples.c.added_at < cutoff
        erased += len(traces.erase_examples(connection, task, is_old, keep_imported=True))
        erased += len(traces.erase_set_aside(connection, task, rejected_deliveries.c.at < cutoff))
    return erased


def _hold(connection: Connection, task: str) -> None:
    hold_evidence(connection, task)
    Scope(task).hold(connection)
