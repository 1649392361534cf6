"""The duplicates of the whole store, for a person to work through.

Comparing meanings is slow, so each memory is compared once and the close pairs are kept.
"""

from __future__ import annotations

import time
from functools import partial

from hipocampo import Memories, Operation, Reply, Writer
from hipocampo.plugins.maintenance.dedup.listing import as_data, same_texts
from hipocampo.plugins.maintenance.dedup.sameness import DISMISSED, update_hashes
from hipocampo.plugins.maintenance.dedup.similar import Comparer, NotCompared, Pair
from hipocampo.plugins.text.shortening import counted

_SECONDS = 0.2
_BATCH = 20
_MOST_COPIES = 200  # One merge takes no more ids.
_HERE = "namespace = %(namespace)s"
_WAITING = f"FROM hipocampo.dedup_texts WHERE {_HERE} AND NOT compared"
# Copies of two texts make one pair, and each memory is listed with its closest older one.
_PAIRS = f"""
    SELECT * FROM (
        SELECT DISTINCT ON (newer) * FROM (
            SELECT DISTINCT ON (wordings) cosine, newer, older FROM hipocampo.dedup_pairs
            WHERE {_HERE} AND cosine >= %(threshold)s AND wordings NOT IN (
                SELECT ARRAY[least(one_wording, other_wording),
                             greatest(one_wording, other_wording)] FROM ({DISMISSED}) dismissed)
            ORDER BY wordings, newer DESC, older DESC) of_texts
        ORDER BY newer, cosine DESC) closest
    ORDER BY cosine DESC, newer DESC LIMIT %(limit)s OFFSET %(offset)s"""


def compare(memories: Memories, threshold: float | None, before: int | None) -> Reply:
    """Spend a moment on the waiting memories with keys below `before`, latest first."""
    update_hashes(memories)
    # Derived data is kept up for a read-only caller too.
    writable, sql = memories.kernel.memories(memories.namespace), memories.sql
    deadline, found, notices = time.monotonic() + _SECONDS, 0, []
    following: int | None = before or 2**63 - 1
    try:
        while following:
            revision = memories.catalogue.counters().last_revision
            keys = sql.column(
                f"SELECT key {_WAITING} AND key < %(before)s ORDER BY key DESC LIMIT {_BATCH}",
                before=following,
            )
            if keys:
                compared, pairs = Comparer(memories, threshold).close_pairs(keys)
                work = partial(_keep, compared=compared, pairs=pairs, revision=revision)
                found += writable.write(work, Operation("index"))
            following = keys[-1] if len(keys) == _BATCH else None
            if time.monotonic() > deadline:
                break
    except NotCompared as reason:
        following, notices = None, [str(reason)]
    waiting = sql.value(f"SELECT count(*) {_WAITING}")
    if waiting and not following and not notices:
        notices = [f"{counted(waiting, 'memory has', 'memories have')} not been compared yet."]
    data = {"found": found, "waiting": waiting, "next": following}
    return Reply(f"Found {counted(found, 'pair')}; {waiting:,} to compare.", data, notices)


def _keep(writer: Writer, compared: list[int], pairs: list[Pair], revision: int) -> int:
    """Store what still holds: a memory that changed after `revision` is compared again later."""
    unchanged = set(
        writer.sql.column(
            f"""SELECT key FROM hipocampo.memories m
                JOIN hipocampo.dedup_texts USING (namespace, key)
                WHERE {_HERE} AND key = ANY(%(keys)s) AND m.revision <= %(revision)s""",
            keys=[*compared, *(key for pair in pairs for key in (pair.newer, pair.older))],
            revision=revision,
        )
    )
    writer.sql.run(
        f"UPDATE hipocampo.dedup_texts SET compared = true WHERE {_HERE} AND key = ANY(%(keys)s)",
        keys=list(unchanged.intersection(compared)),
    )
    return sum(
        writer.sql.run(
            """INSERT INTO hipocampo.dedup_pairs
               VALUES (%(namespace)s, %(newer)s, %(older)s, %(cosine)s, %(wordings)s::bigint[])
               ON CONFLICT DO NOTHING""",
            **pair._asdict() | {"wordings": sorted(pair.wordings)},
        )
        for pair in pairs
        if {pair.newer, pair.older} <= unchanged
    )


def groups(memories: Memories, threshold: float | None, offset: int, limit: int) -> Reply:
    """The groups with the same text, and after them the close pairs, closest first."""
    update_hashes(memories)
    same, total = same_texts(memories, offset, limit, _MOST_COPIES)
    if offset and not total:  # A page past the last group does not tell their number.
        _, total = same_texts(memories, 0, 1, 0)
    listed = [
        {"same_text": True, "size": size, "memories": as_data(copies)} for size, _, copies in same
    ]
    room = limit - len(listed)
    pairs = memories.sql.all(
        _PAIRS, threshold=threshold or 0, offset=max(offset - total, 0), limit=room + 1
    )
    loaded = memories.catalogue.by_keys(key for pair in pairs for key in pair[1:])
    listed += [
        {"same_text": False, "size": 2, "memories": as_data([loaded[newer], loaded[older]])}
        for _, newer, older in pairs[:room]
        if newer in loaded and older in loaded
    ]
    data = {"groups": listed, "more": total > offset + limit or len(pairs) > room}
    return Reply(counted(len(listed), "group"), data)
