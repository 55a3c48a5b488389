"""Lines into rows of cells, with recovery from broken quoting."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from langlane.intake.formats.input_file import MAX_ROW_CHARACTERS, ROW_TOO_LONG

_UNCLOSED_QUOTE = 'has a quote (") that is not closed; inside a quoted cell, write it twice'


@dataclass(frozen=True, slots=True)
class Dialect:
    separator: str
    space_after_separator: bool = False
    width: int = 0


def split_rows(lines: Iterable[str], dialect: Dialect) -> Iterator[list[str] | str]:
    """Each row's cells, or why it has none. Broken quoting costs one line, never those after it."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    feed = _Feed(lines)
    reader = csv.reader(
        feed,
        delimiter=dialect.separator,
        skipinitialspace=dialect.space_after_separator,
        strict=True,
    )
    while True:
        feed.start_row()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            yield _split_unquoted(feed.keep_first_line(), dialect)
        else:
            if len(feed.taken) > 1 and _are_separate_rows(feed.taken, dialect):
                cells = feed.keep_first_line().rstrip("\n").split(dialect.separator)
            yield cells


def _split_unquoted(line: str, dialect: Dialect) -> list[str] | str:
    """Read a line whose quotes are part of its text, as in `"Paid" it says`."""
    if len(line) > MAX_ROW_CHARACTERS:
        return ROW_TOO_LONG
    cells = line.rstrip("\n").split(dialect.separator)
    # TSV is often written with no quoting at all, so there even a lone quote is text.
    is_text = dialect.separator == "\t" or all(cell.count('"') % 2 == 0 for cell in cells)
    return cells if is_text and len(cells) == dialect.width else _UNCLOSED_QUOTE


def _are_separate_rows(lines: list[str], dialect: Dialect) -> bool:
    """Two bare quotes in a TSV can look like one cell that spans the rows between them."""
    return dialect.separator == "\t" and all(
        line.count("\t") == dialect.width - 1 for line in lines if line.strip()
    )


class _Feed:
    """Lines for the CSV reader, which can be taken back when a row turns out to be broken."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = iter(lines)
        self._returned: deque[str] = deque()
        self.taken: list[str] = []
        self._size = 0

    def __iter__(self) -> _Feed:
        return self

    def __next__(self) -> str:
        line = self._returned.popleft() if self._returned else next(self._lines)
        self.taken.append(line)
        self._size += len(line)
        if self._size > MAX_ROW_CHARACTERS:
            raise csv.Error
        return line

    def start_row(self) -> None:
        self.taken.clear()
        self._size = 0

    def keep_first_line(self) -> str:
        self._returned.extendleft(reversed(self.taken[1:]))
        return self.taken[0]
