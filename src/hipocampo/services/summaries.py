"""Summaries of each project's past, for plugins that brief an agent."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from hipocampo import Memories, Service
from hipocampo.services.conversations import TARGET

AGING = f"status = 'live' AND NOT pinned AND memory_type <> 'profile' AND target <> '{TARGET}'"
"""The SQL condition for the memories that summaries cover: not rules, profile or conversations."""


class PastPeriod(NamedTuple):
    """One project's memories in one period."""

    project: str | None
    scale: str
    """A name for periods of this length, such as "week"."""
    dates: str
    size: int
    """The number of memories."""
    characters: int
    """The most characters that the summary can have."""
    quotes: Callable[[], list[tuple[str, str]]]
    """Computes the summary, as pairs of a memory's id and a quotation from it, best first."""


class Summariser(Protocol):
    def past(self, memories: Memories, project: str | None) -> list[PastPeriod]:
        """The periods of one project, or of all if `project` is None, latest first."""


SUMMARIES = Service[Summariser]("summaries")
