"""A task's labels, from a file or from Python values."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from langlane.errors import InputError, first_line
from langlane.intake.formats.input_file import InputFile
from langlane.intake.formats.json_records import looks_like_json
from langlane.intake.formats.row_file import DELIMITED_SUFFIXES, JSON_SUFFIXES
from langlane.intake.formats.xlsx import looks_like_workbook
from langlane.intake.label_tables import MAX_LABELS, from_json, from_table, has_label_header
from langlane.messages import storable
from langlane.policies.labels import NO_LABELS, SEPARATORS, Label

DEFAULT_THRESHOLD = 0.35
_TABLE = "labels"
_TOML_LINE = re.compile(r"""^[ \t]*+(\[\s*labels\s*\]|[^=\n]{1,300}=[ \t]*["'\[])""", re.I | re.M)
# An empty line, a comment or a code fence.
_NOT_A_NAME = re.compile(r"\s*($|#\s|```)")
_FORMS = (
    'Use TOML with name = "description" lines under [labels], a table with the columns name and '
    "description, or text with one name a line."
)


def read_labels(path: str | Path) -> tuple[Label, ...]:
    """Read TOML, JSON, a table of names and descriptions, or plain text with one name a line."""
    source = InputFile(path)
    written = _read_document(source)
    if not isinstance(written.get(_TABLE), dict | list):
        raise InputError(f"{source.name} has no [labels] table. {_FORMS}")
    try:
        return take_labels(written)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from None


def parse_labels(labels: Mapping[str, str] | Sequence[str] | Sequence[Label]) -> tuple[Label, ...]:
    """Labels from names, or from names with descriptions."""
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise InputError("Labels must be a list of names, or a mapping of names to descriptions.")
    items: Iterable[Any] = labels.items() if isinstance(labels, Mapping) else labels
    pairs = (item if isinstance(item, tuple) and len(item) == 2 else (item, "") for item in items)
    parsed = tuple(
        name if isinstance(name, Label) else _label(name, description)
        for name, description in islice(pairs, MAX_LABELS + 1)
    )
    if len(parsed) < 2:
        raise InputError(f"At least two labels are needed, not {len(parsed)}.")
    if len(parsed) > MAX_LABELS:
        raise InputError(f"There are more labels than the limit of {MAX_LABELS:,}.")
    _refuse_duplicates(parsed)
    return parsed


def _read_document(source: InputFile) -> dict[str, Any]:
    if source.suffix in (".yaml", ".yml"):
        raise InputError(f"{source.name} is not a labels file. {_FORMS}")
    if looks_like_workbook(source) or source.suffix in DELIMITED_SUFFIXES:
        return from_table(source)
    head = source.head()
    if source.suffix == ".toml":
        return read_toml(source)
    if source.suffix in JSON_SUFFIXES or looks_like_json(head):
        return from_json(source)
    if _TOML_LINE.search(head):
        return read_toml(source)
    return from_table(source) if has_label_header(head) else {_TABLE: _from_lines(source)}


def read_toml(source: InputFile) -> dict[str, Any]:
    """With its keys at the top in lower case."""
    try:
        document = tomllib.loads(source.text())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source.name} is not valid TOML: {first_line(error)}.") from None
    return {name.lower(): value for name, value in document.items()}


def _from_lines(source: InputFile) -> list[str]:
    names = (line for line in source.lines() if not _NOT_A_NAME.match(line))
    return list(islice(names, MAX_LABELS + 1))


def take_labels(written: dict[str, Any]) -> tuple[Label, ...]:
    """Remove `labels`, `multi_label` and `thresholds` from a TOML document, and read them."""
    labels, given = parse_labels(written.pop(_TABLE)), written.pop("thresholds", {})
    if not written.pop("multi_label", bool(given)):
        return labels
    if not isinstance(given, dict) or not all(
        type(v) in (int, float) and -1 <= v <= 1 for v in given.values()
    ):
        raise InputError("Each line under [thresholds] must give a label a number from -1 to 1.")
    thresholds = {name.casefold(): float(value) for name, value in given.items()}
    if unknown := thresholds.keys() - {label.name.casefold() for label in labels}:
        raise InputError(f"[thresholds] names {min(unknown)!r}, which is no label.")
    for label in labels:
        if SEPARATORS.search(label.name) or label.name.casefold() == NO_LABELS:
            raise InputError(
                f"The label {label.name!r} cannot be told from a set of labels. Give it a name "
                f"that is not {NO_LABELS!r} and has no comma, semicolon or bar."
            )
    return tuple(
        label.model_copy(
            update={"threshold": thresholds.get(label.name.casefold(), DEFAULT_THRESHOLD)}
        )
        for label in labels
    )


def _label(name: object, description: object) -> Label:
    if not isinstance(name, str) or not (name := storable(name).strip()):
        raise InputError("Each label needs a name, as text.")
    if not isinstance(description, str | None):
        raise InputError(
            f"The description of label {name!r} must be text. In TOML, put quotes around it, "
            "and around a name that holds a dot."
        )
    words = storable(description or "").split() or name.replace("_", " ").replace("/", " ").split()
    return Label(name=name, text=" ".join(words) or name)


def _refuse_duplicates(labels: Sequence[Label]) -> None:
    names: set[str] = set()
    name_by_text: dict[str, str] = {}
    for label in labels:
        if label.name.casefold() in names:
            raise InputError(f"Label {label.name!r} is given twice. Remove one.")
        names.add(label.name.casefold())
        if (other := name_by_text.setdefault(label.text, label.name)) != label.name:
            raise InputError(
                f"Labels {other!r} and {label.name!r} read the same, so one could never be "
                "chosen. Give each its own description."
            )
