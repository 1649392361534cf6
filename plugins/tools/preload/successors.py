"""Finds the later statements that must stand under the lines of a briefing."""

from __future__ import annotations

from collections.abc import Iterable

from hipocampo import Memories, Memory, times
from hipocampo.plugins.tools.preload.audience import Audience
from hipocampo.plugins.tools.preload.layout import Later
from hipocampo.plugins.tools.preload.wording import Wording
from hipocampo.services.later import CHANGES, MARKER

_OPENING = f"  {MARKER} later, may replace it: "
_MOST_NAMED = 4


class Successors:
    def __init__(self, memories: Memories, audience: Audience, wording: Wording) -> None:
        self._memories, self._audience, self._wording = memories, audience, wording
        self._finder = memories.kernel.registry.service(CHANGES)
        self.of: dict[str, list[Later]] = {}
        """What stands under each line that has been checked, by the line's id."""

    def check(self, memories: Iterable[Memory]) -> bool:
        """Look up those not yet checked, and return whether any of them has a later statement."""
        fresh = [each for each in memories if each.id not in self.of]
        found: dict[str, list[Memory]] = {each.id: [] for each in fresh}
        if self._finder and fresh:
            for contest in self._finder.later_than(self._memories, fresh):
                # What another project does replaces nothing here, unless it is about the user.
                if contest.earlier.memory_type == "profile" or self._audience.covers(contest.later):
                    found[contest.earlier.id].append(contest.later)
        self.of |= {memory_id: self._under(later) for memory_id, later in found.items()}
        return any(found.values())

    def _under(self, found: list[Memory]) -> list[Later]:
        """The likeliest and the latest statements are quoted, and a few others named."""
        if not found:
            return []
        zone = self._memories.zone
        likeliest = found[0]
        found.sort(key=lambda each: (times.order(each.time, zone), each.key), reverse=True)
        quoted = {each.id: each for each in (found[0], likeliest)}
        shown = [each for each in found if each.id in quoted or each in found[:_MOST_NAMED]]
        self._wording.prepare(shown)
        return [
            Later(
                each.id,
                _OPENING + self._wording.successor(each)
                if each.id in quoted and self._audience.may_quote(each)
                else None,
                f"{_OPENING}{self._wording.id(each)} {times.day_of(each.time, zone)}",
            )
            for each in shown
        ]
