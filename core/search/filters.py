"""Which memories a search may return. Every phase takes its filter from here."""

from __future__ import annotations

import hashlib
import math
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from pydantic import BaseModel

from hipocampo.core.db.sql import Sql
from hipocampo.core.memory import labels, times
from hipocampo.core.memory.fields import Labels, OptionalLabel, Since, Until
from hipocampo.core.search.json_filters import JsonFilter, json_condition

if TYPE_CHECKING:
    from hipocampo.core.search.cache import Cache
    from hipocampo.core.search.members import Members

NARROW = 5000  # With up to this many matches, reading them all beats an approximate index.
_LARGE = 100_000  # In a namespace with more memories, that limit grows with their square root.
_MOST_KEPT = 300_000  # keys of one scope
_MOST_REVISIONS = 2000  # After more changes than this, a scope is quicker to read again.

_CONDITIONS = {
    "session_id": "f.session_id = %(filter_session_id)s",
    "project": labels.same("f.project", "filter_project"),
    "memory_type": "f.memory_type = lower(%(filter_memory_type)s)",
    "code": labels.same("f.code", "filter_code") + " AND f.code <> ''",
    "categories": labels.any_of("f.categories", "filter_categories"),
    "targets": "f.target = ANY(%(filter_targets)s)",
    "among": "f.key = ANY(%(filter_among)s::bigint[])",
}


class Filters(BaseModel, extra="forbid", frozen=True, defer_build=True):
    """All must hold; any one of `categories` is enough. Both dates are inclusive."""

    with_no_project: ClassVar[bool] = False
    """Whether `project` also covers the memories that have none, as it does in a search."""
    bounds: ClassVar[dict[str, str]] = {"created_after": ">=", "created_before": "<="}
    """The fields that limit a memory's time, and how each is compared with it."""

    session_id: OptionalLabel = None
    project: OptionalLabel = None
    memory_type: OptionalLabel = None
    code: OptionalLabel = None
    categories: Labels = []
    created_after: Since = None
    created_before: Until = None
    metadata: JsonFilter = {}


class _Kept(NamedTuple):
    """What the cache holds of a scope."""

    revision: int
    members: Members | None
    """None if there are more than `more_than`."""
    more_than: int = 0


class Scope:
    """The live memories that meet the filters, or that absorbed a duplicate which meets them."""

    def __init__(
        self,
        sql: Sql,
        filters: Filters,
        memories: int = 0,
        condition: str = "",
        cache: Cache | None = None,
        revision: int = 0,
    ) -> None:
        """`memories` is how many the namespace has, and `revision` its latest.

        `condition` is more SQL for a memory `f`, and must depend on nothing but that row.
        """
        self._sql, self._size, self._revision = sql, memories, revision
        self._narrow = round(NARROW * math.sqrt(max(memories / _LARGE, 1)))
        given = {name: value for name in _CONDITIONS if (value := getattr(filters, name, None))}
        conditions = {name: _CONDITIONS[name] for name in given}
        self._params = {f"filter_{name}": value for name, value in given.items()}
        for name, side in filters.bounds.items():
            if bound := getattr(filters, name):
                conditions[name], params = times.sql_bound("f.time", side, f"filter_{name}", bound)
                self._params |= params
        if filters.metadata:
            conditions["metadata"], params = json_condition("f.metadata", filters.metadata)
            self._params |= params
        # Times such as "7d" and lists of keys are new in each search, and not worth keeping.
        self._cache = None if conditions.keys() & {*filters.bounds, "among"} else cache
        self._survivor_filter = "true"
        if filters.project and filters.with_no_project:
            conditions["project"] = _in_project_or_none("f")
            # A memory with no project must not lead to a survivor that has moved to another.
            self._survivor_filter = f"(f.project IS NOT NULL OR {_in_project_or_none('s')})"
        if condition:
            conditions["condition"] = f"({condition})"
        self._filter = " AND ".join(conditions.values()) or "true"
        self.filtered = bool(conditions)
        self._tested: dict[int, bool] = {}

    @cached_property
    def members(self) -> Members | None:
        """Every key in scope, if they are few, or if an earlier search had the same filters."""
        if self._cache is None:
            # A long list of keys is far slower to test row by row than to read once.
            listed = "filter_among" in self._params
            return self._read(_MOST_KEPT if listed else self._narrow).members
        # The name is a hash, since filters may quote what is later erased.
        name = "scope", hashlib.sha256(repr((self._filter, self._params)).encode()).digest()
        kept: _Kept | None = self._cache.get(name)
        if kept is None:
            kept = self._read(self._narrow)
        elif self._revision - kept.revision > _MOST_REVISIONS or (
            kept.members is None and kept.more_than < _MOST_KEPT
        ):
            kept = self._read(_MOST_KEPT)
        elif kept.members is not None and kept.revision < self._revision:
            kept = _Kept(self._revision, kept.members.revised(self._changes(kept.revision)))
        else:
            return kept.members
        # Each key is held as a number and as text, beside a bitmap of the whole namespace.
        self._cache.put(name, kept, 16 * len(kept.members or ()) + self._size // 8)
        return kept.members

    @cached_property
    def keys(self) -> list[int] | None:
        """Every key in scope, if there are filters and they leave few."""
        return None if (few := self._few) is None else few.keys.tolist()

    @property
    def is_cheap(self) -> bool:
        """Whether `test` needs no planning and no lookups."""
        return not self.filtered or bool(self.members is not None and self.members.bitmap)

    @cached_property
    def params(self) -> dict[str, Any]:
        """The parameters that `condition` and `test` use."""
        if not self.filtered or self.members is None:
            return self._params
        listed = {} if self._few is None else {"filter_keys": self._few.literal}
        return self._params | self.members.bitmap | listed

    def condition(self, key: str) -> str:
        """SQL that holds where the column `key`, of an index of live memories, is in scope."""
        return self.test(key) if self._few is None else f"{key} = ANY(%(filter_keys)s::bigint[])"

    def test(self, key: str) -> str:
        """A quicker `condition` for rows that are found by other means. No index serves it."""
        if not self.filtered:
            return "true"
        if self.members is not None and self.members.bitmap:
            return self.members.in_bitmap(key)
        return self._lookup(key) if self._few is None else self.condition(key)

    def among(self, keys: list[int]) -> list[int]:
        """Those of these live memories that are in scope."""
        if not self.filtered:
            return keys
        if self.members is not None:
            return self.members.among(keys)
        if untested := [key for key in keys if key not in self._tested]:
            inside = self._sql.column(
                f"""SELECT key FROM hipocampo.memories m WHERE namespace = %(namespace)s
                    AND key = ANY(%(keys)s::bigint[]) AND {self._lookup("m.key")}""",
                keys=untested,
                **self._params,
            )
            self._tested |= dict.fromkeys(untested, False) | dict.fromkeys(inside, True)
        return [key for key in keys if self._tested[key]]

    def superseded(self, keys: list[int]) -> list[int]:
        """Those of these superseded memories that meet the filters."""
        if not self.filtered or not keys:
            return keys
        return self._sql.column(
            f"""SELECT key FROM (SELECT f.key FROM hipocampo.memories f
                                 WHERE f.namespace = %(namespace)s AND f.status = 'retired'
                                   AND {self._filter}
                                 UNION {self._survivors("retired")}) matches
                WHERE key = ANY(%(keys)s::bigint[])""",
            keys=keys,
            **self._params,
        )

    @property
    def _few(self) -> Members | None:
        members = self.members if self.filtered else None
        return members if members is not None and len(members) <= self._narrow else None

    def _read(self, most: int) -> _Kept:
        from hipocampo.core.search.members import Members  # NumPy is slow to import.

        packed = self._sql.value(
            f"""SELECT coalesce(string_agg(int8send(key), ''), '') FROM (
                    SELECT f.key FROM hipocampo.memories f
                    WHERE f.namespace = %(namespace)s AND f.status = 'live' AND {self._filter}
                    UNION ALL {self._survivors("live")} LIMIT {most + 1}) matches
                HAVING count(*) <= {most}""",
            **self._params,
        )
        return _Kept(self._revision, None if packed is None else Members.unpacked(packed), most)

    def _changes(self, since: int) -> list[tuple[int, bool]]:
        """The memories that changed, or whose duplicates did, and whether each is now in scope."""
        return self._sql.all(
            f"""SELECT c.key, c.status = 'live' AND {self._lookup("c.key")}
                FROM hipocampo.memories changed,
                LATERAL (SELECT changed.key, changed.status UNION ALL
                         SELECT key, status FROM hipocampo.memories
                         WHERE namespace = %(namespace)s AND id = changed.replaced_by) c
                WHERE changed.namespace = %(namespace)s AND changed.revision > %(since)s""",
            since=since,
            **self._params,
        )

    def _lookup(self, key: str) -> str:
        if not self.filtered:
            return "true"
        # OFFSET keeps it a lookup for each row; the planner would first hash every match.
        return f"""(EXISTS (SELECT FROM hipocampo.memories f
                            WHERE f.namespace = %(namespace)s AND f.key = {key} AND {self._filter}
                            OFFSET 0)
                    OR {key} IN ({self._survivors("live")}))"""

    def _survivors(self, status: str) -> str:
        return f"""SELECT s.key FROM hipocampo.memories f
                   JOIN hipocampo.memories s ON s.namespace = f.namespace AND s.id = f.replaced_by
                   WHERE f.namespace = %(namespace)s AND f.status = 'merged' AND {self._filter}
                     AND s.status = '{status}' AND {self._survivor_filter}"""


def _in_project_or_none(table: str) -> str:
    column = f"{table}.project"
    return f"({labels.same(column, 'filter_project')} OR hipocampo.label_key({column}) IS NULL)"
