"""A workbook's sheets as rows of values.

openpyxl 3.1 was tried in its place. It dropped rows whose numbers repeat or are out of order, and
read ids in date-formatted cells as #VALUE!. Of 24 small workbooks written with one slip each, such
as NaN or an unknown attribute, it refused 15. Large ones took 1.3 to 1.7 times as long.
"""

import datetime
import math
import posixpath
import re
from collections.abc import Iterator
from itertools import islice, repeat
from typing import Any
from zipfile import ZipFile

from langlane.intake.formats.input_file import MAX_ROW_CHARACTERS, ROW_TOO_LONG
from langlane.intake.formats.xlsx_parts import Element, SharedStrings, read_elements

_MAX_ROWS = 1_048_576
_MAX_COLUMNS = 16_384
_MAX_STYLES = 100_000
_MAX_PARTS = 10_000
_PADDED = re.compile("00+")


class Workbook:
    def __init__(self, archive: ZipFile, strings: SharedStrings) -> None:
        self._archive = archive
        self._strings = strings
        self._formats: dict[str, str] = {}
        main = next(part for kind, part in self._links("").values() if kind == "officeDocument")
        links = self._links(main)
        self.sheets: dict[str, str] = {}
        self._is_1904 = False
        for name, attributes, _, _ in self._few(main, {"sheet", "workbookPr"}, _MAX_PARTS):
            if name == "workbookPr":
                self._is_1904 |= attributes.get("date1904") in ("1", "true")
            elif attributes.get("state", "visible") == "visible":
                link = next(value for key, value in attributes.items() if key.endswith(":id"))
                self.sheets[attributes["name"]] = links[link][1]
        for kind, part in links.values():
            if kind == "styles":
                self._read_formats(part)
            elif kind == "sharedStrings":
                for element in read_elements(archive, part, {"si"}):
                    strings.append(element.text)

    def rows(self, sheet: str) -> Iterator[list[Any]]:
        """Every row from the first, the empty ones too. An empty cell is an empty text."""
        cells: list[Any] = []
        number = column = size = 0
        for element in read_elements(self._archive, self.sheets[sheet], {"row", "c"}):
            reference = element.attributes.get("r")
            if element.name == "row":
                before, number = number, max(int(reference or 0), number + 1)
                if number > _MAX_ROWS:
                    raise ValueError(f"it has more rows than the limit of {_MAX_ROWS:,}")
                yield from repeat([], number - before - 1)
                yield cells
                cells, column, size = [], 0, 0
                continue
            column = max(_column_number(reference or ""), column + 1)
            if column > _MAX_COLUMNS:
                raise ValueError(f"it has more columns than the limit of {_MAX_COLUMNS:,}")
            if element.text:
                value = self._value(element)
                if isinstance(value, str) and (size := size + len(value)) > MAX_ROW_CHARACTERS:
                    raise ValueError(f"row {number + 1} {ROW_TOO_LONG}")
                cells += [*[""] * (column - 1 - len(cells)), value]

    def _value(self, cell: Element) -> Any:
        """A formula gives the value that it was saved with."""
        kind = cell.attributes.get("t", "n")
        if kind == "s":
            return self._strings[int(cell.text)]
        if kind == "b":
            return cell.text in ("1", "true")
        if kind != "n" or not math.isfinite(number := float(cell.text)):
            return cell.text
        if cell.text.isdecimal():
            number = int(cell.text)
        elif number.is_integer():
            number = int(number)
        shown_as = self._formats.get(cell.attributes.get("s", "0"))
        if shown_as is None:
            return number
        if _PADDED.fullmatch(shown_as):
            return str(number).zfill(len(shown_as)) if isinstance(number, int) else number
        return self._date(number)

    def _date(self, serial: float) -> str | float:
        from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

        try:
            moment = from_excel(serial, MAC_EPOCH if self._is_1904 else WINDOWS_EPOCH)
        except OverflowError, ValueError:
            return serial
        is_day = isinstance(moment, datetime.datetime) and isinstance(serial, int)
        return str(moment).partition(" ")[0] if is_day else str(moment)

    def _read_formats(self, part: str) -> None:
        """Keep the formats that change what a number means: dates, and ids padded with zeros."""
        elements = self._few(part, {"numFmt", "xf"}, _MAX_STYLES)
        used = [e.attributes.get("numFmtId", "0") for e in elements if e.parent == "cellXfs"]
        if set(used) <= {"0", "49"}:
            return
        from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format

        codes = {str(number): code for number, code in BUILTIN_FORMATS.items()} | {
            e.attributes["numFmtId"]: e.attributes["formatCode"][:255]
            for e in elements
            if e.parent == "numFmts"
        }
        for style, number in enumerate(used):
            code = codes.get(number, "")
            if _PADDED.fullmatch(code) or is_date_format(code):
                self._formats[str(style)] = code

    def _links(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and name of each part that this one refers to."""
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        return {
            link["Id"]: (
                posixpath.basename(link["Type"]),
                posixpath.normpath(posixpath.join(folder, link["Target"])).lstrip("/"),
            )
            for _, link, _, _ in self._few(listing, {"Relationship"}, _MAX_PARTS)
        }

    def _few(self, part: str, names: set[str], limit: int) -> list[Element]:
        return list(islice(read_elements(self._archive, part, names), limit))


def _column_number(reference: str) -> int:
    number = 0
    for letter in reference[:4].upper():
        if letter.isalpha():
            number = number * 26 + ord(letter) - ord("A") + 1
    return number
