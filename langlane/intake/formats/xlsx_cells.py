"""A workbook's sheets as rows of values, read by openpyxl."""

import datetime
import re
import warnings
import zlib
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple
from xml.etree.ElementTree import iterparse
from zipfile import BadZipFile

from lxml import etree
from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from langlane.errors import InputError, first_line
from langlane.intake.formats.input_file import MAX_ROW_CHARACTERS, ROW_TOO_LONG, InputFile
from langlane.intake.formats.xlsx_package import checked_copy

_MAX_ROWS = 1_048_576
_MAX_COLUMNS = 16_384
_PADDED = re.compile("00+")
_ZIP_DAMAGE = (BadZipFile, EOFError, OSError, RuntimeError, zlib.error)
_XML_DAMAGE = (SyntaxError, ValueError, TypeError, IndexError, AttributeError, OverflowError)


@contextmanager
def open_sheets(source: InputFile) -> Iterator[dict[str, Callable[[], Iterator[list[Any]]]]]:
    """What reads each visible sheet, by name. Damage that is met in its rows is reported too."""
    try:
        with checked_copy(source) as copy, TemporaryFile() as texts, warnings.catch_warnings():
            # They tell of what would be lost if the workbook were saved.
            warnings.filterwarnings("ignore", module="openpyxl")
            reader = _Reader(copy, texts)
            reader.read()
            visible = (sheet for sheet in reader.wb.worksheets if sheet.sheet_state == "visible")
            yield {sheet.title: partial(_rows, sheet) for sheet in visible}
    except KeyError:
        raise InputError(f"Cannot read {source.name} as xlsx: a part is missing.") from None
    except (*_ZIP_DAMAGE, *_XML_DAMAGE) as error:
        cause = first_line(error)
        if getattr(error, "code", None) == etree.ErrorTypes.ERR_RESOURCE_LIMIT:
            cause = "it is nested deeper, or has a longer tag, than any workbook"
        raise InputError(f"Cannot read {source.name} as xlsx: {cause}.") from None


def _rows(sheet: Any) -> Iterator[list[Any]]:
    """Every row from the first, the empty ones too. An empty cell is an empty text."""
    # A sheet may claim a million rows, or one cell, whatever it holds.
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number > _MAX_ROWS:
            raise ValueError(f"it has more rows than the limit of {_MAX_ROWS:,}")
        if len(row) > _MAX_COLUMNS:
            raise ValueError(f"it has more columns than the limit of {_MAX_COLUMNS:,}")
        cells: list[Any] = []
        size = 0
        for cell in row:
            if cell.value is None or (value := _value(cell)) == "":
                continue
            size += len(str(value))
            if size > MAX_ROW_CHARACTERS:
                raise ValueError(f"row {number} {ROW_TOO_LONG}")
            cells += [""] * (cell.column - 1 - len(cells))
            cells.append(value)
        yield cells


def _value(cell: Any) -> object:
    value = cell.value
    if isinstance(value, _StoredText):
        value = value.read()
    if isinstance(value, str):
        return unescape(value).replace("\r\n", "\n").replace("\r", "\n")
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    if cell.data_type == "d":
        return str(value)
    if cell.data_type == "b" or not float(value).is_integer():
        return value
    shown_as = cell.number_format
    return str(int(value)).zfill(len(shown_as)) if _PADDED.fullmatch(shown_as) else int(value)


class _StoredText(NamedTuple):
    """Read only when its turn comes, since every cell of a row may refer to one long text."""

    file: IO[bytes]
    start: int
    end: int

    def read(self) -> str:
        self.file.seek(self.start)
        return self.file.read(self.end - self.start).decode()


class _SharedTexts:
    """The texts that cells refer to by number, kept in a temporary file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._ends = array("Q", [0])

    def append(self, text: str) -> None:
        self._ends.append(self._ends[-1] + self._file.write(text.encode()))

    def __getitem__(self, number: int) -> _StoredText:
        if not 0 <= number < len(self._ends) - 1:
            raise ValueError("a cell refers to a text that is not there")
        return _StoredText(self._file, start=self._ends[number], end=self._ends[number + 1])


class _Reader(ExcelReader):  # type: ignore[misc]
    """openpyxl would keep all shared texts in memory, and for tickets they are the whole file."""

    def __init__(self, workbook: IO[bytes], texts: IO[bytes]) -> None:
        super().__init__(workbook, read_only=True, data_only=True, keep_links=False)
        self.shared_strings = _SharedTexts(texts)

    def read(self) -> None:
        """Only what cells need, so that an odd chart or print area cannot fail the file."""
        self.read_manifest()
        self.read_strings()
        self.read_workbook()
        apply_stylesheet(self.archive, self.wb)
        self.read_worksheets()

    def read_chartsheet(self, *_: object) -> None:
        pass

    def read_strings(self) -> None:
        if (part := self.package.find(SHARED_STRINGS)) is None:
            return
        with self.archive.open(part.PartName.lstrip("/")) as file:
            events = iterparse(file, ("start", "end"))
            _, table = next(events)
            for event, element in events:
                if event == "end" and element.tag == f"{{{SHEET_MAIN_NS}}}si":
                    self.shared_strings.append(Text.from_tree(element).content)
                    table.clear()
