"""Follows `replaced_by` from memory to memory, to learn until when each of them held."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from hipocampo.core.db.sql import Sql
from hipocampo.core.memory.model import Memory

_COLUMNS = "m.key, m.id, m.time, m.status, m.replaced_by, m.ended_at, m.changed_at"
_WALK = f"""
    WITH RECURSIVE chain AS (
        SELECT {_COLUMNS} FROM hipocampo.memories m
        WHERE m.namespace = %(namespace)s AND m.key = ANY(%(keys)s::bigint[])
        UNION
        SELECT {_COLUMNS} FROM chain
        JOIN hipocampo.memories m ON m.namespace = %(namespace)s AND {{step}})
    SELECT * FROM chain"""


class Link(NamedTuple):
    """One memory in a chain of memories that superseded one another."""

    memory: Memory
    until: datetime | None
    """When it stopped holding, or None if nothing has superseded it."""


class Succession:
    """The catalogue's rows for some memories, and for all that came after them."""

    def __init__(self, sql: Sql, keys: list[int], predecessors: bool = False) -> None:
        steps = ["m.id = chain.replaced_by", *["m.replaced_by = chain.id"] * predecessors]
        rows = [row for step in steps for row in sql.all(_WALK.format(step=step), keys=keys)]
        self._by_id = {row.id: row for row in rows}
        self.rows = {row.key: row for row in rows}
        self._until: dict[int, datetime | None] = {}

    def after(self, key: int) -> Iterator[Any]:
        """The rows that follow a memory, nearest first. Merged duplicates are among them."""
        row, seen = self.rows[key], {key}
        while (row := self._by_id.get(row.replaced_by)) and row.key not in seen:
            seen.add(row.key)
            yield row

    def before(self, key: int) -> list[Any]:
        """The rows that lead to a memory, nearest first."""
        earlier = defaultdict(list)
        for row in sorted(self.rows.values(), key=lambda row: (row.time, row.key), reverse=True):
            if row.key != key:
                earlier[row.replaced_by].append(row)
        found = [self.rows[key]]
        for row in found:
            found += earlier.pop(row.id, [])
        return found[1:]

    def successor(self, key: int) -> str | None:
        """The id of what superseded a memory, or of the memory that this was merged into."""
        return next((row.id for row in self.after(key) if row.status != "merged"), None)

    def is_circular(self, key: int) -> bool:
        return any(row.replaced_by == self.rows[key].id for row in self.after(key))

    def until(self, key: int) -> datetime | None:
        """When a memory stopped holding: the earliest time of those that came after it.

        A successor that is dated far back can so end several memories at once. One that was
        both saved and dated earlier is a return to an old state, which began when it was declared.
        """
        path = [self.rows[key]]
        for row in self.after(key):
            if row.key in self._until:
                break
            path.append(row)
        for row in reversed(path):
            following = self._by_id.get(row.replaced_by)
            ends = [row.ended_at, self._until.get(following.key) if following else None]
            if following and row.status != "merged":
                returned = following.key < row.key and following.time < row.time
                ends.append(row.changed_at if returned else following.time)
            elif row.status == "retired" and not row.ended_at:
                ends.append(row.changed_at)  # All that is known is when it was retired.
            self._until[row.key] = min(filter(None, ends), default=None)
        return self._until[key]
