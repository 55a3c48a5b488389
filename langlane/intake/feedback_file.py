"""True labels, from a file or from Python values."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from langlane.errors import InputError
from langlane.intake import usual_names as usual
from langlane.intake.columns.by_name import find_levels, label_column
from langlane.intake.columns.contents import sample_contents
from langlane.intake.columns.ids import find_id
from langlane.intake.formats.row_file import RowFile
from langlane.intake.records import Column, Record, cell_text
from langlane.messages import Rejection
from langlane.policies.labels import NO_LABELS, join_labels

FeedbackSource = Path | Mapping[str, str] | Iterable[Mapping[str, Any] | tuple[str, str]]

# In a table of results, `langlane_id` is the id that the message was stored under.
_IDS = ("langlane_id", *usual.IDS)

logger = logging.getLogger(__name__)


class GivenLabel(NamedTuple):
    number: int
    id: str
    label: str


def read_feedback(
    source: FeedbackSource, id_column: str | None = None, label_column: str | None = None
) -> Iterator[GivenLabel | Rejection]:
    if isinstance(source, str | Path):
        yield from _read_file(source, id_column, label_column)
        return
    names = (id_column or "id", label_column or "label")
    for number, item in enumerate(source.items() if isinstance(source, Mapping) else source, 1):
        if isinstance(item, tuple | list) and len(item) == len(names):
            item = dict(zip(names, item, strict=True))
        if isinstance(item, Mapping):
            cells = {str(name): cell for name, cell in item.items()}
            yield _read(Record(number, cells), *(Column.find(name, cells) for name in names))
        else:
            yield Rejection(number, "must have an id and a label")


def _read_file(
    path: str | Path, id_name: str | None, label_name: str | None
) -> Iterator[GivenLabel | Rejection]:
    """A blank label is a row that nobody has got to yet, also where several labels may apply."""
    wanted = [
        [id_name] if id_name else [*usual.IDS, *_IDS],
        [label_name] if label_name else usual.LABELS,
    ]
    table = RowFile(path, wanted)
    ids = table.require_column(id_name, "--id-column") if id_name else _usual_ids(table)
    labels = label_column(table, label_name)
    table.require_rows()
    rows = blank = 0
    for record in table:
        rows += 1
        if isinstance(record, Rejection):
            yield record
        elif labels.value(record) is None:
            blank += 1
        else:
            yield _read(record, ids, labels)
    hint = f"In a multi-label task, write {NO_LABELS!r} where no label applies."
    if blank == rows:
        raise InputError(f"{table.name} has no label filled in under {labels.names[0]!r}. {hint}")
    if blank:
        logger.warning(
            "%s: skipped %d of %d rows with a blank label. %s", table.name, blank, rows, hint
        )


def _usual_ids(table: RowFile) -> Column:
    """The column that `enqueue` would take from the same export."""
    if column := table.column(*_IDS):
        return column
    # A multi-label task may have a row for each label, so here an id may repeat.
    found = find_id(find_levels(sample_contents(table))[:1], may_repeat=True)
    return found.column if found else table.require_column("id", "--id-column")


def _read(record: Record, id_column: Column, label_column: Column) -> GivenLabel | Rejection:
    id_, label = cell_text(id_column.value(record)).strip(), label_column.value_or_list(record)
    if isinstance(label, list | tuple | set):
        label = join_labels(map(cell_text, label))
    label = cell_text(label).strip()
    if not id_ or not label:
        return Rejection(record.number, f"{'label' if id_ else 'id'}: is missing", id_ or None)
    return GivenLabel(record.number, id_, label)
