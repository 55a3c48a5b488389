"""Labels in a table or in JSON, read into the shape of a TOML labels file."""

import json
from itertools import islice
from typing import Any

from langlane.errors import InputError
from langlane.intake.formats.input_file import InputFile
from langlane.intake.formats.layout import find_layout
from langlane.intake.formats.row_file import RowFile
from langlane.intake.records import Column, Record, cell_text, column_key
from langlane.messages import Rejection

MAX_LABELS = 5000

_NAMES = (
    *("name", "label", "label name", "labels", "category", "category name", "categories"),
    *("intent", "intent name", "intents", "class", "topic", "tag"),
)
_DESCRIPTIONS = ("description", "label description", "desc", "definition", "meaning", "text")
_WANTED = (_NAMES, _DESCRIPTIONS, ("threshold",))


def has_label_header(head: str) -> bool:
    layout = find_layout(head, _WANTED)
    return layout is not None and layout.wanted_names > 1


def from_json(source: InputFile) -> dict[str, Any]:
    """Names, names with descriptions, or rows, each alone or under `labels`."""
    try:
        content = json.loads(source.text(), object_pairs_hook=_without_repeats)
    except ValueError, RecursionError:
        return from_table(source)
    keys = {name.lower(): name for name in content} if isinstance(content, dict) else {}
    is_document = "labels" in keys and isinstance(content[keys["labels"]], dict | list)
    document = {key: content[name] for key, name in keys.items()} if is_document else {}
    labels = document.get("labels", content)
    if isinstance(labels, list) and labels and all(isinstance(row, dict) for row in labels):
        rows = [Record(number, row) for number, row in enumerate(labels, 1)]
        header = list({name: None for row in labels for name in row})
        return document | _from_rows(source, header, rows)
    return document | {"labels": labels}


def from_table(source: InputFile) -> dict[str, Any]:
    table = RowFile(source, _WANTED)
    rows = list(islice(table, MAX_LABELS + 1))
    for row in rows:
        if isinstance(row, Rejection):
            raise InputError(f"{source.name}: {row}.")
    records = [row for row in rows if isinstance(row, Record)]
    [first, *others] = table.header
    if not others and column_key(first) not in map(column_key, (*_NAMES, *_DESCRIPTIONS)):
        # A bare column of names, whose first was taken for the header.
        return {"labels": [first, *(cell_text(row.cells[first]) for row in records)]}
    return _from_rows(source, table.header, records)


def _from_rows(source: InputFile, header: list[str], rows: list[Record]) -> dict[str, Any]:
    name, description, threshold = (Column.find_first(names, header) for names in _WANTED)
    if not name:
        raise InputError(
            f"{source.name} has no column for the labels' names. Give it a header row with "
            "'name' and, if it has them, 'description'."
        )
    pairs, thresholds = [], {}
    for row in rows:
        if not (label := cell_text(name.value(row)).strip()):
            raise InputError(f"{source.name}: row {row.number}: name: is missing.")
        pairs.append((label, cell_text(description.value(row))))
        if written := cell_text(threshold.value(row)):
            try:
                thresholds[label] = float(written.replace(",", "."))
            except ValueError:
                raise InputError(
                    f"{source.name}: row {row.number}: threshold: must be a number."
                ) from None
    return {"labels": pairs} | ({"thresholds": thresholds} if thresholds else {})


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for name, value in pairs:
        if name in members:
            raise InputError(f"{name!r} is given twice in the labels file. Remove one.")
        members[name] = value
    return members
