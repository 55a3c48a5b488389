"""A user's labelled messages."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from langlane.datasets.dataset import Dataset, Example, Split
from langlane.datasets.request import DatasetRequest, requested_language
from langlane.errors import InputError
from langlane.intake.formats.json_paths import NestedColumn, find_steps
from langlane.intake.labels_file import parse_labels, read_labels
from langlane.intake.message_file import MessageFile
from langlane.intake.records import MAX_NAME_CHARACTERS, Column, Record, cell_text
from langlane.messages import Rejection, Row, normalised, text_digest
from langlane.policies.labels import NO_LABELS, Label, LabelNames
from langlane.router.given_languages import warn_of_other_languages

_SPLIT_COLUMNS = ("split", "partition")
_SPLITS = {
    **dict.fromkeys(("train", "training", "dev", "discovery"), Split.DISCOVERY),
    **dict.fromkeys(("validation", "valid", "val"), Split.DISCOVERY),
    **dict.fromkeys(("test", "testing"), Split.TEST),
}


class _Content(NamedTuple):
    """What a row says, apart from its id."""

    text: str
    language: str
    label: str
    split: Split


class _UnusableRowError(Exception):
    pass


def open_labelled_file(request: DatasetRequest, cache_dir: Path | None = None) -> Dataset:
    languages = {requested_language(spelling) for spelling in request.languages}
    columns = replace(request.columns, label=request.columns.label or "label")
    file = MessageFile(request.source, columns)
    warn_of_other_languages(file, cache_dir)
    items = list(file)
    rows = [item for item in items if isinstance(item, Row)]
    rejected = [item for item in items if isinstance(item, Rejection)]
    _require_rows(request.source, rows, rejected)

    labels = read_labels(request.labels) if request.labels else _labels_of(request, rows)
    split_column = (
        Column(()) if request.is_for_training else _split_column(request, file.header, rows)
    )
    collected = _Collected(request, labels, split_column)
    for row in rows:
        if not languages or row.message.language in (None, *languages):
            try:
                collected.add(row)
            except _UnusableRowError as error:
                message = row.message
                rejected.append(Rejection(row.number, str(error), message.id, message.input))
    rejected.sort(key=lambda rejection: rejection.number)
    contents = collected.by_id()
    _require_rows(request.source, contents, rejected)
    return Dataset(
        name=Path(request.source).name,
        labels=labels,
        read=partial(_examples, contents, request.source if split_column else None),
        is_benchmark=False,
        replay_splits=(Split.TEST,) if split_column else tuple(Split),
        rejected=tuple(rejected),
        column_note=file.describe_columns(),
    )


class _Collected:
    """The rows that can be used, each id once."""

    def __init__(self, request: DatasetRequest, labels: Sequence[Label], split: Column) -> None:
        self._request = request
        self._names = LabelNames(labels)
        self._is_multi_label = labels[0].threshold is not None
        self._split_column = split
        self._with_id: dict[tuple[str, str], _Content] = {}
        self._splits: dict[str, Split] = {}
        self._without_id: list[_Content] = []

    def add(self, row: Row) -> None:
        message = row.message
        content = _Content(
            text=message.text,
            language=message.language or "",
            label=self._label(row),
            split=self._split(row),
        )
        if message.id is None:
            self._without_id.append(content)
            return
        split = self._splits.setdefault(message.id, content.split)
        if self._split_column and split != content.split:
            raise InputError(
                f"{self._request.source}: row {row.number}: id {message.id!r} is in both "
                "discovery and test. Keep it in one."
            )
        # The versions of one sentence share an id, and stay on one side.
        content = content._replace(split=split)
        first = self._with_id.setdefault((message.id, content.language), content)
        for name, earlier, given in zip(_Content._fields, first, content, strict=True):
            if earlier != given:
                raise _UnusableRowError(f"id: an earlier row has it, with another {name}")

    def by_id(self) -> dict[tuple[str, str], _Content]:
        """The same for any order of the rows. Equal texts without an id stay apart."""
        contents = dict(self._with_id)
        copies: Counter[str] = Counter()
        for content in sorted(self._without_id):
            copies[content.text] += 1
            contents[f"{text_digest(content.text)}-{copies[content.text]}", ""] = content
        return dict(sorted(contents.items()))

    def _label(self, row: Row) -> str:
        given = row.message.label or (NO_LABELS if self._is_multi_label else None)
        if given is None:
            raise _UnusableRowError("label: is missing")
        if (name := self._names.read(given)) is None:
            # A long value is message text, from a wrong column.
            shown = repr(given) if len(given) <= MAX_NAME_CHARACTERS else "a long text"
            if self._request.is_for_training:
                raise _UnusableRowError(f"label: {shown} is not one of the task's labels")
            raise InputError(
                f"{self._request.source}: row {row.number}: the label {shown} is not in "
                f"{self._request.labels}. Add it there, or correct the row."
            )
        return name

    def _split(self, row: Row) -> Split:
        if not self._split_column:
            is_test = _place(row.message.text, self._request.seed) < self._request.test_share
            return Split.TEST if is_test else Split.DISCOVERY
        if split := _given_split(self._split_column, row):
            return split
        raise _UnusableRowError("split: must be train, dev, validation or test")


def _place(text: str, seed: int) -> float:
    """A point in [0, 1), the same for texts that differ only in form, case or spacing."""
    digest = hashlib.sha256(f"{seed}\n{normalised(text)}".encode()).digest()
    return int.from_bytes(digest[:6]) / 2**48


def _given_split(column: Column, row: Row) -> Split | None:
    cell = column.value(Record(row.number, row.message.input))
    return _SPLITS.get(normalised(cell_text(cell)))


def _split_column(request: DatasetRequest, header: Sequence[str], rows: Sequence[Row]) -> Column:
    if request.split_column is not None:
        if column := Column.find(request.split_column, header):
            return column
        for row in rows:
            if steps := find_steps(row.message.input, request.split_column):
                return NestedColumn.at(steps)
        raise InputError(f"{request.source} has no column {request.split_column!r} to split by.")
    for name in _SPLIT_COLUMNS:
        column = Column.find(name, header)
        # An export's `partition` may be a log's or a table's, and say nothing of a split.
        if any(_given_split(column, row) for row in rows):
            return column
    return Column(())


def _labels_of(request: DatasetRequest, rows: Iterable[Row]) -> tuple[Label, ...]:
    """The names in the label column, each in its most frequent spelling."""
    counts = Counter(row.message.label for row in rows if row.message.label)
    names: dict[str, str] = {}
    for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling)):
        names.setdefault(spelling.casefold(), spelling)
    known = request.known_labels
    if known and (request.is_for_training or all(map(LabelNames(known).read, names))):
        return known
    try:
        return parse_labels([names[key] for key in sorted(names)])
    except InputError as error:
        raise InputError(f"{request.source}: {error} Name a labels file with --labels.") from None


def _require_rows(source: str, rows: object, rejected: Sequence[Rejection]) -> None:
    if not rows:
        cause = f"that can be used ({rejected[0]})" if rejected else "in the languages asked for"
        raise InputError(f"{source} has no row {cause}.")


def _examples(
    contents: dict[tuple[str, str], _Content], named_by: str | None, split: Split
) -> list[Example]:
    examples = [
        Example(
            id=row_id, language=content.language or None, text=content.text, label=content.label
        )
        for (row_id, _), content in contents.items()
        if content.split is split
    ]
    if named_by and not examples:
        raise InputError(f"{named_by} has no {split} rows. Add some, or remove its split column.")
    return examples
