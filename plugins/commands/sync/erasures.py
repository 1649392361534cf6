"""The names of the memories that this store has erased, or has heard were erased."""

from __future__ import annotations

from collections.abc import Iterable

from hipocampo import Sql, Tombstones

_KIND = "sync"


def add(sql: Sql, names: Iterable[str]) -> None:
    Tombstones(sql, _KIND).add(name.encode() for name in names)


def erased_here(sql: Sql, roots: Iterable[str] | None = None) -> set[str]:
    """The names of the memories that this store has erased: all, or those with these roots."""
    query = """SELECT digest FROM {} hipocampo.tombstones
               WHERE namespace = %(namespace)s AND kind = %(kind)s"""
    if roots is None:
        found = sql.column(query.format(""), kind=_KIND)
    else:
        found = sql.column(
            query.format("unnest(%(roots)s::bytea[]) AS root,")
            + " AND digest >= root AND digest < root || '.'::bytea",
            kind=_KIND,
            roots=[root.encode() for root in roots],
        )
    return {digest.decode() for digest in found}
