"""Superseded memories, for the phases of a search that asks about an earlier time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Protocol

from hipocampo import Passage, Search, Service

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class PastPassages(Protocol):
    """The passages of the memories in `search.past.held`. A phase weighs them like live ones."""

    def nearest(
        self, vector: NDArray[np.float32], count: int
    ) -> tuple[list[Passage], NDArray[np.float32]]:
        """The closest passages, best first, and their vectors. It may raise `Unavailable`."""

    def count(self, terms: Iterable[str]) -> dict[str, int]:
        """How many passages have each of these terms. Those that none has are left out."""

    def with_terms(self, shares: Mapping[str, float], count: int) -> list[tuple[Passage, str]]:
        """The passages with the largest share of these terms, and those found earlier.

        Each comes with all its terms, joined by spaces.
        """

    def like(self, pattern: str, count: int) -> list[Passage]:
        """Some passages whose text matches a pattern for ILIKE."""


class PastIndex(Protocol):
    def open(self, search: Search) -> PastPassages:
        """Every phase of one search gets the same object."""


PAST = Service[PastIndex]("past")


def past_passages(search: Search) -> PastPassages | None:
    """None in an ordinary search, if no superseded memory held then, or if no plugin has them."""
    index = search.memories.kernel.registry.service(PAST) if search.past.held else None
    return index.open(search) if index else None
