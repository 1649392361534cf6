"""Works out what becomes of each arrival of a batch, given what is stored."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from hipocampo import Catalogue, Sql
from hipocampo.plugins.targets.conversations import removals, sightings
from hipocampo.plugins.targets.conversations.matching import (
    Arrival,
    Known,
    Match,
    best,
    has_better_answer,
)
from hipocampo.plugins.targets.conversations.sightings import Sighting
from hipocampo.services.conversations import ANSWER


class Plan:
    def __init__(
        self, sql: Sql, catalogue: Catalogue, arrivals: Sequence[Arrival], importing: bool = False
    ) -> None:
        """With `importing`, what only the undo of an import has removed is added again."""
        seen = [each.seen for each in arrivals]
        related = sightings.of_keys(sql, sightings.related_keys(sql, seen))
        self.stored = [
            Known(memory, related[key], memory)
            for key, memory in catalogue.by_keys(related).items()
        ]
        deleted = [k.memory.key for k in self.stored if k.memory and k.memory.status == "deleted"]
        self._undone = catalogue.left_by_an_undone_import(deleted) if importing else set()
        self.new: list[Known] = []
        self.outcomes = Counter[str]()
        self._kept_out = removals.reasons(sql, seen)
        self._index: dict[tuple[object, ...], dict[int, Known]] = defaultdict(dict)
        for known in self.stored:
            for each in known.sightings:
                self._file(known, each)

    def place_all(self, arrivals: Sequence[Arrival]) -> None:
        """The surest matches go first, so that a doubtful one cannot take their exchange."""
        for arrival in sorted(arrivals, key=lambda each: -self.find(each)[0]):
            self.outcomes[self._place(arrival)] += 1

    def find(self, arrival: Arrival) -> tuple[Match, Known | None]:
        candidates: dict[int, Known] = {}
        for handle in _handles(arrival.seen, looking=True):
            candidates |= self._index.get(handle, {})
        return best(arrival, candidates.values())

    def refusal(self, arrival: Arrival) -> str:
        return self._kept_out.get(arrival.seen, "")

    def _place(self, arrival: Arrival) -> str:
        match, known = self.find(arrival)
        if known and known.status == "deleted" and match > Match.WEAK:
            if not (known.memory and known.memory.key in self._undone):
                return "erased"
            known.draft = known.draft.replace(status="live", project=arrival.draft.project)
            self._complete(known, arrival, match)
            return "added"
        if (refusal := self.refusal(arrival)) and match < Match.SURE:
            return refusal
        if known is None:
            self.new.append(Known(arrival.draft, []))
            self._note(self.new[-1], arrival.seen)
            return "added"
        return "completed" if self._complete(known, arrival, match) else "present"

    def _complete(self, known: Known, arrival: Arrival, match: Match) -> bool:
        """Note the arrival, and return whether its answer was taken."""
        completes = known.status == "live" and has_better_answer(arrival, known)
        if completes:
            known.draft = known.draft.replace(attachments={ANSWER: arrival.answer})
        # A bare prompt that fits only weakly may be a new one, and must not claim this exchange.
        if arrival.answer or match > Match.WEAK or not arrival.seen.live:
            self._note(known, arrival.seen)
        return completes

    def _note(self, known: Known, seen: Sighting) -> None:
        if seen not in known.sightings:
            known.sightings.append(seen)
            known.fresh.append(seen)
            self._file(known, seen)

    def _file(self, known: Known, seen: Sighting) -> None:
        for handle in _handles(seen, looking=False):
            self._index[handle][id(known)] = known


def _handles(seen: Sighting, looking: bool) -> list[tuple[object, ...]]:
    """What two sightings of one exchange must share at least one of, besides their prompt."""
    details: list[tuple[object, ...]] = [("session", seen.session), ("answer", seen.answer)]
    details += [("message", seen.message)] if seen.message else []
    details += [("slot", slot) for slot in (seen.slots() if looking else seen.slots()[1:2])]
    return [(seen.prompt, *each) for each in details]
