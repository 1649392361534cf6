"""Centred vectors of stored passages, for plugins that compare passages with each other."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hipocampo import Kernel, Memories, Options, Search
from hipocampo.plugins.search.vector.background import background_of
from hipocampo.plugins.search.vector.finding import Finder
from hipocampo.plugins.search.vector.rows import Rows, Vector
from hipocampo.plugins.search.vector.saving import saving
from hipocampo.plugins.search.vector.store import Vectors

FOUND = "vectors_found"
"""The key in `Search.traits` of what the vector phase has `Found`."""


class Found(NamedTuple):
    finder: Finder
    passages: list[int]
    centred: Vector
    """At unit length."""


class CentredVectors:
    def __init__(self, kernel: Kernel, options: Options) -> None:
        self._kernel = kernel

    def of_passages(self, memories: Memories, passages: Sequence[int]) -> dict[int, Vector]:
        if not self._kernel.embeddings.enabled:
            return {}
        saving.wait()
        return self._centre(Vectors(memories).of_passages(passages))

    def in_search(self, search: Search, passages: Sequence[int]) -> dict[int, Vector]:
        if not isinstance(found := search.traits.get(FOUND), Found):
            return self.of_passages(search.memories, passages)
        known = self._scale(found.passages, found.centred)
        if rest := [each for each in passages if each not in known]:
            known |= self._centre(found.finder.of_passages(rest))
        return {each: known[each] for each in passages if each in known}

    def around(
        self, memories: Memories, passage: int, count: int, part: str = ""
    ) -> dict[int, Vector]:
        if not self._kernel.embeddings.enabled:
            return {}
        vectors = Vectors(memories)
        if (own := saving.only(memories, passage)) is None:
            saving.wait()
            own = vectors.of_passages([passage])
        if not len(own.keys):
            return {}
        if part:
            vector = self._kernel.embeddings.embed([part], "passage")
            own = own._replace(lengths=np.array([len(part.encode())]), vectors=vector)
        stored = memories.catalogue.counters().live_passages
        near = vectors.nearest_vectors(own.vectors[0], count + 1, stored)
        others = np.flatnonzero(near.passages != passage)[:count]
        return self._centre(own.joined(near.take(others)))

    def _centre(self, rows: Rows) -> dict[int, Vector]:
        if not len(rows.keys):
            return {}
        background = background_of(self._kernel, rows.vectors.shape[1])
        centred = background.centre(rows.vectors, rows.lengths, "passage")
        return self._scale(rows.passages.tolist(), centred)

    def _scale(self, passages: list[int], centred: Vector) -> dict[int, Vector]:
        paraphrase = background_of(self._kernel, centred.shape[1]).paraphrase
        return dict(zip(passages, centred / math.sqrt(paraphrase), strict=True))
