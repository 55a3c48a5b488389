"""The schema. Times are seconds since 1970 by the database's clock, which all machines share."""

import json
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Dialect,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    text,
)

# The `run` of messages that were enqueued, as opposed to those of a `classify` or a replay.
LIVE = ""

# SQLite numbers rows by itself only in a column that is spelled INTEGER.
RowId = BigInteger().with_variant(Integer(), "sqlite")

escaped_json = json.JSONEncoder(separators=(",", ":"), default=str).encode


class JsonText(TypeDecorator[Any]):
    """JSON kept as escaped text, since PostgreSQL's own JSON types refuse NUL and NaN."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else escaped_json(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)


metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)

tasks = Table(
    "tasks",
    metadata,
    Column("name", Text, primary_key=True),
    Column("active_policy", Text, nullable=False),
    Column("replaced_policy", Text),
    # The policies that rollbacks would return to.
    Column("history", JsonText, nullable=False),
    # Secret, so that no caller can tell or choose which messages are audited.
    Column("audit_key", Text, nullable=False),
    # The audit settings of the router that last routed for it, which other processes may not share.
    Column("audit_plan", JsonText),
)

policies = Table(
    "policies",
    metadata,
    Column("id", Text, primary_key=True),
    Column("task", Text, primary_key=True),
    Column("body", JsonText, nullable=False),
    Column("stored_at", Double, nullable=False),
    # When a person made it ready to activate. A `classify` or a proposal only stores one.
    Column("frozen_at", Double),
)

policy_log = Table(
    "policy_log",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("task", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("policy", Text, nullable=False),
    Column("note", Text, nullable=False),
)

# A query must spell it the same way for SQLite to use its index.
IS_COPY = text("run <> ''")

messages = Table(
    "messages",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("task", Text, nullable=False),
    Column("run", Text, nullable=False),
    # The caller's id.
    Column("key", Text, nullable=False),
    Column("text_digest", Text, nullable=False),
    Column("given_language", Text),
    # Which result is the current one. `requeue` raises it.
    Column("revision", Integer, nullable=False),
    Column("enqueued_at", Double, nullable=False),
    Column("text", Text, nullable=False),
    Column("input", JsonText),
    UniqueConstraint("task", "run", "key"),
    Index("ix_messages_copies", "text_digest", sqlite_where=IS_COPY, postgresql_where=IS_COPY),
    sqlite_autoincrement=True,
)


# Work that is not finished. A batch is deleted in the transaction that stores what became of it.
batches = Table(
    "batches",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("task", Text, nullable=False),
    Column("run", Text, nullable=False),
    Column("queue", Text, nullable=False),
    Column("priority", Integer, nullable=False),
    # When the call that sent these messages began.
    Column("call", Double, nullable=False),
    Column("turn", Double, nullable=False),
    Column("entered_at", Double, nullable=False),
    # The end of the retry delay or, once there is a claim, of its lease.
    Column("due_at", Double, nullable=False),
    Column("claim", Text),
    Column("attempts", Integer, nullable=False),
    Column("deaths", Integer, nullable=False),
    # These five sum up `entries`. Batches merge while their fullness adds up to at most 1.
    Column("language", Text, nullable=False),
    Column("size", Integer, nullable=False),
    Column("fullness", Double, nullable=False),
    Column("first_message", RowId, nullable=False),
    Column("last_message", RowId, nullable=False),
    Column("path", JsonText, nullable=False),
    Column("entries", JsonText, nullable=False),
    Index(None, "queue", "priority", "turn", "id"),
    Index(None, "run", "queue", "priority", "turn", "id"),
    Index(None, "claim"),
    sqlite_autoincrement=True,
)

# A query must spell it the same way for SQLite to use its index.
UNSURE = text("needs_review")

results = Table(
    "results",
    metadata,
    # The order in which results were committed.
    Column("position", RowId, primary_key=True, autoincrement=False),
    Column("message_id", RowId, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("status", Text, nullable=False),
    Column("error", Text),
    Column("label", Text),
    Column("score", Double),
    Column("top", JsonText),
    Column("needs_review", Boolean, nullable=False),
    Column("out_of_scope", Boolean, nullable=False),
    Column("finished_at", Double, nullable=False),
    Column("policy_id", Text),
    Column("language", Text),
    Column("lane", Text),
    Column("translation", Text),
    Column("translator", Text),
    Column("fallback_reason", Text),
    # For each queue: its name, when the message entered, was taken and left, and its compute time.
    Column("path", JsonText, nullable=False),
    UniqueConstraint("message_id", "revision"),
    Index("ix_results_unsure", "position", sqlite_where=UNSURE, postgresql_where=UNSURE),
)

counters = Table(
    "counters",
    metadata,
    Column("task", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", BigInteger, nullable=False),
)

tallies = Table(
    "tallies",
    metadata,
    Column("span", Integer, primary_key=True, autoincrement=False),
    Column("measure", Text, primary_key=True),
    Column("start", BigInteger, primary_key=True, autoincrement=False),
    Column("subject", Text, primary_key=True),
    Column("bucket", Integer, primary_key=True, autoincrement=False),
    Column("messages", BigInteger, nullable=False),
    Column("seconds", Double, nullable=False),
)

translations = Table(
    "translations",
    metadata,
    Column("translator", Text, primary_key=True),
    Column("language", Text, primary_key=True),
    Column("text_digest", Text, primary_key=True),
    # Of the prepared text that the translator read. Empty for an import, which is of the whole.
    Column("source_digest", Text, primary_key=True),
    Column("english", Text, nullable=False),
    # What the translation cost when it was made. Unknown for imported ones.
    Column("compute_s", Double),
    Column("made_at", Double, nullable=False),
    Index(None, "text_digest"),
)

workers = Table(
    "workers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("queue", Text, primary_key=True),
    Column("alive_until", Double, nullable=False),
    # For each model that a challenger may need on this queue, whether the worker's machine has it.
    Column("models", JsonText),
)

outbox_readers = Table(
    "outbox_readers",
    metadata,
    Column("name", Text, primary_key=True),
    # Every result up to here has been passed on.
    Column("position", BigInteger, nullable=False),
    Column("holder", Text),
    Column("held_until", Double, nullable=False),
)

rejected_deliveries = Table(
    "rejected_deliveries",
    metadata,
    Column("task", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("key", Text),
    Column("at", Double, nullable=False),
    Column("cause", Text, nullable=False),
    Column("body", Text, nullable=False),
)


def has_current_result() -> ColumnElement[bool]:
    return (results.c.message_id == messages.c.id) & (results.c.revision == messages.c.revision)


def has_first_result() -> ColumnElement[bool]:
    return (results.c.message_id == messages.c.id) & (results.c.revision == 1)
