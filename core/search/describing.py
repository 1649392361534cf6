"""Reads the candidates of a search, and the memories beside them, from the catalogue."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hipocampo.core.search.results import Hit

if TYPE_CHECKING:
    from hipocampo.core.search.state import Candidate, Search

_SIDE = """(SELECT key, time FROM hipocampo.memories n
            WHERE n.namespace = %(namespace)s AND n.session_id = m.session_id
              AND (n.time, n.key) {side} (m.time, m.key) AND n.status = 'live' AND {condition}
            ORDER BY n.time {order}, n.key {order} LIMIT {reach:d})"""
_NEIGHBOURS = """
    SELECT m.key AS origin, n.key, first.text AS first_passage, last.text AS last_passage
    FROM hipocampo.memories m,
    LATERAL ({before} UNION ALL SELECT m.key, m.time UNION ALL {after}) n,
    LATERAL (SELECT text FROM hipocampo.passages
             WHERE namespace = %(namespace)s AND key = n.key ORDER BY key, id LIMIT 1) first,
    LATERAL (SELECT text FROM hipocampo.passages
             WHERE namespace = %(namespace)s AND key = n.key AND field = 'content'
             ORDER BY key DESC, id DESC LIMIT 1) last
    WHERE m.namespace = %(namespace)s AND m.key = ANY(%(keys)s::bigint[])
    ORDER BY m.key, n.time, n.key
"""
# A memory's passages are cut together, so their ids run from `first` to `last`.
_MEMORIES = """
    SELECT m.key, m.id, m.target, m.memory_type, m.code, m.categories, m.project, m.session_id,
           m.pinned, m.time, coalesce(m.happened_at, m.mentioned_at) AS stated_at, m.version,
           own.first, last.id AS last, own.opening, own.partial,
           CASE WHEN last.field <> 'content'
                THEN ARRAY(SELECT DISTINCT field FROM hipocampo.passages
                           WHERE namespace = %(namespace)s AND key = c.key
                             AND field <> 'content')
           END AS attached
    FROM unnest(%(ids)s::bigint[]) AS c (key),
    LATERAL (SELECT * FROM hipocampo.memories
             WHERE namespace = %(namespace)s AND key = c.key AND status = 'live' LIMIT 1) m,
    LATERAL (SELECT min(id) AS first, (array_agg(text))[1] AS opening,
                    count(*) FILTER (WHERE field = 'content') > 1 AS partial
             FROM (SELECT id, field, text FROM hipocampo.passages
                   WHERE namespace = %(namespace)s AND key = c.key
                   ORDER BY key, id LIMIT 2) first) own,
    LATERAL (SELECT id, field FROM hipocampo.passages
             WHERE namespace = %(namespace)s AND key = c.key
             ORDER BY key DESC, id DESC LIMIT 1) last"""
_PASSAGES = """
    SELECT id, key, field, text FROM hipocampo.passages
    WHERE namespace = %(namespace)s AND id = ANY(%(ids)s::bigint[])"""


def neighbours(search: Search, keys: Sequence[int], reach: int, in_scope: bool) -> list[Any]:
    condition = search.scope.test("n.key") if in_scope else "true"
    before, after = (
        _SIDE.format(side=side, order=order, reach=reach, condition=condition)
        for side, order in (("<", "DESC"), (">", "ASC"))
    )
    query = _NEIGHBOURS.format(before=before, after=after)
    return search.scoped_sql.all(query, keys=list(keys), **search.scope.params)


class Descriptions:
    """The phases ask for the same leaders again and again, so hits without a score are kept."""

    def __init__(self) -> None:
        self._kept: dict[tuple[int, int, str | None, int], Hit | None] = {}

    def hits(
        self, search: Search, candidates: Sequence[Candidate], scores: Mapping[int, float]
    ) -> dict[int, Hit]:
        """By key, for those of these candidates that are live and in scope."""
        if scores:
            return _hits(search, candidates, scores)
        named = {(e.key, e.passage, e.found_through, id(e.evidence)): e for e in candidates}
        if new := {name: each for name, each in named.items() if name not in self._kept}:
            found = _hits(search, list(new.values()), {})
            self._kept |= {name: found.get(each.key) for name, each in new.items()}
        return {hit.key: hit for name in named if (hit := self._kept[name])}


def _hits(
    search: Search, candidates: Sequence[Candidate], scores: Mapping[int, float]
) -> dict[int, Hit]:
    rows = search.look_up(_MEMORIES, search.scope.among([each.key for each in candidates]), "key")
    shown = [(each, each.passage, row) for each in candidates if (row := rows.get(each.key))]
    further = {id for _, id, row in shown if row.first < id <= row.last}
    passages = search.look_up(_PASSAGES, further, ahead=False) if further else {}
    found = {}
    for each, id, row in shown:
        field, text = "content", row.opening
        if (passage := passages.get(id)) and passage.key == row.key:
            field, text = passage.field, passage.text
        found[each.key] = Hit(
            *row[:5],
            categories=list(row.categories),  # The row is shared, and a caller may change a list.
            project=row.project,
            session_id=row.session_id,
            pinned=row.pinned,
            time=row.time,
            stated_at=row.stated_at,
            content=text if field == "content" else row.opening,
            partial=row.partial,
            attachment=None if field == "content" else (field, text),
            score=scores.get(each.key, 0.0),
            evidence=each.evidence,
            attached=list(row.attached or ()),
            version=row.version,
            found_through=each.found_through,
        )  # type: ignore[misc]
    return found
