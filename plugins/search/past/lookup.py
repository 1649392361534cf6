"""Finds passages among the superseded memories that one search may return."""

from __future__ import annotations

import json
import weakref
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hipocampo import Passage, Search
from hipocampo.plugins.search.past import NAME
from hipocampo.plugins.search.past.index import HALF, Index

_HELD = """FROM hipocampo.past_passages p
           WHERE namespace = %(namespace)s AND key = ANY(%(keys)s::bigint[])"""
# A server goes on in the background, so its searches need not wait as long.
_SERVER_SECONDS, _OTHER_SECONDS = 0.5, 3.0
_INCOMPLETE = (
    "Superseded memories are still being indexed, so some may be missing. "
    "`hipocampo reindex` finishes that now."
)


class Lookup:
    def __init__(self, search: Search) -> None:
        self._search: Search = weakref.proxy(search)  # The search holds this.
        self._index = Index(search.memories, list(search.past.held))
        self._seconds = _SERVER_SECONDS if search.memories.kernel.serving else _OTHER_SECONDS
        if not search.request.hurried:
            self._report(self._index.cut(self._seconds))

    def nearest(
        self, vector: NDArray[np.float32], count: int
    ) -> tuple[list[Passage], NDArray[np.float32]]:
        if not self._search.request.hurried:
            self._report(self._index.embed(self._seconds))
        rows = self._all(
            f"""SELECT key, field, start, text, embedding {_HELD}
                AND model = %(model)s AND octet_length(embedding) = %(size)s""",
            model=self._search.memories.kernel.embeddings.model,
            size=2 * len(vector),
        )
        halves = np.frombuffer(b"".join(row.embedding for row in rows), HALF)
        matrix = halves.reshape(-1, len(vector)).astype(np.float32)
        # The @ operator would start BLAS threads that busy-wait, and einsum does not.
        order = np.argsort(-np.einsum("nd,d->n", matrix, vector))[:count]
        return [self._admit(rows[at]) for at in order], matrix[order]

    def count(self, terms: Iterable[str]) -> dict[str, int]:
        return dict(
            self._all(
                f"""SELECT term, count(DISTINCT (key, field, start))
                    FROM (SELECT key, field, start, unnest(terms) AS term {_HELD}
                          AND terms && %(terms)s::text[]) mentions
                    WHERE term = ANY(%(terms)s::text[]) GROUP BY term""",
                terms=list(terms),
            )
        )

    def with_terms(self, shares: Mapping[str, float], count: int) -> list[tuple[Passage, str]]:
        search, columns = self._search, "key, field, start, text, terms"
        known = {(each.key, each.field, each.start) for each in search.past.passages.values()}
        earlier = search.sql.all(f"SELECT {columns} {_HELD}", keys=[key for key, _, _ in known])
        best = self._all(
            f"""SELECT {columns} {_HELD} AND terms && %(terms)s::text[]
                ORDER BY (SELECT sum(share.value::float8) FROM json_each_text(%(shares)s) share
                          WHERE share.key = ANY(p.terms)) DESC, cardinality(terms), key DESC
                LIMIT {count:d}""",
            terms=list(shares),
            shares=json.dumps(shares),
        )
        rows = [*best, *(row for row in earlier if row[:3] in known)]
        return list({self._admit(row): " ".join(row.terms) for row in rows}.items())

    def like(self, pattern: str, count: int) -> list[Passage]:
        rows = self._all(
            f"""SELECT key, field, start, text {_HELD} AND text ILIKE %(pattern)s
                ORDER BY key = ANY(%(found)s::bigint[]) DESC, key DESC LIMIT {count:d}""",
            pattern=pattern,
            found=list(self._search.candidates),
        )
        return [self._admit(row) for row in rows]

    def _all(self, query: str, **params: Any) -> list[Any]:
        return self._search.sql.all(query, keys=self._index.keys, **params)

    def _admit(self, row: Any) -> Passage:
        return self._search.past.admit(row.key, row.field, row.start, row.text)

    def _report(self, complete: bool) -> None:
        if not complete and _INCOMPLETE not in self._search.notices:
            self._search.memories.kernel.jobs.wake(NAME)
            self._search.notices.append(_INCOMPLETE)
