"""The sheet of an Excel workbook that holds the rows."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

from langlane.errors import InputError
from langlane.intake.formats.input_file import InputFile, new_spool, refuse_bomb
from langlane.intake.formats.layout import HEAD_ROWS, Layout, find_sheet_layout
from langlane.intake.records import Wanted, is_blank

logger = logging.getLogger(__name__)


def looks_like_workbook(source: InputFile) -> bool:
    if source.first_bytes.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(
            f"{source.name} is in an old Office format, or has a password. "
            "Save it as xlsx, CSV or eml, with no password."
        )
    return source.first_bytes.startswith(b"PK\x03\x04")


class Sheet:
    """Parsed once into a temporary file, which is much faster to read again."""

    def __init__(self, source: InputFile, wanted: Wanted) -> None:
        # openpyxl is slow to import, and most files are no workbooks.
        from langlane.intake.formats.xlsx_cells import open_sheets

        self._spool = new_spool(self)
        with open_sheets(source) as sheets, self._spool.open("w") as spool:
            name, layout = _choose_sheet(source, sheets, wanted)
            size, width = 0, len(layout.names)
            for cells in sheets[name]():
                # Many cells can refer to one long text.
                size += spool.write(f"{json.dumps(cells)}\n")
                refuse_bomb(source.name, source.size, size)
                width = max(width, len(cells))
        # A note far down, beside the table, is in a column with no name.
        self.layout = replace(layout, names=layout.names + [""] * (width - len(layout.names)))

    def rows(self) -> Iterator[list[Any]]:
        with self._spool.open() as spool:
            yield from map(json.loads, spool)


def _choose_sheet(
    source: InputFile, sheets: Mapping[str, Callable[[], Iterator[list[Any]]]], wanted: Wanted
) -> tuple[str, Layout]:
    """The first sheet that best names the wanted columns: a cover sheet may come before it."""
    layouts: dict[str, Layout] = {}
    for name, read_rows in sheets.items():
        rows = enumerate(read_rows(), 1)
        filled = ((number, cells) for number, cells in rows if not all(map(is_blank, cells)))
        if layout := find_sheet_layout(list(islice(filled, HEAD_ROWS)), wanted):
            layouts[name] = layout
    if not layouts:
        raise InputError(f"{source.name} is empty.")
    best = max(layouts, key=lambda name: layouts[name].wanted_names)
    if others := [name for name in layouts if name != best and layouts[name].wanted_names]:
        logger.warning(
            "%s: only the sheet %r is read. Save each of the others as a file of its own: %s.",
            source.name,
            best,
            ", ".join(map(repr, others)),
        )
    return best, layouts[best]
