"""Statements that may replace earlier ones, for plugins that show or save memories."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from hipocampo import Memories, Memory, Service

RELATION = "later"
"""The key in `Hit.related` of the later statements that may replace a hit, latest first."""

MARKER = "↳"
"""In a reply, it opens the line of a later statement."""


def unmarked(text: str) -> str:
    """Stored text as a reply may quote it, so that it cannot pass for a later statement."""
    return text.replace(MARKER, "->")


class Contest(NamedTuple):
    """Two live memories, of which the later may replace the earlier."""

    earlier: Memory
    later: Memory
    likelihood: float
    """From 0 to 1."""
    item: str = ""
    """If the later one is a list, the item of it that matters."""


class ChangeFinder(Protocol):
    """Leaves out the pairs that were marked as both true."""

    def later_than(self, memories: Memories, earlier: Sequence[Memory]) -> list[Contest]:
        """The statements that may replace these memories or their successors, likeliest first."""

    def earlier_than(self, memories: Memories, later: Sequence[Memory]) -> list[Contest]:
        """The memories that these statements may replace, the likeliest first."""

    def contested(
        self, memories: Memories, count: int, project: str | None = None, offset: int = 0
    ) -> list[Contest]:
        """Some of all the open pairs, or of one project's, the likeliest first."""


CHANGES = Service[ChangeFinder]("changes")
