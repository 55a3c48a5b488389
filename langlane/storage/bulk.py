"""Statements over many rows, with one JSON parameter in place of one for each value.

Binding values one by one costs several times what storing them does, and both databases limit how
many a statement may have.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from pydantic_core import to_json
from sqlalchemy import (
    ColumnElement,
    Connection,
    CursorResult,
    Table,
    Text,
    bindparam,
    case,
    cast,
    func,
    literal_column,
    select,
    true,
)

from langlane.storage.database import upsert

# So few values are bound one by one sooner than the other form is built.
_FEW = 100


def json_text(value: object) -> str:
    """For our own values. It is several times faster than `json`, but refuses lone surrogates."""
    return to_json(value).decode()


def among(
    connection: Connection, column: ColumnElement[Any], values: Iterable[int] | Iterable[str]
) -> ColumnElement[bool]:
    every = list(values)
    if len(every) <= _FEW:
        return column.in_(every)
    listed = bindparam(None, json_text(every), Text)
    if connection.dialect.name == "sqlite":
        return column.in_(select(func.json_each(listed).table_valued("value")))
    each = func.jsonb_array_elements_text(_as_jsonb(listed)).column_valued()
    # As an array the values are looked up in an index, where a join might scan the table.
    return column == func.any(func.array(select(cast(each, column.type)).scalar_subquery()))


def unindexed(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    """For a query that pages by id. CASE hides the condition's index, and PostgreSQL expects half
    of all rows to pass it. Otherwise each page would sort all the rows that do."""
    return case((condition, True), else_=False)


class BulkInsert:
    """Inserts the values that each row has for `names`. A `JsonText` column takes a string.

    `shared` are the columns that have one value, or one named parameter, for all rows. `finish`
    may add ON CONFLICT and RETURNING.
    """

    def __init__(
        self,
        table: Table,
        names: Sequence[str],
        finish: Callable[[Any], Any] = lambda statement: statement,
        **shared: ColumnElement[Any],
    ) -> None:
        self._table, self._names, self._finish, self._shared = table, names, finish, shared
        self._cells_of = itemgetter(*names) if len(names) > 1 else lambda row: [row[names[0]]]
        self._by_dialect: dict[str, Any] = {}

    def execute(
        self, connection: Connection, rows: Iterable[Mapping[str, object]], **parameters: object
    ) -> CursorResult[*tuple[Any, ...]]:
        dialect = connection.dialect.name
        if dialect not in self._by_dialect:
            self._by_dialect[dialect] = self._statement(connection)
        cells = json_text(list(map(self._cells_of, rows)))
        return connection.execute(self._by_dialect[dialect], {"rows": cells, **parameters})

    def _statement(self, connection: Connection) -> Any:
        rows = bindparam("rows", type_=Text)
        cells: list[ColumnElement[Any]]
        if connection.dialect.name == "sqlite":
            row = func.json_each(rows).table_valued("value").c.value
            cells = [
                func.json_extract(row, literal_column(f"'$[{index}]'"))
                for index in range(len(self._names))
            ]
        else:
            row = func.jsonb_array_elements(_as_jsonb(rows)).table_valued("value").c.value
            cells = [
                cast(row.op("->>")(literal_column(str(index))), self._table.c[name].type)
                for index, name in enumerate(self._names)
            ]
        # Without a WHERE, SQLite takes ON CONFLICT for part of a join.
        values = select(*cells, *self._shared.values()).where(true())
        names = [*self._names, *self._shared]
        return self._finish(upsert(connection, self._table).from_select(names, values))


def _as_jsonb(text: ColumnElement[str]) -> ColumnElement[Any]:
    from sqlalchemy.dialects.postgresql import JSONB

    return cast(text, JSONB)
