"""Finds the column of ids, by its name or else by what it holds.

With no id, an export that has grown is enqueued anew. With a wrong one, good rows are rejected as
conflicts. So a column is taken only on two signs, and on one it is only pointed out.
"""

from collections.abc import Sequence
from itertools import pairwise

from langlane.intake import usual_names as usual
from langlane.intake.columns.by_name import ColumnLevel, is_named
from langlane.intake.columns.contents import Contents
from langlane.intake.usual_names import name_key


def find_id(levels: Sequence[ColumnLevel], *, may_repeat: bool = False) -> Contents | None:
    """`levels` are the row's own columns, then perhaps those beside a nested text."""
    for level in levels:
        found = level.find(usual.IDS)
        # Beside `Issue-ID`, Jira has the key that people quote, under a name in their language.
        if found is None or is_named(found, ["issue id"]):
            found = _named_as_a_ticket(level, may_repeat) or found
        if found := found or _possible(level, may_repeat):
            return found
    return _ticket_key(levels[0].columns)


def likely_ids(columns: Sequence[Contents]) -> list[Contents]:
    return [
        contents
        for place, contents in enumerate(columns)
        if _could_be_id(contents)
        and not _is_of_another_thing(contents)
        and (
            contents.holds_codes
            or usual.ID_WORD.search(name_key(contents.name))
            or (place == 0 and contents.holds_numbers and not contents.counts_rows)
        )
    ]


def key_beside_number(columns: Sequence[Contents]) -> Contents | None:
    """In every language, Jira's exports have a ticket's key and then its number."""
    for key, number in pairwise(columns):
        if key.holds_ticket_keys and number.holds_numbers and _could_be_id(key):
            return key if number.is_unique and not _is_of_another_thing(key) else None
    return None


def is_named_as_a_ticket(name: str) -> bool:
    return any(pattern.fullmatch(name_key(name)) for pattern in usual.TICKET_IDS)


def _named_as_a_ticket(level: ColumnLevel, may_repeat: bool) -> Contents | None:
    # In an export of comments, the ticket's number repeats, and is no id of a row.
    found = (contents for pattern in usual.TICKET_IDS for contents in level.matching(pattern))
    return next(
        (contents for contents in found if contents.cells and (may_repeat or contents.is_unique)),
        None,
    )


def _possible(level: ColumnLevel, may_repeat: bool) -> Contents | None:
    found = [
        contents
        for contents in level.matching(usual.POSSIBLE_IDS)
        if (may_repeat or _could_be_id(contents))
        and (contents.holds_codes or (contents.holds_numbers and not contents.counts_rows))
    ]
    # Whatever the columns' order. Slack gives every message a `ts`, but only some another id.
    return min(
        found,
        key=lambda each: (not each.holds_ticket_keys, name_key(each.name) != "ts", each.name),
        default=None,
    )


def _ticket_key(columns: Sequence[Contents]) -> Contents | None:
    # An export starts with the ticket's key or its summary. Later keys may be of anything.
    keys = [
        contents
        for contents in likely_ids(columns[:2])
        if contents.holds_ticket_keys and _has_one_prefix(contents)
    ]
    return key_beside_number(columns) or (keys[0] if len(keys) == 1 else None)


def _has_one_prefix(contents: Contents) -> bool:
    """`XPS-13` and `WH-1000` are products."""
    return len({cell.rstrip("0123456789") for cell in contents.cells}) == 1


def _could_be_id(contents: Contents) -> bool:
    return contents.is_full and contents.is_unique


def _is_of_another_thing(contents: Contents) -> bool:
    return usual.OTHER_THING_WORD.search(name_key(contents.name)) is not None
