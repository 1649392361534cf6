"""Reads the index for a search. Each row has a `passage`, its memory's `key`, and its `terms`."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from typing import Any

from hipocampo import Search
from hipocampo.plugins.search.keyword.index import DROPPED
from hipocampo.services.vocabulary import Wanted

_TOP = 40
_POSTINGS_READ = 2400
_FEWEST_READ = 100  # of each term
_PASSAGES = f"""SELECT passage, key, terms FROM hipocampo.keyword_passages
                WHERE namespace = %(namespace)s AND key <> {DROPPED}"""
_TERMS = f"{_PASSAGES} AND passage = ANY(%(ids)s::bigint[])"


def depth(search: Search) -> int:
    """How many passages `best` finds at most."""
    return max(_TOP, search.depth)


def best(search: Search, wanted: Mapping[str, Wanted]) -> list[Any]:
    """Rare terms are read in full, and common ones share what is left of a fixed budget."""
    reads, budget, top = list[dict[str, Any]](), _POSTINGS_READ, depth(search)
    for term, (passages, share) in sorted(wanted.items(), key=lambda item: item[1]):
        count = min(passages, max(budget // (len(wanted) - len(reads)), _FEWEST_READ, top))
        reads.append({"term": term, "share": share, "depth": max(count, 0)})
        budget -= count
    return search.scoped_sql.all(
        f"""{_PASSAGES} AND passage = ANY(ARRAY(
                SELECT p.passage
                FROM json_to_recordset(%(reads)s) AS q (term text, share float8, depth int),
                LATERAL (SELECT passage, impact FROM hipocampo.keyword_postings p
                         WHERE p.namespace = %(namespace)s AND p.term = q.term
                           AND {search.scope.test("p.key")}
                         ORDER BY impact DESC, passage DESC LIMIT q.depth) p
                GROUP BY p.passage ORDER BY sum(q.share * p.impact) DESC, p.passage DESC
                LIMIT {top:d}))""",
        reads=json.dumps(reads),
        **search.scope.params,
    )


def terms_of(search: Search, passages: Collection[int]) -> list[Any]:
    """Those of these passages that the index holds."""
    return list(search.look_up(_TERMS, passages).values())
