"""The tools with which the page and the command line settle what a sync has left open."""

from __future__ import annotations

from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field

from hipocampo import Memories, Memory, Operation, Receipt, Reply, fields, public_id, times, tool
from hipocampo.plugins.text.shortening import counted, shorten

_PREVIEW = 4000
_QUOTED = 300
_TITLES = {
    "edit": "Changed on two machines at once",
    "delete": "Edited on one machine, and taken out of search on another",
    "pin": "The team has pinned this, or has changed it since you agreed",
}
_DONE = {
    "keep": "kept",
    "both": "kept beside the other",
    "delete": "deleted",
    "pin": "pinned",
    "no-pin": "left unpinned",
}


def _row(memory: Memory) -> dict[str, Any]:
    shown = {"version", "status", "memory_type", "code", "categories", "project", "pinned"}
    attachments = {name: text[:_PREVIEW] for name, text in memory.attachments.items()}
    return memory.model_dump(include=shown) | {
        **attachments,
        "id": public_id(memory.id),
        "table": memory.target,
        "happened_at": memory.time,
        "content": memory.content[:_PREVIEW],
        "partial": any(len(text) > _PREVIEW for text in memory.texts.values()),
    }


def _differences(memories: list[Memory]) -> list[str]:
    """The fields in which the versions differ, unless a quotation of the text shows it all."""
    first, last = memories[0], memories[-1]
    names = ["memory_type", "code", "categories", "happened_at", "session_id", "metadata"]
    attached = first.attachments.keys() | last.attachments.keys()
    others = [
        *(name for name in sorted(attached) if first.texts.get(name) != last.texts.get(name)),
        *(name for name in names if getattr(first, name) != getattr(last, name)),
    ]
    return ["text", *others] if others and first.content != last.content else others


@tool(command="review", for_agents=False, read_only=True)
def list_sync_questions(
    memories: Memories,
    limit: Annotated[int, Field(ge=1, le=200)] = 20,
    offset: Annotated[int, Field(ge=0)] = 0,
) -> Reply:
    """List what a sync left for you to decide: concurrent edits, and a team's pins."""
    from hipocampo.plugins.commands.sync.questions import waiting

    questions = waiting(memories.sql, memories.catalogue)
    lines, rows = [], []
    for each in questions[offset : offset + limit]:
        title, differences = _TITLES[each.kind], _differences(each.memories)
        lines.append(f"{title} (hipocampo decide ID {'|'.join(each.choices)}):")
        lines += [
            f"  id={one.id} {times.day_of(one.changed_at, memories.zone)} "
            f"{shorten(one.content, _QUOTED)}"
            for one in each.memories
        ]
        lines += [f"  They differ in: {', '.join(differences)}."] if differences else []
        about = {"kind": each.kind, "title": title, "differences": differences}
        rows.append(about | {"choices": each.choices, "memories": [*map(_row, each.memories)]})
    following = offset + limit if offset + limit < len(questions) else None
    if following:
        lines.append(
            f"{counted(len(questions), 'question')} in all. Go on with --offset {following}."
        )
    data = {"questions": rows, "total": len(questions), "next": following}
    return Reply("\n".join(lines) or "No sync has left anything to decide.", data)


@tool(command="decide", for_agents=False, destructive=True)
def decide_sync_question(
    memories: Memories,
    id: fields.MemoryId,
    choice: Literal["keep", "both", "delete", "pin", "no-pin"],
    other: Annotated[
        fields.MemoryId | None, Field(description="The rival that is meant, if there are several")
    ] = None,
) -> Reply:
    """Settle what `hipocampo review` lists. CHOICE is keep, both, delete, pin or no-pin."""
    from hipocampo.plugins.commands.sync.questions import decide

    operation, notices = Operation("decide", choice), list[str]()
    work = partial(decide, memory_id=id, choice=choice, other_id=other)
    memory = memories.write(work, operation, notices)
    return Reply.of_write(Receipt(memory, operation.id, notices=notices), _DONE[choice])
