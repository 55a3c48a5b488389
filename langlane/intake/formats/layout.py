"""Finds a table's header row, and a delimited file's separator."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from langlane.intake.formats.csv_rows import Dialect, split_rows
from langlane.intake.records import MAX_NAME_CHARACTERS, Wanted, column_key

HEAD_ROWS = 30

_SEPARATORS = ",\t;|"
# For a file with one column, whose texts may hold any separator unquoted.
_NO_SEPARATOR = "\uffff"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_MAX_HEADING_CHARACTERS = 1000
_COLUMN_NAME = re.compile(r"[\w #/()-]*")


@dataclass(frozen=True, slots=True)
class Layout:
    """A row that may be the header, and how the file's cells would then be divided."""

    dialect: Dialect
    skipped_lines: int
    header_row: int
    names: list[str]
    wanted_names: int
    # Those in their usual spelling: a title such as `Message` must not outrank `text`.
    usual_names: int
    is_first_row: bool
    # Whether most rows below are as wide as this one, which lines of prose are not.
    is_regular: bool

    @property
    def is_table(self) -> bool:
        """With no extension to say so, tell a table from lines of prose that hold commas."""
        if self.wanted_names:
            return self.is_first_row or self.is_regular or self.wanted_names > 1
        return (
            self.is_regular
            and (self.is_first_row or self.dialect.separator == "\t")
            and not self.dialect.space_after_separator
            and all(map(_could_name_a_column, self.names))
        )


def find_layout(head: str, wanted: Wanted) -> Layout | None:
    """Take as header the row that best names the wanted columns, under any usual separator."""
    declared = _SEPARATOR_LINE.match(head)
    layouts = (
        layout
        for separator in (declared[1] if declared else _SEPARATORS)
        for layout in _delimited_layouts(head, separator, wanted, 1 if declared else 0)
    )
    return max(layouts, key=_likelihood, default=None)


def find_sheet_layout(filled: Sequence[tuple[int, list[Any]]], wanted: Wanted) -> Layout | None:
    """The same for a sheet's first rows that are not empty, each with its number."""
    width = max((len(cells) for _, cells in filled), default=0)
    rows = [
        (number, [str(cell).strip() for cell in cells] + [""] * (width - len(cells)))
        for number, cells in filled
    ]
    return max(_layouts(rows, wanted), key=_likelihood, default=None)


def _delimited_layouts(
    head: str, separator: str, wanted: Wanted, skipped_lines: int
) -> Iterator[Layout]:
    lines = [f"{line}\n" for line in head.split("\n")[skipped_lines:]]
    rows = (
        (number, [cell.strip() for cell in cells])
        for number, cells in enumerate(split_rows(lines, Dialect(separator, True)), 1)
        if isinstance(cells, list) and any(map(str.strip, cells))
    )
    for layout in _layouts(list(islice(rows, HEAD_ROWS)), wanted):
        width = len(layout.names)
        is_spaced = lines[layout.header_row - 1].count(f"{separator} ") >= width - 1
        dialect = Dialect(separator, is_spaced, width) if width > 1 else layout.dialect
        yield replace(layout, dialect=dialect, skipped_lines=skipped_lines)


def _layouts(filled: list[tuple[int, list[str]]], wanted: Wanted) -> Iterator[Layout]:
    groups = [[column_key(name) for name in names] for names in wanted]
    for place, (number, names) in enumerate(filled):
        width = len(names)
        keys = {column_key(name) for name in names if len(name) <= _MAX_HEADING_CHARACTERS}
        wanted_names = sum(not keys.isdisjoint(group) for group in groups)
        # Below a full row of its own width, one `text` is a value, as in a chat export's `type`.
        above = (cells for _, cells in filled[:place])
        if wanted_names < 2 <= width and any(len(row) == width and all(row[1:]) for row in above):
            continue
        usual_names = sum(group[0] in keys for group in groups)
        # Well down an unbroken list, a lone word such as `question` is an entry.
        is_entry = place > 1 and filled[place - 1][0] == number - 1 and sum(map(bool, names)) == 1
        if is_entry and not usual_names:
            continue
        fits = [len(cells) == width for _, cells in filled[place + 1 :]]
        yield Layout(
            Dialect(_NO_SEPARATOR, width=width),
            skipped_lines=0,
            header_row=number,
            names=names,
            wanted_names=wanted_names,
            usual_names=usual_names,
            is_first_row=place == 0,
            is_regular=width > 1 and 2 * sum(fits) > len(fits),
        )


def _likelihood(layout: Layout) -> tuple[int, int, bool, int, int]:
    # With no wanted name to go by, the header is only listed: pass over a title above it.
    is_full = layout.is_regular and 2 * sum(map(bool, layout.names)) > len(layout.names)
    is_best_guess = is_full and not layout.wanted_names
    return (
        layout.wanted_names,
        layout.usual_names,
        is_best_guess,
        -layout.header_row,
        len(layout.names),
    )


def _could_name_a_column(name: str) -> bool:
    return len(name) <= MAX_NAME_CHARACTERS and _COLUMN_NAME.fullmatch(name) is not None
