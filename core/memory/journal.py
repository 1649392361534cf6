"""Lists operations, and reverses one by giving its memories their earlier state again."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hipocampo.core.db.sql import Sql
from hipocampo.core.errors import InvalidInput, NotFound
from hipocampo.core.memory.model import Memory
from hipocampo.core.memory.writer import Writer

_BATCH = 200
_THIS_OPERATION = "namespace = %(namespace)s AND operation = %(operation)s"


@dataclass(frozen=True)
class JournalEntry:
    id: int
    kind: str
    summary: str
    at: datetime
    undone_by: int | None
    changed: int
    """How many memories it changed."""
    ids: list[str]
    """The ids of the first few memories that it changed."""


def entries(sql: Sql, limit: int, before: int | None) -> list[JournalEntry]:
    rows = sql.all(
        """SELECT o.id, o.kind, o.summary, o.at, o.undone_by,
                  (SELECT count(*) FROM hipocampo.changes c
                   WHERE c.namespace = %(namespace)s AND c.operation = o.id),
                  ARRAY(SELECT m.id FROM hipocampo.changes c
                        JOIN hipocampo.memories m USING (namespace, key)
                        WHERE c.namespace = %(namespace)s AND c.operation = o.id
                        ORDER BY c.key LIMIT 5)
           FROM hipocampo.operations o
           WHERE o.namespace = %(namespace)s AND o.id < %(before)s
           ORDER BY o.id DESC LIMIT %(limit)s""",
        before=before or 2**63 - 1,
        limit=limit,
    )
    return [JournalEntry(*row) for row in rows]


def was_committed(sql: Sql, writer: Writer) -> bool:
    """Whether the journal shows that this writer's interrupted transaction was committed."""
    return bool(
        sql.value(
            "SELECT true FROM hipocampo.operations "
            "WHERE namespace = %(namespace)s AND id = %(id)s AND %(at)s = ANY(at || continued_at)",
            id=writer.operation_id,
            at=writer.now,
        )
    )


def undo(writer: Writer, operation: int) -> int:
    """Reverse all of an operation or none of it. Return the number of memories affected."""
    sql = writer.sql
    entry = sql.one(
        "SELECT kind, undone_by FROM hipocampo.operations "
        "WHERE namespace = %(namespace)s AND id = %(operation)s",
        operation=operation,
    )
    if entry is None:
        raise NotFound(f"There is no operation {operation}. `hipocampo log` lists them.")
    if entry.undone_by:
        raise InvalidInput(f"Operation {operation} was already undone, by {entry.undone_by}.")
    count = _revert_memories(writer, operation)
    plugin_changes = sql.all(
        f"SELECT owner, change FROM hipocampo.plugin_changes WHERE {_THIS_OPERATION} "
        "ORDER BY number DESC",
        operation=operation,
    )
    if not count and not plugin_changes:
        raise InvalidInput(f"Operation {operation} cannot be undone: what it changed was erased.")
    reverters = {each.plugin_name for each in writer.registry.hook.hipocampo_revert.get_hookimpls()}
    for owner, change in plugin_changes:
        if owner not in reverters:
            raise InvalidInput(f"Enable the plugin {owner!r} to undo operation {operation}.")
        writer.registry.hook.hipocampo_revert(writer=writer, owner=owner, change=change)
    own, (first, undos) = writer.open_operation(), _origin(sql, operation)
    # Undos of undos take turns at restoring the first operation and reversing it again.
    for marked, undone_by in {operation: own, first: None if undos % 2 else own}.items():
        sql.run(
            "UPDATE hipocampo.operations SET undone_by = %(undone_by)s "
            "WHERE namespace = %(namespace)s AND id = %(marked)s",
            undone_by=undone_by,
            marked=marked,
        )
    return count


def _origin(sql: Sql, operation: int) -> tuple[int, int]:
    """The operation at the start of a chain of undos, and how many undos lead from it to this."""
    undos = 0
    while summary := sql.value(
        "SELECT summary FROM hipocampo.operations "
        "WHERE namespace = %(namespace)s AND id = %(operation)s AND kind = 'undo'",
        operation=operation,
    ):
        operation, undos = int(summary.removeprefix("operation ")), undos + 1
    return operation, undos


def _revert_memories(writer: Writer, operation: int) -> int:
    count, last_key = 0, 0
    while changes := writer.sql.all(
        f"SELECT * FROM hipocampo.changes WHERE {_THIS_OPERATION} AND key > %(last)s "
        "ORDER BY key LIMIT %(batch)s",
        operation=operation,
        last=last_key,
        batch=_BATCH,
    ):
        keys = [change.key for change in changes]
        current, history = writer.catalogue.by_keys(keys), writer.catalogue.history(keys)
        writer.revise_all(
            [
                (
                    now := current[change.key],
                    _earlier(writer, change, now, history.get(now.key, [])),
                )
                for change in changes
            ]
        )
        count, last_key = count + len(changes), keys[-1]
    return count


def _earlier(writer: Writer, change: Any, now: Memory, history: list[Memory]) -> Memory:
    """The state that a memory goes back to, unless that would discard later work."""
    versions = {each.version: each for each in (*history, now)}
    mentioned_since = now.mentioned_at != change.mentioned_after
    mentioned_at = now.mentioned_at if mentioned_since else change.mentioned_before
    if change.version_before == change.version_after:
        return now.replace(mentioned_at=mentioned_at)
    edited_since = not now.same_state(versions[change.version_after])
    # Undoing a save would also discard any later save that was counted as its repeat.
    if edited_since or (mentioned_since and change.version_before == 0):
        later = writer.sql.value(
            """SELECT max(o.id) FROM hipocampo.changes c JOIN hipocampo.operations o
                   ON o.namespace = c.namespace AND o.id = c.operation
               WHERE c.namespace = %(namespace)s AND c.key = %(key)s AND o.id > %(operation)s
                 AND o.undone_by IS NULL AND o.kind <> 'undo'""",
            key=now.key,
            operation=change.operation,
        )
        raise InvalidInput(
            f"Operation {change.operation} was not undone: that would discard a later change to "
            f"memory {now.id}. Undo {f'operation {later}' if later else 'that change'} first, "
            "or update or delete the memory instead."
        )
    if change.version_before == 0:
        return now.replace(status="deleted")
    return versions[change.version_before].replace(mentioned_at=mentioned_at)
