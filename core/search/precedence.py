"""Keeps saved notes ahead of captured text, however much of that there is.

The two are searched apart, so that captured text takes no note's place among the candidates. The
two lists of hits are then merged by their scores.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hipocampo.core.assembly import kinds
from hipocampo.core.memory.catalogue import Counters
from hipocampo.core.search.results import Hit

if TYPE_CHECKING:
    from hipocampo.core.memory.memories import Memories

# Scores within a few points mean the same, so the best captured hit needs a small lead to go before
# a note. The others pass only notes that are on another subject, until the tenth place.
_LEAD_OF_BEST, _LEAD_OF_OTHERS = 5.0, 45.0
_GUARDED_PLACES = 9

# Each step of this query reads one entry of an index.
_TARGETS_IN_USE = """
    WITH RECURSIVE used (target) AS (
        SELECT min(target) FROM hipocampo.memories
        WHERE namespace = %(namespace)s AND status = 'live'
        UNION ALL
        SELECT (SELECT min(target) FROM hipocampo.memories
                WHERE namespace = %(namespace)s AND status = 'live' AND target > used.target)
        FROM used WHERE target IS NOT NULL)
    SELECT target FROM used WHERE target IS NOT NULL"""


def saved_and_captured(memories: Memories, counters: Counters) -> tuple[list[str], list[str]]:
    """The names of the namespace's targets that hold saved notes, and that hold captured text."""
    registry = memories.kernel.registry
    cache = memories.kernel.caches.of(memories.namespace, counters)
    revision, used = cache.get("targets") or (None, [])
    if revision != counters.last_revision:
        used = memories.sql.prepared.column(_TARGETS_IN_USE)
        cache.put("targets", (counters.last_revision, used))
    captured = [
        name
        for name in used
        if name in registry.offers(kinds.TARGETS)
        and getattr(registry.get(kinds.TARGETS, name), "captured", False)
    ]
    return [name for name in used if name not in captured], captured


def merged(saved: Sequence[Hit], captured: Sequence[Hit]) -> list[Hit]:
    """Both lists in one. Each keeps its order, and each hit its own score."""
    notes, hits = deque(saved), list[Hit]()
    for place, hit in enumerate(captured):
        lead = _LEAD_OF_OTHERS if place else _LEAD_OF_BEST
        while notes and notes[0].score >= hit.score - lead * (len(hits) < _GUARDED_PLACES):
            hits.append(notes.popleft())
        hits.append(hit)
    return [*hits, *notes]
