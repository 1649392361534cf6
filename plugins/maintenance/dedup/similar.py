"""Finds memories that are close in meaning, by looking up the latest ones in the vector index."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hipocampo import Memories, Unavailable
from hipocampo.plugins.maintenance.dedup.dismissals import dismissed_wordings
from hipocampo.services.vectors import stored_vectors

PROBES = 500
_LEEWAY = 0.25  # The default threshold is 1 - _LEEWAY * (1 - the cosine of unrelated texts).
_NEIGHBOURS = 12


class Pair(NamedTuple):
    cosine: float
    newer: int
    older: int
    wordings: frozenset[int]
    """The hashes of the two texts."""


@dataclass
class Scan:
    pairs: list[Pair] = field(default_factory=list)
    """Closest first."""
    compared: int = 0
    next_before: int | None = None
    notices: list[str] = field(default_factory=list)


class NotCompared(Exception):
    """Meanings cannot be compared now. Its text says why."""


class Comparer:
    def __init__(self, memories: Memories, threshold: float | None) -> None:
        vectors = stored_vectors(memories)
        try:
            calibration = vectors.calibration() if vectors else None
        except Unavailable as error:
            raise NotCompared(f"Meanings were not compared. {memories.explain(error)}") from error
        if vectors is None or calibration is None:
            raise NotCompared("Meanings were not compared: there are no vectors.")
        self._memories, self._vectors = memories, vectors
        self._threshold = threshold or 1 - _LEEWAY * (1 - calibration.unrelated)

    def close_pairs(self, keys: Sequence[int]) -> tuple[list[int], list[Pair]]:
        """The keys that have a vector, and their pairs with other texts of the same project."""
        memories, probes = self._memories, self._vectors.of_memories(keys)
        passages, near = memories.catalogue.counters().live_passages, set()
        for done, (key, vector) in enumerate(probes.items(), 1):
            near |= {
                (max(each.key, key), min(each.key, key))
                for each in self._vectors.nearest(vector, _NEIGHBOURS, passages)
                # The bound is loose, since one passage is less similar than a whole long memory.
                if each.key != key and each.cosine >= 2 * self._threshold - 1
            }
            memories.progress("Comparing", done, len(probes))
        others = list({key for pair in near for key in pair} - probes.keys())
        means = probes | self._vectors.of_memories(others)
        facts = {
            row.key: row
            for row in memories.sql.all(
                """SELECT key, hipocampo.label_key(m.project) AS project, t.wording
                   FROM hipocampo.memories m
                   JOIN hipocampo.dedup_texts t USING (namespace, key)
                   WHERE m.namespace = %(namespace)s AND key = ANY(%(keys)s)""",
                keys=list(means),
            )
        }
        pairs = [
            Pair(cosine, newer, older, frozenset((facts[newer].wording, facts[older].wording)))
            for newer, older in near
            if older in facts
            and newer in facts
            and facts[older].project == facts[newer].project
            and facts[older].wording != facts[newer].wording
            and (cosine := min(float(means[older] @ means[newer]), 1.0)) >= self._threshold
        ]
        return list(probes), pairs


def scan(memories: Memories, threshold: float | None, before: int | None) -> Scan:
    """For each of the latest memories before a key, its closest older one in the same project."""
    try:
        comparer = Comparer(memories, threshold)
    except NotCompared as reason:
        return Scan(notices=[str(reason)])
    keys = memories.sql.column(
        f"""SELECT key FROM hipocampo.dedup_texts
            WHERE namespace = %(namespace)s AND key < %(before)s
            ORDER BY key DESC LIMIT {PROBES + 1}""",
        before=before or 2**63 - 1,
    )
    compared, pairs = comparer.close_pairs(keys[:PROBES])
    found = Scan(compared=len(compared), next_before=keys[PROBES - 1] if keys[PROBES:] else None)
    if waiting := len(keys[:PROBES]) - len(compared):
        found.notices.append(f"{waiting:,} have no vector yet, so their meaning was not compared.")
    # Exact copies are listed on their own, so only one of them is listed here.
    unlisted, wordings = set(compared), dismissed_wordings(memories.sql)
    for pair in sorted(pairs, reverse=True):
        if pair.newer in unlisted and pair.wordings not in wordings:
            found.pairs.append(pair)
            unlisted.remove(pair.newer)
            wordings.add(pair.wordings)
    return found
