"""Some passages with their vectors, as arrays."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]
Numbers = NDArray[np.int64]


class Rows(NamedTuple):
    keys: Numbers
    passages: Numbers
    lengths: Numbers
    """Of their texts, in bytes."""
    vectors: Vector

    @classmethod
    def of(cls, numbers: Numbers, vectors: Vector) -> Rows:
        """`numbers` has the key, the id and the length of each passage in turn."""
        keys, passages, lengths = numbers.reshape(-1, 3).T
        return cls(keys, passages, lengths, vectors)

    @classmethod
    def unpacked(cls, numbers: bytes | None, vectors: bytes | None) -> Rows:
        """From PostgreSQL's binary forms. That of a vector opens with its width and two zeros."""
        width = int.from_bytes((vectors or b"")[:2])
        halves = np.frombuffer(vectors or b"", ">f2").reshape(-1, width + 2)[:, 2:]
        wholes = np.frombuffer(numbers or b"", ">i8")
        return cls.of(wholes.astype(np.int64), halves.astype(np.float32))

    def take(self, chosen: NDArray[Any]) -> Rows:
        return Rows._make(column[chosen] for column in self)

    def joined(self, other: Rows) -> Rows:
        if not len(self.keys) or not len(other.keys):  # The vectors of no rows have no width.
            return self if len(self.keys) else other
        pairs: Iterable[Any] = zip(self, other, strict=True)
        return Rows._make(np.concatenate(pair) for pair in pairs)

    def cosines(self, vector: Vector) -> Vector:
        # The @ operator would start BLAS threads that busy-wait, and vecdot does not.
        return np.vecdot(self.vectors, vector) if len(self.keys) else np.empty(0, np.float32)

    def nearest_first(self, vector: Vector, count: int | None = None) -> Rows:
        """In a tie, the passage that was saved last goes first."""
        return self.take(np.lexsort((-self.passages, -self.cosines(vector)))[:count])
