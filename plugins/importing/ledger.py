"""The table `imported`, which says which memory each imported record became."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from hipocampo import Sql
from hipocampo.plugins.importing.entries import Batch, Earlier, Entry

if TYPE_CHECKING:
    from hipocampo.plugins.importing.matching import Plan

ERASED = -1
"""It stands in place of the version."""


def ledger(sql: Sql, column: str, values: list[Any]) -> list[Any]:
    """The rows of the table `imported` that have one of the values in that column."""
    if not values:
        return []
    return sql.all(
        f"""SELECT digest, origin, id, version FROM hipocampo.imported
            WHERE namespace = %(namespace)s AND {column} = ANY(%(values)s)""",
        values=values,
    )


def is_same_source(sql: Sql, batches: Iterable[Batch]) -> bool:
    """Whether at least half of the records that are known by a former origin are unchanged."""
    known = unchanged = 0
    for batch in batches:
        digests = {each.former_origin: each.digest for each in batch.entries if each.former_origin}
        for row in ledger(sql, "origin", list(digests)):
            known += 1
            unchanged += row.digest == digests[row.origin]
    return unchanged > 0 and 2 * unchanged >= known


def rename_origins(sql: Sql, entries: Sequence[Entry]) -> None:
    """Note the present origin of unchanged records, so that their next change is an update."""
    _drop_origins(sql, entries)
    sql.run_each(
        """UPDATE hipocampo.imported SET origin = %(origin)s
           WHERE namespace = %(namespace)s AND digest = %(digest)s""",
        ({"origin": each.origin, "digest": each.digest} for each in entries),
    )


def note_retirement(sql: Sql, retired: Sequence[Earlier]) -> None:
    """Record that an import made these memories' latest versions, by retiring them."""
    sql.run_each(
        """UPDATE hipocampo.imported SET version = %(version)s
           WHERE namespace = %(namespace)s AND digest = %(digest)s""",
        ({"digest": each.digest, "version": each.version} for each in retired),
    )


def note_erasure(sql: Sql, memory_id: str) -> list[bytes]:
    """Mark a memory's records as erased, and return their digests."""
    return sql.column(
        f"""UPDATE hipocampo.imported SET origin = NULL, version = {ERASED}
            WHERE namespace = %(namespace)s AND id = %(id)s RETURNING digest""",
        id=memory_id,
    )


def note(sql: Sql, plans: Sequence[Plan]) -> None:
    """Remember which memory each of these records became."""
    _drop_origins(sql, (plan.entry for plan in plans))
    sql.run_each(
        """DELETE FROM hipocampo.imported
           WHERE namespace = %(namespace)s AND origin = %(origin)s AND id = %(id)s""",
        (
            {"origin": plan.entry.former_origin, "id": plan.id}
            for plan in plans
            if plan.entry.former_origin and plan.outcome == "updated"
        ),
    )
    if replaced := [plan.entry.former_digest for plan in plans if plan.entry.replaces_version]:
        sql.run(
            """DELETE FROM hipocampo.imported
               WHERE namespace = %(namespace)s AND digest = ANY(%(replaced)s)""",
            replaced=replaced,
        )
    sql.insert(
        "hipocampo.imported",
        (
            {
                "digest": plan.entry.digest,
                "origin": plan.entry.origin,
                "id": plan.id,
                "version": plan.memory.version if plan.memory else 0,
            }
            for plan in plans
        ),
        """ON CONFLICT (namespace, digest)
           DO UPDATE SET id = excluded.id, version = excluded.version""",
    )


def _drop_origins(sql: Sql, entries: Iterable[Entry]) -> None:
    """Delete the rows that hold these entries' origins, since an origin names only one record."""
    if origins := [each.origin for each in entries if each.origin]:
        sql.run(
            """DELETE FROM hipocampo.imported
               WHERE namespace = %(namespace)s AND origin = ANY(%(origins)s)""",
            origins=origins,
        )
