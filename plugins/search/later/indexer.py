"""Keeps the queue and the stored pairs in step with the memories, inside each write."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from hipocampo import Document, Memory, Passage, Sql
from hipocampo.services.conversations import TARGET

_OPENING = 2  # Of each text of a memory, only this many passages look for neighbours.
_OF_A_SOURCE = 0.3  # This likelihood shows a tie everywhere, and changes no order.

_DROP_REWORDED = """
    DELETE FROM hipocampo.later_pairs
    WHERE namespace = %(namespace)s AND later = ANY(%(keys)s::bigint[])
      AND passage <> ALL(%(passages)s::bigint[])"""
# It is now known what the successor's change was about, so weaker guesses at that can go.
_DROP_GUESSES = f"""
    DELETE FROM hipocampo.later_pairs
    WHERE namespace = %(namespace)s AND passage <> 0 AND likelihood < {_OF_A_SOURCE}
      AND later = (SELECT key FROM hipocampo.memories
                   WHERE namespace = %(namespace)s AND id = %(successor)s)"""
_HAND_OVER = f"""
    INSERT INTO hipocampo.later_pairs
    SELECT successor.namespace, earlier, successor.key, 0, max(likelihood)
    FROM hipocampo.memories successor,
         (SELECT earlier, likelihood FROM hipocampo.later_pairs
          WHERE namespace = %(namespace)s AND later = %(key)s AND likelihood >= {_OF_A_SOURCE}
          UNION ALL
          SELECT min(p.id), {_OF_A_SOURCE} FROM hipocampo.memories source
          JOIN hipocampo.passages p USING (namespace, key)
          WHERE source.namespace = %(namespace)s AND source.id = ANY(%(sources)s::text[])
          GROUP BY p.key) outdated
    WHERE successor.namespace = %(namespace)s AND successor.id = %(successor)s
    GROUP BY 1, 2, 3 ON CONFLICT DO NOTHING"""


class LaterIndexer:
    def update(self, sql: Sql, documents: Sequence[Document]) -> None:
        from hipocampo.plugins.search.later.lists import topics_in

        # Vectors are made after the commit, so the comparing itself has to wait.
        openings = [(e, d.memory.target == TARGET) for d in documents for e in _openings(d)]
        queued = ({"passage": each.id} for each, _ in openings)
        sql.insert("hipocampo.later_queue", queued, "ON CONFLICT DO NOTHING")
        touched = (
            {"passage": each.id, "topic": topic}
            for each, captured in openings
            for topic in topics_in(each.text, captured).touched
        )
        sql.insert("hipocampo.later_topics", touched, "ON CONFLICT DO NOTHING")
        revised = [each for each in documents if not each.new]
        for memory in (each.memory for each in revised if each.memory.replaced_by):
            _hand_over(sql, memory)
        if revised:
            passages = [0, *(passage.id for each in revised for passage in each.passages)]
            sql.run(_DROP_REWORDED, keys=[each.memory.key for each in revised], passages=passages)

    def clear(self, sql: Sql) -> None:
        for table in ("later_pairs", "later_queue", "later_topics"):
            sql.run(f"DELETE FROM hipocampo.{table} WHERE namespace = %(namespace)s")


def _openings(document: Document) -> Iterator[Passage]:
    seen = Counter[str]()
    for passage in document.passages:
        seen[passage.field] += 1
        if seen[passage.field] <= _OPENING:
            yield passage


def _hand_over(sql: Sql, memory: Memory) -> None:
    """What a memory made outdated stays so under its successor, and so do its own sources."""
    sources = memory.derived_from if memory.status == "retired" else []
    if memory.status == "retired":
        sql.prepared.run(_DROP_GUESSES, successor=memory.replaced_by)
    sql.prepared.run(_HAND_OVER, key=memory.key, successor=memory.replaced_by, sources=sources)
