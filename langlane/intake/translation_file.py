"""Existing translations into English, for the translation cache."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from langlane.errors import InputError
from langlane.intake.formats.row_file import RowFile, digest_rows
from langlane.intake.records import TEXT_COLUMN, Record, cell_text
from langlane.languages import parse_language
from langlane.messages import Rejection

_REQUIRED = ("language", TEXT_COLUMN, "translation")
_SYSTEM = "system"


@dataclass(frozen=True, slots=True)
class ImportedTranslation:
    number: int
    language: str
    system: str | None
    text: str
    english: str


class TranslationFile:
    """Streams rows of `language`, `text`, `translation` and, optionally, `system`."""

    def __init__(self, path: str | Path) -> None:
        self._table = RowFile(path, [[name] for name in (*_REQUIRED, _SYSTEM)])
        self._required = {name: self._table.require_column(name) for name in _REQUIRED}
        self._system = self._table.column(_SYSTEM)
        self._table.require_rows()

    def __iter__(self) -> Iterator[ImportedTranslation | Rejection]:
        for record in self._table:
            yield self._read(record) if isinstance(record, Record) else record

    def fingerprint(self) -> str:
        """Equal for files that hold the same translations, however they were saved."""
        return digest_rows(
            (row.language, row.system, row.text, row.english)
            for row in self
            if isinstance(row, ImportedTranslation)
        )

    def _read(self, record: Record) -> ImportedTranslation | Rejection:
        def reject(cause: str) -> Rejection:
            return Rejection(record.number, cause, input=record.cells)

        cells = {name: cell_text(column.value(record)) for name, column in self._required.items()}
        for name, cell in cells.items():
            if not cell:
                return reject(f"{name}: is empty, or is not text")
        try:
            language = parse_language(cells["language"])
        except InputError as error:
            return reject(f"language: {error}")
        if language is None:
            return reject("language: must name the language of the text")
        system = cell_text(self._system.value(record)).strip() or None
        english = cells["translation"].strip()
        return ImportedTranslation(record.number, language, system, cells[TEXT_COLUMN], english)
