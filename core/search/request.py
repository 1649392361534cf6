"""What a search is asked for: the caller's arguments, and what the router finds in the query."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from typing import Annotated, ClassVar, NamedTuple

from pydantic import AfterValidator, Field

from hipocampo.core.memory import times
from hipocampo.core.memory.fields import Labels, OptionalLabel, Text, Until
from hipocampo.core.search.filters import Filters

MAX_QUERY = 100_000
MAX_PAGE, MAX_OFFSET = 50, 1000


def _within_limit(query: str) -> str:
    if len(query) > MAX_QUERY:
        raise ValueError(f"has {len(query):,} characters, and the limit is {MAX_QUERY:,}")
    return query


Query = Annotated[Text, AfterValidator(_within_limit)]


class SearchRequest(Filters, frozen=True):
    with_no_project: ClassVar[bool] = True
    bounds: ClassVar[dict[str, str]] = Filters.bounds | {"as_of": "<="}

    query: Query = ""
    """An empty one lists what the filters leave, latest first."""
    as_of: Until = None
    """Search what held at this time. A date or a period stands for its end."""
    targets: Labels = Field(default_factory=list)
    """Search only these targets. By default, all are searched."""
    among: list[int] = Field(default_factory=list)
    """Search only the memories with these keys, which a plugin has chosen from its own tables."""
    k: int = Field(5, ge=1, le=MAX_PAGE)
    offset: int = Field(0, ge=0, le=MAX_OFFSET)
    pipeline: OptionalLabel = None
    min_score: float = Field(0, ge=0, le=100)
    gates: dict[str, float] = Field(default_factory=dict)
    """Overrides the pipeline's `run_below`, by phase. Above 100, the phase always runs."""
    probe: bool = False
    """True for a search that Hipocampo makes itself, which statistics leave out."""
    hurried: bool = False
    """True while a hook waits. Phases then load no model and work off no backlog."""


class Verbatim(NamedTuple):
    """A part of the query that must be matched letter for letter."""

    text: str
    share: float
    """How much of the query it is, from 0 to 1."""
    required: bool = False
    """True if a memory must contain it to answer the query."""


class NamedPeriod(NamedTuple):
    """A stretch of time that the query names. `end` lies just outside it."""

    start: datetime
    end: datetime
    share: float

    def distance(self, time: datetime) -> timedelta:
        """How far a memory's time lies outside. It is zero only inside, for a day in any zone."""
        first = last = time
        if times.is_day(time):
            first = times.local(time, self.start.tzinfo or UTC)
            last = times.day_end(first.date(), first.tzinfo)
        return max(self.start - last, first - self.end + times.TICK, timedelta(0))
