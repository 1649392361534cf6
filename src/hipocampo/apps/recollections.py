"""What `recall` returns: hits with their whole text, and with what may have replaced them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from hipocampo import Filters, Hit, Memories, SearchResult, json_condition, parse, times
from hipocampo.services.later import MARKER, RELATION, unmarked

_LOOSE = 50.0  # A memory that is surely on the subject scores about 55.


@dataclass(frozen=True)
class Recollection:
    """A memory that was recalled. As a string, it is a dated line for a prompt."""

    id: str
    text: str
    excerpt: str
    """The whole of a short memory; of a long one, the part that matched."""
    date: date
    """The day on which it happened, or else was last said, in the configured time zone."""
    score: float | None
    """From 0 to 100. It is None in a list by time, and for a later statement."""
    metadata: dict[str, Any]
    outdated: bool = False
    """True if something that was said later may have replaced it."""
    later: list[Recollection] = field(default_factory=list)
    """Those statements, latest first, except any that the metadata filter leaves out."""

    def __str__(self) -> str:
        warning = ", loose match" if self.score is not None and self.score < _LOOSE else ""
        warning += ", may be outdated" if self.outdated else ""
        lines = [f"[{self.date}{warning}] {_one_line(self.excerpt)}"]
        lines += [f"  {MARKER} later: {each}" for each in self.later]
        return "\n".join(lines)


class Recollections(list[Recollection]):
    """The best first. As a string, it is their lines, or empty if nothing was recalled."""

    def __init__(self, found: Iterable[Recollection] = (), notices: Iterable[str] = ()) -> None:
        super().__init__(found)
        self.notices = list(notices)
        """Sentences about the search, such as that the model was unavailable."""

    def __str__(self) -> str:
        return "\n".join(map(str, self))


def recollect(
    memories: Memories, result: SearchResult, metadata: Mapping[str, Any]
) -> Recollections:
    """Complete the hits of a search that was filtered by `metadata`."""
    if not result.hits:
        return Recollections([], result.notices)
    # An application may keep its customers apart by metadata, so no text may cross that filter.
    wanted = parse(Filters, {"metadata": metadata}).metadata
    condition, params = json_condition("metadata", wanted)
    keys = [each.key for hit in result.hits for each in (hit, *hit.related.get(RELATION, []))]
    found = memories.read(
        lambda catalogue: catalogue.where(
            f"key = ANY(%(keys)s) AND (key = ANY(%(hits)s) OR {condition})",
            keys=keys,
            hits=[hit.key for hit in result.hits],
            **params,
        )
    )
    stored = {each.key: each for each in found}

    def complete(hit: Hit, score: float | None) -> Recollection:
        later = hit.related.get(RELATION, [])
        return Recollection(
            id=hit.id,
            text=stored[hit.key].content,
            excerpt=f"{hit.content} … {hit.attachment[1]}" if hit.attachment else hit.content,
            date=times.day_of(hit.stated_at, memories.zone),
            score=score,
            metadata=stored[hit.key].metadata,
            outdated=bool(later) or hit.status != "live",
            later=[complete(each, None) for each in later if each.key in stored],
        )

    ranked = result.listing is None
    hits = (hit for hit in result.hits if hit.key in stored)  # One may just have been erased.
    return Recollections((complete(h, h.score if ranked else None) for h in hits), result.notices)


def _one_line(text: str) -> str:
    """Stored text that cannot pass for another memory, or for a later statement."""
    return " ".join(unmarked(text).split())
