"""The rules of saving, correcting and deleting, each inside one transaction."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from hipocampo.core.errors import InvalidInput, VersionConflict
from hipocampo.core.memory import journal, labels
from hipocampo.core.memory.model import Draft, Memory
from hipocampo.core.memory.succession import Succession
from hipocampo.core.memory.writer import Writer, describe_status


class Saved(NamedTuple):
    memory: Memory
    repeated: bool
    inherited: list[str]


def save_all(writer: Writer, drafts: Sequence[Draft]) -> list[tuple[Memory, bool]]:
    """Save the drafts. Return each one's memory, and whether the draft only repeated it."""
    drafts, stored = _join_projects(writer, drafts)
    latest: dict[bytes, Memory] = {}
    outcomes = []
    for position, draft in enumerate(drafts):
        now = writer.now + timedelta(microseconds=position)  # This keeps the batch in order.
        fingerprint = draft.fingerprint()
        known = latest.get(fingerprint) or stored.get(fingerprint)
        memory = known.replace(mentioned_at=now) if known else writer.new(draft, saved_at=now)
        latest[fingerprint] = memory
        outcomes.append((memory, known is not None))
    writer.add([memory for fingerprint, memory in latest.items() if fingerprint not in stored])
    # Two drafts repeat the same memory if one of them spells out what that memory inherited.
    mentions = {memory.key: (memory, latest[each]) for each, memory in stored.items()}
    writer.revise_all(list(mentions.values()))
    return outcomes


def _join_projects(
    writer: Writer, drafts: Sequence[Draft]
) -> tuple[list[Draft], dict[bytes, Memory]]:
    """The drafts with their projects spelt as stored, and the memories that they repeat."""
    known: dict[str, tuple[str, list[str]]] = {}
    joined, respelt = [], []
    for draft in drafts:
        spellings: list[str] = []
        if project := draft.project:
            if (key := labels.key(project)) not in known:
                spellings = labels.project_spellings(writer.sql, project)
                differs = any(each != project for each in spellings)
                name = labels.project_name(writer.sql, project) if differs else None
                known[key] = name or project, spellings
            project, spellings = known[key]
        joined.append(draft.replace(project=project) if project else draft)
        respelt += [(joined[-1], draft.replace(project=s)) for s in spellings if s != project]
    stored = writer.repeats([*joined, *(other for _, other in respelt)])
    # A fingerprint holds the project's spelling, and an earlier release kept each as it was given.
    for draft, other in respelt:
        if memory := stored.pop(other.fingerprint(), None):
            stored.setdefault(draft.fingerprint(), memory)
    return joined, stored


def save(writer: Writer, draft: Draft, heir: Draft, predecessors: Sequence[Memory]) -> Saved | None:
    """Save `heir`, which is `draft` with what it inherits, and retire the predecessors.

    Returns None if another write has changed one of them since it was read.
    """
    if not _unchanged(writer, predecessors):
        return None
    earlier = _saved_before_inheriting(writer, draft, heir) if heir.inherited else None
    if earlier:
        names = [name for name in heir.inherited if name not in earlier.inherited]
        taken = {name: getattr(heir, name) for name in names}
        memory = writer.revise(
            earlier,
            **taken,
            suggested=(heir if "categories" in names else earlier).suggested,
            inherited=heir.inherited | earlier.inherited,
            mentioned_at=writer.now,
        )
        saved = Saved(memory, True, [*names])
    else:
        [(memory, repeated)] = save_all(writer, [heir])
        saved = Saved(memory, repeated, [] if repeated else [*heir.inherited])
    for old in predecessors:
        writer.supersede(old.id, memory)
    return saved


def _saved_before_inheriting(writer: Writer, draft: Draft, heir: Draft) -> Memory | None:
    """The memory that the same save made earlier, when it named nothing to supersede."""
    (draft, heir), stored = _join_projects(writer, [draft, heir])
    earlier = stored.get(draft.fingerprint())
    if earlier is None or heir.fingerprint() in stored:
        return None
    # The same words may replace one memory in each of two projects.
    same_project = labels.key(earlier.project or "") == labels.key(heir.project or "")
    return earlier if same_project or not earlier.project else None


def _unchanged(writer: Writer, seen: Sequence[Memory]) -> bool:
    return all(writer.catalogue.get(each.id).version == each.version for each in seen)


def check_version(memory: Memory, version: int | None) -> None:
    """Raise `VersionConflict` unless the memory is at this version. None and 0 check nothing."""
    if version and memory.version != version:
        raise VersionConflict(memory, version)


def check_successor(memory: Memory, predecessors: Sequence[Memory]) -> None:
    if memory.status == "live":
        return
    if memory.replaced_by in [each.id for each in predecessors] and memory.status == "retired":
        raise InvalidInput(
            f"Memory {memory.id} is {describe_status(memory)}, so it cannot supersede that one in "
            "turn. Undo the earlier change, or save the fact anew."
        )
    raise InvalidInput(f"Memory {memory.id} is {describe_status(memory)}, so it replaces nothing.")


def check_relations(
    memory: Memory, predecessors: Sequence[Memory], others: Sequence[Memory]
) -> None:
    """Refuse an update that relates a memory to itself, or in two opposite ways to another."""
    for name, named in (("supersedes", predecessors), ("distinct_from", others)):
        if any(each.key == memory.key for each in named):
            raise InvalidInput(f"{name}: names memory {memory.id} itself. Give another one's id.")
    for both in {each.id for each in predecessors} & {each.id for each in others}:
        raise InvalidInput(f"Memory {both} is in both supersedes and distinct_from. Choose one.")


def redraft(memory: Memory, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a draft that equals this memory with the changes applied."""
    if memory.status != "live":
        raise InvalidInput(
            f"Memory {memory.id} is {describe_status(memory)}, so it cannot be changed. Undo that "
            f"first{f', or change memory {memory.replaced_by}' if memory.replaced_by else ''}."
        )
    if "target" in changes:
        raise InvalidInput("A memory cannot move to another target. Save it anew there.")
    fields = {name: getattr(memory, name) for name in Draft.model_fields}
    if "categories" in changes or changes.get("content", memory.content) != memory.content:
        own = [name for name in memory.categories if name not in memory.suggested]
        fields |= {"categories": own, "suggested": []}
    fields["inherited"] = {
        name: own for name, own in memory.inherited.items() if name not in changes
    }
    attachments = {**memory.attachments, **changes.get("attachments", {})}
    return {**fields, **changes, "attachments": attachments}


def update(
    writer: Writer,
    seen: Memory,
    draft: Draft,
    predecessors: Sequence[Memory] = (),
    others: Sequence[Memory] = (),
) -> Memory | None:
    """Apply the draft, retire the predecessors, and record that the others hold beside it.

    Returns None if another write has changed one of these memories since it was read.
    """
    memory = writer.catalogue.get(seen.id)
    if memory.version != seen.version or not _unchanged(writer, [*predecessors, *others]):
        return None
    if draft.project and labels.key(draft.project) != labels.key(memory.project or ""):
        name = labels.project_name(writer.sql, draft.project)
        draft = draft.replace(project=name or draft.project)
    restated = {"mentioned_at": writer.now} if draft.content != memory.content else {}
    apart = [*memory.distinct_from, *(e.id for e in others if not memory.is_distinct_from(e))]
    fields = {name: getattr(draft, name) for name in Draft.model_fields}
    memory = writer.revise(memory, **fields, **restated, distinct_from=apart)
    for old in predecessors:
        writer.supersede(old.id, memory)
    return memory


def undo(writer: Writer, operation: int) -> int:
    """Reverse an operation, unless that would leave memories superseding one another."""
    count = journal.undo(writer, operation)
    if retired := writer.events["retired"]:
        succession = Succession(writer.sql, [each.key for each in retired])
        for memory in (each for each in retired if succession.is_circular(each.key)):
            raise InvalidInput(
                f"Operation {operation} was not undone: memories {memory.id} and "
                f"{memory.replaced_by} would each be superseded by the other."
            )
    return count


def delete(writer: Writer, memory_id: str, version: int | None = None) -> Memory:
    memory = writer.catalogue.get(memory_id)
    check_version(memory, version)
    if memory.status == "merged":
        raise InvalidInput(
            f"Memory {memory.id} is {describe_status(memory)}. Delete that one instead."
        )
    return writer.revise(memory, status="deleted")
