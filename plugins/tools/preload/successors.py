"""Finds the later statements that stand under the lines of a briefing, or take their places."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta

from hipocampo import Memories, Memory, times
from hipocampo.plugins.tools.preload.audience import Audience
from hipocampo.plugins.tools.preload.layout import Later, Line
from hipocampo.plugins.tools.preload.wording import Wording, flat
from hipocampo.services.conversations import TARGET
from hipocampo.services.later import CHANGES, MARKER, Contest

_OPENING = f"  {MARKER} later, may replace it: "
_VERY_LIKELY = 0.85
_LIKELY = 0.5
_DOUBTFUL_LENGTH = 90


class Successors:
    def __init__(
        self, memories: Memories, audience: Audience, wording: Wording, lines: Sequence[Memory]
    ) -> None:
        self._zone, self._audience, self._wording = memories.zone, audience, wording
        found: dict[str, list[Contest]] = {each.id: [] for each in lines}
        finder = memories.kernel.registry.service(CHANGES)
        for contest in finder.later_than(memories, lines) if finder and lines else []:
            if self._counts(contest):
                found[contest.earlier.id].append(contest)
        wording.prepare(each.later for contests in found.values() for each in contests)

        self.heirs: dict[str, Line] = {}
        """The line that very likely replaces another, by the id of that other."""
        for id, contests in list(found.items()):
            if heir := self._heir(contests):
                self.heirs[id] = Line(heir.id, wording.successor(heir), heir)
                # A line's contests include what may replace its successors.
                onward = [each for each in contests if self._time(each.later) > self._time(heir)]
                found.setdefault(heir.id, onward)
        self._found = found
        self.of = {id: self._under(contests) for id, contests in found.items()}
        """What stands under each line, by the line's id."""

    def _counts(self, contest: Contest) -> bool:
        if self._audience.may_quote(contest.later):
            return True
        # What another project does replaces nothing here, unless it is about the user.
        applies = contest.earlier.memory_type == "profile" or self._audience.covers(contest.later)
        return applies and contest.likelihood >= _LIKELY

    def _heir(self, contests: list[Contest]) -> Memory | None:
        """Captured text is only evidence, so it never takes the place of a note."""
        sure = [each.later for each in contests if each.likelihood >= _VERY_LIKELY]
        last = max(sure, key=self._time, default=None)
        return last if last and last.target != TARGET and self._audience.may_quote(last) else None

    def _under(self, contests: list[Contest]) -> list[Later]:
        """The likeliest statement, and the last likely one after it, which may end the chain."""
        if not contests:
            return []
        first = max(contests, key=lambda each: (each.likelihood, self._time(each.later)))
        onward = self._found.get(first.later.id, []) if first.likelihood >= _LIKELY else []
        likely = [each for each in contests + onward if each.likelihood >= _LIKELY]
        last = max([first, *likely], key=lambda each: self._time(each.later))
        return [self._later(each) for each in ([first] if last is first else [first, last])]

    def _later(self, contest: Contest) -> Later:
        later, doubtful = contest.later, contest.likelihood < _LIKELY
        if not self._audience.may_quote(later):
            day = times.day_of(later.time, self._zone)
            text = f"{self._wording.id(later)} {day} (said outside this project; open it to check)"
        elif contest.item:
            text = f"{self._wording.start(later)}…{flat(contest.item)}…"
        elif doubtful and not later.pinned:
            text = self._wording.note(later, _DOUBTFUL_LENGTH / self._wording.limit)
        else:
            text = self._wording.successor(later)
        return Later(later.id, _OPENING + text, doubtful, _OPENING + self._wording.id(later))

    def _time(self, memory: Memory) -> tuple[timedelta, bool, int]:
        return (*times.order(memory.time, self._zone), memory.key)
