"""Finds memories that are close in meaning, by looking up the latest ones in the vector index."""

from __future__ import annotations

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


@dataclass
class Scan:
    pairs: list[Pair] = field(default_factory=list)
    """Closest first."""
    compared: int = 0
    next_before: int | None = None
    notices: list[str] = field(default_factory=list)


def scan(memories: Memories, threshold: float | None, before: int | None) -> Scan:
    """For each of the latest memories before a key, its closest older one in the same project."""
    sql, vectors = memories.sql, stored_vectors(memories)
    try:
        calibration = vectors.calibration() if vectors else None
    except Unavailable as error:
        return Scan(notices=[f"Meanings were not compared. {memories.explain(error)}"])
    if vectors is None or calibration is None:
        return Scan(notices=["Meanings were not compared: there are no vectors."])
    threshold = threshold or 1 - _LEEWAY * (1 - calibration.unrelated)
    keys = sql.column(
        f"""SELECT key FROM hipocampo.memories
            WHERE namespace = %(namespace)s AND status = 'live' AND key < %(before)s
            ORDER BY key DESC LIMIT {PROBES + 1}""",
        before=before or 2**63 - 1,
    )
    probes = vectors.of_memories(keys[:PROBES])
    passages = memories.catalogue.counters().live_passages
    found = Scan(compared=len(probes), next_before=keys[PROBES - 1] if keys[PROBES:] else None)
    if waiting := len(keys[:PROBES]) - len(probes):
        found.notices.append(f"{waiting:,} have no vector yet, so their meaning was not compared.")
    near = set()
    for done, (key, vector) in enumerate(probes.items(), 1):
        near |= {
            (each.key, key)
            for each in vectors.nearest(vector, _NEIGHBOURS, passages)
            # The bound is loose, since one passage is less similar than a whole long memory.
            if each.key < key and each.cosine >= 2 * threshold - 1
        }
        memories.progress("Comparing", done, len(probes))
    others = list({older for older, _ in near} - probes.keys())
    means = probes | vectors.of_memories(others)
    facts = {
        row.key: row
        for row in sql.all(
            """SELECT key, hipocampo.label_key(m.project) AS project, t.wording
               FROM hipocampo.memories m
               JOIN hipocampo.dedup_texts t USING (namespace, key)
               WHERE m.namespace = %(namespace)s AND key = ANY(%(keys)s)""",
            keys=list(means),
        )
    }
    pairs = [
        Pair(min(float(means[older] @ means[newer]), 1.0), newer, older)
        for older, newer in near
        if older in facts
        and newer in facts
        and facts[older].project == facts[newer].project
        and facts[older].wording != facts[newer].wording
    ]
    # Exact copies are listed on their own, so only one of them is listed here.
    listed, wordings = set(), dismissed_wordings(sql)
    for pair in sorted(pairs, reverse=True):
        texts = frozenset((facts[pair.newer].wording, facts[pair.older].wording))
        if pair.cosine >= threshold and pair.newer not in listed and texts not in wordings:
            found.pairs.append(pair)
            listed.add(pair.newer)
            wordings.add(texts)
    return found
