"""Cuts superseded memories into passages, and embeds those."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from functools import partial

from hipocampo import Kernel, Memories, Operation, Sql, TextRejected, Writer, split_passages
from hipocampo.plugins.text.terms import terms

HALF = "<f2"
"""How numpy reads the column `embedding`."""
_CUT_AT_ONCE = 200
_EMBEDDED_AT_ONCE = 32
_CHOSEN = "(%(keys)s::bigint[] IS NULL OR key = ANY(%(keys)s::bigint[]))"


class Index:
    """The rows of the superseded memories with these keys, or of all in the namespace."""

    def __init__(self, memories: Memories, keys: Sequence[int] | None = None) -> None:
        self._kernel, self._progress = memories.kernel, memories.progress
        # Derived data is kept up for a read-only caller too.
        self._memories = self._kernel.memories(memories.namespace)
        self.keys = None if keys is None else f"{{{','.join(map(str, keys))}}}"
        """The keys as an SQL array, which is quicker to send than a list."""

    def fill(self, seconds: float = math.inf) -> bool:
        """Make what is missing, for about this long in each step. True if nothing is left."""
        return self.cut(seconds) and (not self._kernel.embeddings.enabled or self.embed(seconds))

    def cut(self, seconds: float) -> bool:
        keys = self._memories.sql.column(
            f"""SELECT key FROM hipocampo.memories m
                WHERE namespace = %(namespace)s AND status = 'retired' AND {_CHOSEN}
                  AND NOT EXISTS (SELECT FROM hipocampo.past_passages p
                                  WHERE p.namespace = m.namespace AND p.key = m.key
                                    AND p.revision = m.revision)
                ORDER BY key DESC""",
            keys=self.keys,
        )
        deadline = time.monotonic() + seconds
        for start in range(0, len(keys), _CUT_AT_ONCE):
            if self._must_stop(deadline):
                return False
            # The write lock keeps out a text that is being erased or masked just now.
            batch = keys[start : start + _CUT_AT_ONCE]
            self._memories.write(partial(_cut, batch), Operation("index"))
        return True

    def embed(self, seconds: float) -> bool:
        sql, embeddings = self._memories.sql, self._kernel.embeddings
        missing = f"""FROM hipocampo.past_passages WHERE namespace = %(namespace)s AND {_CHOSEN}
                      AND model IS DISTINCT FROM %(model)s"""
        if not (
            total := sql.value(f"SELECT count(*) {missing}", keys=self.keys, model=embeddings.model)
        ):
            return True
        embeddings.load()  # A model that is not pinned gets its name from its download.
        deadline, done = time.monotonic() + seconds, 0
        while rows := sql.all(
            f"""SELECT key, field, start, revision, text {missing}
                ORDER BY key DESC LIMIT {_EMBEDDED_AT_ONCE}""",
            keys=self.keys,
            model=embeddings.model,
        ):
            if self._must_stop(deadline):
                return False
            vectors = self._vectors([row.text for row in rows])
            sql.run_each(
                """UPDATE hipocampo.past_passages SET model = %(model)s, embedding = %(vector)s
                   WHERE namespace = %(namespace)s AND key = %(key)s AND field = %(field)s
                     AND start = %(start)s AND revision = %(revision)s""",
                (
                    row._asdict() | {"model": embeddings.model, "vector": vector}
                    for row, vector in zip(rows, vectors, strict=True)
                ),
            )
            if total > _EMBEDDED_AT_ONCE:
                self._progress("Embedding superseded memories", done := done + len(rows), total)
        return True

    def prune(self, everything: bool = False) -> None:
        """Drop the rows of memories that have changed since, as by an undo or a delete."""
        self._memories.sql.run(
            """DELETE FROM hipocampo.past_passages p USING hipocampo.memories m
               WHERE p.namespace = %(namespace)s AND m.namespace = p.namespace AND m.key = p.key
                 AND (%(everything)s OR m.revision <> p.revision)""",
            everything=everything,
        )

    def _vectors(self, texts: list[str]) -> list[bytes]:
        try:
            vectors = self._kernel.embeddings.embed(texts, "passage")
        except TextRejected:
            return [self._vectors([text])[0] for text in texts] if texts[1:] else [b""]
        return [vector.astype(HALF).tobytes() for vector in vectors]

    def _must_stop(self, deadline: float) -> bool:
        return time.monotonic() > deadline or self._kernel.jobs.stopping.is_set()


def namespaces_behind(kernel: Kernel) -> list[str]:
    """The namespaces in which a superseded memory lacks its passages or their vectors."""
    return kernel.database.autocommit().column(
        """SELECT DISTINCT m.namespace FROM hipocampo.memories m
           LEFT JOIN hipocampo.past_passages p
             ON p.namespace = m.namespace AND p.key = m.key AND p.revision = m.revision
           WHERE m.status = 'retired' AND (p.key IS NULL OR p.model IS DISTINCT FROM %(model)s)""",
        model=kernel.embeddings.model if kernel.embeddings.enabled else None,
    )


def forget(sql: Sql, keys: Sequence[int]) -> None:
    sql.run(
        "DELETE FROM hipocampo.past_passages "
        "WHERE namespace = %(namespace)s AND key = ANY(%(keys)s)",
        keys=list(keys),
    )


def _cut(keys: Sequence[int], writer: Writer) -> None:
    forget(writer.sql, keys)
    revisions = dict(
        writer.sql.all(
            """SELECT key, revision FROM hipocampo.memories
               WHERE namespace = %(namespace)s AND key = ANY(%(keys)s) AND status = 'retired'
                 AND target = ANY(%(targets)s)""",
            keys=keys,
            targets=list(writer.registry.offers("targets")),
        )
    )
    writer.sql.insert(
        "hipocampo.past_passages",
        (
            {"key": key, "field": field, "start": start, "revision": revisions[key]}
            | {"text": piece, "terms": terms(piece)}
            for key, memory in writer.catalogue.by_keys(revisions).items()
            for field, text in memory.texts.items()
            for start, piece in split_passages(text)
        ),
    )
