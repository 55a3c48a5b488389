"""Finds live messages for the dashboard. Each query reads a bounded stretch of them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, func, or_, select

from langlane.messages import Status
from langlane.storage.messages.admission import Scope
from langlane.storage.messages.results import in_scope
from langlane.storage.metrics import counters
from langlane.storage.schema.tables import has_current_result, messages, results

PAGE_ROWS = 50
SEARCHED_AT_ONCE = 50_000
_EXCERPT_CHARACTERS = 160
_SEARCHED_CHARACTERS = 5000

Rows = list[Row[*tuple[Any, ...]]]
_LISTED = select(
    *messages.c["id", "key", "enqueued_at"],
    func.substr(messages.c.text, 1, _EXCERPT_CHARACTERS).label("excerpt"),
    *results.c["status", "language", "lane", "label", "score", "needs_review", "fallback_reason"],
).select_from(messages.outerjoin(results, has_current_result()))


@dataclass(frozen=True)
class Search:
    # An id, or words of the text.
    query: str = ""
    language: str = ""
    label: str = ""
    before: int | None = None


class Found(NamedTuple):
    rows: Rows
    # Where the search goes on, if older messages are left.
    before: int | None


def search(connection: Connection, task: str, wanted: Search) -> Found:
    """Newest first."""
    end = wanted.before or (connection.scalar(select(func.max(messages.c.id))) or 0) + 1
    start = max(end - SEARCHED_AT_ONCE, 0)
    query = _LISTED.where(in_scope(Scope(task)), messages.c.id.between(start, end - 1))
    exact: Rows = []
    if wanted.query:
        opening = func.substr(messages.c.text, 1, _SEARCHED_CHARACTERS)
        if connection.dialect.name == "sqlite" and not wanted.query.isascii():
            # SQLite's own `lower` knows only ASCII.
            driver: Any = connection.connection.driver_connection
            driver.create_function("any_lower", 1, str.lower, deterministic=True)
            opening = func.any_lower(opening)
        query = query.where(
            opening.icontains(wanted.query.lower(), autoescape=True), messages.c.key != wanted.query
        )
        if wanted.before is None:
            exact = list(
                connection.execute(
                    _LISTED.where(Scope(task).holds_message(), messages.c.key == wanted.query)
                )
            )
    for name in ("language", "label"):
        if value := getattr(wanted, name):
            query = query.where(results.c[name] == value)
    if wanted.language or wanted.label:
        query = query.where(results.c.message_id.between(start, end - 1))
    rows = list(connection.execute(query.order_by(messages.c.id.desc()).limit(PAGE_ROWS)))
    before = rows[-1].id if len(rows) == PAGE_ROWS else start
    return Found(exact + rows, before if before > 1 else None)


def history(connection: Connection, task: str, key: str) -> Rows:
    """The message with each of its results, the latest first. A pending one has a row too."""
    query = (
        select(
            *messages.c["key", "text", "enqueued_at"], messages.c.revision.label("current"), results
        )
        .select_from(messages.outerjoin(results, results.c.message_id == messages.c.id))
        .where(Scope(task).holds_message(), messages.c.key == key)
    )
    return list(connection.execute(query.order_by(results.c.revision.desc())))


def recent_trouble(connection: Connection, task: str) -> Rows:
    """The causes of failures and fallbacks among the latest results, with their counts."""
    cause = func.coalesce(results.c.error, results.c.fallback_reason)
    query = (
        select(results.c.status, results.c.language, cause, func.count())
        .join_from(results, messages, has_current_result())
        .where(results.c.position > counters.last_position(connection) - SEARCHED_AT_ONCE)
        .where(
            in_scope(Scope(task)),
            or_(results.c.status == Status.FAILED, results.c.fallback_reason.is_not(None)),
        )
        .group_by(results.c.status, results.c.language, cause)
    )
    return list(connection.execute(query.order_by(func.count().desc()).limit(20)))
