"""Centred vectors of stored passages, for plugins that compare passages with each other."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from hipocampo import Kernel, Memories, Options
from hipocampo.plugins.search.vector.background import Background, load_background
from hipocampo.plugins.search.vector.store import Vector, Vectors


class CentredVectors:
    def __init__(self, kernel: Kernel, options: Options) -> None:
        self._kernel = kernel
        self._backgrounds: dict[tuple[str, int], Background] = {}

    def of_passages(self, memories: Memories, passages: Sequence[int]) -> dict[int, Vector]:
        ids, matrix, lengths = self._read(memories, passages)
        return self._centre(ids, matrix, lengths)

    def around(self, memories: Memories, passage: int, count: int) -> dict[int, Vector]:
        ids, matrix, lengths = self._read(memories, [passage])
        if not ids:
            return {}
        stored = memories.catalogue.counters().live_passages
        near = Vectors(memories).nearest_vectors(matrix[0], count + 1, stored)
        ids += [each.passage for each in near.found]
        return self._centre(ids, np.concatenate([matrix, near.vectors]), lengths + near.lengths)

    def _read(
        self, memories: Memories, passages: Sequence[int]
    ) -> tuple[list[int], Vector, list[int]]:
        query = """SELECT passage, halfvec_send(embedding) AS raw,
                           (SELECT octet_length(text) FROM hipocampo.passages
                            WHERE namespace = %(namespace)s AND id = passage) AS length
                    FROM hipocampo.vectors v
                    WHERE {} AND passage = ANY(%(ids)s::bigint[]) AND embedding IS NOT NULL"""
        rows = []
        if self._kernel.embeddings.enabled:
            rows = memories.sql.prepared.all(query.format(Vectors(memories).rows), ids=[*passages])
        # pgvector's binary form is four bytes of header, then the values.
        matrix = np.array([np.frombuffer(row.raw, ">f2", offset=4) for row in rows], np.float32)
        return [row.passage for row in rows], matrix, [row.length or 0 for row in rows]

    def _centre(self, ids: list[int], matrix: Vector, lengths: list[int]) -> dict[int, Vector]:
        if not ids:
            return {}
        if (model := (self._kernel.embeddings.model, matrix.shape[1])) not in self._backgrounds:
            self._backgrounds[model] = load_background(self._kernel, matrix.shape[1])
        background = self._backgrounds[model]
        centred = background.centre(matrix, lengths, "passage") / math.sqrt(background.paraphrase)
        return dict(zip(ids, centred, strict=True))
