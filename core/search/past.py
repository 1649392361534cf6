"""What a search about an earlier time needs to know of superseded memories."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

from hipocampo.core.memory import times
from hipocampo.core.memory.model import Memory, Passage
from hipocampo.core.memory.passages import split
from hipocampo.core.memory.succession import Succession
from hipocampo.core.search.results import Hit

if TYPE_CHECKING:
    from hipocampo.core.search.state import Candidate, Search

# These bounds are a day too wide, since a day begins at another instant in each zone.
_MAY_HAVE_HELD = """
    SELECT m.key FROM hipocampo.memories m
    LEFT JOIN hipocampo.memories s ON s.namespace = m.namespace AND s.id = m.replaced_by
    WHERE m.namespace = %(namespace)s AND m.status = 'retired'
      AND CASE WHEN s.key < m.key AND s.time < m.time THEN m.changed_at
               ELSE coalesce(s.time, m.ended_at, m.changed_at)
          END > %(start)s::timestamptz - interval '1 day'
      AND (m.time < %(end)s::timestamptz + interval '1 day' OR m.merged <> '{}'
           OR m.time >= least(s.time, m.ended_at))
      AND m.target = ANY(%(targets)s)"""
_ANY_SUPERSEDED = """
    SELECT m.key FROM hipocampo.memories m
    JOIN hipocampo.memories s ON s.namespace = m.namespace AND s.id = m.replaced_by
    WHERE m.namespace = %(namespace)s AND m.status = 'retired'
      AND m.key <> ALL(%(held)s::bigint[]) AND ARRAY[m.target, s.target] && %(targets)s::text[]
    LIMIT 1"""
_ALL_SUPERSEDED = """
    SELECT key, time, coalesce(ended_at, changed_at) AS until, replaced_by FROM hipocampo.memories
    WHERE namespace = %(namespace)s AND status = 'retired' AND target = ANY(%(targets)s)"""
_FROM_MEMORY = (
    *("key", "id", "target", "memory_type", "code", "categories", "project", "session_id"),
    *("pinned", "time", "status", "version"),
)
_LEADERS = 10
_WEAK = 30.0
_UNSURE = 65.0
_MOST_LATER = 3
_STEP = 0.001  # This much evidence puts one candidate just above another.
_DEMOTION = 0.7  # the share of its evidence that a memory loses if it did not hold yet


class Period(NamedTuple):
    """An earlier time that a search asks about. Both ends are inside it."""

    first: datetime
    last: datetime


class Span(NamedTuple):
    """When a superseded memory held."""

    time: datetime
    until: datetime
    replaced_by: str | None


class Past:
    """The earlier time that one search asks about, and the superseded memories that held then."""

    def __init__(self, search: Search) -> None:
        self._search: Search = weakref.proxy(search)  # The search holds this.
        self._zone = search.memories.zone
        self._loaded: Period | None = None
        self._held: dict[int, Span] = {}
        self._all: dict[int, Span] | None = None
        self._premature: dict[int, list[int]] = {}
        self._chains: dict[int, dict[int, Span]] = {}
        self._memories: dict[int, Memory] = {}
        self._ids: dict[tuple[int, str, int], int] = {}
        self.listed: Period | None = None
        """The bounds of a listing, which has no `Search.period`."""
        self.passages: dict[int, Passage] = {}
        """The passages that `admit` was given, by id."""

    @property
    def period(self) -> Period | None:
        """The instant `as_of`, or else a period that the query names and that is over."""
        if as_of := self._search.request.as_of:
            return Period(as_of, as_of)
        named, period = self._search.period, self.listed
        if named:
            period = Period(named.start, times.just_before(named.end))
        return period if period and period.last < datetime.now(UTC) else None

    @property
    def held(self) -> dict[int, Span]:
        """The superseded memories that held in the period and meet the filters, by key."""
        if self._all is not None:
            return self._all
        if (period := self.period) != self._loaded:
            self._held, self._premature, self._chains, self._loaded = {}, {}, {}, period
            if period:
                self._load(period)
        return self._held

    @property
    def premature(self) -> list[int]:
        """The keys of the memories from after a named period, whose predecessors held in it."""
        return list(self._premature) if self.held else []

    def has_others(self) -> bool:
        """Whether any superseded memory outside `held` may lead to one in the searched targets."""
        search = self._search
        if search.counters.last_key == search.counters.live_memories:
            return False
        targets = search.request.targets or self._targets()
        return bool(search.sql.prepared.all(_ANY_SUPERSEDED, held=list(self.held), targets=targets))

    def include_all(self) -> None:
        """Put every superseded memory in `held`, for a search whose hits are not to be shown."""
        rows = self._search.sql.prepared.all(_ALL_SUPERSEDED, targets=self._targets())
        self._all = {row.key: Span(*row[1:]) for row in rows}

    def in_place_of(self, key: int) -> tuple[str, list[int]]:
        """A superseded memory's id, and the keys of those in its chain that hold, or held then."""
        period = self.period
        succession = Succession(self._search.sql, [key], predecessors=period is not None)
        if key not in succession.rows:  # Another process has erased it.
            return "", []
        return succession.rows[key].id, [
            row.key
            for row in (*succession.after(key), *succession.before(key))
            if row.key in self.held
            or (row.status == "live" and (not period or self._start(row.time) <= period.last))
        ]

    def admit(self, key: int, field: str, start: int, text: str) -> Passage:
        """Give a passage of a memory in `held` an id, by which this search can weigh and show it.

        These ids are negative, since the table `passages` holds only those of live memories.
        """
        id = self._ids.setdefault((key, field, start), -len(self._ids) - 1)
        return self.passages.setdefault(id, Passage(id, key, field, start, text))

    def describe(self, candidates: Sequence[Candidate]) -> dict[int, Hit]:
        """A hit, still without its score, for each of these candidates that is in `held`."""
        held = self.held
        candidates = [each for each in candidates if each.key in held]
        if unread := [each.key for each in candidates if each.key not in self._memories]:
            self._memories |= self._search.memories.read(lambda stored: stored.by_keys(unread))
        return {
            each.key: _hit(memory, held[each.key], each, self.passages.get(each.passage))
            for each in candidates
            if (memory := self._memories.get(each.key)) and memory.status == "retired"
        }

    def as_dated_then(self, hits: list[Hit]) -> list[Hit]:
        """A memory that is found through an earlier duplicate takes that duplicate's date."""
        as_of = self._search.request.as_of
        if not as_of or not (later := [hit.id for hit in hits if self._start(hit.time) > as_of]):
            return hits
        condition, params = times.sql_bound("time", "<=", "as_of", as_of)
        dates = dict(
            self._search.sql.all(
                f"""SELECT replaced_by, max(time) FROM hipocampo.memories
                    WHERE namespace = %(namespace)s AND replaced_by = ANY(%(ids)s)
                      AND status = 'merged' AND {condition} GROUP BY replaced_by""",
                ids=later,
                **params,
            )
        )
        return [
            replace(hit, time=dates[hit.id], stated_at=dates[hit.id]) if hit.id in dates else hit
            for hit in hits
        ]

    def later_than(self, hit: Hit) -> list[int]:
        """The keys of later memories of a hit's chain that held beside it then, latest first.

        That happens when one successor retires several, which may be rivals or complements.
        """
        if not self.held or not (period := self.period):
            return []
        start, end = self._start(hit.time), hit.held_until and self._start(hit.held_until)
        later = [
            (since, key)
            for key, span in self._chains.get(hit.key, {}).items()
            if start < (since := self._start(span.time)) <= period.last
            and since < self._start(span.until)
            and (end is None or since < end)
        ]
        return [key for _, key in sorted(later, reverse=True)[:_MOST_LATER]]

    def put_later_first(self) -> None:
        """Of the memories of one chain that held at the same time, put the later above."""
        search = self._search
        if not self.held:
            return
        search.phase, leaders = "past", search.describe(search.best(_LEADERS))
        for hit in sorted(leaders, key=lambda hit: self._start(hit.time)):
            earlier = search.candidates[hit.key]
            for key in reversed(self.later_than(hit)):
                search.add(key, 0.0)
                if (later := search.candidates[key]).score <= earlier.score:
                    search.add(key, earlier.score + _STEP - later.score)
                    later.match_like(earlier)
                    later.ceiling = min(earlier.ceiling, _UNSURE)
                    if search.best(1)[0] is later:
                        search.confidence = min(search.confidence, later.ceiling)
                earlier = later

    def put_successors_back(self) -> None:
        """Make a memory weak if its own predecessor still held then, and give that one its place.

        Other later memories stay as they are, since a note from October may tell of March.
        """
        search, held = self._search, self.held
        if not (premature := self._premature.keys() & search.candidates.keys()):
            return
        search.phase, leaders = "past", [each.key for each in search.best(_LEADERS)]
        for key in premature:
            successor = search.candidates[key]
            for earlier in held.keys() & self._premature[key] if key in leaders else ():
                search.add(earlier, 0.0)
                if (found := search.candidates[earlier]).score < successor.score:
                    search.add(earlier, successor.score - found.score)
                    found.match_like(successor)
                    found.ceiling = min(found.ceiling, successor.ceiling, _UNSURE)
            search.add(key, -_DEMOTION * abs(successor.score) - 1e-6)
            successor.ceiling = min(successor.ceiling, _WEAK)
        if leaders[0] in premature:
            search.confidence = min(search.confidence, search.best(1)[0].ceiling)
            if search.scorer:
                search.confidence = search.scorer.confidence(search)

    def _start(self, time: datetime) -> datetime:
        return times.local(time, self._zone)

    def _targets(self) -> list[str]:
        return list(self._search.memories.kernel.registry.offers("targets"))  # Only they have text.

    def _load(self, period: Period) -> None:
        search, (first, last) = self._search, period
        targets = self._targets()
        if not (keys := search.sql.column(_MAY_HAVE_HELD, start=first, end=last, targets=targets)):
            return
        succession, spans = Succession(search.sql, keys), {}
        copied = self._first_copies(keys)
        for key in keys:
            # Another process may have restored or erased it in the meantime.
            if not (row := succession.rows.get(key)) or not (until := succession.until(key)):
                continue
            start = self._start(min(row.time, copied.get(key, row.time)))
            # If its successor is dated earlier than it, nobody knows since when it had held.
            if self._start(until) > first and (start <= last or start >= self._start(until)):
                spans[key] = Span(row.time, until, succession.successor(key))
        self._held = {key: spans[key] for key in search.scope.superseded(list(spans))}
        for key, span in self._held.items():
            end = [key, *(row.key for row in succession.after(key))][-1]
            self._chains[key] = self._chains.setdefault(end, {})
            self._chains[key][key] = span
        for key, span in spans.items() if not search.request.as_of else ():
            for row in succession.after(key) if self._start(span.until) > last else ():
                if self._start(row.time) > last:
                    self._premature.setdefault(row.key, []).append(key)

    def _first_copies(self, keys: list[int]) -> dict[int, datetime]:
        """The time of the earliest duplicate of each of these memories that has absorbed any."""
        return dict(
            self._search.sql.all(
                """SELECT m.key, min(copy.time) FROM hipocampo.memories m
                   JOIN hipocampo.memories copy
                     ON copy.namespace = m.namespace AND copy.id = ANY(m.merged)
                   WHERE m.namespace = %(namespace)s AND m.key = ANY(%(keys)s::bigint[])
                     AND m.merged <> '{}' GROUP BY m.key""",
                keys=keys,
            )
        )


def _hit(memory: Memory, span: Span, candidate: Candidate, passage: Passage | None) -> Hit:
    _, opening = next(split(memory.content))
    return Hit(
        **{name: getattr(memory, name) for name in _FROM_MEMORY},
        stated_at=memory.happened_at or memory.mentioned_at,
        content=passage.text if passage and passage.field == "content" else opening,
        partial=opening != memory.content,
        attachment=(passage.field, passage.text)
        if passage and passage.field != "content"
        else None,
        score=0.0,
        evidence=candidate.evidence,
        attached=list(memory.attachments),
        replaced_by=span.replaced_by,
        held_until=span.until,
        found_through=candidate.found_through,
    )
