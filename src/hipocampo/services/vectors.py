"""Stored vectors, for plugins that compare memories by meaning."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from hipocampo import Memories, Search, Service

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Neighbour(NamedTuple):
    """A passage that lies near a vector, and the key of its memory."""

    key: int
    passage: int
    cosine: float


class Calibration(NamedTuple):
    """A model's usual cosine between unrelated texts, and between loose paraphrases."""

    unrelated: float
    related: float

    @property
    def span(self) -> float:
        """Their distance, with a floor so that a poor model's noise is not magnified."""
        return max(self.related - self.unrelated, (1 - self.unrelated) / 4, 0.01)

    def similarity(self, cosine: float) -> float:
        """A cosine on a scale that suits any model: 0 is unrelated, and 1 is a paraphrase."""
        return (cosine - self.unrelated) / self.span


class StoredVectors(Protocol):
    """The vectors of the configured model in one namespace."""

    @property
    def name(self) -> str:
        """The name of the model."""

    def calibration(self) -> Calibration | None:
        """None while there are no vectors. It may need the model, and raise `Unavailable`."""

    def of_memories(self, keys: Sequence[int]) -> dict[int, NDArray[np.float32]]:
        """One vector of unit length for each of these memories that has been embedded."""

    def nearest(self, vector: NDArray[np.float32], count: int, passages: int) -> list[Neighbour]:
        """The closest passages, best first. `passages` is how many the namespace has."""


class VectorIndex(Protocol):
    def open(self, memories: Memories) -> StoredVectors | None:
        """The namespace's vectors, or None if the embedder is off. No model is loaded."""


VECTORS = Service[VectorIndex]("vectors")


def stored_vectors(memories: Memories) -> StoredVectors | None:
    """The namespace's vectors, or None if no enabled plugin keeps any."""
    index = memories.kernel.registry.service(VECTORS)
    return index.open(memories) if index else None


class PassageVectors(Protocol):
    """Vectors without what all texts have in common, by the id of their passage.

    The product of two is 0 for unrelated texts and 1 for loose paraphrases, whatever the model.
    A passage that has no vector yet is left out. Each method may raise `Unavailable`.
    """

    def of_passages(
        self, memories: Memories, passages: Sequence[int]
    ) -> dict[int, NDArray[np.float32]]:
        """The vectors of these passages."""

    def in_search(self, search: Search, passages: Sequence[int]) -> dict[int, NDArray[np.float32]]:
        """The same, but quicker for passages that a search has found."""

    def around(
        self, memories: Memories, passage: int, count: int, part: str = ""
    ) -> dict[int, NDArray[np.float32]]:
        """The vectors of a passage and of the `count` that lie nearest to it.

        If a `part` of its text is given, that is embedded, and stands for the passage.
        """


CENTRED = Service[PassageVectors]("centred_vectors")
