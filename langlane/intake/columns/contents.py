"""What each column of a table holds, judged by its first rows and in any language."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from langlane.intake.formats.json_exports import is_rich_text, plain_text
from langlane.intake.formats.json_paths import NestedColumn
from langlane.intake.formats.row_file import RowFile
from langlane.intake.records import Column, Record, cell_text, column_key

SAMPLED_ROWS = 1000

_SAMPLED_CELLS = 100_000
_MAX_COLUMNS = 10_000
_DEEPEST = 4
_JUDGED_CHARACTERS = 200
_FEWEST_FOR_CATEGORIES = 20
# Thai, Lao, Burmese, Khmer, Japanese and Chinese, where a word is about two characters.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_LONGEST_NAME_WORDS = 4
_TICKET_KEY = re.compile(r"[A-Z][A-Z0-9_]{1,15}-\d{1,9}|[A-Z]{2,8}\d{5,12}")
# A number with its zeros, a hash or UUID, or a time to the microsecond, which is Slack's id.
_CODE = re.compile(r"0\d{4,8}|(?=.*[a-fA-F])[\da-fA-F-]{16,64}|\d{10}\.\d{6}|[A-Za-z]+[-_]?\d+")
# Longer ones are telephone numbers and times.
_NUMBER = re.compile(r"#?[1-9]\d{0,7}(\.0)?|0")


@dataclass(eq=False)
class Contents:
    column: Column
    # The parts of its path, also where a flat file spells them with dots.
    parts: tuple[str, ...]
    rows: int = 0
    objects: int = 0
    # How each filled cell starts.
    cells: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.column.names[0]

    @property
    def holds_objects(self) -> bool:
        return self.objects > len(self.cells)

    @property
    def is_full(self) -> bool:
        return len(self.cells) >= 0.9 * self.rows > 0

    @property
    def distinct_share(self) -> float:
        return len(set(self.cells)) / max(len(self.cells), 1)

    @property
    def is_unique(self) -> bool:
        """A repeated row was counted once. Any other repeat would be rejected as a conflict."""
        return self.distinct_share == 1

    @property
    def holds_categories(self) -> bool:
        return len(self.cells) >= _FEWEST_FOR_CATEGORIES and self.distinct_share <= 0.2

    @property
    def words_per_cell(self) -> float:
        distinct = list(dict.fromkeys(self.cells))[:100]
        return sum(map(_prose_words, distinct)) / max(len(distinct), 1)

    @property
    def is_prose(self) -> bool:
        # Long texts are no categories, even where a few of them make up most rows.
        is_varied = self.distinct_share > 0.5 or len(set(self.cells)) > 100
        return is_varied and self.words_per_cell >= 2

    @property
    def is_one_line(self) -> bool:
        return not any("\n" in cell for cell in self.cells)

    @property
    def holds_ticket_keys(self) -> bool:
        """Such as `SUP-12` and `INC0010001`."""
        return self._holds(_TICKET_KEY)

    @property
    def holds_codes(self) -> bool:
        return self.holds_ticket_keys or self._holds(_CODE)

    @property
    def holds_numbers(self) -> bool:
        return self._holds(_NUMBER)

    @property
    def counts_rows(self) -> bool:
        """1, 2, 3 start again in the next file, so they are no ids."""
        return not {"0", "1", "1.0"}.isdisjoint(self.cells)

    def _holds(self, pattern: re.Pattern[str]) -> bool:
        matches = sum(pattern.fullmatch(cell) is not None for cell in self.cells)
        return matches >= 0.9 * len(self.cells) > 0


def sample_contents(table: RowFile) -> list[Contents]:
    """In the file's order, with the columns inside JSON objects. A repeated row counts once."""
    spellings = defaultdict(list)
    for name in table.header:
        spellings[column_key(name)].append(name)
    found: dict[tuple[str, ...], Contents] = {
        (name,): Contents(Column.find(name, spellings[column_key(name)]), _parts((name,)))
        for name in dict.fromkeys(table.header)
    }
    seen, cell_count = set(), 0
    for record in islice(table, SAMPLED_ROWS):
        if not isinstance(record, Record) or record.may_be_footer:
            continue
        cells = list(islice(_cells(record.cells, ()), _MAX_COLUMNS))
        if (digest := hash(tuple(cells))) in seen:
            continue
        seen.add(digest)
        for keys, cell in cells:
            if keys not in found and len(found) < len(table.header) + _MAX_COLUMNS:
                column = NestedColumn.at(keys) if len(keys) > 1 else Column(keys)
                found[keys] = Contents(column, _parts(keys))
            if contents := found.get(keys):
                contents.objects += cell is None
                contents.cells += [cell] if cell else []
        if (cell_count := cell_count + len(cells)) > _SAMPLED_CELLS:
            break
    for contents in found.values():
        contents.rows = len(seen)
    return list(found.values())


def _parts(keys: tuple[str, ...]) -> tuple[str, ...]:
    # The dot in `Id. zgłoszenia` or `No.` divides nothing.
    return tuple(part for key in keys for part in re.split(r"(?<=\w)\.(?=\w)", key))


def _cells(
    cells: dict[str, Any], parent: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], str | None]]:
    """The start of each cell's text, or None for an object, whose own cells follow."""
    for name, cell in cells.items():
        keys = (*parent, name)
        if isinstance(cell, dict) and not is_rich_text(cell):
            yield keys, None
            if len(keys) < _DEEPEST:
                yield from _cells(cell, keys)
        else:
            text = plain_text(cell)
            start = text[:_JUDGED_CHARACTERS] if isinstance(text, str) else cell_text(text)
            yield keys, start.strip()


def _prose_words(cell: str) -> float:
    """0 for what has words but is no prose: a name, a date or an address."""
    if (unspaced := len(_UNSPACED.findall(cell))) > _LONGEST_NAME_WORDS:
        return unspaced / 2 if unspaced > sum(map(str.isdigit, cell)) else 0
    pieces = cell.split()
    words = [piece for piece in pieces if piece.strip("\"'(¿¡<")[:1].isalpha() and "@" not in piece]
    is_name = len(words) <= _LONGEST_NAME_WORDS and all(word[0].isupper() for word in words)
    has_few_letters = sum(map(len, words)) <= sum(map(str.isdigit, cell)) * 2
    return 0 if len(words) < 2 or is_name or has_few_letters else len(words)
