"""Saves and updates that involve other memories.

Enrichers run outside the write lock, so each of these starts again if another edit gets in first.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from hipocampo.core.assembly import kinds
from hipocampo.core.memory import edits, inheritance, times
from hipocampo.core.memory.fields import parse_id
from hipocampo.core.memory.model import Draft, Memory, Operation, Receipt

if TYPE_CHECKING:
    from hipocampo.core.memory.memories import Memories

Id = int | str


def save(memories: Memories, fields: Mapping[str, Any], supersedes: Iterable[Id]) -> Receipt:
    operation, notices = Operation("save"), list[str]()
    draft = memories.prepare(fields, notices)
    draft, superseded, saved = _with_sources(memories, draft), _ids(supersedes), None
    given = [name for name in fields if fields[name] not in (None, "", [], ())]
    memories.kernel.registry.announce("before_save", memories=memories, draft=draft)
    while saved is None:
        predecessors = memories.catalogue.get_all(superseded, survivors=True)
        heir = inherit(memories, draft, predecessors, given)
        work = partial(edits.save, draft=draft, heir=heir, predecessors=predecessors)
        saved = memories.write(work, operation, notices)
    notices += inheritance.describe(saved.memory, saved.inherited, _live(predecessors))
    notices += _reversals(memories, saved.memory, predecessors, operation)
    return Receipt(saved.memory, operation.id, saved.repeated, notices, saved.inherited)


def update(
    memories: Memories,
    memory_id: Id,
    changes: Mapping[str, Any],
    supersedes: Iterable[Id],
    distinct_from: Iterable[Id],
    version: int | None,
) -> Receipt:
    operation, superseded, apart = Operation("update"), _ids(supersedes), _ids(distinct_from)
    while True:
        seen = memories.get(memory_id)
        edits.check_version(seen, version)
        predecessors = memories.catalogue.get_all(superseded, survivors=True)
        others = memories.catalogue.get_all(apart, survivors=True)
        if predecessors:
            edits.check_successor(seen, predecessors)
        edits.check_relations(seen, predecessors, others)
        if receipt := _revise(memories, operation, seen, changes, predecessors, others):
            return receipt


def supersede(
    memories: Memories, memory_id: Id, by: Id, version: int | None, by_version: int | None
) -> Receipt:
    operation = Operation("supersede")
    while True:
        old, successor = memories.get(memory_id), memories.get(by)
        edits.check_version(old, version)
        edits.check_version(successor, by_version)
        predecessors = [old]
        if old.status == "merged":
            predecessors = memories.catalogue.get_all([old.id], survivors=True)
        edits.check_successor(successor, predecessors)
        if receipt := _revise(memories, operation, successor, {}, predecessors, []):
            return receipt


def inherit(
    memories: Memories, draft: Draft, predecessors: Sequence[Memory], given: Collection[str]
) -> Draft:
    if not (live := _live(predecessors)):
        return draft
    target = memories.kernel.registry.get(kinds.TARGETS, draft.target)
    heir = inheritance.inherit(target, draft, live, given)
    if heir is draft:
        return draft
    heir = memories.prepare(heir, [])  # An enricher's rules apply to inherited values too.
    taken = {
        name: own
        for name, own in heir.inherited.items()
        if name in draft.inherited or getattr(heir, name) != own
    }
    return heir.replace(inherited=taken)


def _revise(
    memories: Memories,
    operation: Operation,
    seen: Memory,
    changes: Mapping[str, Any],
    predecessors: Sequence[Memory],
    others: Sequence[Memory],
) -> Receipt | None:
    """Make one attempt at an update. Returns None if another edit got in first."""
    notices, fields = list[str](), edits.redraft(seen, changes)
    draft = memories.prepare(fields, notices) if changes else Draft.model_construct(**fields)
    draft = _with_sources(memories, draft, known=seen.derived_from)
    heir = inherit(memories, draft, predecessors, given=changes)
    work = partial(edits.update, seen=seen, draft=heir, predecessors=predecessors, others=others)
    if not (memory := memories.write(work, operation, notices)):
        return None
    taken = [str(name) for name in heir.inherited if getattr(heir, name) != getattr(draft, name)]
    notices += inheritance.describe(memory, taken, _live(predecessors))
    notices += _reversals(memories, memory, predecessors, operation)
    return Receipt(memory, operation.id, notices=notices, inherited=taken)


def _reversals(
    memories: Memories, memory: Memory, predecessors: Sequence[Memory], operation: Operation
) -> list[str]:
    """Point out each retired memory that is later than its successor, which may be a slip."""
    zone, notices = memories.zone, []
    for old in _live(predecessors):
        day, own_day = times.day_of(old.time, zone), times.day_of(memory.time, zone)
        tied = old.time == memory.time or (
            day == own_day and (times.is_day(old.time) or times.is_day(memory.time))
        )
        saved_later = old.key > memory.key
        later = (
            saved_later if tied else times.order(old.time, zone) > times.order(memory.time, zone)
        )
        # A memory with no date of its own may well have held before it was saved.
        if later and (old.happened_at or saved_later):
            notices.append(
                f"The retired memory {old.id} ({day}) is the later of the two: {memory.id} is from "
                f"{own_day}. If that was not meant, call hipocampo_undo with "
                f"operation={operation.id}."
            )
    return notices


def _with_sources(memories: Memories, draft: Draft, known: Collection[str] = ()) -> Draft:
    """Check that the sources exist, and spell out their ids. Known ones may be erased."""
    ids = (id if id in known else memories.catalogue.get(id).id for id in draft.derived_from)
    return draft.replace(derived_from=list(dict.fromkeys(ids)))


def _ids(given: Iterable[Id] | Id) -> list[str]:
    return [parse_id(each) for each in ([given] if isinstance(given, Id) else given)]


def _live(memories: Iterable[Memory]) -> list[Memory]:
    return [each for each in memories if each.status == "live"]
