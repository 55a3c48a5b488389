"""What replays read and keep. None of it is a live result or live evidence."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Row, delete, insert, select

from langlane.messages import Lane, Queue
from langlane.storage.database import Database, chunks
from langlane.storage.messages.admission import Scope
from langlane.storage.queue.batches import Visit
from langlane.storage.schema.tables import (
    discovery_pairs,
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
        row.label,
        row.error,
        row.fallback_reason,
        translated=row.translation is not None,
        queue_wait_s=sum(visit.started_at - visit.entered_at for visit in path),
        classify_s=sum(visit.compute_s for visit in path) - translating_s,
        translate_s=translating_s if row.translation is None else row.compute_s,
        probability=row.score if row.lane == Lane.LEARNED else None,
        needs_review=row.needs_review,
    )


class Pair(NamedTuple):
    example_id: str
    direct_right: bool
    challenger_right: bool


def store_pairs(
    database: Database, discovery: str, language: str, challenger: Lane, pairs: Sequence[Pair]
) -> None:
    """Keep a trial's paired outcomes in their order, in place of an earlier attempt's."""
    trial = {"discovery": discovery, "language": language, "challenger": challenger}
    rows = [trial | {"position": at} | pair._asdict() for at, pair in enumerate(pairs)]
    with database.write() as connection:
        connection.execute(delete(discovery_pairs).filter_by(**trial))
        for chunk in chunks(rows):
            connection.execute(insert(discovery_pairs), chunk)
