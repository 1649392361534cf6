"""Reads and writes whole memories: the catalogue's row together with the target's text."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from hipocampo.core.assembly import kinds
from hipocampo.core.assembly.registry import Registry
from hipocampo.core.db.sql import Sql
from hipocampo.core.errors import DatabaseError, NotFound
from hipocampo.core.memory import prefixes
from hipocampo.core.memory.model import Memory, Passage
from hipocampo.core.memory.passages import join
from hipocampo.core.memory.succession import Link, Succession

_COLUMNS = [name for name in Memory.model_fields if name not in ("content", "attachments")]
_WRITTEN = [*_COLUMNS, "time", "revision", "fingerprint", "own_fingerprint"]
# The namespace is applied in a subquery, where no OR in a caller's condition can reach it.
_SELECT = f"""SELECT {", ".join(_COLUMNS)}
              FROM (SELECT * FROM hipocampo.memories WHERE namespace = %(namespace)s) memories"""
_REPLACE = f"""
    ON CONFLICT (namespace, key) DO UPDATE
    SET {", ".join(f"{name} = excluded.{name}" for name in _WRITTEN if name not in ("key", "id"))}
"""


@dataclass
class Counters:
    """The counters in a namespace's row. All are zero until its first write."""

    last_key: int = 0
    last_passage: int = 0
    last_operation: int = 0
    last_revision: int = 0
    live_memories: int = 0
    live_passages: int = 0
    indexed: dict[str, int] = field(default_factory=dict)
    epoch: int = 0
    """Raise it after a change that no memory's revision shows, so that caches are dropped."""
    origin: str | None = None
    """It differs once the namespace has been restored, or erased and begun again."""


_COUNTERS = [each.name for each in fields(Counters) if each.name != "origin"]
# This is the transaction that wrote the first row of the journal.
_ORIGIN = """(SELECT xmin::text FROM hipocampo.operations
              WHERE namespace = %(namespace)s ORDER BY id LIMIT 1) AS origin"""


class Catalogue:
    """Reads and writes the memories of one namespace, through the given `Sql`."""

    def __init__(self, sql: Sql, registry: Registry) -> None:
        self._sql = sql
        self._registry = registry

    def counters(self, lock: bool = False) -> Counters:
        """The namespace's row. With `lock`, no other write runs until this transaction ends."""
        select = f"""
            SELECT {", ".join(_COUNTERS if lock else [*_COUNTERS, _ORIGIN])}
            FROM hipocampo.namespaces
            WHERE namespace = %(namespace)s {"FOR UPDATE" if lock else ""}
        """
        row = self._sql.prepared.one(select)
        if lock and row is None:
            self._sql.run(
                "INSERT INTO hipocampo.namespaces (namespace) VALUES (%(namespace)s) "
                "ON CONFLICT DO NOTHING"
            )
            row = self._sql.one(select)
        return Counters(*row or ())

    def store_counters(self, counters: Counters) -> None:
        self._sql.prepared.run(
            f"UPDATE hipocampo.namespaces SET {', '.join(f'{n} = %({n})s' for n in _COUNTERS)} "
            "WHERE namespace = %(namespace)s",
            **vars(counters) | {"indexed": json.dumps(counters.indexed)},
        )

    def where(self, condition: str, **params: Any) -> list[Memory]:
        """The memories whose row meets an SQL condition, which may end in ORDER BY and LIMIT."""
        rows = self._sql.all(f"{_SELECT} WHERE {condition}", **params)
        keys_by_target = defaultdict(list)
        for row in rows:
            keys_by_target[row.target].append(row.key)
        texts: dict[int, Any] = {}
        for target, keys in keys_by_target.items():
            texts.update(self._texts(target, keys))
        memories = []
        for row in rows:
            if row.key not in texts:
                raise DatabaseError(
                    f"The text of memory {row.id} is missing from {row.target}. Restore a backup."
                )
            attachments = dict(texts[row.key])
            content = attachments.pop("content")
            memories.append(
                Memory.model_construct(**row._asdict(), content=content, attachments=attachments)
            )
        return memories

    def _texts(self, target: str, keys: list[int]) -> Mapping[int, Mapping[str, str]]:
        """While a target is switched off, its live memories are read from their passages."""
        if target not in self._registry.offers("targets"):
            passages = self.passages(keys)
            if len(passages) == len(keys):
                return {key: join(own) for key, own in passages.items()}
        return self._registry.get(kinds.TARGETS, target).read(self._sql, keys)

    def by_keys(self, keys: Iterable[int]) -> dict[int, Memory]:
        return {each.key: each for each in self.where("key = ANY(%(keys)s)", keys=list(keys))}

    def get(self, memory_id: str) -> Memory:
        """The memory with this id, or with the only UUID that starts with it."""
        found = self.where("id = %(id)s", id=memory_id)
        if not found and (whole := prefixes.expand(self._sql, memory_id)):
            found = self.where("id = %(id)s", id=whole)
        if not found:
            raise NotFound(f"No memory has id={memory_id}. Search to find the right id.")
        return found[0]

    def get_all(self, ids: Iterable[str], survivors: bool = False) -> list[Memory]:
        """The memories that these ids name, each once and in their order.

        With `survivors`, the id of a merged duplicate stands for the memory that absorbed it.
        """
        found: dict[int, Memory] = {}
        for memory in map(self.get, ids):
            if survivors and memory.status == "merged" and memory.replaced_by:
                memory = self.get(memory.replaced_by)
            found[memory.key] = memory
        return list(found.values())

    def left_by_an_undone_import(self, keys: Sequence[int]) -> set[int]:
        """Those of these memories whose last change was the undo of an import, and no edit."""
        if not keys:
            return set()
        undone = self._sql.column(
            """SELECT key FROM hipocampo.changes
               WHERE namespace = %(namespace)s AND key = ANY(%(keys)s) GROUP BY key
               HAVING max(operation) IN (SELECT undone_by FROM hipocampo.operations
                                         WHERE namespace = %(namespace)s AND kind = 'import')""",
            keys=list(keys),
        )
        return set(undone)

    def versions_by_imports(self, keys: Sequence[int]) -> dict[tuple[int, int], bool]:
        """By key and number, the versions that imports made (False), or undos of them (True)."""
        if not keys:
            return {}
        undid = "CASE WHEN o.kind = 'undo' THEN substring(o.summary FROM '[0-9]+')::bigint END"
        rows = self._sql.all(
            f"""WITH RECURSIVE made AS (
                    SELECT c.key, c.version_after, o.kind, {undid} AS undid, false AS is_undo
                    FROM hipocampo.changes c JOIN hipocampo.operations o
                        ON o.namespace = c.namespace AND o.id = c.operation
                    WHERE c.namespace = %(namespace)s AND c.key = ANY(%(keys)s)
                    UNION ALL
                    SELECT made.key, made.version_after, o.kind, {undid}, true
                    FROM made, hipocampo.operations o
                    WHERE o.namespace = %(namespace)s AND o.id = made.undid)
                SELECT key, version_after, is_undo FROM made WHERE kind = 'import'""",
            keys=list(keys),
        )
        return {(row.key, row.version_after): row.is_undo for row in rows}

    def short_ids(self, ids: Iterable[str]) -> dict[str, str]:
        """For each id, the shortest prefix that `get` accepts. Only UUIDs get shorter."""
        return prefixes.shorten(self._sql, ids)

    def chain(self, memory: Memory, reach: int = 20) -> list[Link]:
        """What a memory superseded, itself, and what superseded it, the oldest first.

        It holds up to `reach` memories on each side. Merged duplicates are passed over.
        """
        succession = Succession(self._sql, [memory.key], predecessors=reach > 0)
        if memory.key not in succession.rows:
            return []
        before, after = (
            [row.key for row in rows if row.status != "merged"][:reach]
            for rows in (succession.before(memory.key), succession.after(memory.key))
        )
        keys = [*reversed(before), memory.key, *after * (memory.status != "merged")]
        found = self.by_keys([*before, *after]) | {memory.key: memory}
        return [Link(found[key], succession.until(key)) for key in keys if key in found]

    def history(self, keys: Iterable[int]) -> dict[int, list[Memory]]:
        """The earlier versions of each memory that has any, oldest first."""
        versions = defaultdict(list)
        for key, stored in self._sql.all(
            """SELECT key, memory FROM hipocampo.versions
               WHERE namespace = %(namespace)s AND key = ANY(%(keys)s) ORDER BY key, version""",
            keys=list(keys),
        ):
            versions[key].append(Memory.from_history(stored))
        return dict(versions)

    def versions(self, memory: Memory) -> list[Memory]:
        """Every version of a memory, ending in this one."""
        earlier = self.history([memory.key]) if memory.version > 1 else {}
        return [*earlier.get(memory.key, []), memory]

    def passages(self, keys: Iterable[int]) -> dict[int, list[Passage]]:
        """The passages of each live memory, in order."""
        passages = defaultdict(list)
        for row in self._sql.all(
            """SELECT id, key, field, start, text FROM hipocampo.passages
               WHERE namespace = %(namespace)s AND key = ANY(%(keys)s) ORDER BY key, id""",
            keys=list(keys),
        ):
            passages[row.key].append(Passage(*row))
        return dict(passages)

    def store(self, memories: Sequence[Memory], first_revision: int) -> None:
        self._sql.insert(
            "hipocampo.memories",
            (
                {name: getattr(memory, name) for name in _COLUMNS}
                | {
                    "time": memory.time,
                    "revision": revision,
                    "fingerprint": memory.fingerprint(),
                    "own_fingerprint": memory.own_fingerprint(),
                }
                for revision, memory in enumerate(memories, first_revision)
            ),
            _REPLACE,
        )
        for target in {memory.target for memory in memories}:
            own = [memory for memory in memories if memory.target == target]
            self._registry.get(kinds.TARGETS, target).write(self._sql, own)

    def store_history(self, versions: Iterable[Memory]) -> None:
        self._sql.run_each(
            """INSERT INTO hipocampo.versions VALUES (%(namespace)s, %(key)s, %(version)s, %(json)s)
               ON CONFLICT (namespace, key, version) DO UPDATE SET memory = excluded.memory""",
            (
                {"key": each.key, "version": each.version, "json": each.to_history()}
                for each in versions
            ),
        )

    def store_passages(self, passages: Iterable[Passage]) -> None:
        self._sql.insert("hipocampo.passages", map(vars, passages))

    def drop_passages(self, keys: Sequence[int]) -> int:
        return self._sql.run(
            "DELETE FROM hipocampo.passages "
            "WHERE namespace = %(namespace)s AND key = ANY(%(keys)s)",
            keys=keys,
        )
