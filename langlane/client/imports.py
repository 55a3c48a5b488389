"""Loads existing translations into the cache."""

from dataclasses import dataclass, field
from pathlib import Path

from langlane.intake.translation_file import TranslationFile
from langlane.messages import Rejection, text_digest
from langlane.storage.database import Database, chunks
from langlane.storage.messages.translations import IMPORTED, WHOLE_TEXT, CachedTranslation, remember


@dataclass
class ImportReport:
    added: int = 0
    # Texts that the translator already had. A frozen policy may rest on those, so they stay.
    kept: int = 0
    translators: list[str] = field(default_factory=list)
    rejected: list[Rejection] = field(default_factory=list)


def import_translations(
    database: Database, path: Path, name: str | None = None, *, private: bool = False
) -> ImportReport:
    """Store each row under `name`, else under its `system`, else under the file's name.

    With `private`, the names also hold the file's digest, so that they mean this file alone.
    """
    file = TranslationFile(path)
    suffix = f"#{file.fingerprint()[:8]}" if private else ""
    report = ImportReport()
    for chunk in chunks(file):
        report.rejected += [row for row in chunk if isinstance(row, Rejection)]
        rows = [
            CachedTranslation(
                translator=f"{IMPORTED}{name or row.system or path.stem}{suffix}",
                language=row.language,
                text_digest=text_digest(row.text),
                source_digest=WHOLE_TEXT,
                english=row.english,
            )
            for row in chunk
            if not isinstance(row, Rejection)
        ]
        added = remember(database, rows)
        report.added += added
        report.kept += len(rows) - added
        names = [*report.translators, *(row.translator for row in rows)]
        report.translators = list(dict.fromkeys(names))
    return report
