"""Rows of cells under a header: CSV, TSV and sheets."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from langlane.intake.formats.csv_rows import split_rows
from langlane.intake.formats.input_file import InputFile
from langlane.intake.formats.layout import Layout
from langlane.intake.records import CODE_FENCE, Record, is_blank
from langlane.messages import Rejection

Rows = Iterator[list[Any] | str]


def delimited_rows(source: InputFile, layout: Layout) -> Rows:
    return split_rows(islice(source.lines(), layout.skipped_lines, None), layout.dialect)


class GridRecords:
    """Rows are numbered as a spreadsheet shows them: a cell of many lines is one row."""

    def __init__(self, read_rows: Callable[[], Rows], layout: Layout) -> None:
        self._read_rows = read_rows
        self._layout = layout
        self._places = self._places_in_use()
        self.header = [layout.names[place] for place in self._places]
        self._repeated = [name for name, count in Counter(self.header).items() if count > 1]

    def __iter__(self) -> Iterator[Record | Rejection]:
        names = self._layout.names
        width = len(names)
        is_set_off = False
        for number, cells in self._rows():
            if isinstance(cells, str):
                yield Rejection(number, cells)
            elif len(cells) > width and "".join(cells[width:]).strip():
                cause = (
                    f"has {len(cells)} cells, but the header has {width}; put quotes around "
                    f"a cell that holds {self._layout.dialect.separator!r}"
                )
                yield Rejection(number, cause, input=self._by_name(cells))
            elif len(cells) == 1 and CODE_FENCE.fullmatch(str(cells[0])):
                continue
            elif all(map(is_blank, cells)):
                is_set_off = width > 2
            # Exports that were joined end to end repeat their header.
            elif width == 1 or cells != names:
                is_set_off = is_set_off and all(map(is_blank, cells[1:]))
                yield Record(number, self._by_name(cells), is_set_off)

    def _rows(self) -> Iterator[tuple[int, list[Any] | str]]:
        return islice(enumerate(self._read_rows(), 1), self._layout.header_row, None)

    def _places_in_use(self) -> list[int]:
        """Spreadsheets save columns that have neither a name nor a value."""
        names = self._layout.names
        unused = {place for place, name in enumerate(names) if not name}
        for _, cells in self._rows() if unused else ():
            if isinstance(cells, list):
                unused -= {place for place, cell in enumerate(cells) if not is_blank(cell)}
            if not unused:
                break
        return [place for place in range(len(names)) if place not in unused]

    def _by_name(self, cells: list[Any]) -> dict[str, Any]:
        if not len(cells) == len(self.header) == len(self._layout.names):
            cells = [cells[place] if place < len(cells) else "" for place in self._places]
        named: dict[str, Any] = dict(zip(self.header, cells, strict=True))
        for name in self._repeated:
            named[name] = [cell for at, cell in zip(self.header, cells, strict=True) if at == name]
        return named
