"""Embeds passages right after a write, and later in the background if that failed."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from typing import Any

from hipocampo import Kernel, Memories, TextRejected
from hipocampo.plugins.search.vector.store import Vector, Vectors
from hipocampo.services.conversations import TARGET

JOB = "vector"
_BATCH = 32
_BULK_BATCH = 128  # Larger batches are faster, and are used when no search is waiting.
_LEASE = "30 seconds"
_IDLE = 300.0

_MISSING = """FROM hipocampo.passages p
    WHERE p.namespace = %(namespace)s AND p.id > %(after)s AND p.id <= %(last)s
      AND NOT EXISTS (SELECT FROM hipocampo.vectors v
                      WHERE {rows} AND v.passage = p.id AND v.passage > %(after)s)"""


def has_notes(memories: Memories, passages: range) -> bool:
    return bool(
        memories.sql.prepared.one(
            f"""SELECT 1 FROM hipocampo.passages p JOIN hipocampo.memories m USING (namespace, key)
                WHERE p.namespace = %(namespace)s AND p.id >= %(start)s AND p.id < %(stop)s
                  AND m.target <> '{TARGET}' LIMIT 1""",
            start=passages.start,
            stop=passages.stop,
        )
    )


class Backfill:
    def __init__(self, memories: Memories) -> None:
        self._memories = memories
        self.vectors = Vectors(memories)

    @property
    def _missing(self) -> str:
        return _MISSING.format(rows=self.vectors.rows)

    def unchecked(self) -> range:
        """The ids of the passages that may lack a vector."""
        state = self.vectors.state()
        last = self._memories.catalogue.counters().last_passage
        return range((state.through if state else 0) + 1, last + 1)

    def count(self, passages: range) -> int:
        """How many of these lack a vector."""
        count: int = self._memories.sql.value(
            f"SELECT count(*) {self._missing}", after=passages.start - 1, last=passages.stop - 1
        )
        return count

    def fill(self, passages: range, seconds: float = math.inf) -> bool:
        """Embed the passages that lack a vector, for about `seconds`. True if none is left."""
        deadline, after, last = time.monotonic() + seconds, passages.start - 1, passages.stop - 1
        memories, embeddings = self._memories, self._memories.kernel.embeddings
        hurried = seconds < 1  # A search is waiting.
        size = _BATCH if hurried else _BULK_BATCH
        while after < last:
            if time.monotonic() > deadline or memories.kernel.jobs.stopping.is_set():
                return False
            rows = memories.sql.prepared.all(
                f"SELECT p.id, p.text {self._missing} ORDER BY p.id LIMIT {size}",
                after=after,
                last=last,
            )
            if not rows:
                if not after:
                    self.vectors.adopt()
                self.vectors.advance(memories.sql, after, last)
                break
            if hurried and embeddings.crowded:
                return False
            embedded = self._embed(rows)
            if embeddings.model != self.vectors.name:  # Downloading the model fixed its full name.
                self.vectors = Vectors(memories)
                return self.fill(passages, seconds)
            self.vectors.store(embedded, follows=after)
            after = rows[-1].id
            if len(passages) > _BATCH:
                memories.progress("Embedding", after - passages.start + 1, len(passages))
        return True

    def take_lease(self) -> bool:
        """Claim the work for a while, so that other processes do not repeat it."""
        return self.vectors.state() is None or bool(
            self._memories.sql.run(
                f"""UPDATE hipocampo.vector_sets v SET leased_until = now() + interval '{_LEASE}'
                    WHERE {self.vectors.rows}
                      AND leased_until NOT BETWEEN now() AND now() + 2 * interval '{_LEASE}'"""
            )
        )

    def drop_lease(self) -> None:
        self._memories.sql.run(
            f"UPDATE hipocampo.vector_sets v SET leased_until = '-infinity' "
            f"WHERE {self.vectors.rows}"
        )

    def _embed(self, rows: Sequence[Any]) -> dict[int, Vector | None]:
        try:
            vectors = self._memories.kernel.embeddings.embed([row.text for row in rows], "passage")
        except TextRejected:
            if len(rows) == 1:
                return {rows[0].id: None}
            half = len(rows) // 2
            return self._embed(rows[:half]) | self._embed(rows[half:])
        return {row.id: vector for row, vector in zip(rows, vectors, strict=True)}


def fill_everywhere(kernel: Kernel) -> float:
    """One round of the background job. Returns the seconds until the next."""
    delay, model = _IDLE, Vectors(kernel.memories()).model
    behind = kernel.database.autocommit().column(
        """SELECT n.namespace FROM hipocampo.namespaces n
           LEFT JOIN hipocampo.vector_sets s ON s.namespace = n.namespace AND s.model = %(model)s
           WHERE n.live_passages > 0 AND n.last_passage > coalesce(s.through, 0)""",
        model=model,
    )
    for namespace in behind:
        backfill = Backfill(kernel.memories(namespace))
        if not backfill.take_lease():
            delay = min(delay, 10.0)
            continue
        try:
            if not backfill.fill(backfill.unchecked(), seconds=10):
                delay = 0.0
        finally:
            backfill.drop_lease()
    if delay == _IDLE:  # No bulk load is under way.
        for namespace in kernel.database.autocommit().column(
            "SELECT namespace FROM hipocampo.vector_sets WHERE model = %(model)s LIMIT 1",
            model=model,
        ):
            Vectors(kernel.memories(namespace)).index_if_needed()
    return delay
