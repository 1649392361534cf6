"""Finds the later statements that must stand under the lines of a briefing."""

from __future__ import annotations

from collections.abc import Iterable

from hipocampo import Memories, Memory, times
from hipocampo.plugins.tools.preload.audience import Audience
from hipocampo.plugins.tools.preload.layout import Later
from hipocampo.plugins.tools.preload.wording import Wording
from hipocampo.services.later import CHANGES

MARKER = "  ↳ later, may replace it: "
_MOST_FOLLOWED = 2  # of the statements that may replace one memory
_MOST_STEPS = 4
_MOST_NAMED = 4


class Successors:
    def __init__(self, memories: Memories, audience: Audience, wording: Wording) -> None:
        self._memories, self._audience, self._wording = memories, audience, wording
        self._finder = memories.kernel.registry.service(CHANGES)
        self._direct: dict[str, list[Memory]] = {}
        self.of: dict[str, list[Later]] = {}
        """What stands under each line that has been checked, by the line's id."""

    def check(self, memories: Iterable[Memory]) -> bool:
        """Look up those not yet checked, and return whether any of them has a later statement."""
        fresh = [each for each in memories if each.id not in self.of]
        asking = fresh
        for _ in range(_MOST_STEPS):  # A later statement may itself have been replaced.
            asking = self._ask(asking)
        self.of |= {each.id: self._under(each) for each in fresh}
        return any(self.of[each.id] for each in fresh)

    def _ask(self, memories: list[Memory]) -> list[Memory]:
        unknown = {each.id: each for each in memories if each.id not in self._direct}
        self._direct |= {memory_id: [] for memory_id in unknown}
        if not self._finder or not unknown:
            return []
        for contest in self._finder.later_than(self._memories, list(unknown.values())):
            if len(known := self._direct[contest.earlier.id]) < _MOST_FOLLOWED:
                known.append(contest.later)
        return [later for memory_id in unknown for later in self._direct[memory_id]]

    def _under(self, memory: Memory) -> list[Later]:
        """The likeliest and the latest statements are quoted, and a few others named."""
        found = list(self._direct[memory.id])
        for each in found:  # The list grows as it is read.
            seen = {memory.id, *(known.id for known in found)}
            found += [later for later in self._direct.get(each.id, []) if later.id not in seen]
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
                MARKER + self._wording.successor(each)
                if each.id in quoted and self._audience.may_quote(each)
                else None,
                f"{MARKER}{self._wording.id(each)} {times.day_of(each.time, zone)}",
            )
            for each in shown
        ]
