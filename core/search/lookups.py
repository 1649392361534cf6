"""Rows about memories and passages, which a process reads once and then finds in its cache.

Each row is kept with the revision at which it was read, and is not used if its memory has changed
since. In a server, a job reads all of a small namespace's rows while no caller is waiting.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Collection
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from hipocampo.core.db.sql import Sql
from hipocampo.core.search.cache import JOB, Cache

if TYPE_CHECKING:
    from hipocampo.core.search.state import Search

LARGEST = 40_000_000  # bytes, for one namespace
_SMALL = 25_000  # The rows of a namespace with up to this many passages are read ahead.
_AHEAD_FROM = 3  # searches
_PORTION = 1000  # passages
_MOST_REVISIONS = 2000  # After more changes than this, starting again is as quick.
_SLOT = 150  # bytes, for an entry of a dictionary with its number
_NAME = "rows"

_CHANGED = """
    SELECT c.key, m.revision FROM hipocampo.memories m,
    LATERAL (SELECT m.key UNION ALL
             SELECT key FROM hipocampo.memories
             WHERE namespace = %(namespace)s AND id = m.replaced_by) c
    WHERE m.namespace = %(namespace)s AND m.revision > %(since)s ORDER BY m.revision"""
_NEXT = f"""
    SELECT id, key FROM hipocampo.passages WHERE namespace = %(namespace)s AND id > %(after)s
    ORDER BY id LIMIT {_PORTION}"""


class Lookup(NamedTuple):
    """The arguments of `Search.look_up` that say which rows are meant."""

    query: str
    by: Literal["key", "passage"]
    ahead: bool


class _Kept:
    def __init__(self, revision: int) -> None:
        self.lock = threading.Lock()
        self.revision = revision
        self.changed: dict[int, int] = {}
        """By key, the revision of each memory's latest change, up to `revision`."""
        self.tables: dict[Lookup, dict[int, tuple[int, Any]]] = {}
        self.size = self.searches = 0
        self.read_ahead: set[Lookup] = set()

    def read(self, sql: Sql, lookup: Lookup, numbers: Collection[int], revision: int) -> list[Any]:
        """Read rows and keep them. The namespace must have reached `revision` already."""
        rows = sql.prepared.all(lookup.query, ids=f"{{{','.join(map(str, numbers))}}}")
        size = sum([_SLOT + sys.getsizeof(row) + _size_of(row) for row in rows])
        with self.lock:
            if self.size + size > LARGEST:
                self.tables, self.size = {}, _SLOT * len(self.changed)
            self.tables.setdefault(lookup, {}).update({row[0]: (revision, row) for row in rows})
            self.size += size
        return rows


def _size_of(row: Any) -> int:
    return sum([sys.getsizeof(value) for value in row if value not in (None, True, False)])


class Lookups:
    """The kept rows of a namespace, brought up to the revision of one search."""

    def __init__(self, search: Search) -> None:
        self._kernel, self._sql, self._cache = search.memories.kernel, search.sql, search.cache
        self._revision = revision = search.counters.last_revision
        kept: _Kept | None = self._cache.get(_NAME)
        if (
            kept is None
            or revision - kept.revision > _MOST_REVISIONS
            or _SLOT * len(kept.changed) > LARGEST // 4
        ):
            self._cache.put(_NAME, kept := _Kept(revision))
        with kept.lock:
            if kept.revision < revision:
                changes = self._sql.all(_CHANGED, since=kept.revision)
                kept.changed.update(changes)
                kept.size += _SLOT * len(changes)
                kept.revision = revision
            kept.searches += 1
        self._kept = kept
        is_small = search.counters.live_passages <= _SMALL
        self._reads_ahead = self._kernel.serving and is_small and kept.searches >= _AHEAD_FROM

    def get(self, lookup: Lookup, numbers: Collection[int]) -> dict[int, Any]:
        kept, found = self._kept, {}
        table, changed = kept.tables.get(lookup, {}), kept.changed
        for number in numbers:
            if (entry := table.get(number)) and entry[0] >= changed.get(entry[1].key, 0):
                found[number] = entry[1]
        if missing := set(numbers).difference(found):
            found |= {row[0]: row for row in kept.read(self._sql, lookup, missing, self._revision)}
            self._cache.resize(_NAME, kept, kept.size)
            if self._reads_ahead and lookup.ahead and lookup not in kept.read_ahead:
                kept.read_ahead.add(lookup)
                self._cache.caches.add_chore(partial(_read_ahead, self._sql, self._cache, lookup))
                self._kernel.jobs.wake(JOB)
        return found


def _read_ahead(sql: Sql, cache: Cache, lookup: Lookup, after: int = 0) -> Callable[[], Any] | None:
    """Read one portion, and return the work that is left."""
    kept: _Kept | None = cache.get(_NAME)
    if kept is None or kept.size > 0.8 * LARGEST or cache.caches.crowded:
        return None
    revision = kept.revision
    if not (passages := sql.all(_NEXT, after=after)):
        return None
    numbers = {each.key if lookup.by == "key" else each.id for each in passages}
    kept.read(sql, lookup, numbers.difference(kept.tables.get(lookup, ())), revision)
    cache.resize(_NAME, kept, kept.size)
    return partial(_read_ahead, sql, cache, lookup, passages[-1].id)
