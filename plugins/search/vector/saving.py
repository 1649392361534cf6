"""Overlaps the steps of one save, all of which are done before the reply.

A short note is embedded while it is committed, and its vectors are stored while other plugins look
for its neighbours.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

import numpy as np

from hipocampo import Draft, HipocampoError, Memories, split_passages
from hipocampo.plugins.search.vector.backfill import JOB, Backfill
from hipocampo.plugins.search.vector.rows import Rows, Vector
from hipocampo.services.conversations import TARGET

_SHORT = 3000  # characters


class Saving(threading.local):
    """The save that this thread is making."""

    def __init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        self._embedding: Callable[[], object] | None = None
        self._storing: Callable[[], None] | None = None
        self._pieces: list[str] = []
        self._only: Mapping[tuple[str, int], Rows] = {}
        self._notices: list[str] = []

    def begin(self, memories: Memories, draft: Draft) -> None:
        self._reset()
        embeddings, texts = memories.kernel.embeddings, draft.texts.values()
        if draft.target == TARGET or sum(map(len, texts)) > _SHORT:
            return
        if embeddings.ready and not embeddings.failing and not memories.kernel.database.migrating:
            self._pieces = [piece for text in texts for _, piece in split_passages(text)]
            embed = partial(embeddings.embed, self._pieces, "passage")
            self._embedding = memories.kernel.jobs.alongside(embed)

    def store(self, memories: Memories, passages: range) -> bool:
        """Begin to store the vectors. False if these are not the note's passages, or on trouble."""
        embedding, self._embedding = self._embedding, None
        self.wait()
        if embedding is None or len(passages) != len(self._pieces):
            return False
        backfill = Backfill(memories)
        with suppress(HipocampoError):  # The usual way meets it again, and knows what to do.
            rows, state = backfill.first_missing(passages), backfill.vectors.state()
            matrix = np.asarray(embedding(), np.float32)
            if [row.text for row in rows] != self._pieces:
                return False
            if state is None or state.dimensions != matrix.shape[1]:
                return False
            vectors: dict[int, Vector | None] = dict(zip(passages, matrix, strict=True))
            if len(rows) == 1:
                numbers = np.array([rows[0].key, rows[0].id, len(rows[0].text.encode())])
                as_stored = matrix.astype(np.float16).astype(np.float32)
                self._only = {(memories.namespace, rows[0].id): Rows.of(numbers, as_stored)}
            work = partial(_store, memories, backfill, vectors, passages, self._notices)
            self._storing = memories.kernel.jobs.alongside(work)
        return self._storing is not None

    def only(self, memories: Memories, passage: int) -> Rows | None:
        """A passage's vector, if it is the only one that is being stored now."""
        return self._only.get((memories.namespace, passage))

    def wait(self) -> None:
        """Wait until what is being stored can be read."""
        storing, self._storing, self._only = self._storing, None, {}
        if storing:
            storing()

    def end(self) -> list[str]:
        """Returns notices for the caller."""
        try:
            self.wait()
            return self._notices
        finally:
            self._reset()


def _store(
    memories: Memories,
    backfill: Backfill,
    vectors: Mapping[int, Vector | None],
    passages: range,
    notices: list[str],
) -> None:
    try:
        backfill.vectors.store(vectors, follows=passages.start - 1)
    except HipocampoError as error:
        notices.append(postponed(memories, error))
        memories.kernel.jobs.wake(JOB)


def postponed(memories: Memories, error: HipocampoError) -> str:
    return f"It is stored, and gets its vector later. {memories.explain(error)}"


saving = Saving()
