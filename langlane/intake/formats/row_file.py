"""A file of rows in any supported format, with its columns found by name."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from langlane.errors import InputError
from langlane.intake.formats.grid import GridRecords, delimited_rows
from langlane.intake.formats.input_file import MAX_ROW_CHARACTERS, ROW_TOO_LONG, InputFile
from langlane.intake.formats.json_exports import UNWRAPPED
from langlane.intake.formats.json_pages import TICKET_LISTS
from langlane.intake.formats.json_paths import NestedColumn, find_steps, without_prefix
from langlane.intake.formats.json_records import LINES_SUFFIXES, JsonRecords, looks_like_json
from langlane.intake.formats.layout import find_layout
from langlane.intake.formats.mail_files import MailRecords, looks_like_mail
from langlane.intake.formats.xlsx import Sheet, looks_like_workbook
from langlane.intake.records import (
    TEXT_COLUMN,
    Column,
    Record,
    Records,
    Wanted,
    column_key,
    shown_names,
)
from langlane.messages import Rejection

JSON_SUFFIXES = (".json", *LINES_SUFFIXES)
DELIMITED_SUFFIXES = (".csv", ".tsv", ".tab")


class RowFile:
    """Streams a file's rows, as often as it is iterated. `-` is standard input.

    `wanted` names the columns that the caller will look for, which tells the header from a title.
    """

    def __init__(self, path: str | Path | InputFile, wanted: Wanted) -> None:
        self._records: Records
        # Unlike Path.is_dir, this leaves every error for InputFile to report.
        if not isinstance(path, InputFile) and os.path.isdir(path):  # noqa: PTH112
            self.name, self._records = str(path), MailRecords(Path(path))
        else:
            source = path if isinstance(path, InputFile) else InputFile(path)
            self.name, self._records = source.name, _open_records(source, wanted)
        self.header = self._records.header
        self.holds_json = isinstance(self._records, JsonRecords)
        self.holds_mail = isinstance(self._records, MailRecords)
        self._list_name = self._records.list_name if isinstance(self._records, JsonRecords) else ""
        self.holds_tickets = column_key(self._list_name) in (*TICKET_LISTS, "conversations")
        if not self.header:
            first = next(iter(self), None)
            cause = f"has no row that can be read ({first})" if first else "is empty"
            raise InputError(f"{self.name} {cause}.")

    def __iter__(self) -> Iterator[Record | Rejection]:
        return iter(self._records)

    def column(self, *names: str) -> Column:
        """The first that is there, whatever its case and spacing. A missing one is false."""
        return Column.find_first(names, self.header)

    def require_rows(self) -> None:
        if next(iter(self), None) is None:
            raise InputError(f"{self.name} is empty: it has a header, but no rows.")

    def require_column(self, name: str, option: str | None = None) -> Column:
        """A column, or else a path such as `source.body`."""
        if column := self.column(name) or self._path_column(name):
            return column
        raise InputError(self.missing_column(name, option))

    def missing_column(self, name: str, option: str | None) -> str:
        fix = f"Name the right one with {option}" if option else "Rename the right one"
        return (
            f"{self.name} has no column {name!r}. Its columns are {shown_names(self.header)}. "
            f"{fix}, or add a header row if it has none."
        )

    def _path_column(self, path: str) -> Column | None:
        if not self.holds_json or "." not in path:
            return None
        # A path may start further out than the rows do.
        in_row = without_prefix(path, self._list_name) if self._list_name else path
        paths = dict.fromkeys([path, in_row, *(without_prefix(in_row, key) for key in UNWRAPPED)])
        for each in paths:
            if column := self.column(each):
                return column
        rows = (record.cells for record in self if isinstance(record, Record))
        found = filter(None, (find_steps(cells, each) for cells in rows for each in paths))
        return next(map(NestedColumn.at, found), None)


def digest_rows(rows: Iterable[object]) -> str:
    """A hex digest of JSON values, in order."""
    digest = hashlib.sha256()
    encode = json.JSONEncoder(check_circular=False).encode
    for row in rows:
        digest.update(f"{encode(row)}\n".encode())
    return digest.hexdigest()


class _PlainLines:
    def __init__(self, source: InputFile) -> None:
        self._source = source
        self.header = [TEXT_COLUMN] if any(True for _ in self) else []

    def __iter__(self) -> Iterator[Record | Rejection]:
        for number, line in enumerate(self._source.lines(), 1):
            if len(line) > MAX_ROW_CHARACTERS:
                yield Rejection(number, ROW_TOO_LONG)
            elif text := line.strip():
                yield Record(number, {TEXT_COLUMN: text})


def _open_records(source: InputFile, wanted: Wanted) -> Records:
    if looks_like_workbook(source):
        sheet = Sheet(source, wanted)
        return GridRecords(sheet.rows, sheet.layout)
    if source.suffix not in DELIMITED_SUFFIXES and looks_like_mail(source):
        return MailRecords(source)
    head = source.head()
    if source.suffix in JSON_SUFFIXES or looks_like_json(head):
        return JsonRecords(source, wanted)
    layout = find_layout(head, wanted)
    if layout and (source.suffix in DELIMITED_SUFFIXES or layout.is_table):
        return GridRecords(partial(delimited_rows, source, layout), layout)
    return _PlainLines(source)
