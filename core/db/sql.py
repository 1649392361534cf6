"""How plugins run SQL: named parameters, named-tuple rows, and the namespace filled in."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from psycopg import Connection, Cursor

    Lender = Callable[[Callable[[Connection[Any]], Any]], Any]

_MOST_CURSORS = 100  # for each connection
_SMALL = 20_000  # A cursor holds on to its parameters, so it is not kept for larger ones.


class Sql:
    """Runs statements for one namespace, which each of them can name as `%(namespace)s`."""

    def __init__(self, namespace: str, with_connection: Lender, prepare: bool = False):
        self.namespace = namespace
        self._prepare = prepare
        self.with_connection = with_connection
        """Calls a function with the psycopg connection, for what the methods here do not cover."""

    @staticmethod
    def on(connection: Connection[Any], namespace: str = "") -> Sql:
        """Statements on a connection that the caller holds."""
        return Sql(namespace, lambda work: work(connection))

    @property
    def prepared(self) -> Sql:
        """An `Sql` that plans each statement once per connection, except behind a pooler.

        Use it for frequent statements whose best plan is the same for any values, in a namespace
        of any size, such as lookups by key and inserts.
        """
        return Sql(self.namespace, self.with_connection, prepare=True)

    def all(self, query: str, /, **params: Any) -> list[Any]:
        """Every row."""

        def fetch(connection: Connection[Any]) -> list[Any]:
            cursor = self._execute(connection, query, params)
            rows = cursor.fetchall()
            if cursor.pgresult:
                cursor.pgresult.clear()  # The cursor may be kept, and its rows must not be.
            return rows

        rows: list[Any] = self.with_connection(fetch)
        return rows

    def one(self, query: str, /, **params: Any) -> Any:
        """The first row, or None."""
        return next(iter(self.all(query, **params)), None)

    def column(self, query: str, /, **params: Any) -> list[Any]:
        """The first value of every row."""
        return [row[0] for row in self.all(query, **params)]

    def value(self, query: str, /, **params: Any) -> Any:
        """The first value of the first row, or None."""
        return next(iter(self.column(query, **params)), None)

    def run(self, query: str, /, **params: Any) -> int:
        """Run a statement, and count the rows that it touched."""
        count: int = self.with_connection(lambda each: self._execute(each, query, params).rowcount)
        return count

    def run_each(self, query: str, rows: Iterable[Mapping[str, Any]]) -> None:
        """Run a statement once for each set of parameters."""
        batch: Sequence[Mapping[str, Any]] = [{**row, "namespace": self.namespace} for row in rows]
        if len(batch) == 1:  # This saves the round trips that set up a pipeline.
            self.prepared.run(query, **batch[0])
        elif batch:
            self.with_connection(lambda connection: connection.cursor().executemany(query, batch))

    def insert(self, table: str, rows: Iterable[Mapping[str, Any]], on_conflict: str = "") -> None:
        """Add rows, given by column, in one statement. A dict is the value of a JSON column."""
        batch = [{**row, "namespace": self.namespace} for row in rows]
        if not batch:
            return
        columns = ", ".join(batch[0])
        if len(batch) == 1:  # Citus sends this form straight to its shard.
            source = f"VALUES ({', '.join(f'%({name})s' for name in batch[0])})"
            params = {k: json.dumps(v) if isinstance(v, dict) else v for k, v in batch[0].items()}
        else:
            source = f"SELECT {columns} FROM json_populate_recordset(NULL::{table}, %(rows)s)"
            params = {"rows": json.dumps(batch, default=_literal)}
        self.prepared.run(f"INSERT INTO {table} ({columns}) {source} {on_conflict}", **params)

    def script(self, statements: str) -> None:
        """Run several statements that take no parameters."""
        self.with_connection(lambda connection: connection.execute(statements, prepare=False))

    def _execute(
        self, connection: Connection[Any], query: str, params: dict[str, Any]
    ) -> Cursor[Any]:
        params["namespace"] = self.namespace
        if not self._prepare or _size(params) > _SMALL:
            return connection.execute(query, params, prepare=self._prepare)
        # A cursor that is given the very same string again keeps its adapters, which halves the
        # time that Python spends on a short statement.
        kept = vars(connection).setdefault("hipocampo_cursors", {})
        if query not in kept:
            if len(kept) >= _MOST_CURSORS:
                kept.clear()
            kept[query] = query, connection.cursor()
        same, cursor = kept[query]
        executed: Cursor[Any] = cursor.execute(same, params, prepare=True)
        return executed


def _size(params: Mapping[str, Any]) -> int:
    return sum([len(each) for each in params.values() if isinstance(each, str | bytes | list)])


def _literal(value: object) -> str:
    return f"\\x{value.hex()}" if isinstance(value, bytes) else str(value)
