"""Ties a summary's quotations to the later statements that may replace them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from hipocampo import Memories, Memory, labels, times
from hipocampo.plugins.checkpoint.summaries import Summary
from hipocampo.plugins.text.shortening import shorten
from hipocampo.services.later import CHANGES

_MOST = 2  # for each quotation
_LONGEST = 160


def with_later(memories: Memories, summaries: Sequence[Summary]) -> list[Summary]:
    """This is asked at each reading, since a later statement belongs to another checkpoint."""
    finder = memories.kernel.registry.service(CHANGES)
    ids = [memory_id for summary in summaries for memory_id, _ in summary.quotes]
    if not finder or not ids:
        return list(summaries)
    quoted = memories.catalogue.where("id = ANY(%(ids)s)", ids=ids)
    later: dict[str, dict[str, str]] = defaultdict(dict)
    for contest in finder.later_than(memories, quoted):
        if len(known := later[contest.earlier.id]) < _MOST:
            known[contest.later.id] = _described(memories, contest.later, contest.earlier)
    return [replace(summary, later=later) for summary in summaries]


def _described(memories: Memories, later: Memory, earlier: Memory) -> str:
    """Its date, and its words too unless it belongs to another project than the summary."""
    same = labels.key(later.project or "") == labels.key(earlier.project or "")
    day = times.day_of(later.time, memories.zone)
    return f"{day} {shorten(later.content, _LONGEST)}" if same else f"{day}"
