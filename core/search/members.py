"""The keys of the memories in a scope, in the forms that SQL and NumPy test quickly."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

_WIDEST = 2_000_000  # A bitmap is sent with each statement, so it spans at most this many keys.


class Members:
    """An immutable set of keys."""

    def __init__(self, keys: NDArray[np.int64]) -> None:
        self.keys = keys
        """In rising order, and each once."""

    @classmethod
    def unpacked(cls, packed: bytes) -> Members:
        """From keys that `int8send` wrote one after another."""
        keys = np.sort(np.frombuffer(packed, ">i8").astype(np.int64))
        return cls(keys[np.diff(keys, prepend=-1) > 0])

    def __len__(self) -> int:
        return len(self.keys)

    def among(self, keys: Sequence[int]) -> list[int]:
        if not len(self):
            return []
        near = self.keys.take(np.searchsorted(self.keys, keys), mode="clip").tolist()
        return [key for key, member in zip(keys, near, strict=True) if key == member]

    def revised(self, verdicts: Sequence[tuple[int, bool]]) -> Members:
        """These members, after each given key has joined or left. If none did, the same object."""
        given, inside = np.array(sorted(dict(verdicts).items()), np.int64).reshape(-1, 2).T
        first, after = (np.searchsorted(self.keys, given, side) for side in ("left", "right"))
        leaving, joining = first[(after > first) > inside], given[(after > first) < inside]
        if not len(leaving) and not len(joining):
            return self
        keys = np.delete(self.keys, leaving)
        return Members(np.insert(keys, np.searchsorted(keys, joining), joining))

    @cached_property
    def literal(self) -> str:
        """As PostgreSQL writes an array, which is quicker to send than a list."""
        return f"{{{','.join(map(str, self.keys.tolist()))}}}"

    @cached_property
    def bitmap(self) -> dict[str, Any]:
        """The parameters of `in_bitmap`, or none if the keys lie too far apart."""
        first, last = (int(self.keys[0]), int(self.keys[-1])) if len(self) else (1, 0)
        if last - first >= _WIDEST:
            return {}
        bits = np.zeros(last - first + 1, np.bool_)
        bits[self.keys - first] = True
        packed = np.packbits(bits, bitorder="little").tobytes()
        return {"filter_first": first, "filter_last": last, "filter_bits": packed}

    @staticmethod
    def in_bitmap(key: str) -> str:
        """SQL that holds where the column `key` is a member."""
        return f"""CASE WHEN {key} BETWEEN %(filter_first)s::bigint AND %(filter_last)s::bigint
                        THEN get_bit(%(filter_bits)s::bytea, {key} - %(filter_first)s::bigint) = 1
                        ELSE false END"""
