"""Finds a message's parts by their usual names, in a row or in the objects inside it."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from langlane.errors import InputError
from langlane.intake import usual_names as usual
from langlane.intake.columns.contents import Contents
from langlane.intake.formats.row_file import RowFile
from langlane.intake.records import Column, column_key, shown_names
from langlane.intake.usual_names import name_key

# Keys of an object that only wraps a value, as in `{"body": {"content": ...}}`. Best first.
_WRAPPED = ("text", "plain", "content", "body", "value", "displayvalue", "raw", "rendered", "html")
_WRAPPERS = {name_key(name) for name in (*usual.TEXTS, *usual.SUBJECTS, "number", "sys_id")}


@dataclass(frozen=True)
class ColumnLevel:
    """The columns that stand side by side, each under the name that says what it holds."""

    parents: tuple[str, ...]
    named: list[tuple[str, Contents]]

    @property
    def columns(self) -> list[Contents]:
        return [contents for _, contents in self.named]

    def find(self, names: Iterable[str]) -> Contents | None:
        """The best name that is there. Accents and stops count only where no name has its own."""
        names = list(names)
        for key in (column_key, name_key):
            by_key = {key(name): contents for name, contents in reversed(self.named)}
            for name in names:
                if found := by_key.get(key(name)):
                    return next((each for as_, each in self.named if as_ == name), found)
        return None

    def matching(self, pattern: re.Pattern[str]) -> list[Contents]:
        return [contents for name, contents in self.named if pattern.fullmatch(name_key(name))]

    def without(self, taken: Collection[str]) -> ColumnLevel:
        return ColumnLevel(self.parents, [pair for pair in self.named if pair[1].name not in taken])


def find_levels(columns: Sequence[Contents]) -> list[ColumnLevel]:
    """The row's own columns first. Objects that describe its author, say, are left out."""
    by_parents: dict[tuple[str, ...], list[tuple[str, Contents]]] = {(): []}
    wrapped: list[Contents] = []
    for contents in columns:
        *parents, name = contents.parts
        if contents.holds_objects:
            continue
        by_parents.setdefault(tuple(parents), []).append((name, contents))
        if parents and name_key(parents[-1]) in _WRAPPERS and name_key(name) in _WRAPPED:
            wrapped.append(contents)
    for contents in sorted(wrapped, key=lambda each: _WRAPPED.index(name_key(each.parts[-1]))):
        *parents, name, _ = contents.parts
        # `message` may hold a whole message, whose id is beside its text.
        if name_key(name) not in ("message", "comment", "review", "tweet"):
            by_parents.setdefault(tuple(parents), []).append((name, contents))
    levels = [ColumnLevel(parents, named) for parents, named in by_parents.items()]
    return sorted(filter(_is_about_the_message, levels), key=lambda level: len(level.parents))


def _is_about_the_message(level: ColumnLevel) -> bool:
    # An object named `comment` alone is the message of a feed of comments.
    keys = [key for key in map(name_key, level.parents) if key != "comment"]
    return not any(
        usual.OTHER_THING_WORD.search(key) or usual.REPLY_WORD.search(key) for key in keys
    )


def find_body(table: RowFile, levels: Sequence[ColumnLevel]) -> tuple[ColumnLevel, Contents] | None:
    """The one that is least deep, and then has the best name."""
    for depth in sorted({len(level.parents) for level in levels}):
        for rank in usual.BODY_RANKS:
            found = [
                (level, body)
                for level in levels
                for group in rank
                if len(level.parents) == depth and (body := level.find(group))
            ]
            if len(found) > 1:
                names = [body.name for _, body in found]
                raise _ambiguous(table, names, "text", "--text-column, or repeat it to join some")
            if found:
                return found[0]
    return None


def find_subject(level: ColumnLevel, body: Contents | None) -> Contents | None:
    """Beside `text`, only `subject` is taken for one."""
    if body and is_named(body, ["text"]):
        return level.find(["subject"])
    if subject := level.find(usual.SUBJECTS):
        return subject
    if body and is_named(body, usual.DATA_SET_TEXTS):
        return None
    subject = level.find(usual.SUBJECTS_OR_TOPICS)
    return None if subject is None or subject.holds_categories else subject


def is_named(contents: Contents, names: Iterable[str]) -> bool:
    return name_key(contents.parts[-1]) in map(name_key, names)


def find_language(level: ColumnLevel) -> Contents | None:
    # In MASSIVE, `locale` is the text's. In an export it is only the customer's setting.
    return level.find([*usual.LANGUAGES, *(["locale"] if level.find(["utt"]) else [])])


def label_column(table: RowFile, name: str | None) -> Column:
    """For commands that need true labels. The name `label` stands for any usual one."""
    if name not in (None, "label"):
        return table.require_column(str(name), "--label-column")
    if own := table.column(*usual.OWN_LABELS):
        return own
    found = [column for group in usual.OTHER_LABELS if (column := table.column(*group))]
    if len(found) > 1:
        raise _ambiguous(table, [column.names[0] for column in found], "label", "--label-column")
    return found[0] if found else table.require_column("label", "--label-column")


def _ambiguous(table: RowFile, names: Sequence[str], what: str, fix: str) -> InputError:
    return InputError(
        f"{table.name} could have its {what} in {shown_names(names, ' or ')}. Its columns are "
        f"{shown_names(table.header)}. Name the right one with {fix}."
    )
