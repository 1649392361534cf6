"""What a search returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal


@dataclass(frozen=True)
class Hit:
    key: int
    id: str
    target: str
    memory_type: str
    code: str
    categories: list[str]
    project: str | None
    session_id: str | None
    pinned: bool
    time: datetime
    stated_at: datetime
    """When it happened, else when it was last saved."""
    content: str
    """The whole content of a short memory; of a long one, the passage that matched."""
    partial: bool
    """True when the memory holds more than `content`."""
    attachment: tuple[str, str] | None
    """The field and passage that matched, when that lies outside the content."""
    score: float
    evidence: dict[str, float]
    related: dict[str, list[Hit]] = field(default_factory=dict)
    """Other memories that bear on this one, by the name of the relation. Plugins fill it in."""
    attached: list[str] = field(default_factory=list)
    """The names of the attachments that the memory has, such as `code_snippet`."""
    version: int = 1
    status: Literal["live", "retired"] = "live"
    """It is "retired" for a superseded memory, which only a search about the past returns."""
    replaced_by: str | None = None
    """The id of the memory that superseded it, unless that one was erased."""
    held_until: datetime | None = None
    """When a superseded memory stopped holding."""
    found_through: str | None = None
    """The id of a superseded memory of its chain, if that is what matched the query."""


@dataclass(frozen=True)
class StepReport:
    phase: str
    status: Literal["ran", "gated", "unavailable", "failed"]
    reason: str
    milliseconds: float
    confidence: float
    """The confidence after the step."""
    run_below: float | None


@dataclass
class SearchResult:
    hits: list[Hit]
    confidence: float
    pipeline: str
    steps: list[StepReport]
    milliseconds: float
    notices: list[str]
    listing: str | None = None
    """None if the hits are ranked. If they are listed by time, the period in words, or ""."""

    @property
    def phases(self) -> list[str]:
        """The names of the phases that ran."""
        return [step.phase for step in self.steps if step.status == "ran"]
