"""Passages that lie near each other. A pair is judged by how far it stands out among them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hipocampo import Memories, times
from hipocampo.plugins.text.terms import terms

if TYPE_CHECKING:
    from numpy.typing import NDArray

STATED = "least({0}.happened_at, {0}.mentioned_at)"
"""SQL for when a memory was stated. That of an appointment is when it was made, not when it is."""

_CROWD = slice(2, 8)  # The nearest two may be other links of the same chain.
_SPARSE, _DENSE = 0.23, 1.1  # The crowd's similarity counts only between these.
_MARGIN = 0.5
_LOOSE, _CLOSE, _REPEAT = 0.8, 1.5, 2.3  # similarities
_BY_WORDS = 2.4  # This is the similarity of two passages without vectors that share every term.

_REMARKS = f"""
    SELECT p.id AS passage, p.text, m.* FROM hipocampo.passages p,
    LATERAL (SELECT key, id, hipocampo.label_key(project) AS project,
                    distinct_from || derived_from AS distinct_from,
                    {STATED.format("memories")} AS stated
             FROM hipocampo.memories WHERE namespace = %(namespace)s AND key = p.key LIMIT 1) m
    WHERE p.namespace = %(namespace)s AND p.id = ANY(%(ids)s::bigint[])"""


class Remark(NamedTuple):
    """A passage, with what matters of its memory."""

    passage: int
    text: str
    key: int
    order: tuple[tuple[timedelta, bool], int]
    """Sorts remarks by when they were stated."""
    id: str = ""
    project: str | None = None
    distinct_from: Sequence[str] = ()
    """The ids of the memories that hold beside it, among them those that it was made from."""


def read_remarks(memories: Memories, passages: Sequence[int]) -> list[Remark]:
    """Those of these passages that still exist, in the order given."""
    found = {
        row.passage: Remark(
            *row[:3],
            (times.order(row.stated, memories.zone), row.key),
            row.id,
            row.project,
            row.distinct_from,
        )  # type: ignore[call-arg]
        for row in memories.sql.prepared.all(_REMARKS, ids=list(passages))
    }
    return [found[each] for each in passages if each in found]


class Pool:
    def __init__(
        self, remarks: Iterable[Remark], vectors: Mapping[int, NDArray[np.float32]]
    ) -> None:
        """`vectors` are centred, by passage. Where one is missing, shared words stand in."""
        self.remarks = list(remarks)
        self._vectors = vectors
        self._rows: dict[int, dict[int, float]] = {}

    def nearest(self, remark: Remark) -> list[Remark]:
        """The remarks of other memories in a project that it may concern, nearest first."""
        row = self._row(remark)
        others = [each for each in self.remarks if each.passage in row]
        return sorted(others, key=lambda each: -row[each.passage])

    def settled(self, old: Remark, new: Remark) -> bool:
        """Whether somebody has said that both hold, of these memories or of repeats of them."""
        olds, news = ([e for e in self.remarks if e.text == each.text] for each in (old, new))
        return any(a.id in b.distinct_from or b.id in a.distinct_from for a in olds for b in news)

    def closeness(self, old: Remark, new: Remark, asked: frozenset[str]) -> dict[str, float]:
        to_old, to_new = self._row(old), self._row(new)
        similarity = to_old[new.passage]
        # A repeat of either says nothing against the pair.
        rest = [
            each
            for each in self.remarks
            if each.passage in to_old
            and each.passage in to_new
            and max(to_old[each.passage], to_new[each.passage]) < _REPEAT
        ]
        shared, others = _terms(old.text) & _terms(new.text), [_terms(e.text) for e in rest]
        own = shared.difference(*others)
        features = {
            "similarity": min(similarity, _CLOSE),
            "dissimilarity": max(_LOOSE - similarity, 0.0),
            "own_terms": min(len(own), 2.0),
            "own_terms_asked": float(bool(own & asked)),
            "rival_by_words": float(any(len(_terms(new.text) & e) > len(shared) for e in others)),
        }
        for side, row in (("earlier", to_old), ("later", to_new)):
            margin = similarity - max([_SPARSE, *(row[each.passage] for each in rest)])
            features[f"{side}_margin"] = min(max(margin, -_MARGIN), _MARGIN)
        crowd = sorted((to_new[each.passage] for each in rest), reverse=True)[_CROWD] or [_SPARSE]
        features["later_crowd"] = min(max(sum(crowd) / len(crowd), _SPARSE), _DENSE)
        return features

    def _row(self, one: Remark) -> dict[int, float]:
        if one.passage not in self._rows:
            self._rows[one.passage] = {
                other.passage: self._similarity(one, other)
                for other in self.remarks
                if other.key != one.key and len({one.project, other.project} - {None}) < 2
            }
        return self._rows[one.passage]

    def _similarity(self, one: Remark, other: Remark) -> float:
        if one.passage in self._vectors and other.passage in self._vectors:
            return float(np.dot(self._vectors[one.passage], self._vectors[other.passage]))
        ones, others = _terms(one.text), _terms(other.text)
        return _BY_WORDS * len(ones & others) / math.sqrt(len(ones) * len(others) or 1)


@lru_cache(maxsize=2048)
def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(text))
