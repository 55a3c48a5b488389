"""Columns inside a JSON row's objects and lists, named by paths such as `source.body`."""

from dataclasses import dataclass
from typing import Any

from langlane.intake.records import Column, Record, column_key, is_blank

# An object's key, or a place in a list.
Steps = tuple[str | int, ...]


@dataclass(frozen=True, slots=True)
class NestedColumn(Column):
    """A key that meets a list is looked up in each of its items, so it may give several cells."""

    steps: Steps = ()

    @classmethod
    def at(cls, steps: Steps) -> NestedColumn:
        return cls((".".join(map(str, steps)),), is_repeated=True, steps=steps)

    def value(self, record: Record) -> Any:
        return next(iter(self.values(record)), None)

    def values(self, record: Record) -> list[Any]:
        return _follow(record.cells, self.steps)


def _follow(value: object, steps: Steps) -> list[Any]:
    for taken, step in enumerate(steps):
        if isinstance(value, dict):
            value = value.get(step)
        elif not isinstance(value, list):
            return []
        elif isinstance(step, int):
            value = value[step] if step < len(value) else None
        else:
            return [cell for item in value for cell in _follow(item, steps[taken:])]
    return [] if is_blank(value) else [value]


def find_steps(value: object, path: str) -> Steps | None:
    """The way to `path` in this value, whatever the keys' case. A key may itself hold dots."""
    if isinstance(value, list):
        first, _, rest = path.partition(".")
        if not (first.isdecimal() and len(first) < 10):
            return next(filter(None, (find_steps(item, path) for item in value)), None)
        place = int(first)
        return _after(place, value[place], rest) if place < len(value) else None
    if not isinstance(value, dict):
        return None
    parts = path.split(".")
    for length in range(len(parts), 0, -1):
        name, rest = ".".join(parts[:length]), ".".join(parts[length:])
        for key in Column.find(name, value).names:
            if steps := _after(key, value[key], rest):
                return steps
    return None


def _after(step: str | int, value: object, rest: str) -> Steps | None:
    if not rest:
        return (step,)
    steps = find_steps(value, rest)
    return (step, *steps) if steps else None


def without_prefix(path: str, prefix: str) -> str:
    """`messages.text` is `text` to the rows under `messages`."""
    parts, length = path.split("."), prefix.count(".") + 1
    has_prefix = len(parts) > length and column_key(".".join(parts[:length])) == column_key(prefix)
    return ".".join(parts[length:]) if has_prefix else path
