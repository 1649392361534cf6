"""Finds a search's nearest passages: in memory if its scope fits there, or else in PostgreSQL.

Each search copies a portion of its scope's vectors into the process, until all are there. Before
they are used, the memories that any process has changed since are dropped and read again.
"""

from __future__ import annotations

import math
import threading
import time
import weakref
from collections.abc import Callable, Sequence

import numpy as np

from hipocampo import Scope, Search
from hipocampo.plugins.search.vector.resident import Resident
from hipocampo.plugins.search.vector.rows import Numbers, Rows, Vector
from hipocampo.plugins.search.vector.store import Vectors, VectorSet

LARGEST_SCOPE = 40_000_000  # bytes of vectors; HNSW is quicker than a scan of more
LARGEST_COPY = 48_000_000  # bytes of vectors, for all the scopes of one namespace
PORTION = 2000  # vectors
_MOST_BEHIND = 500  # With more passages awaiting their vectors, the copy would change too often.
_MOST_REVISIONS = 2000  # After more changes than this, starting again is as quick.
_BETWEEN_EVICTIONS = 60.0  # seconds, so that large scopes do not keep pushing each other out
_SPARE = 1.1
_LARGEST_MOVED = 8_000_000  # bytes; moving a copy to a larger array doubles it for a moment

_CHANGED = """
    SELECT key FROM hipocampo.memories WHERE namespace = %(namespace)s AND revision > %(revision)s
    UNION ALL
    SELECT key FROM hipocampo.vectors v WHERE {} AND passage > %(through)s"""


class _Copy:
    """A namespace's resident vectors, and the state of the database that they reflect."""

    def __init__(self, width: int, revision: int, through: int) -> None:
        self.lock = threading.Lock()
        self.resident = Resident.empty(width)
        self.revision, self.through = revision, through
        self.evicted_at = -math.inf
        self.evicted: Callable[[], Vector | None] = lambda: None
        """Gives the array that was last dropped, for as long as a search still uses it."""
        self.latest: list[tuple[Resident, Numbers, Numbers]] = []
        """For the last two scopes: a resident that covered it, its keys, and its rows there."""


class Finder:
    def __init__(self, search: Search, vectors: Vectors, state: VectorSet) -> None:
        self._search: Search = weakref.proxy(search)  # The search holds this.
        self._counters = search.counters
        self._vectors, self._state = vectors, state
        self._row = 4 * state.dimensions  # bytes
        found = self._resident_scope()
        self._resident = found[0] if found else None
        self._places = found[1] if found else None

    def nearest(self, vector: Vector, count: int, scope: Scope) -> Rows:
        """The closest passages, best first. `scope` is that of the search, or a part of it."""
        resident, places = self._resident, self._places
        if resident is not None and scope is not self._search.scope:
            places = None
            if scope.members is not None and not len(resident.lacking(scope.members.keys)):
                places = resident.places_of(scope.members.keys)
        if resident is not None and places is not None:
            return resident.nearest(vector, count, places, self._search.memories.kernel.jobs)
        return self._vectors.nearest_vectors(vector, count, self._counters.live_passages, scope)

    def of_passages(self, passages: Sequence[int]) -> Rows:
        """Those of these passages that have a vector."""
        held = (self._resident or Resident.empty(0)).of_passages(np.array(passages, np.int64))
        rest = set(passages).difference(held.passages.tolist())
        return held.joined(self._vectors.of_passages(list(rest))) if rest else held

    def _resident_scope(self) -> tuple[Resident, Numbers] | None:
        """A resident that has all the vectors in the search's scope, and their places in it."""
        search, counters, state = self._search, self._counters, self._state
        if counters.last_passage - state.through > _MOST_BEHIND:
            return None
        if not search.scope.filtered and counters.live_passages * self._row > LARGEST_SCOPE:
            return None
        name = "vectors", self._vectors.model, state.dimensions
        copy: _Copy | None = search.cache.get(name)
        if copy is None or counters.last_revision - copy.revision > _MOST_REVISIONS:
            # Nothing is copied yet, since a command searches only once.
            search.cache.put(name, _Copy(state.dimensions, counters.last_revision, state.through))
            return None
        if (members := search.scope.members) is None:
            return None
        if self._passages_in(len(members)) * self._row > LARGEST_SCOPE:
            return None
        with copy.lock:
            before = copy.resident
            self._drop_changed(copy)
            places = self._cover(copy, members.keys)
            if copy.resident is not before:
                copy.latest = [each for each in copy.latest if each[0] is copy.resident]
                search.cache.resize(name, copy, copy.resident.size)
            return None if places is None else (copy.resident, places)

    def _drop_changed(self, copy: _Copy) -> None:
        counters = self._counters
        if copy.revision >= counters.last_revision and copy.through >= counters.last_passage:
            return
        if len(copy.resident.covered) and (
            changed := self._search.sql.column(
                _CHANGED.format(self._vectors.rows), revision=copy.revision, through=copy.through
            )
        ):
            copy.resident = copy.resident.without(np.array(changed, np.int64))
        copy.revision = max(copy.revision, counters.last_revision)
        copy.through = self._state.through

    def _cover(self, copy: _Copy, keys: Numbers) -> Numbers | None:
        """Copy a portion of what is lacking. If that was all, return the places of these keys."""
        for resident, known, places in copy.latest:
            if resident is copy.resident and known is keys:
                return places
        if len(lacking := copy.resident.lacking(keys)):
            portion = lacking[:PORTION]
            expected = self._passages_in(len(lacking))
            if not self._make_room(copy, expected):
                return None
            rows = self._vectors.read(
                f"""v.key = ANY(%(keys)s::bigint[])
                    ORDER BY v.key FETCH FIRST {PORTION} ROWS WITH TIES""",
                keys=f"{{{','.join(map(str, portion.tolist()))}}}",
            )
            if len(rows.keys) >= PORTION:
                portion = portion[portion <= rows.keys.max()]
            if not self._make_room(copy, len(rows.keys)):
                return None
            copy.resident = copy.resident.extended(portion, rows)
            if len(portion) < len(lacking):
                return None
        places = copy.resident.places_of(keys)
        copy.latest = [*copy.latest[-1:], (copy.resident, keys, places)]
        return places

    def _make_room(self, copy: _Copy, more: int) -> bool:
        """Make room for more rows. A full copy is dropped, and later searches fill a new one."""
        resident, most = copy.resident, LARGEST_COPY // self._row
        if len(resident.rows.keys) + more <= len(resident.room):
            return True
        if copy.evicted() is not None:
            return False
        needed = int(np.count_nonzero(resident.rows.keys)) + more
        if len(resident.room) < most and needed <= most:
            # A large copy gets all of its room at once. What is not yet written takes no memory.
            count = round(needed * _SPARE) + 16
            is_small = count * self._row <= _LARGEST_MOVED
            copy.resident = resident.with_room_for(min(count, most) if is_small else most)
            return True
        if time.monotonic() - copy.evicted_at >= _BETWEEN_EVICTIONS:
            copy.evicted_at, copy.evicted = time.monotonic(), weakref.ref(resident.room)
            copy.resident = Resident.empty(self._state.dimensions)
        return False

    def _passages_in(self, memories: int) -> int:
        """About how many passages so many memories have."""
        return memories * self._counters.live_passages // max(self._counters.live_memories, 1)
