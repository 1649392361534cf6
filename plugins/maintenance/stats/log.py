"""Writes the query log, limits its size, and removes the searches that quote an erased memory."""

from __future__ import annotations

import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain, count

from hipocampo import Filters, HipocampoError, Memory, Search, SearchResult, Sql, Writer
from hipocampo.services.query_log import LoggedSearch

LONGEST_QUERY = 500
PRUNE_EVERY = 100
_OPENED_WITHIN = timedelta(minutes=10)
_HERE = "namespace = %(namespace)s"
_FILTERS = set(Filters.model_fields)
_NOT_QUOTATIONS = {"created_after", "created_before"}

# The setting lets this one statement commit without waiting for the disk.
_INSERT = """
    WITH logged AS (
        INSERT INTO hipocampo.query_log
        VALUES (%(namespace)s, %(at)s, %(query)s, %(filters)s, %(pipeline)s, %(confidence)s,
                %(milliseconds)s, %(phases)s, %(degraded)s, %(hits)s)
        ON CONFLICT DO NOTHING)
    SELECT set_config('synchronous_commit', 'off', true)"""
_PRUNE = f"""
    DELETE FROM hipocampo.query_log WHERE {_HERE} AND at <= (
        SELECT at FROM hipocampo.query_log WHERE {_HERE}
        ORDER BY at DESC OFFSET %(keep)s LIMIT 1)"""

log = logging.getLogger(__name__)


class QueryLog:
    """Writes each search at once, because an erase could not reach another process's buffer."""

    def __init__(self, keep: int) -> None:
        self._keep = keep
        self._written: dict[str, Iterator[int]] = defaultdict(count)

    def searched(self, search: Search, result: SearchResult) -> None:
        sql = search.sql
        ran = {s.phase: round(s.milliseconds, 3) for s in result.steps if s.status == "ran"}
        try:
            if self._keep and result.listing is None:  # A list says nothing of ranking.
                sql.prepared.run(
                    _INSERT,
                    at=datetime.now(UTC),
                    query=search.query[:LONGEST_QUERY],
                    filters=search.request.model_dump_json(include=_FILTERS, exclude_defaults=True),
                    pipeline=result.pipeline,
                    confidence=float(result.confidence),
                    milliseconds=result.milliseconds,
                    phases=json.dumps(ran),
                    degraded=any(s.status in ("failed", "unavailable") for s in result.steps),
                    hits=f"{{{','.join(str(hit.key) for hit in result.hits)}}}",
                )
            # A process's first search prunes too, so that one-shot commands keep the bound.
            if next(self._written[sql.namespace]) % PRUNE_EVERY == 0:
                sql.run(_PRUNE, keep=self._keep)
        except HipocampoError as error:
            log.warning("The search was not logged. %s", error)

    def recent(self, sql: Sql) -> list[LoggedSearch]:
        columns = ", ".join(LoggedSearch._fields)
        rows = sql.all(f"SELECT {columns} FROM hipocampo.query_log WHERE {_HERE} ORDER BY at DESC")
        return [LoggedSearch(*row) for row in rows]

    def opened(self, sql: Sql, key: int) -> None:
        """Record the opening on the latest recent search that returned this memory."""
        sql.run(
            f"""UPDATE hipocampo.query_log SET opened = opened || %(key)s::bigint
                WHERE {_HERE} AND %(key)s <> ALL(opened) AND at = (
                    SELECT max(at) FROM hipocampo.query_log
                    WHERE {_HERE} AND at > %(since)s AND %(key)s = ANY(hits))""",
            key=key,
            since=datetime.now(UTC) - _OPENED_WITHIN,
        )


def purge(writer: Writer, memories: Sequence[Memory]) -> None:
    """Drop every search that returned one of them, or whose query or filters quote any version."""
    from hipocampo.plugins.text.quoting import Quotations, strings

    sql, keys = writer.sql, [each.key for each in memories]
    sql.run(f"DELETE FROM hipocampo.query_log WHERE {_HERE} AND hits && %(k)s::bigint[]", k=keys)
    if not (rows := sql.all(f"SELECT at, query, filters FROM hipocampo.query_log WHERE {_HERE}")):
        return
    history = chain.from_iterable(writer.catalogue.history(keys).values())
    quotations = Quotations([*memories, *history])
    quoting = []
    for row in rows:
        labels = [value for name, value in row.filters.items() if name not in _NOT_QUOTATIONS]
        if any(map(quotations.has, strings([row.query, labels]))):
            quoting.append(row.at)
    sql.run(f"DELETE FROM hipocampo.query_log WHERE {_HERE} AND at = ANY(%(at)s)", at=quoting)


def clear(sql: Sql) -> None:
    sql.run(f"DELETE FROM hipocampo.query_log WHERE {_HERE}")
