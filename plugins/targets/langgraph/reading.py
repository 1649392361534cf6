"""Gets, lists and searches the items that have not expired."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from operator import attrgetter
from typing import Any, NamedTuple

from pydantic import BaseModel

from hipocampo import JsonFilter, Memories, Sql, json_condition, parse
from hipocampo.plugins.targets.langgraph import encoding
from hipocampo.plugins.targets.langgraph.encoding import Path

_PAGE, _DEEPEST = 50, 1000  # the most hits, and the highest offset, of one search
_LONGEST_QUERY = 100_000
_CURRENT = """FROM hipocampo.langgraph_items
              WHERE namespace = %(namespace)s AND expires_at > %(now)s"""
_COLUMNS = "key, path, name, value, created_at, updated_at, ttl"


class _Request(BaseModel):
    filter: JsonFilter


class Found(NamedTuple):
    memory: int
    """The key of its memory."""
    ttl: timedelta | None
    item: dict[str, Any]
    """The arguments of LangGraph's `Item`."""
    score: float | None = None


def under(prefix: Path) -> tuple[str, dict[str, Any]]:
    """SQL for the items whose path starts with these labels, and its parameters."""
    if not prefix:
        return "true", {}
    first = encoding.path_text(prefix)
    # The slash is the character after the full stop.
    return "path >= %(first)s AND path < %(beyond)s", {"first": first, "beyond": f"{first[:-1]}/"}


def get(sql: Sql, path: Path, key: str) -> Found | None:
    found = _read(sql.prepared, "digest = %(digest)s", digest=encoding.digest(path, key))
    return found[0] if found else None


def paths(sql: Sql, prefix: Path) -> list[Path]:
    condition, params = under(prefix)
    query = f"SELECT DISTINCT path {_CURRENT} AND {condition}"
    return [encoding.read_path(each) for each in sql.column(query, now=datetime.now(UTC), **params)]


def refresh(sql: Sql, found: Sequence[Found]) -> None:
    """Start the time to live of these items again."""
    now = datetime.now(UTC)
    # Citus cannot add an interval to a column in an UPDATE, so the sum is made here.
    sql.run_each(
        """UPDATE hipocampo.langgraph_items SET expires_at = %(until)s
           WHERE namespace = %(namespace)s AND key = %(key)s
             AND ttl = %(ttl)s AND expires_at > %(now)s""",
        (
            {"key": each.memory, "ttl": each.ttl, "now": now, "until": now + each.ttl}
            for each in sorted(found, key=attrgetter("memory"))
            if each.ttl
        ),
    )


class Selection:
    """The items under a prefix whose values meet a filter."""

    def __init__(self, memories: Memories, prefix: Path, wanted: Mapping[str, Any]) -> None:
        self._memories = memories
        checked = parse(_Request, {"filter": encoding.comparable(wanted, "filter")}).filter
        in_prefix, bounds = under(prefix)
        matching, values = json_condition("fields", checked)
        self._condition, self._params = f"{in_prefix} AND {matching}", bounds | values

    def page(self, limit: int, offset: int, without: Sequence[int] = ()) -> list[Found]:
        """In the order in which they were first put, which an update does not disturb."""
        return _read(
            self._memories.sql,
            f"""{self._condition} AND key <> ALL(%(without)s::bigint[])
                ORDER BY created_at, key LIMIT %(limit)s OFFSET %(offset)s""",
            limit=limit,
            offset=offset,
            without=list(without),
            **self._params,
        )

    def search(self, query: str, limit: int, offset: int, min_score: float) -> list[Found]:
        """The best first. With no `min_score`, those that the search did not find follow."""
        scores = self._rank(query[:_LONGEST_QUERY], offset + limit, min_score)
        keys = list(scores)[offset:][:limit]
        rows = _read(
            self._memories.sql,
            f"{self._condition} AND key = ANY(%(keys)s::bigint[])",
            keys=keys,
            **self._params,
        )
        by_key = {each.memory: each._replace(score=scores[each.memory]) for each in rows}
        found = [by_key[key] for key in keys if key in by_key]
        if len(keys) < limit and not min_score:
            found += self.page(limit - len(keys), max(offset - len(scores), 0), list(scores))
        return found

    def _rank(self, query: str, count: int, min_score: float) -> dict[int, float | None]:
        among = self._memories.sql.value(
            f"SELECT array_agg(key) {_CURRENT} AND {self._condition}",
            now=datetime.now(UTC),
            **self._params,
        )
        scores: dict[int, float | None] = {}
        wanted = min(count, len(among or ()))
        for offset in range(0, min(wanted, _DEEPEST + 1), _PAGE):
            k = min(_PAGE, wanted - offset)
            # A logged search could not be run again without its keys, so it would mislead tuning.
            result = self._memories.search(
                query, among=among, k=k, offset=offset, min_score=100 * min_score, probe=True
            )
            ranked = result.listing is None
            scores |= {
                hit.key: round(hit.score / 100, 3) if ranked else None for hit in result.hits
            }
            if len(result.hits) < k:
                break
        return scores


def _read(sql: Sql, condition: str, /, **params: Any) -> list[Found]:
    rows = sql.all(f"SELECT {_COLUMNS} {_CURRENT} AND {condition}", now=datetime.now(UTC), **params)
    return [
        Found(
            row.key,
            row.ttl,
            {
                "namespace": encoding.read_path(row.path),
                "key": encoding.from_bytes(row.name),
                "value": json.loads(encoding.from_bytes(row.value)),
                "created_at": row.created_at.astimezone(UTC),
                "updated_at": row.updated_at.astimezone(UTC),
            },
        )
        for row in rows
    ]
