"""JSON Lines, JSON arrays, pages of an API's reply, and indented objects one after another."""

import json
import logging
import re
from collections.abc import Iterator

from langlane.errors import InputError
from langlane.intake.formats.input_file import MAX_ROW_CHARACTERS, ROW_TOO_LONG, InputFile
from langlane.intake.formats.json_document import DECODER, REMARK, JsonCursor, TooLongError
from langlane.intake.formats.json_exports import unwrap
from langlane.intake.formats.json_pages import RowList, Survey, take_rows
from langlane.intake.formats.json_paging import sign_of_more
from langlane.intake.records import CODE_FENCE, TEXT_COLUMN, Record, Wanted, shown_names
from langlane.messages import Rejection

MAX_DEPTH = 64
TOO_DEEP = f"is nested deeper than the limit of {MAX_DEPTH} levels"
LINES_SUFFIXES = (".jsonl", ".ndjson")

_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*(\{\s*["}]|"|\]\s*$))')
# An array or an indented object, unless its line is complete and others follow it.
_DOCUMENT_START = re.compile(
    rf"(?:\s|{REMARK.pattern})*+" r"(\{[ \t]*\n|\[(?!.*\][ \t]*\n\s*[^\s,\]`]))"
)

logger = logging.getLogger(__name__)


def looks_like_json(head: str) -> bool:
    return _JSON_START.match(head) is not None


class JsonRecords:
    """JSON Lines are numbered by line, and an array's items from 1."""

    def __init__(self, source: InputFile, wanted: Wanted) -> None:
        self._source = source
        self._list = self._survey_pages(wanted)
        self._is_document = bool(self._list or _DOCUMENT_START.match(source.head()))
        self.list_name = self._list.name if self._list else ""
        self.header = list(self._list.header) if self._list else self._collect_header()

    def __iter__(self) -> Iterator[Record | Rejection]:
        for record in self._from_document() if self._is_document else self._from_lines():
            if isinstance(record, Record):
                record.cells = unwrap(record.cells)
            yield record

    def _collect_header(self) -> list[str]:
        names: dict[str, object] = {}
        for record in self:
            if isinstance(record, Record):
                names.update(record.cells)
        return list(names)

    def _survey_pages(self, wanted: Wanted) -> RowList | None:
        """One pass finds the list, its columns and any error. Of rows, it reads only the first."""
        document, survey = JsonCursor(self._source), Survey(wanted)
        if document.peek() != "{":
            return None
        rows, pages = None, 1
        try:
            survey.take_object(document)
            is_alone = not document.peek() and self._source.suffix not in LINES_SUFFIXES
            rows = survey.list_of_rows(is_alone=is_alone)
            while rows and document.peek():
                survey.take_further_page(document, rows)
                pages += 1
        except (ValueError, RecursionError) as error:
            is_alone = self._source.suffix not in LINES_SUFFIXES and self._starts_alone()
            if rows := rows or survey.list_of_rows(is_alone=is_alone):
                raise self._broken(rows.length + 1, error) from None
            return None
        if rows and (sign := sign_of_more(survey.values, rows.keys, rows.length, pages)):
            logger.warning(
                "%s is only a part of a paged reply: it has %s rows, and %s. Fetch the other "
                "pages too. They can follow one another in one file.",
                self._source.name,
                f"{rows.length:,}",
                sign,
            )
        if rows or is_alone:
            self._warn_of_other_lists(survey, rows)
        return rows

    def _starts_alone(self) -> bool:
        """Unlike a broken line with others after it."""
        head = self._source.head()
        return bool(_DOCUMENT_START.match(head)) or "\n" not in head.strip()

    def _warn_of_other_lists(self, survey: Survey, rows: RowList | None) -> None:
        others = [
            other.name
            for other in survey.lists.values()
            if other is not rows and other.has_essential and other.key != TEXT_COLUMN
        ]
        if others and not (rows and rows.is_named):
            logger.warning(
                "%s is read as %s, and the rows under %s are left out. To read another list, "
                "name its columns by their whole paths, as in LIST.COLUMN.",
                self._source.name,
                f"the list {rows.name!r}" if rows else "one row",
                shown_names(others),
            )

    def _from_lines(self) -> Iterator[Record | Rejection]:
        for number, line in enumerate(self._source.lines(), 1):
            if len(line) > MAX_ROW_CHARACTERS:
                yield Rejection(number, ROW_TOO_LONG)
            # Files that were joined end to end keep their byte order marks.
            elif content := line.lstrip("\ufeff").strip().removesuffix(","):
                try:
                    yield as_record(number, DECODER.decode(content))
                except (ValueError, RecursionError) as error:
                    if not CODE_FENCE.fullmatch(content):
                        yield Rejection(number, describe_json_error(error))

    def _from_document(self) -> Iterator[Record | Rejection]:
        number = 0
        try:
            for number, value in enumerate(self._values(JsonCursor(self._source)), 1):
                yield as_record(number, value)
        except (ValueError, RecursionError) as error:
            raise self._broken(number + 1, error) from None

    def _values(self, document: JsonCursor) -> Iterator[object]:
        while first := document.peek():
            if self._list:
                yield from take_rows(document, self._list.keys)
            elif first == "[":
                yield from document.take_items()
            else:
                yield document.take_value()

    def _broken(self, number: int, error: ValueError | RecursionError) -> InputError:
        # Unlike a line, a broken item gives no sure place to go on from.
        return InputError(f"{self._source.name}: item {number} {describe_json_error(error)}.")


def as_record(number: int, value: object) -> Record | Rejection:
    """A JSON value as a row. A bare string is a text."""
    if isinstance(value, str):
        return Record(number, {TEXT_COLUMN: value})
    if not isinstance(value, dict):
        return Rejection(number, "must be an object or a string")
    if _is_deeper_than(MAX_DEPTH, value):
        return Rejection(number, TOO_DEEP)
    return Record(number, value)


def _is_deeper_than(levels: int, value: dict[str, object] | list[object]) -> bool:
    for inner in value.values() if isinstance(value, dict) else value:
        if isinstance(inner, (dict, list)) and (levels == 1 or _is_deeper_than(levels - 1, inner)):
            return True
    return False


def describe_json_error(error: ValueError | RecursionError) -> str:
    if isinstance(error, RecursionError):
        return TOO_DEEP
    if isinstance(error, json.JSONDecodeError):
        return f"is not valid JSON ({error.msg.removesuffix(' at')})"
    return ROW_TOO_LONG if isinstance(error, TooLongError) else "holds a value that is too long"
