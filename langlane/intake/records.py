"""What every file format is read into."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol

from langlane.messages import Rejection, storable

TEXT_COLUMN = "text"
# Left around rows that were pasted from a chat or a wiki.
CODE_FENCE = re.compile(r"```\w*")
# A longer cell is taken for message text, not for a column's name.
MAX_NAME_CHARACTERS = 40
_MAX_SHOWN_NAMES = 40

# For each column that a caller will look for, the names that it may have, the usual one first.
Wanted = Sequence[Sequence[str]]

_SPACING = re.compile(r"[\s_\-\ufeff]+")


@dataclass(slots=True)
class Record:
    """One row's own columns. A name that the header repeats holds a list of its cells."""

    number: int
    cells: dict[str, Any]
    # A lone cell set off below a wide table, as a report's copyright line is.
    may_be_footer: bool = False


class Records(Protocol):
    @property
    def header(self) -> list[str]: ...

    def __iter__(self) -> Iterator[Record | Rejection]: ...


@dataclass(frozen=True, slots=True)
class Column:
    """The names that a column goes by, best first: JSON rows may each spell it differently."""

    names: tuple[str, ...]
    is_repeated: bool = False

    @classmethod
    def find(cls, name: str, header: Iterable[str]) -> Column:
        key = column_key(name)
        matches = [found for found in header if column_key(found) == key]
        names = sorted(dict.fromkeys(matches), key=lambda found: found != name)
        return cls(tuple(names), is_repeated=bool(names) and matches.count(names[0]) > 1)

    @classmethod
    def find_first(cls, names: Iterable[str], header: Sequence[str]) -> Column:
        return next(filter(None, (cls.find(name, header) for name in names)), cls(()))

    def __bool__(self) -> bool:
        return bool(self.names)

    def value(self, record: Record) -> Any:
        """The row's cell, or None if it is blank. Under a repeated name, the first that is not."""
        for name in self.names:
            if name in record.cells:
                cell = record.cells[name]
                if self.is_repeated:
                    return next((each for each in cell if not is_blank(each)), None)
                return None if is_blank(cell) else cell
        return None

    def values(self, record: Record) -> list[Any]:
        """Every cell under this name that is not blank."""
        if self.is_repeated:
            return [cell for cell in record.cells[self.names[0]] if not is_blank(cell)]
        return [] if (cell := self.value(record)) is None else [cell]

    def value_or_list(self, record: Record) -> Any:
        """A list if several cells under a repeated name are filled, as Jira gives its labels."""
        if self.is_repeated and len(values := self.values(record)) > 1:
            return values
        return self.value(record)


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """Equal for `Ticket ID`, `ticket_id` and `TicketId`."""
    return _SPACING.sub("", name).casefold()


def shown_names(names: Iterable[str], separator: str = ", ") -> str:
    distinct = list(dict.fromkeys(names))
    # A long name is message text, from a file with no header.
    shown = [
        repr(name) if len(name) <= MAX_NAME_CHARACTERS else "(a long text)"
        for name in distinct[:_MAX_SHOWN_NAMES]
    ]
    return separator.join(shown + ["..."] * (len(distinct) > len(shown)))


def cell_text(cell: object) -> str:
    """The text that a message would hold for this cell. Empty if it is no text or number."""
    if isinstance(cell, float) and cell.is_integer():
        # pandas writes the id 7 as 7.0 once its column has a gap.
        cell = int(cell)
    return storable(str(cell)) if type(cell) in (str, int, float) else ""


def is_blank(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell or cell.isspace()
    # NaN, which is how pandas writes a missing value, is the one value unequal to itself.
    return cell is None or cell != cell
