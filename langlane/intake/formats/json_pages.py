"""Finds the list that holds the rows, in a JSON object that is a page of them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

from langlane.intake.formats.json_document import JsonCursor
from langlane.intake.formats.json_exports import unwrap
from langlane.intake.formats.json_paths import find_steps, without_prefix
from langlane.intake.records import TEXT_COLUMN, Wanted, column_key
from langlane.intake.usual_names import OTHER_THING_WORD, REPLY_WORD, name_key

Keys = tuple[str, ...]

TICKET_LISTS = ("tickets", "issues", "cases", "incidents")
# A row may have these as columns of its own.
_LESSER_LISTS = (
    *("results", "messages", "articles", "comments", "records"),
    *("rows", "items", "data", "feedback", "translations"),
)
_KNOWN_LISTS = (*TICKET_LISTS, *_LESSER_LISTS)
_DEEPEST_LIST = 6
_SAMPLED_ITEMS = 200
_MAX_NOTED_KEYS = 1000
_MAX_NOTED_CHARACTERS = 100
_AN_OBJECT = object()


@dataclass
class RowList:
    keys: Keys
    length: int = 0
    header: dict[str, None] = field(default_factory=dict)
    has_objects: bool = False
    # Places in `wanted` of the columns that its first items have. The first is the essential one.
    found: set[int] = field(default_factory=set)
    # Whether the user's path leads through it, as `comments.body` does.
    is_named: bool = False

    @property
    def name(self) -> str:
        return ".".join(self.keys)

    @property
    def key(self) -> str:
        return column_key(self.keys[-1])

    @property
    def has_essential(self) -> bool:
        return 0 in self.found

    def likelihood(self) -> tuple[int, ...]:
        is_known = self.key in _KNOWN_LISTS
        place = _KNOWN_LISTS.index(self.key) if is_known else len(_KNOWN_LISTS)
        return (
            self.is_named,
            self.length > 0 and self.key in TICKET_LISTS,
            self.has_essential or (is_known and self.length > 0 and not self.has_objects),
            self.length > 0,
            is_known or not OTHER_THING_WORD.search(name_key(self.key)),
            -place,
            -len(self.keys),
            len(self.found),
            self.has_objects,
            self.length,
        )


class Survey:
    """What a file's top-level objects hold: their lists, and the latest one's other values."""

    def __init__(self, wanted: Wanted) -> None:
        self._groups = [{name_key(name) for name in names} for names in wanted]
        self._paths = [[name for name in names if "." in name] for names in wanted]
        self.lists: dict[Keys, RowList] = {}
        self.values: dict[Keys, object] = {}
        self._latest_lists: set[Keys] = set()

    def take_object(self, document: JsonCursor) -> None:
        self.values, self._latest_lists = {}, set()
        for keys, value in _members(document):
            if isinstance(value, Iterator):
                self._take_list(keys, value)
            else:
                self._note(keys, value)

    def take_further_page(self, document: JsonCursor, rows: RowList) -> None:
        if document.peek() == "{":
            self.take_object(document)
            if rows.keys in self._latest_lists:
                return
        raise json.JSONDecodeError(f"Expecting {rows.name!r}, as before", "", 0)

    def list_of_rows(self, *, is_alone: bool) -> RowList | None:
        """None if the first object is itself a row, such as a ticket with its comments."""
        best = max(self.lists.values(), key=RowList.likelihood, default=None)
        own = {name_key(keys[0]) for keys in self.values if len(keys) == 1}
        if best is None:
            return None
        if best.is_named:
            return best if is_alone or "id" not in own else None
        if TEXT_COLUMN in own or (best.key == TEXT_COLUMN and len(best.keys) == 1):
            return None
        is_bare = all(group.isdisjoint(own) for group in self._groups)
        is_known = best.key in (_KNOWN_LISTS if is_bare else TICKET_LISTS)
        if is_known and len(best.keys) == 1 and "id" not in own:
            return best
        has_own_text = any(map(self._is_essential, self.values))
        if not best.has_essential:
            return best if is_alone and is_bare and not has_own_text else None
        holds_replies = REPLY_WORD.search(name_key(best.key)) is not None
        if not is_alone:
            return None if has_own_text or holds_replies else best
        # Beside the rows, a reply may have a `message` such as "OK", but then it has no id.
        has_id = any(keys[-1].casefold() in ("id", "key") for keys in self._beside_own_text())
        return None if has_own_text and (has_id or holds_replies) else best

    def _beside_own_text(self) -> Iterator[Keys]:
        parents = {(), *(keys[:-1] for keys in self.values if self._is_essential(keys))}
        return (keys for keys in self.values if keys[:-1] in parents)

    def _is_essential(self, keys: Keys) -> bool:
        return not self._groups[0].isdisjoint((name_key(keys[-1]), name_key(".".join(keys))))

    def _note(self, keys: Keys, value: object) -> None:
        # The top level has room of its own, so that one large object cannot crowd it out.
        if len(self.values) < _MAX_NOTED_KEYS * (2 if len(keys) == 1 else 1):
            if isinstance(value, str):
                value = value[:_MAX_NOTED_CHARACTERS]
            self.values[keys] = _AN_OBJECT if isinstance(value, dict) else value

    def _take_list(self, keys: Keys, items: Iterator[object]) -> None:
        rows = self.lists.get(keys) or RowList(keys)
        if len(self.lists) < _MAX_NOTED_KEYS:
            self.lists[keys] = rows
        if keys in self.lists:
            self._latest_lists.add(keys)
        for item in items:
            rows.length += 1
            if isinstance(item, dict):
                cells = unwrap(item)
                rows.has_objects = True
                if not cells.keys() <= rows.header.keys():
                    rows.header.update(dict.fromkeys(cells))
                if rows.length <= _SAMPLED_ITEMS:
                    self._look_into(rows, item)
            elif isinstance(item, str):
                rows.header[TEXT_COLUMN] = None

    def _look_into(self, rows: RowList, item: dict[str, object]) -> None:
        names = {name_key(name) for name in islice(_nested_keys(item), _MAX_NOTED_KEYS)}
        for place, (group, paths) in enumerate(zip(self._groups, self._paths, strict=True)):
            if not group.isdisjoint(names):
                rows.found.add(place)
            for path in paths:
                if find_steps(item, path):
                    rows.found.add(place)
                elif place == 0 and find_steps(item, without_prefix(path, rows.name)):
                    rows.found.add(place)
                    rows.is_named = True


def _nested_keys(item: dict[str, object], levels: int = 3) -> Iterator[str]:
    inner = (value for value in item.values() if isinstance(value, dict) and levels > 1)
    return chain(item, *(_nested_keys(value, levels - 1) for value in inner))


def take_rows(document: JsonCursor, wanted: Keys) -> Iterator[object]:
    """The items under these keys in the object that starts here."""
    for keys, value in _members(document):
        if keys == wanted and isinstance(value, Iterator):
            yield from value


def _members(document: JsonCursor, parent: Keys = ()) -> Iterator[tuple[Keys, object]]:
    """An object's values, and those of the objects in it. A list comes as an iterator."""
    for key in document.take_keys():
        keys = (*parent, key[:_MAX_NOTED_CHARACTERS])
        if document.peek() == "[":
            items = document.take_items()
            yield keys, items
            # What the caller left is passed over item by item, since it may be of any size.
            for _ in items:
                pass
        elif document.peek() == "{" and len(keys) < _DEEPEST_LIST:
            yield keys, _AN_OBJECT
            yield from _members(document, keys)
        else:
            yield keys, document.take_value()
