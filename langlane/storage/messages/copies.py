"""Finds the copies of a message that `classify` and `replay` keep, each in a run of its own."""

from collections.abc import Collection, Iterator, Mapping

from sqlalchemy import Connection, func, select

from langlane.storage.bulk import among
from langlane.storage.schema.tables import IS_COPY, LIVE, messages

# How the names of runs start.
FILE_RUN = "classify:"
LIST_RUN = "list:"
REPLAY_RUN = "replay:"

# Callers' ids are stripped, so none can equal a key that starts with a space.
ROW_KEY_PREFIX = " row"


def reported_id(run: str, key: str) -> str:
    """The id under which the user knows a stored row."""
    if run.startswith(REPLAY_RUN):
        # A replay's key is language/id/digest.
        return key.partition("/")[2].rpartition("/")[0]
    return key.lstrip()


def copies_with_ids(connection: Connection, task: str, ids: Collection[str]) -> Iterator[int]:
    """Whatever their texts."""
    wanted = set(ids)
    keys = [*wanted, *(f" {id_}" for id_ in wanted)]
    next_run = select(func.min(messages.c.run)).where(messages.c.task == task)
    run = LIVE
    while run := connection.scalar(next_run.where(messages.c.run > run)):
        query = select(messages.c.id, messages.c.key).filter_by(task=task, run=run)
        if not run.startswith(REPLAY_RUN):
            query = query.where(among(connection, messages.c.key, keys))
        for row in connection.execute(query).all():
            if reported_id(run, row.key) in wanted:
                yield row.id


def copies_of_texts(
    connection: Connection, task: str, ids_by_digest: Mapping[str, Collection[str]]
) -> list[int]:
    """Those that came under one of their text's ids, or with no id."""
    # The task is compared here, so that the database has only the digests' index to choose.
    query = select(*messages.c["id", "task", "run", "key", "text_digest"]).where(
        IS_COPY, among(connection, messages.c.text_digest, ids_by_digest)
    )
    return [
        row.id
        for row in connection.execute(query)
        if row.task == task
        and (
            row.key.startswith(ROW_KEY_PREFIX)
            or is_same_message(reported_id(row.run, row.key), row.text_digest, ids_by_digest)
        )
    ]


def is_same_message(id_: str, digest: str, ids_by_digest: Mapping[str, Collection[str]]) -> bool:
    """Under another id, an equal text is another message. A labelled row that came with no id
    has one that starts with its text's digest."""
    return digest in ids_by_digest and (id_ in ids_by_digest[digest] or id_.startswith(digest))
