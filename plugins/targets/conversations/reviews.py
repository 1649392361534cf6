"""The record of which exchanges an agent has reviewed in order to draw notes from them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from hipocampo import InvalidInput, Memories, Memory, NotFound, Sql, Writer, labels
from hipocampo.services.conversations import TARGET


def unreviewed(memories: Memories, project: str | None, count: int) -> list[Memory]:
    condition = f"{_unreviewed(project)} ORDER BY time, key LIMIT %(count)s"
    return memories.read(lambda catalogue: catalogue.where(condition, project=project, count=count))


def count_unreviewed(memories: Memories, project: str | None) -> int:
    count: int = memories.sql.value(
        f"""SELECT count(*) FROM hipocampo.memories
            WHERE namespace = %(namespace)s AND {_unreviewed(project)}""",
        project=project,
    )
    return count


def mark(writer: Writer, ids: Sequence[str]) -> int:
    exchanges = []
    for memory_id in ids:
        with suppress(NotFound):  # It may have been erased since it was listed.
            exchanges.append(writer.catalogue.get(memory_id))
    for other in (each for each in exchanges if each.target != TARGET):
        raise InvalidInput(f"Memory {other.id} is no captured exchange. Nothing was marked.")
    return change(writer, [each.key for each in exchanges], reviewed=True)


def reopen(sql: Sql, keys: Sequence[int]) -> None:
    sql.run(
        """DELETE FROM hipocampo.conversation_reviews
           WHERE namespace = %(namespace)s AND key = ANY(%(keys)s)""",
        keys=list(keys),
    )


def change(writer: Writer, keys: Sequence[int], reviewed: bool) -> int:
    """Set or clear marks, and journal those that changed so that an undo reverses them."""
    chosen = "WHERE namespace = %(namespace)s AND key = ANY(%(keys)s)"
    changed = writer.sql.column(
        f"""INSERT INTO hipocampo.conversation_reviews
            SELECT namespace, key FROM hipocampo.conversations {chosen}
            ON CONFLICT DO NOTHING RETURNING key"""
        if reviewed
        else f"DELETE FROM hipocampo.conversation_reviews {chosen} RETURNING key",
        keys=list(keys),
    )
    if changed:
        writer.record(TARGET, {"keys": changed, "reviewed": reviewed})
    return len(changed)


def _unreviewed(project: str | None) -> str:
    return f"""target = '{TARGET}' AND status = 'live'
        AND {labels.same("project", "project") if project else "true"}
        AND NOT EXISTS (SELECT FROM hipocampo.conversation_reviews r
                        WHERE r.namespace = %(namespace)s AND r.key = memories.key)"""
