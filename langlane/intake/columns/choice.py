"""Decides which columns make up a message, and says what it decided."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from langlane.errors import InputError
from langlane.intake import usual_names as usual
from langlane.intake.columns.by_name import (
    ColumnLevel,
    find_body,
    find_language,
    find_levels,
    find_subject,
    is_named,
    label_column,
)
from langlane.intake.columns.contents import Contents, sample_contents
from langlane.intake.columns.ids import find_id, is_named_as_a_ticket, key_beside_number, likely_ids
from langlane.intake.formats.row_file import RowFile
from langlane.intake.records import TEXT_COLUMN, Column, Wanted, shown_names
from langlane.intake.usual_names import name_key

# In place of a column's name: the file has no ids, or no languages to go by.
NO_COLUMN = "none"

_MISSING = Column(())
_FEWEST_SUMMARY_WORDS = 2.5

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Columns:
    """The columns that the user named. The rest are found by their names and contents."""

    text: tuple[str, ...] = ()
    id: str | None = None
    language: str | None = None
    label: str | None = None

    def wanted(self) -> Wanted:
        texts: Wanted = [[name] for name in self.text]
        return [
            *(texts or (usual.TEXTS, (*usual.SUBJECTS, *usual.SUBJECTS_OR_TOPICS))),
            usual.IDS if self.id in (None, "", NO_COLUMN) else [str(self.id)],
            usual.LANGUAGES if self.language in (None, "", NO_COLUMN) else [str(self.language)],
            [self.label or "label", *(usual.LABELS if self.label == "label" else ())],
        ]


@dataclass(frozen=True)
class ChosenColumns:
    """The names of the columns that were taken from a file, and of likely ones that were not."""

    text: tuple[str, ...]
    id: str | None
    language: str | None
    unread_text: tuple[str, ...]
    possible_ids: tuple[str, ...]

    def __str__(self) -> str:
        ids = f"ids from {shown_names([self.id])}" if self.id else "no id column"
        language = f", languages from {shown_names([self.language])}" if self.language else ""
        return f"text from {shown_names(self.text, ' and ')}, {ids}{language}"


class ColumnChoice:
    """Names decide where they can, since they are the same in tomorrow's export."""

    def __init__(self, table: RowFile, named: Columns) -> None:
        self._table, self._named = table, named
        self._columns = sample_contents(table)
        self.text = tuple(
            table.require_column(name, "--text-column") for name in named.text if name
        )
        self.id = self._named_column(named.id, "--id-column")
        self.language = self._named_column(named.language, "--language-column")
        # An export's own `Category` is a true label only to a command that asks for labels.
        self.label = label_column(table, named.label) if named.label else table.column("label")

        taken = {*self.id.names, *self.language.names, *self.label.names}
        self._levels = [level.without(taken) for level in find_levels(self._columns)]
        self._own = self._levels[0]
        level, body = self._place_of_text()
        around = [self._own] if level is self._own else [self._own, level]
        if not named.id and (found := find_id(around)):
            self.id = found.column
        if not named.language and (found := next(filter(None, map(find_language, around)), None)):
            self.language = found.column
        if not self.text:
            parts = self._with_subject(level, body) if body else self._by_contents()
            self.text = tuple(contents.column for contents in parts)
        self.chosen = self._describe()
        self._warn()

    @property
    def may_have_contacts_language(self) -> bool:
        """A help desk's `Language` may be a setting of the contact, and not the text's."""
        if not self.language or self._named.language:
            return False
        bodies = {name_key(name) for name in usual.DATA_SET_TEXTS}
        has_subject_and_body = len(self.text) > 1 and name_key(self.text[-1].names[0]) not in bodies
        has_ticket_ids = any(map(is_named_as_a_ticket, self._table.header))
        return has_subject_and_body or has_ticket_ids or self._table.holds_tickets

    def _named_column(self, name: str | None, option: str) -> Column:
        if not name:
            return _MISSING
        if name == NO_COLUMN:
            return Column.find(name, self._table.header)
        return self._table.require_column(name, option)

    def _place_of_text(self) -> tuple[ColumnLevel, Contents | None]:
        if not self.text:
            return find_body(self._table, self._levels) or (self._own, None)
        name = self.text[-1].names[0]
        holding = (level for level in self._levels if any(c.name == name for c in level.columns))
        return next(holding, self._own), None

    def _with_subject(self, level: ColumnLevel, body: Contents) -> list[Contents]:
        subject = (
            find_subject(level, body)
            or find_subject(self._own, body)
            or self._unknown_subject(level, body)
        )
        return [subject, body] if subject else [body]

    def _unknown_subject(self, level: ColumnLevel, body: Contents) -> Contents | None:
        """Every ticket has a summary, of one line, before its body. An agent's notes come later.

        Under an English header, a summary would have been known by its name.
        """
        has_ticket_ids = any(
            each.column == self.id and (each.holds_ticket_keys or is_named_as_a_ticket(each.name))
            for each in level.columns
        )
        if not has_ticket_ids or is_named(body, usual.DATA_SET_TEXTS):
            return None
        is_foreign = is_named(body, usual.FOREIGN_BODIES) or key_beside_number(level.columns)
        place = level.columns.index(body)
        before = [each for each in level.columns[:place] if each.cells != body.cells]
        return _summary([each for each in before if is_foreign or not each.name.isascii()])

    def _by_contents(self) -> list[Contents]:
        """No body has a known name. Only Jira's layout is a sure enough guide without one."""
        columns = self._own.columns
        subject = find_subject(self._own, None)
        if key := key_beside_number(columns):
            place = columns.index(key)
            summary = subject or _summary(columns[max(place - 1, 0) : place + 3])
            # Its custom fields have brackets in their names, and its comments repeat theirs.
            bodies = [
                contents
                for contents in columns[place:]
                if contents is not summary
                and _may_be_the_request(contents)
                and not contents.column.is_repeated
                and "(" not in contents.name
            ]
            if summary and not is_named(summary, ["summary"]) and len(bodies) == 1:
                return [summary, *bodies]
        raise self._no_body(subject)

    def _no_body(self, subject: Contents | None) -> InputError:
        table = self._table
        prose = [each.name for each in self._columns if each.is_prose and each is not subject]
        hint = f" Text seems to be in {shown_names(prose)}." if prose else ""
        if subject is None:
            return InputError(f"{table.missing_column(TEXT_COLUMN, '--text-column')}{hint}")
        return InputError(
            f"{table.name} has no message body, only the subject {subject.name!r}. Its "
            f"columns are {shown_names(table.header)}.{hint} Export it again with the description "
            "(Zendesk: as JSON; Zammad: the ticket articles), or name the body with "
            f"--text-column. To label subjects alone, pass --text-column {subject.name!r}."
        )

    def _describe(self) -> ChosenColumns:
        parts = (*self.text, self.id, self.language, self.label)
        taken = {name for column in parts for name in column.names}
        others = [each for level in self._levels for each in level.without(taken).columns]
        needs_id = not self.id and not self._named.id
        return ChosenColumns(
            text=tuple(column.names[0] for column in self.text),
            id=next(iter(self.id.names), None),
            language=next(iter(self.language.names), None),
            unread_text=() if self._table.holds_mail else self._unread_text(others),
            possible_ids=tuple(each.name for each in likely_ids(others)) if needs_id else (),
        )

    def _unread_text(self, others: Sequence[Contents]) -> tuple[str, ...]:
        """Without the copies and the other forms of what is read."""
        names = {name for column in self.text for name in column.names}
        read = [contents for contents in self._columns if contents.name in names]
        cells = {cell for contents in read for cell in contents.cells}
        forms = [
            name
            for group in usual.ENGLISH_BODIES
            if any(is_named(contents, group) for contents in read)
            for name in group
            if "html" in name or name in ("description", "body")
        ]
        unread = (
            contents.name
            for contents in others
            if contents.is_prose
            and not cells.issuperset(contents.cells)
            and not (is_named(contents, forms) and any("<" in cell for cell in contents.cells))
        )
        return tuple(dict.fromkeys(unread))

    def _warn(self) -> None:
        name, chosen = self._table.name, self.chosen
        if chosen.unread_text:
            logger.warning(
                "%s also has text in %s, which is not read. If the request is there, name each "
                "of its columns with --text-column.",
                name,
                shown_names(chosen.unread_text),
            )
        if chosen.possible_ids:
            logger.warning(
                "%s may have its ids in %s. If so, pass --id-column. Without ids, a file that has "
                "grown is enqueued again in full.",
                name,
                shown_names(chosen.possible_ids, " or "),
            )


def _summary(candidates: Sequence[Contents]) -> Contents | None:
    likely = [
        contents
        for contents in candidates
        if _may_be_the_request(contents)
        and contents.is_full
        and contents.is_one_line
        and contents.words_per_cell >= _FEWEST_SUMMARY_WORDS
    ]
    return max(likely, key=lambda contents: contents.words_per_cell, default=None)


def _may_be_the_request(contents: Contents) -> bool:
    key = name_key(contents.name)
    is_something_else = usual.REPLY_WORD.search(key) or usual.OTHER_THING_WORD.search(key)
    return contents.is_prose and not is_something_else
