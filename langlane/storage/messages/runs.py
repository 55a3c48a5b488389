"""Deletes the rows of a `classify` or a replay once nothing will read them."""

from sqlalchemy import delete, func, select

from langlane.storage.database import Database, Now
from langlane.storage.evidence.trials import hold_evidence
from langlane.storage.messages.admission import Scope
from langlane.storage.messages.copies import LIST_RUN
from langlane.storage.messages.traces import delete_messages
from langlane.storage.messages.translations import purge_texts
from langlane.storage.queue.batches import Batch
from langlane.storage.schema.tables import IS_COPY, batches, has_current_result, messages, results

ABANDONED_S = 86_400


def forget_unfinished(database: Database, scope: Scope) -> None:
    """Delete a run's unfinished messages, a few batches at a time, so that no worker waits."""
    its_own = select(batches.c.id).where(batches.c.task == scope.task, batches.c.run == scope.run)
    while True:
        with database.write() as connection:
            if not (ids := connection.scalars(its_own.limit(4)).all()):
                return
            gone = connection.execute(
                delete(batches).where(batches.c.id.in_(ids)).returning(batches)
            )
            entries = [entry for row in gone.all() for entry in Batch.from_row(row).entries]
            digests = delete_messages(connection, [entry.message_id for entry in entries])
            purge_texts(connection, digests, keep_imported=True)


def forget_list(database: Database, scope: Scope) -> None:
    """Delete a list's messages and results. Only a training row's translation was cached."""
    forget_unfinished(database, scope)
    with database.write() as connection:
        # An erasure may be deleting some of these rows, in another order.
        hold_evidence(connection, scope.task)
        delete_messages(
            connection, connection.scalars(select(messages.c.id).where(scope.holds_message())).all()
        )
    database.scrub()


def forget_abandoned_lists(database: Database) -> None:
    """Those whose caller was killed before it could delete them."""
    last_sign = func.max(func.coalesce(results.c.finished_at, messages.c.enqueued_at))
    abandoned = (
        select(messages.c.task, messages.c.run)
        .outerjoin(results, has_current_result())
        .where(IS_COPY, messages.c.run.startswith(LIST_RUN))
        .group_by(messages.c.task, messages.c.run)
        .having(last_sign < Now() - ABANDONED_S)
    )
    with database.read() as connection:
        scopes = [Scope(row.task, row.run) for row in connection.execute(abandoned)]
    for scope in scopes:
        forget_list(database, scope)
