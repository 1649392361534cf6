"""Refuses a change to memories that are no longer as the user saw them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from hipocampo import InvalidInput, Memories, Operation, Writer

T = TypeVar("T")


@dataclass(kw_only=True)
class SeenMemories(Memories):
    """The memories of one request. The check holds the write's lock, so it suits every tool."""

    seen: dict[str, int]
    """The version that the page showed of each memory, by id."""
    _operations: list[Operation] = field(default_factory=list)

    def write(
        self, work: Callable[[Writer], T], operation: Operation, notices: list[str] | None = None
    ) -> T:
        # Once this request has changed something, the versions differ for a good reason.
        begun = any(each.id for each in self._operations)
        self._operations.append(operation)

        def checked(writer: Writer) -> T:
            found = writer.catalogue.where("id = ANY(%(ids)s)", ids=list(self.seen))
            if {each.id: each.version for each in found} != self.seen:
                raise InvalidInput("A memory has changed since it was shown. Nothing was done.")
            return work(writer)

        return super().write(work if begun or not self.seen else checked, operation, notices)
