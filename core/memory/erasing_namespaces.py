"""Removes a whole namespace from every table, also from those of plugins that are switched off."""

from __future__ import annotations

import hashlib
import secrets
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING

from hipocampo.core.assembly.registry import Registry
from hipocampo.core.db.sql import Sql
from hipocampo.core.errors import HipocampoError
from hipocampo.core.memory import traces
from hipocampo.core.memory.model import Operation
from hipocampo.core.memory.tombstones import Tombstones
from hipocampo.core.memory.writer import Writer

if TYPE_CHECKING:
    from hipocampo.core.memory.memories import Memories

_NOBODY = ""  # The tombstones are kept under no namespace, since its name may be a person's.
_MARK = 24  # bytes
_LARGE = 500  # memories
_TABLES = """
    SELECT 'hipocampo.' || quote_ident(c.relname) AS name,
           ARRAY(SELECT 'hipocampo.' || quote_ident(child.relname)
                 FROM pg_constraint f JOIN pg_class child ON child.oid = f.conrelid
                 WHERE f.confrelid = c.oid AND child.oid <> c.oid) AS children
    FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = 'namespace'
    WHERE c.relnamespace = 'hipocampo'::regnamespace AND c.relkind = 'r'"""


def erase(memories: Memories, notices: list[str]) -> int:
    """Empty the namespace in one transaction, and return the number of its memories."""
    kernel, name = memories.kernel, memories.namespace
    if not any(
        memories.sql.one(f"SELECT 1 FROM {table} WHERE namespace = %(namespace)s LIMIT 1")
        for table in _tables(memories.sql)
    ):
        return 0
    if memories.catalogue.counters().last_key > _LARGE:
        # With stale statistics, the check of each row's foreign keys may read a whole table.
        with suppress(HipocampoError):
            traces.refresh_statistics(memories.sql)

    def work(sql: Sql) -> tuple[int, list[str]]:
        writer = Writer(sql, kernel.registry, Operation("erase"))
        # A backup from before its first write may hold its tokens and logged searches.
        marks = {_mark(name, _birth(sql)), _mark(name, None)}
        # The random end tells a second erase from the first, which a backup may already have had.
        tombstones = Tombstones(Sql(_NOBODY, sql.with_connection), Tombstones.NAMESPACE)
        tombstones.add(mark + secrets.token_bytes(8) for mark in marks)
        return _empty(writer), writer.notices

    count, remarks = kernel.database.transact(work, name)
    notices += remarks
    memories.clear_traces(notices)
    return count


def erase_again(sql: Sql, registry: Registry, digests: Iterable[bytes]) -> None:
    """Remove from a loaded backup the namespaces that these tombstones stand for."""
    if not (marks := {digest[:_MARK] for digest in digests}):
        return
    lists = (sql.column(f"SELECT DISTINCT namespace FROM {table}") for table in _tables(sql))
    for namespace in {name for names in lists for name in names}:
        scoped = Sql(namespace, sql.with_connection)
        if _mark(namespace, _birth(scoped)) in marks:
            _empty(Writer(scoped, registry, Operation("erase")))


def _empty(writer: Writer) -> int:
    writer.registry.hook.hipocampo_erase_namespace(writer=writer)
    counts = {
        table: writer.sql.run(f"DELETE FROM {table} WHERE namespace = %(namespace)s")
        for table in _tables(writer.sql)
    }
    return counts["hipocampo.memories"]


def _tables(sql: Sql) -> list[str]:
    """Every table that has a namespace, each after those that refer to it."""
    children = dict(sql.all(_TABLES))
    order = TopologicalSorter(children).static_order()
    return [table.replace("%", "%%") for table in order if table in children]


def _birth(sql: Sql) -> datetime | None:
    born: datetime | None = sql.value(
        "SELECT at FROM hipocampo.operations WHERE namespace = %(namespace)s ORDER BY id LIMIT 1"
    )
    return born


def _mark(namespace: str, birth: datetime | None) -> bytes:
    """The birth tells it from a namespace of the same name in another store's backup.

    Stores hold these hashes, so the recipe never changes.
    """
    born = birth.astimezone(UTC).isoformat() if birth else ""
    return hashlib.sha256(f"{born} {namespace}".encode()).digest()[:_MARK]
