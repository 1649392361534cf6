"""Reads the stored pairs that are still open, and offers them to other plugins."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from hipocampo import Memories, Memory, Unavailable, labels
from hipocampo.plugins.search.later.scanning import scan_queue
from hipocampo.plugins.search.later.thresholds import LIKELY, PLAUSIBLE
from hipocampo.services.conversations import TARGET
from hipocampo.services.later import Contest

STATED = "least({0}.happened_at, {0}.mentioned_at)"
"""SQL for when a memory was stated. That of an appointment is when it was made, not when it is."""

_CATCH_UP_SECONDS = 0.15
_SECONDS_IN_A_SERVER = 0.03  # There a hook may be waiting, and the job does the rest.
_LONGEST_CHAIN = 8

# A memory's project, date and marks can change without new passages, so they are checked here.
# A day and an instant are ordered by the zone, which the day of leeway leaves to the scan.
# OFFSET keeps each memory a lookup; on a fresh table the planner would join all with all.
_OPEN = f"""
    FROM hipocampo.later_pairs pair
    JOIN hipocampo.passages pa ON pa.namespace = pair.namespace AND pa.id = pair.earlier
    CROSS JOIN LATERAL (SELECT * FROM hipocampo.memories
                        WHERE namespace = %(namespace)s AND key = pa.key OFFSET 0) a
    CROSS JOIN LATERAL (SELECT * FROM hipocampo.memories
                        WHERE namespace = %(namespace)s AND key = pair.later OFFSET 0) b
    WHERE pair.namespace = %(namespace)s AND pair.likelihood >= %(least)s
      AND b.status = 'live' AND a.key <> b.key
      AND NOT (a.distinct_from && (b.merged || b.id) OR b.distinct_from && (a.merged || a.id))
      AND coalesce(hipocampo.label_key(a.project) = hipocampo.label_key(b.project), true)
      AND {STATED.format("a")} < {STATED.format("b")} + interval '1 day'"""

# A conversation with no project may be a private chat, and so is no part of any project.
_IN_PROJECT = f"""{labels.same("coalesce(a.project, b.project)", "project")}
    AND (a.project IS NOT NULL OR a.target <> '{TARGET}')
    AND (b.project IS NOT NULL OR b.target <> '{TARGET}')"""


class Tie(NamedTuple):
    """The keys of two memories, and the passage of the later one that may replace the earlier."""

    earlier: int
    later: int
    passage: int
    likelihood: float
    item: str = ""
    """If that passage is a list, the item that matters."""


_NONE = Tie(0, 0, 0, 0.0)


def ties_of(memories: Memories, side: str, keys: Sequence[int], least: float) -> list[Tie]:
    """The open pairs whose "earlier" or "later" memory is one of these, the likeliest first."""
    column = {"earlier": "pa.key", "later": "pair.later"}[side]
    rows = memories.sql.prepared.all(
        f"""SELECT a.key AS earlier, b.key AS later, pair.passage, pair.likelihood, pair.item
            {_OPEN} AND {column} = ANY(%(keys)s::bigint[])""",
        keys=list(keys),
        least=least,
    )
    return likeliest([Tie(*row) for row in rows])


def likeliest(ties: Sequence[Tie]) -> list[Tie]:
    """One tie for each pair of memories, the likeliest first."""
    best: dict[tuple[int, int], Tie] = {}
    for tie in sorted(ties, key=lambda each: -each.likelihood):
        best.setdefault((tie.earlier, tie.later), tie)
    return list(best.values())


def with_successors(memories: Memories, ties: Sequence[Tie]) -> list[Tie]:
    """Add what is likely to replace each later statement in turn, since it is then outdated too."""
    found, fresh = {tie[:2]: tie for tie in ties}, [t for t in ties if t.likelihood >= PLAUSIBLE]
    for _ in range(_LONGEST_CHAIN):
        onward = ties_of(memories, "earlier", [tie.later for tie in fresh], LIKELY) if fresh else []
        further = [
            step._replace(earlier=tie.earlier, likelihood=tie.likelihood * step.likelihood)
            for tie in fresh
            for step in onward
            if step.earlier == tie.later
        ]
        further = [t for t in further if t.likelihood > found.get(t[:2], _NONE).likelihood]
        if not further:
            break
        ends = memories.catalogue.by_keys({key for tie in further for key in tie[:2]})
        fresh = [
            tie
            for tie in likeliest(further)
            if tie.earlier != tie.later
            and tie.likelihood >= PLAUSIBLE
            and ends.keys() >= set(tie[:2])
            and not ends[tie.earlier].is_distinct_from(ends[tie.later])
        ]
        found |= {tie[:2]: tie for tie in fresh}
    return likeliest(list(found.values()))


class StoredChanges:
    def later_than(self, memories: Memories, earlier: Sequence[Memory]) -> list[Contest]:
        ties = self._ties(memories, "earlier", earlier)
        return _contests(memories, with_successors(memories, ties))

    def earlier_than(self, memories: Memories, later: Sequence[Memory]) -> list[Contest]:
        return _contests(memories, self._ties(memories, "later", later))

    def contested(
        self, memories: Memories, count: int, project: str | None = None, offset: int = 0
    ) -> list[Contest]:
        return self.page(memories, count, project, offset)[0]

    def page(
        self, memories: Memories, count: int, project: str | None, offset: int
    ) -> tuple[list[Contest], int]:
        """Some of the contested pairs, and how many there are in all."""
        with suppress(Unavailable):
            scan_queue(memories, _CATCH_UP_SECONDS)
        in_project = _IN_PROJECT if project else "true"
        rows: list[Any] = memories.sql.all(
            f"""SELECT a.key AS earlier, b.key AS later, max(pair.passage) AS passage,
                       max(pair.likelihood) AS likelihood, max(pair.item) AS item,
                       count(*) OVER () AS total
                {_OPEN} AND {in_project} GROUP BY a.key, b.key
                ORDER BY 4 DESC, 2 DESC, 1 LIMIT %(count)s OFFSET %(offset)s""",
            least=PLAUSIBLE,
            project=project,
            count=count,
            offset=offset,
        )
        return _contests(memories, [Tie(*row[:5]) for row in rows]), rows[0].total if rows else 0

    def _ties(self, memories: Memories, side: str, of: Sequence[Memory]) -> list[Tie]:
        keys = [memory.key for memory in of]
        seconds = _SECONDS_IN_A_SERVER if memories.kernel.serving else _CATCH_UP_SECONDS
        with suppress(Unavailable):
            scan_queue(memories, seconds, keys=keys)
        return ties_of(memories, side, keys, PLAUSIBLE)


def _contests(memories: Memories, ties: Sequence[Tie]) -> list[Contest]:
    loaded = memories.catalogue.by_keys({key for tie in ties for key in tie[:2]}) if ties else {}
    return [
        Contest(loaded[tie.earlier], loaded[tie.later], tie.likelihood, tie.item)
        for tie in ties
        if tie.earlier in loaded and tie.later in loaded
    ]
