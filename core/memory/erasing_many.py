"""Erases many memories, such as a whole project, in turns between which others may write."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from hipocampo.core.memory import erasing
from hipocampo.core.memory.catalogue import Catalogue
from hipocampo.core.memory.model import Operation
from hipocampo.core.memory.writer import Writer

if TYPE_CHECKING:
    from hipocampo.core.memory.memories import Memories

_MERGED = """SELECT key FROM hipocampo.memories
             WHERE namespace = %(namespace)s AND key = ANY(%(keys)s) AND status = 'merged'"""


@dataclass(frozen=True)
class BulkErasure:
    """What erasing some memories removes and leaves. It holds keys, since they may be many."""

    going: list[int]
    """The chosen memories, with their duplicates."""
    superseded: list[int]
    """The other memories that they replaced, which go on request."""
    derived: list[int]
    """The other memories that were drawn from any of these. They stay."""
    digest: str
    """A hash that changes whenever what would be erased does."""

    @classmethod
    def plan(cls, catalogue: Catalogue, keys: Sequence[int]) -> BulkErasure:
        """Plan to erase the memories with these keys."""
        seen, states = set(keys), hashlib.sha256()
        going, superseded, derived = list[int](), list[int](), set[int]()
        for turn in _turns(sorted(seen)):
            own = catalogue.where("key = ANY(%(keys)s) ORDER BY key", keys=turn)
            copies, replaced = erasing.relatives(catalogue, own, seen)
            going += [each.key for each in (*own, *copies)]
            superseded += [each.key for each in replaced]
            everyone = [*own, *copies, *replaced]
            derived.update(each.key for each in erasing.drawn_from(catalogue, everyone))
            states.update(str([(each.key, each.version) for each in everyone]).encode())
        return cls(going, superseded, sorted(derived - seen), states.hexdigest()[:16])

    def carry_out(
        self, memories: Memories, operation: Operation, superseded: bool = False
    ) -> list[str]:
        """Remove the memories for good, and return notices for the caller."""
        # A duplicate goes after the memory that holds it.
        merged = set(memories.sql.column(_MERGED, keys=self.going))
        keys = sorted(self.going, key=merged.__contains__) + self.superseded * superseded
        notices, done = list[str](), 0
        try:
            for turn in _turns(keys):
                memories.write(partial(_remove, turn), operation, notices)
                done += len(turn)
                memories.progress("Erasing", done, len(keys))
        finally:
            if done:
                memories.clear_traces(notices)
        return list(dict.fromkeys(notices))


def _remove(keys: list[int], writer: Writer) -> None:
    erasing.remove(writer, keys)


def _turns(keys: Sequence[int]) -> Iterator[list[int]]:
    for start in range(0, len(keys), erasing.AT_ONCE):
        yield list(keys[start : start + erasing.AT_ONCE])
