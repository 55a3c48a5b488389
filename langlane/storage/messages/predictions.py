"""Reads a replay's results, none of which is live."""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import Row, select

from langlane.lanes.table import LANES
from langlane.messages import Queue
from langlane.storage.database import Database
from langlane.storage.messages.admission import Scope
from langlane.storage.queue.batches import Visit
from langlane.storage.schema.tables import (
    has_current_result,
    messages,
    results,
    translations,
)


class Prediction(NamedTuple):
    label: str | None
    error: str | None
    fallback_reason: str | None
    translated: bool
    queue_wait_s: float
    # Routing and encoding.
    classify_s: float
    # What the translation cost when it was first made. None for an imported one.
    translate_s: float | None
    # Only the learned lane's score is a probability.
    probability: float | None = None
    needs_review: bool = False


def predictions(
    database: Database, scope: Scope, keys: Collection[str], translator: str | None
) -> dict[str, Prediction]:
    cached = (
        (translations.c.translator == translator)
        & (translations.c.language == results.c.language)
        & (translations.c.text_digest == messages.c.text_digest)
        & (translations.c.english == results.c.translation)
    )
    query = (
        select(messages.c.key, translations.c.compute_s)
        .add_columns(*results.c["label", "error", "fallback_reason", "translation", "path"])
        .add_columns(*results.c["lane", "score", "needs_review"])
        .join_from(messages, results, has_current_result())
        .outerjoin(translations, cached)
    )
    with database.read() as connection:
        rows = connection.execute(query.where(scope.holds_keys(connection, keys)))
        return {row.key: _prediction(row) for row in rows}


def _prediction(row: Row[Any]) -> Prediction:
    path = [Visit(*visit) for visit in row.path]
    translating_s = sum(visit.compute_s for visit in path if visit.queue == Queue.TRANSLATE)
    return Prediction(
        label=row.label,
        error=row.error,
        fallback_reason=row.fallback_reason,
        translated=row.translation is not None,
        queue_wait_s=sum(visit.started_at - visit.entered_at for visit in path),
        classify_s=sum(visit.compute_s for visit in path) - translating_s,
        translate_s=translating_s if row.translation is None else row.compute_s,
        probability=row.score if row.lane and LANES[row.lane].learns_from_labels else None,
        needs_review=row.needs_review,
    )
