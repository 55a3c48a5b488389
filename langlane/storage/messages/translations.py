"""The translation cache, keyed by translator, language, the whole original text, and the part of
it that was translated."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, select

from langlane.messages import text_digest
from langlane.policies.models import TranslatorRuntime, TranslatorSpec
from langlane.storage.bulk import among
from langlane.storage.database import Database, Now, upsert
from langlane.storage.messages.copies import LIST_RUN
from langlane.storage.schema.evidence_tables import examples
from langlane.storage.schema.tables import messages, translations

IMPORTED = "imported:"
# An imported translation is of the whole text, however a policy prepares it.
WHOLE_TEXT = ""


class CachedTranslation(NamedTuple):
    translator: str
    language: str
    text_digest: str
    source_digest: str
    english: str
    compute_s: float | None = None


def cache_name(spec: TranslatorSpec) -> str:
    if spec.runtime is TranslatorRuntime.IMPORTED:
        return spec.model
    return f"{spec.model}@{spec.revision}/{spec.runtime}/beam-{spec.beam_size}"


def look_up(
    database: Database, translator: str, language: str, sources: Mapping[str, str]
) -> dict[str, str]:
    """`sources` has what the translator would read of each text, by the text's digest."""
    query = select(*translations.c["text_digest", "source_digest", "english"]).where(
        translations.c.translator == translator,
        translations.c.language == language,
        translations.c.text_digest.in_(sources),
    )
    with database.read() as connection:
        return {
            row.text_digest: row.english
            for row in connection.execute(query)
            if row.source_digest in (WHOLE_TEXT, text_digest(sources[row.text_digest]))
        }


def remember(
    database: Database, new: Sequence[CachedTranslation], message_ids: Collection[int] = ()
) -> int:
    """Add translations, and return how many were new. The first one of a text stays for good.

    With `message_ids`, whose texts these are, only those are kept that `erase` could find again.
    """
    if not new:
        return 0
    # One order for all writers, so that two with the same texts cannot deadlock.
    rows = [translation._asdict() for translation in sorted(new, key=lambda row: row[:4])]
    with database.write() as connection:
        if message_ids:
            findable = _findable_digests(connection, message_ids)
            if not (rows := [row for row in rows if row["text_digest"] in findable]):
                return 0
        statement = upsert(connection, translations).values(made_at=Now()).on_conflict_do_nothing()
        return len(connection.execute(statement.returning(translations.c.language), rows).all())


def _findable_digests(connection: Connection, message_ids: Collection[int]) -> set[str]:
    """A message may have been erased meanwhile, and a list's rows are about to be deleted."""
    listed = messages.c.id.in_(message_ids)
    alive = select(messages.c.run, messages.c.text_digest).where(listed).order_by(messages.c.id)
    rows = connection.execute(alive.with_for_update(read=True)).all()
    findable = {row.text_digest for row in rows if not row.run.startswith(LIST_RUN)}
    if any(row.text_digest not in findable for row in rows):
        # `learn` classifies its training rows as a list, each time that it runs.
        is_listed = examples.c.text.in_(select(messages.c.text).where(listed))
        taught = connection.scalars(select(examples.c.text).where(is_listed))
        findable.update(map(text_digest, taught))
    return findable


def purge(connection: Connection, which: ColumnElement[bool], *, keep_imported: bool) -> None:
    is_made_here = [~translations.c.translator.startswith(IMPORTED)] if keep_imported else []
    connection.execute(delete(translations).where(which, *is_made_here))


def purge_texts(connection: Connection, digests: Iterable[str], *, keep_imported: bool) -> None:
    purge(
        connection,
        among(connection, translations.c.text_digest, digests),
        keep_imported=keep_imported,
    )


def imported_languages(database: Database) -> dict[str, list[str]]:
    """The languages of each imported translator."""
    # A range can use the primary key, where LIKE would read the whole cache.
    name = translations.c.translator
    query = (
        select(name, translations.c.language)
        .where(name > "imported", name < "importee", name.startswith(IMPORTED))
        .distinct()
    )
    languages = defaultdict(list)
    with database.read() as connection:
        for translator, language in sorted(map(tuple, connection.execute(query))):
            languages[translator].append(language)
    return dict(languages)
