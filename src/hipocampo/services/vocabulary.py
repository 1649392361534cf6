"""The words of a namespace, for phases that look for other terms than those typed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from hipocampo import Memories, Search, Service


class Wanted(NamedTuple):
    """A term to look for: how many passages have it, and its share of the query's weight."""

    passages: int
    share: float


class Holder(NamedTuple):
    """A passage that has a term, with the key of its memory."""

    key: int
    passage: int
    text: str


class QueryTerms(Protocol):
    """The terms of one search's query, weighed by their rarity in the namespace."""

    known: dict[str, Wanted]
    unknown: dict[str, float]
    """The share of each term that no passage has."""
    matched: bool
    """Whether a phase has already looked for the known terms."""

    def count(self, terms: Iterable[str]) -> dict[str, int]:
        """How many passages have each of these terms. Those that none has are left out."""

    def similar(self, terms: Sequence[str]) -> list[tuple[str, str, int]]:
        """Rows of a given term, a stored term that is spelt like it, and that one's passages."""

    def match(self, wanted: Mapping[str, Wanted]) -> None:
        """Give evidence to the passages that have these terms."""


class Vocabulary(Protocol):
    def terms_of(self, search: Search) -> QueryTerms:
        """The query's terms. Every phase of one search gets the same object."""

    def holders(
        self, memories: Memories, phrases: Mapping[str, Sequence[str]], most: int
    ) -> dict[str, list[Holder]]:
        """For each phrase, given with its terms, the passages that have its rarest term.

        A phrase is left out if only one passage has that term, or more than `most` do.
        """


VOCABULARY = Service[Vocabulary]("vocabulary")

AWAITING = "awaiting_vectors"
"""A key of `Search.traits`, which is set while some passages have no vector yet.

Its value is a function that returns those of some passages' ids that lack one. The search by
words then makes up for the evidence that the search by meaning could not give them.
"""
