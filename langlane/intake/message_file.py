"""Messages from a file or from Python values. A bad row is rejected and the others go on."""

import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from langlane.errors import InputError, describe_invalid
from langlane.intake.columns.choice import ChosenColumns, ColumnChoice, Columns
from langlane.intake.formats.json_exports import is_rich_text, is_service_record, plain_text
from langlane.intake.formats.json_records import TOO_DEEP, as_record
from langlane.intake.formats.row_file import RowFile, digest_rows
from langlane.intake.records import TEXT_COLUMN, Column, Record, cell_text, column_key
from langlane.messages import MAX_ID_CHARACTERS, Message, Rejection, Row, storable

__all__ = ["ChosenColumns", "Columns", "MessageFile", "parse_item", "parse_messages"]

_USUAL_COLUMNS = Columns()

logger = logging.getLogger(__name__)


class MessageFile:
    """Streams a file's messages, as often as it is iterated. `-` is standard input."""

    def __init__(self, path: str | Path, columns: Columns = _USUAL_COLUMNS) -> None:
        table = self._table = RowFile(path, columns.wanted())
        choice = ColumnChoice(table, columns)
        table.require_rows()
        self._fields = _Fields(choice.text, choice.id, choice.language, choice.label)
        self.name, self.header, self.columns = table.name, table.header, choice.chosen
        self.may_have_contacts_language = choice.may_have_contacts_language
        self._has_counted_skipped = False

    def __iter__(self) -> Iterator[Row | Rejection]:
        return (row for _, row in self.with_positions())

    def with_positions(self) -> Iterator[tuple[int, Row | Rejection]]:
        """A position counts every record, so skipping some changes no generated id."""
        skipped = 0
        for position, record in enumerate(self._table, 1):
            if isinstance(record, Rejection):
                yield position, record
                continue
            values = self._fields.values(record)
            if self._is_no_message(record, values):
                skipped += 1
            else:
                yield position, _as_row(record, values)
        if skipped and not self._has_counted_skipped:
            self._has_counted_skipped = True
            logger.warning(
                "%s: skipped rows that are no messages, such as joins, boosts or a footer: %s.",
                self.name,
                f"{skipped:,}",
            )

    def _is_no_message(self, record: Record, values: dict[str, Any]) -> bool:
        if self._table.holds_json:
            return is_service_record(record.cells, has_text=values["text"] != "")
        if not record.may_be_footer or not self._fields.id:
            return False
        # A ticket whose other cells are empty still has its id: one word with a digit in it.
        id_ = cell_text(values["id"])
        return len(id_.split()) != 1 or not any(map(str.isdigit, id_))

    def describe_columns(self) -> str:
        return f"{self.name}: {self.columns}."

    def fingerprint(self) -> str:
        """Equal for files that hold the same rows, however they were saved."""
        return digest_rows(map(self._content, self._table))

    def _content(self, record: Record | Rejection) -> object:
        if isinstance(record, Rejection):
            return None
        cells = sorted(
            [(column_key(name), cell) for name, cell in record.cells.items()],
            key=lambda pair: pair[0],
        )
        return self._fields.values(record), cells


def parse_messages(items: Iterable[str | Mapping[str, Any] | Message]) -> Iterator[Row | Rejection]:
    """Messages from texts, or from mappings with a file's usual columns. Numbered from 1."""
    if isinstance(items, str | bytes | Mapping | Message):
        raise InputError("Messages must come in a list, even if there is only one.")
    return (parse_item(number, item) for number, item in enumerate(items, 1))


def parse_item(number: int, item: object) -> Row | Rejection:
    if isinstance(item, Message):
        return Row(number, item)
    if isinstance(item, Mapping):
        # Own columns are stored and returned as JSON, so dates and the like become text here.
        try:
            item = json.loads(json.dumps(dict(item), default=str))
        except RecursionError:
            return Rejection(number, TOO_DEEP)
        except TypeError, ValueError:
            return Rejection(number, "cannot be written as JSON")
    record = as_record(number, item)
    if isinstance(record, Rejection):
        return record
    return _as_row(record, _usual_fields(tuple(record.cells)).values(record))


@dataclass(frozen=True, slots=True)
class _Fields:
    """Which columns make up a message."""

    text: tuple[Column, ...]
    id: Column
    language: Column
    label: Column
    # Only an export gives a text in pieces. From a caller, a list is a mistake.
    joins_pieces: bool = True

    def values(self, record: Record) -> dict[str, Any]:
        id_ = self.id.value(record)
        return {
            "text": self._text(record),
            "id": cell_text(id_) if isinstance(id_, float) else id_,
            "language": self.language.value(record),
            "label": self.label.value_or_list(record),
        }

    def _text(self, record: Record) -> object:
        first = self.text[0]
        if len(self.text) == 1 and not first.is_repeated:
            if (text := first.value(record)) is None:
                return ""
            return plain_text(text) if self.joins_pieces or is_rich_text(text) else text
        cells = [cell for column in self.text for cell in column.values(record)]
        if all(isinstance(cell, str) for cell in cells):
            return storable("\n".join(cells))
        parts = [part for part in map(plain_text, cells) if part != ""]
        texts = [cell_text(part) for part in parts]
        # What is not text is passed on as it is, for Message to refuse.
        return "\n".join(texts) if all(texts) else parts


def _as_row(record: Record, values: dict[str, Any]) -> Row | Rejection:
    try:
        return Row(record.number, Message(**values, input=record.cells))
    except ValidationError as error:
        cause = describe_invalid(error)
        message_id = cell_text(values["id"]).strip()[:MAX_ID_CHARACTERS] or None
        return Rejection(record.number, cause, message_id, record.cells)


@lru_cache(maxsize=64)
def _usual_fields(header: tuple[str, ...]) -> _Fields:
    return _Fields(
        text=(Column.find(TEXT_COLUMN, header),),
        id=Column.find("id", header),
        language=Column.find("language", header),
        label=Column.find("label", header),
        joins_pieces=False,
    )
