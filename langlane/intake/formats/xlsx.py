"""The sheet of an Excel workbook that holds the rows."""

import json
import logging
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from tempfile import TemporaryFile
from typing import Any
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

from langlane.errors import InputError, first_line
from langlane.intake.formats.input_file import InputFile, new_spool, refuse_bomb
from langlane.intake.formats.layout import HEAD_ROWS, Layout, find_sheet_layout
from langlane.intake.formats.xlsx_cells import Workbook
from langlane.intake.formats.xlsx_parts import SharedStrings
from langlane.intake.records import Wanted, is_blank

_DAMAGE = (BadZipFile, ExpatError, EOFError, OSError, RuntimeError, ValueError, zlib.error)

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
        self._spool = new_spool(self)
        with _open_workbook(source) as workbook, self._spool.open("w") as spool:
            name, layout = _choose_sheet(source, workbook, wanted)
            size, width = 0, len(layout.names)
            for cells in workbook.rows(name):
                # Many cells can refer to one long text.
                size += spool.write(f"{json.dumps(cells)}\n")
                refuse_bomb(source.name, source.size, size)
                width = max(width, len(cells))
        # A note far down, beside the table, is in a column with no name.
        self.layout = replace(layout, names=layout.names + [""] * (width - len(layout.names)))

    def rows(self) -> Iterator[list[Any]]:
        with self._spool.open() as spool:
            yield from map(json.loads, spool)


@contextmanager
def _open_workbook(source: InputFile) -> Iterator[Workbook]:
    try:
        with (
            source.open_bytes() as file,
            ZipFile(file) as archive,
            TemporaryFile() as texts,
            TemporaryFile() as places,
        ):
            if not any(name.endswith("workbook.xml") for name in archive.namelist()):
                raise InputError(
                    f"{source.name} is a zip archive, but no xlsx workbook. "
                    "Unpack it, or save it as xlsx or CSV."
                )
            # zipfile never gives more of a part than its declared size.
            parts = archive.infolist()
            refuse_bomb(source.name, source.size, sum(part.file_size for part in parts))
            for part in parts:
                refuse_bomb(source.name, part.compress_size, part.file_size)
            yield Workbook(archive, SharedStrings(texts, places))
    except KeyError, StopIteration:
        raise InputError(f"Cannot read {source.name} as xlsx: a part is missing.") from None
    except _DAMAGE as error:
        raise InputError(f"Cannot read {source.name} as xlsx: {first_line(error)}.") from None


def _choose_sheet(source: InputFile, workbook: Workbook, wanted: Wanted) -> tuple[str, Layout]:
    """The first sheet that best names the wanted columns: a cover sheet may come before it."""
    layouts: dict[str, Layout] = {}
    for name in workbook.sheets:
        rows = enumerate(workbook.rows(name), 1)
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
