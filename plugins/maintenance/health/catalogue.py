"""Checks that a namespace's catalogue agrees with its texts, passages, counters and indexers."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

from hipocampo import Catalogue, Finding, Memories, Operation, Sql, Writer, kinds
from hipocampo.services.health import REPAIR, RESTORE, Loss, first_few, remedy

_BATCH = 2000
_RECUT_BATCH = 200
_HERE = "namespace = %(namespace)s"
_MISCUT = f"""FROM hipocampo.memories m WHERE m.{_HERE} AND (m.status = 'live') <> EXISTS
                  (SELECT FROM hipocampo.passages p WHERE p.{_HERE} AND p.key = m.key)"""


class CatalogueCheck:
    def run(self, memories: Memories) -> Iterator[Finding]:
        yield from _texts(memories)
        yield from memories.kernel.database.transact(
            lambda sql: list(_bookkeeping(memories, sql)), memories.namespace, snapshot=True
        )
        for name in memories.stale_indexes():
            detail = "has not seen every change, so search may miss memories"
            yield Finding(f"indexer {name}", "warning", detail, REPAIR, memories.reindex)


def _texts(memories: Memories) -> Iterator[Finding]:
    targets = memories.kernel.registry.offers("targets")
    lost, examples = Counter[str](), list[str]()
    for target, _, memory_id in _textless(memories):
        lost[target] += 1
        if target in targets and len(examples) < 8:
            examples.append(f"id={memory_id}")
    for target in sorted(lost.keys() - targets.keys()):
        detail = f"is switched off, so {lost.pop(target):,} memories cannot be opened"
        yield Finding(f"target {target}", "warning", detail, remedy(memories, "Enable its plugin."))
    if lost:
        detail = f"the text is gone of {first_few(examples, lost.total())}"
        accept = partial(_forget_textless, memories)
        yield Loss("texts", "error", detail, remedy(memories, RESTORE), accept=accept)


def _textless(memories: Memories) -> Iterator[tuple[str, int, str]]:
    """The target, key and id of each memory whose text no enabled target gives."""
    registry = memories.kernel.registry

    def batch(after: int, sql: Sql) -> tuple[int, list[tuple[str, int, str]]]:
        rows = sql.all(
            f"SELECT target, key, id FROM hipocampo.memories WHERE {_HERE} AND key > %(after)s "
            f"ORDER BY key LIMIT {_BATCH}",
            after=after,
        )
        keys, found = defaultdict(list), set[int]()
        for row in rows:
            keys[row.target].append(row.key)
        for target in keys.keys() & registry.offers("targets").keys():
            found.update(registry.get(kinds.TARGETS, target).read(sql, keys[target]))
        last = rows[-1].key if len(rows) == _BATCH else 0
        return last, [row for row in rows if row.key not in found]

    after = -1
    while after:
        after, textless = memories.kernel.database.transact(
            partial(batch, after), memories.namespace, snapshot=True
        )
        yield from textless


def _bookkeeping(memories: Memories, sql: Sql) -> Iterator[Finding]:
    kept, counted = vars(Catalogue(sql, memories.kernel.registry).counters()), _count(sql)
    recount = partial(memories.write, _recount, Operation("repair"))
    wrong = [
        name
        for name, value in counted.items()
        if (value > kept[name] if name.startswith("last_") else value != kept[name])
    ]
    if (vanished := kept["live_memories"] - counted["live_memories"]) > 0:
        detail = f"{vanished:,} of {kept['live_memories']:,} were removed from outside Hipocampo"
        accept = partial(_start_afresh, memories)
        yield Loss("memories", "error", detail, remedy(memories, RESTORE), accept=accept)
        return
    if miscut := sql.value(f"SELECT count(*) {_MISCUT}"):
        detail = f"{miscut:,} memories lack their passages, or kept them on leaving search"
        yield Finding("passages", "error", detail, REPAIR, partial(recut_passages, memories))
    elif wrong:
        detail = ", ".join(f"{name} is {kept[name]:,}, not {counted[name]:,}" for name in wrong)
        yield Finding("counters", "error", detail, REPAIR, recount)
    else:
        detail = f"{kept['live_memories']:,} memories in {kept['live_passages']:,} passages"
        yield Finding("catalogue", "ok", detail)


def _count(sql: Sql) -> dict[str, int]:
    """Compute the counters from the rows. After an erase, a stored `last_*` may be higher."""
    counted: dict[str, int] = sql.one(
        f"""SELECT * FROM
            (SELECT count(*) FILTER (WHERE status = 'live') AS live_memories,
                    coalesce(max(key), 0) AS last_key, coalesce(max(revision), 0) AS last_revision
             FROM hipocampo.memories WHERE {_HERE}) m,
            (SELECT count(*) AS live_passages, coalesce(max(id), 0) AS last_passage
             FROM hipocampo.passages WHERE {_HERE}) p,
            (SELECT coalesce(max(id), 0) AS last_operation
             FROM hipocampo.operations WHERE {_HERE}) o"""
    )._asdict()
    return counted


def _recount(writer: Writer) -> None:
    """Correct the counters. `live_memories` is never lowered, since it reveals lost rows."""
    writer.counters.epoch += 1
    for name, value in _count(writer.sql).items():
        floor = 0 if name == "live_passages" else getattr(writer.counters, name)
        setattr(writer.counters, name, max(value, floor))


def recut_passages(memories: Memories) -> None:
    """Make the missing passages of live memories, and delete the passages of other memories."""

    def recut(after: int, writer: Writer) -> int:
        keys: list[int] = writer.sql.column(
            f"SELECT key {_MISCUT} AND key > %(after)s ORDER BY key LIMIT {_RECUT_BATCH}",
            after=after,
        )
        if keys:
            writer.recut(list(writer.catalogue.by_keys(keys).values()))
        return max(keys, default=0)

    operation, after = Operation("repair"), -1
    memories.write(_recount, operation)
    while after := memories.write(partial(recut, after), operation):
        memories.progress("Cutting passages", after, memories.catalogue.counters().last_key)


def _forget_textless(memories: Memories) -> None:
    targets = memories.kernel.registry.offers("targets")
    keys = [key for target, key, _ in _textless(memories) if target in targets]
    memories.sql.run(f"DELETE FROM hipocampo.memories WHERE {_HERE} AND key = ANY(%(k)s)", k=keys)
    _start_afresh(memories)


def _start_afresh(memories: Memories) -> None:
    """Accept a loss: rebuild the indexes and counters from the memories that remain."""

    def recount(writer: Writer) -> None:
        writer.counters.live_memories = 0
        _recount(writer)

    for name in memories.kernel.registry.offers("indexers"):
        memories.rebuild_index(name)
    memories.write(recount, Operation("repair"))
