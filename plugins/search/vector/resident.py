"""The vectors of some memories of one namespace, held in this process for exact scans."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from hipocampo import Jobs
from hipocampo.plugins.search.vector.rows import Numbers, Rows, Vector

_GONE = 0  # This key marks a row whose memory has changed since it was read.
_SPARSE = 4  # If under one row in so many is wanted, copying those beats scanning them all.
_FOR_TWO = 4000  # With so many rows, a second thread is worth waking.


class Resident(NamedTuple):
    """It is immutable, so a thread can scan one while another makes the next."""

    rows: Rows
    room: Vector
    """The array that `rows.vectors` is the start of. Only the latest resident may add to it."""
    covered: Numbers
    """The memories of which it has every stored vector."""

    @classmethod
    def empty(cls, width: int) -> Resident:
        none, room = np.empty(0, np.int64), np.empty((0, width), np.float32)
        return cls(Rows(none, none, none, room), room, none)

    @property
    def size(self) -> int:
        """In bytes, without the room that is still unused."""
        return self.rows.vectors.nbytes + 5 * self.rows.keys.nbytes + self.covered.nbytes

    def lacking(self, keys: Numbers) -> Numbers:
        return keys[np.isin(keys, self.covered, assume_unique=True, invert=True)]

    def without(self, keys: Numbers) -> Resident:
        marked = np.where(np.isin(self.rows.keys, keys), _GONE, self.rows.keys)
        covered = self.covered[np.isin(self.covered, keys, invert=True)]
        return Resident(self.rows._replace(keys=marked), self.room, covered)

    def with_room_for(self, count: int) -> Resident:
        """A copy that has dropped the marked rows, and can hold `count` rows in all."""
        kept = np.flatnonzero(self.rows.keys != _GONE)
        room = np.empty((max(count, len(kept)), self.room.shape[1]), np.float32)
        vectors = np.take(self.rows.vectors, kept, axis=0, out=room[: len(kept)], mode="clip")
        keys, passages, lengths, _ = self.rows
        return Resident(
            Rows(keys[kept], passages[kept], lengths[kept], vectors), room, self.covered
        )

    def extended(self, keys: Numbers, new: Rows) -> Resident:
        """With these memories covered by these rows, for which there must be room."""
        start, end = len(self.rows.keys), len(self.rows.keys) + len(new.keys)
        if end > start:
            self.room[start:end] = new.vectors
        old = self.rows
        rows = Rows(
            np.append(old.keys, new.keys),
            np.append(old.passages, new.passages),
            np.append(old.lengths, new.lengths),
            self.room[:end],
        )
        return Resident(rows, self.room, np.append(self.covered, keys))

    def places_of(self, keys: Numbers) -> Numbers:
        """The rows of these memories, in rising order."""
        return np.flatnonzero(np.isin(self.rows.keys, keys))

    def of_passages(self, passages: Numbers) -> Rows:
        places = np.flatnonzero(np.isin(self.rows.passages, passages))
        return self.rows.take(places[self.rows.keys[places] != _GONE])

    def nearest(self, vector: Vector, count: int, places: Numbers, jobs: Jobs) -> Rows:
        """The closest of the rows in these places, best first."""
        if len(places) > count:
            first, end = places[0], places[-1] + 1
            # PostgreSQL has the query in half precision, and both must choose the same rows.
            rounded = vector.astype(np.float16).astype(np.float32)
            if len(places) * _SPARSE < end - first:
                cosines = np.vecdot(self.rows.vectors[places], rounded)
            else:
                cosines = _scan(self.rows.vectors[first:end], rounded, jobs)[places - first]
            near = np.flatnonzero(cosines >= np.partition(cosines, -count)[-count])
            order = np.lexsort((-self.rows.passages[places[near]], -cosines[near]))
            places = places[near[order[:count]]]
        return self.rows.take(places).nearest_first(vector)


def _scan(vectors: Vector, vector: Vector, jobs: Jobs) -> Vector:
    """The product of each row with the vector. One core cannot use all of the memory's speed."""
    if len(vectors) < _FOR_TWO:
        return np.asarray(np.vecdot(vectors, vector))
    middle = len(vectors) * 6 // 11  # The other thread starts a little later.
    rest = jobs.alongside(partial(np.vecdot, vectors[middle:], vector))
    return np.concatenate([np.vecdot(vectors[:middle], vector), rest()])
