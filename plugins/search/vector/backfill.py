"""Embeds passages that lack a vector: right after a write, or later for the background job."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from typing import Any

from hipocampo import Memories, TextRejected
from hipocampo.plugins.search.vector.rows import Vector
from hipocampo.plugins.search.vector.store import Vectors
from hipocampo.services.conversations import TARGET

JOB = "vector"
_BATCH = 32
_BULK_BATCH = 128  # Larger batches are faster, and are used when no search is waiting.
_LEASE = "30 seconds"

_MISSING = """FROM hipocampo.passages p
    WHERE p.namespace = %(namespace)s AND p.id > %(after)s AND p.id <= %(last)s
      AND NOT EXISTS (SELECT FROM hipocampo.vectors v
                      WHERE {rows} AND v.passage = p.id AND v.passage > %(after)s)"""
_OF_MEMORY = "FROM hipocampo.memories m WHERE m.namespace = %(namespace)s AND m.key = p.key"


def kinds_among(memories: Memories, passages: range) -> tuple[bool, bool]:
    """Whether any of these passages is of a note, and whether any is of a conversation."""
    found = memories.sql.prepared.column(
        f"""SELECT DISTINCT (SELECT m.target = '{TARGET}' {_OF_MEMORY}) FROM hipocampo.passages p
            WHERE namespace = %(namespace)s AND id >= %(start)s AND id < %(stop)s""",
        start=passages.start,
        stop=passages.stop,
    )
    return False in found, True in found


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

    def lacking(self, passages: Sequence[int]) -> list[int]:
        """Those of these passages that lack a vector."""
        return [row.id for row in self._texts(passages)]

    def waiting_notes(self, passages: range, limit: int | None = None) -> list[int]:
        """The passages that lack a vector, except those of conversations."""
        return self._memories.sql.column(
            f"""SELECT p.id {self._missing}
                  AND EXISTS (SELECT {_OF_MEMORY} AND m.target <> '{TARGET}') LIMIT %(limit)s""",
            after=passages.start - 1,
            last=passages.stop - 1,
            limit=limit,
        )

    def most_wanted(self, passages: range, count: int) -> list[int]:
        """Some that lack a vector: notes, then prompts, then answers, and each newest first."""
        return self._memories.sql.column(
            f"""SELECT p.id FROM (SELECT p.id, p.key, p.field {self._missing}) p
                JOIN hipocampo.memories m ON m.namespace = %(namespace)s AND m.key = p.key
                ORDER BY m.target = '{TARGET}', m.target = '{TARGET}' AND p.field <> 'content',
                         m.time DESC, p.id
                LIMIT %(count)s""",
            after=passages.start - 1,
            last=passages.stop - 1,
            count=count,
        )

    def fill_notes(self, passages: range, seconds: float = math.inf) -> bool:
        """Like `fill`, but pass over conversations, which are the background job's work."""
        if not self._has_waiting_conversations(passages):
            return self.fill(passages, seconds)
        kernel = self._memories.kernel
        deadline, waiting = time.monotonic() + seconds, self.waiting_notes(passages)
        for start in range(0, len(waiting), _BATCH):
            is_crowded = seconds < 1 and kernel.embeddings.crowded  # A search is waiting.
            if time.monotonic() > deadline or is_crowded or kernel.jobs.stopping.is_set():
                return False
            self.fill_these(waiting[start : start + _BATCH])
        return True

    def fill_these(self, passages: Sequence[int]) -> None:
        """Embed those of a few passages that still lack a vector."""
        if rows := self._texts(passages):
            embedded = self._embed(rows)
            self.vectors = Vectors(self._memories)  # A download may have fixed the model's name.
            self.vectors.store(embedded)

    def fill(self, passages: range, seconds: float = math.inf) -> bool:
        """Embed the passages that lack a vector, for about `seconds`. True if none is left."""
        deadline, after, last = time.monotonic() + seconds, passages.start - 1, passages.stop - 1
        memories, embeddings = self._memories, self._memories.kernel.embeddings
        hurried = seconds < 1  # A search is waiting.
        size = _BATCH if hurried else _BULK_BATCH
        while after < last:
            if time.monotonic() > deadline or memories.kernel.jobs.stopping.is_set():
                return False
            rows = self.first_missing(range(after + 1, last + 1), size)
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

    def first_missing(self, passages: range, count: int = _BULK_BATCH) -> list[Any]:
        """The `id`, `key` and `text` of the first of these passages that lack a vector."""
        return self._memories.sql.prepared.all(
            f"SELECT p.id, p.key, p.text {self._missing} ORDER BY p.id LIMIT {count:d}",
            after=passages.start - 1,
            last=passages.stop - 1,
        )

    def take_lease(self) -> bool:
        """Claim the work for a while, so that other processes do not repeat it."""
        if self.vectors.state() is None:
            # The lease is in the set's row, which any vector creates. No passage has the id 0.
            [probe] = self._memories.kernel.embeddings.embed(["width"], "passage")
            self.vectors.store({0: probe})
        return bool(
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

    def _has_waiting_conversations(self, passages: range) -> bool:
        return bool(
            self._memories.sql.one(
                f"""SELECT 1 {self._missing}
                      AND EXISTS (SELECT {_OF_MEMORY} AND m.target = '{TARGET}') LIMIT 1""",
                after=passages.start - 1,
                last=passages.stop - 1,
            )
        )

    def _texts(self, passages: Sequence[int]) -> list[Any]:
        return self._memories.sql.all(
            f"SELECT p.id, p.text {self._missing} AND p.id = ANY(%(ids)s::bigint[]) ORDER BY p.id",
            after=min(passages, default=1) - 1,
            last=max(passages, default=0),
            ids=list(passages),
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
