"""Finds the secrets that are already stored.

A background job reads each memory once and records the result, so that the health check need not
read them all. It is a job and not an indexer, so that no write or search waits for it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from hipocampo import Catalogue, Kernel, Memories, Memory, Sql

if TYPE_CHECKING:
    from hipocampo.plugins.saving.credentials.places import Secret

RULES_EDITION = 2
"""Increase this when the rules change what they find, so that every memory is scanned again."""
BATCH = 200


class Leak(NamedTuple):
    """A memory and its unmasked secrets, by version number."""

    memory: Memory
    secrets: dict[int, list[Secret]]


class Scan(NamedTuple):
    """The last revision that was scanned, and the keys of the memories that held a secret."""

    revision: int
    found: frozenset[int]


def secrets_in(version: Memory) -> list[Secret]:
    from hipocampo.plugins.saving.credentials.places import DRAFT_FIELDS, Masker

    masker = Masker()
    masker.changes(version, DRAFT_FIELDS)
    return masker.secrets


def _leaks(keys: Sequence[int], catalogue: Catalogue) -> list[Leak]:
    histories, leaks = catalogue.history(keys), []
    for key, memory in sorted(catalogue.by_keys(keys).items()):
        versions = [*histories.get(key, []), memory]
        if secrets := {each.version: found for each in versions if (found := secrets_in(each))}:
            leaks.append(Leak(memory, secrets))
    return leaks


def leaks_among(memories: Memories, keys: Sequence[int]) -> list[Leak]:
    batches = (keys[start : start + BATCH] for start in range(0, len(keys), BATCH))
    return [leak for batch in batches for leak in memories.read(partial(_leaks, batch))]


def recorded(sql: Sql) -> Scan:
    row = sql.one(
        """SELECT revision, found FROM hipocampo.secret_scans
           WHERE namespace = %(namespace)s AND rules = %(rules)s""",
        rules=RULES_EDITION,
    )
    return Scan(row.revision, frozenset(row.found)) if row else Scan(0, frozenset())


def advanced(memories: Memories, scan: Scan, limit: int) -> Scan:
    """Scan up to `limit` more memories. An edit raises the revision, so it is scanned again."""
    rows = memories.sql.all(
        """SELECT key, revision FROM hipocampo.memories
           WHERE namespace = %(namespace)s AND revision > %(seen)s
           ORDER BY revision LIMIT %(limit)s""",
        seen=scan.revision,
        limit=limit,
    )
    keys = [row.key for row in rows]
    found = {leak.memory.key for leak in leaks_among(memories, keys)}
    return Scan(rows[-1].revision, scan.found.difference(keys) | found) if rows else scan


def _step(memories: Memories, scan: Scan) -> Scan:
    """Scan a batch, and record it. Each state is valid by itself, so two scans need no lock."""
    if (further := advanced(memories, scan, BATCH)) != scan:
        memories.sql.run(
            """INSERT INTO hipocampo.secret_scans
               VALUES (%(namespace)s, %(rules)s, %(revision)s, %(found)s::bigint[])
               ON CONFLICT (namespace) DO UPDATE
               SET rules = excluded.rules, revision = excluded.revision, found = excluded.found""",
            rules=RULES_EDITION,
            revision=further.revision,
            found=sorted(further.found),
        )
    return further


def finish(memories: Memories, anew: bool = False) -> Scan:
    """Scan all that is left."""
    scan = Scan(0, frozenset()) if anew else recorded(memories.sql)
    while (further := _step(memories, scan)) != scan:
        scan = further
        if memories.kernel.jobs.stopping.is_set():
            break
    return scan


@dataclass
class ScanJob:
    """It gives way to callers, and goes on from where any server of the store has got to."""

    kernel: Kernel

    def run(self) -> float:
        jobs = self.kernel.jobs
        for memories in map(self.kernel.memories, self.kernel.namespaces()):
            reached = Scan(0, frozenset())
            while not jobs.stopping.is_set():
                # A server with other rules may overwrite the record, which must not undo progress.
                scan = max(recorded(memories.sql), reached, key=lambda each: each.revision)
                if (reached := _step(memories, scan)) == scan:
                    break
                jobs.wait_for_a_turn()
        return 600
