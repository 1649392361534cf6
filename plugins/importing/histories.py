"""Finds the stored memory that an exported one is a copy of, and what the export adds to it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from hipocampo import Catalogue, Memory, Sql, Tombstones
from hipocampo.plugins.importing.entries import Entry
from hipocampo.plugins.importing.keeping_out import Erased


class Overlap(NamedTuple):
    stored: Memory
    shared: int
    """How many of the export's versions the store has."""
    keeps_relations: bool = False
    """True if the store has merged or marked the memory in a way that the export lacks."""


def state(memory: Memory) -> tuple[bytes, str]:
    return memory.fingerprint(), memory.status


class Histories:
    """A copy keeps the time when it was saved, whatever ids the stores have given it."""

    def __init__(
        self, sql: Sql, catalogue: Catalogue, entries: Sequence[Entry], erased: Erased
    ) -> None:
        self._stored: dict[datetime, list[Memory]] = defaultdict(list)
        self._versions: dict[int, Sequence[Memory]] = {}
        self._states: dict[int, list[tuple[bytes, str]]] = {}
        self._redacted = set[bytes]()
        self._updaters: dict[int, bytes] = {}
        if not (times := [each.versions[-1].saved_at for each in entries if each.versions]):
            return
        # An import may have given one round time to a great many memories.
        found = catalogue.where(
            """saved_at = ANY(%(times)s) AND (version > 1 OR saved_at = ANY(%(exact)s)
                   OR id = ANY(%(ids)s) OR fingerprint = ANY(%(prints)s)) ORDER BY key""",
            times=times,
            exact=[each for each in times if each.microsecond],
            ids=[each.id for each in entries],
            prints=[version.fingerprint() for each in entries for version in each.versions],
        )
        history = catalogue.history(each.key for each in found if each.version > 1)
        for memory in found:
            self._stored[memory.saved_at].append(memory)
            self._versions[memory.key] = erased.without_copies(
                [*history.get(memory.key, []), memory]
            )
        self._redacted = Tombstones(sql, Tombstones.REDACTED).among(e.identity() for e in found)
        self._states = {key: list(map(state, each)) for key, each in self._versions.items()}

    def overlap(self, entry: Entry, likely: Memory | None, claimed: set[str]) -> Overlap | None:
        """None if no stored memory has this history. The ids in `claimed` are other records'."""
        stored = self._stored.get(entry.versions[-1].saved_at, [])
        theirs, found = list(map(state, entry.versions)), []
        for memory in (each for each in stored if each.id not in claimed):
            ours = self._states[memory.key]
            is_likely = len(stored) == 1 or (likely is not None and likely.key == memory.key)
            # Masking rewrites versions, so only their times still match an earlier export's.
            if is_likely and memory.identity() in self._redacted:
                time: Callable[[Memory], object] = attrgetter("changed_at")
                times = (list(map(time, e)) for e in (self._versions[memory.key], entry.versions))
                found.append(_compare(memory, *times))
            found.append(_compare(memory, ours, theirs))
        for each in sorted(filter(None, found), key=lambda e: (-e.shared, e.stored != likely)):
            # Two records never continue one memory.
            is_present = each.shared == len(theirs)
            if (
                is_present
                or self._updaters.setdefault(each.stored.key, entry.digest) == entry.digest
            ):
                return each
        return None

    def rival(self, entry: Entry) -> Memory | None:
        """The live memory that began with the same save, if the histories have no overlap."""
        first, stored = state(entry.versions[0]), self._stored.get(entry.versions[-1].saved_at, [])
        live = (each for each in stored if each.status == "live" == entry.status)
        return next((e for e in live if e.version > 1 and self._states[e.key][0] == first), None)


def _compare(stored: Memory, ours: Sequence[object], theirs: Sequence[object]) -> Overlap | None:
    if _agree(ours, theirs):
        return Overlap(stored, min(len(ours), len(theirs)))
    # A version that only merged a duplicate, or marked another as distinct, parts no histories.
    own, other = _changes(ours), _changes(theirs)
    if _agree([ours[at] for at in own], [theirs[at] for at in other]):
        return Overlap(stored, [*other[len(own) :], len(theirs)][0], keeps_relations=True)
    return Overlap(stored, len(theirs)) if ours[-1] == theirs[-1] else None


def _agree(ours: Sequence[object], theirs: Sequence[object]) -> bool:
    return all(a == b for a, b in zip(ours, theirs, strict=False))


def _changes(states: Sequence[object]) -> list[int]:
    return [at for at, each in enumerate(states) if not at or each != states[at - 1]]
