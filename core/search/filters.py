"""Which memories a search may return. Every phase takes its filter from here."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any, ClassVar

from pydantic import BaseModel

from hipocampo.core.db.sql import Sql
from hipocampo.core.memory import labels, times
from hipocampo.core.memory.fields import Labels, OptionalLabel, Since, Until
from hipocampo.core.search.json_filters import JsonFilter, json_condition

NARROW = 5000  # With up to this many matches, reading them all beats an approximate index.
_LARGE = 100_000  # In a namespace with more memories, that limit grows with their square root.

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


class Scope:
    """The live memories that meet the filters, or that absorbed a duplicate which meets them."""

    def __init__(self, sql: Sql, filters: Filters, memories: int = 0, condition: str = "") -> None:
        """`memories` is how many the namespace has. `condition` is more SQL for a memory `f`."""
        self._sql = sql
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
        self._survivor_filter = "true"
        if filters.project and filters.with_no_project:
            conditions["project"] = _in_project_or_none("f")
            # A memory with no project must not lead to a survivor that has moved to another.
            self._survivor_filter = f"(f.project IS NOT NULL OR {_in_project_or_none('s')})"
        if condition:
            conditions["condition"] = f"({condition})"
        self._filter = " AND ".join(conditions.values()) or "true"
        self.filtered = bool(conditions)

    @cached_property
    def keys(self) -> list[int] | None:
        """Every key in scope, if there are filters and they leave few."""
        if not self.filtered:
            return None
        keys = self._sql.value(
            f"""SELECT coalesce(array_agg(key), '{{}}') FROM (
                    SELECT f.key FROM hipocampo.memories f
                    WHERE f.namespace = %(namespace)s AND f.status = 'live' AND {self._filter}
                    UNION ALL {self._survivors("live")} LIMIT {self._narrow + 1}) matches
                HAVING count(*) <= {self._narrow}""",
            **self._params,
        )
        return None if keys is None else sorted(set(keys))

    @cached_property
    def params(self) -> dict[str, Any]:
        """The parameters that `condition` uses."""
        if self.keys is None:
            return self._params
        return {"filter_keys": f"{{{','.join(map(str, self.keys))}}}"}  # quicker than a list

    def condition(self, key: str) -> str:
        """SQL that holds where the column `key`, of an index of live memories, is in scope."""
        if not self.filtered:
            return "true"
        if self.keys is not None:
            return f"{key} = ANY(%(filter_keys)s::bigint[])"
        # OFFSET keeps it a lookup for each row; the planner would first hash every match.
        return f"""(EXISTS (SELECT FROM hipocampo.memories f
                            WHERE f.namespace = %(namespace)s AND f.key = {key} AND {self._filter}
                            OFFSET 0)
                    OR {key} IN ({self._survivors("live")}))"""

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

    def _survivors(self, status: str) -> str:
        return f"""SELECT s.key FROM hipocampo.memories f
                   JOIN hipocampo.memories s ON s.namespace = f.namespace AND s.id = f.replaced_by
                   WHERE f.namespace = %(namespace)s AND f.status = 'merged' AND {self._filter}
                     AND s.status = '{status}' AND {self._survivor_filter}"""


def _in_project_or_none(table: str) -> str:
    column = f"{table}.project"
    return f"({labels.same(column, 'filter_project')} OR hipocampo.label_key({column}) IS NULL)"
