"""The tools that change, delete, undo and erase."""

from __future__ import annotations

import re
from dataclasses import asdict
from typing import Annotated

import click
from pydantic import BeforeValidator, Field

from hipocampo import Memories, Offer, Reply, Tool, Version, fields, hookimpl, times, tool
from hipocampo.plugins.text.shortening import counted
from hipocampo.plugins.tools.corrections import erasing, erasing_many
from hipocampo.plugins.tools.corrections.restoring import restore_memory
from hipocampo.plugins.tools.corrections.updating import update_hipocampo


@tool(command="delete", destructive=True, idempotent=True, unlisted=("version",))
def delete_hipocampo(memories: Memories, id: fields.MemoryId, version: Version = 0) -> Reply:
    """Take any memory out of search. It can be undone."""
    receipt = memories.delete(id, version=version)
    return Reply.of_write(receipt, "deleted" if receipt.operation else "was already deleted")


@tool(command="supersede", for_agents=False, destructive=True, idempotent=True)
def supersede_memory(
    memories: Memories,
    id: fields.MemoryId,
    by: fields.MemoryId,
    version: Version = 0,
    by_version: Annotated[Version, Field(description="The same check for BY")] = 0,
) -> Reply:
    """Retire the memory ID in favour of the stored memory BY."""
    receipt = memories.supersede(id, by, version=version, by_version=by_version)
    return Reply.of_write(receipt, "is current")


def _operation_number(value: object) -> object:
    """Accept "operation=7" as well as 7. Returning text keeps `true` from being read as 1."""
    pasted = re.fullmatch(r"\(?(?:operation=)?([0-9]+)\)?", str(value).strip())
    return pasted[1] if pasted else str(value)


@tool(command="undo", destructive=True)
def hipocampo_undo(
    memories: Memories,
    operation: Annotated[
        int,
        Field(ge=1, lt=2**63, description="From operation=N in a reply"),
        BeforeValidator(_operation_number),
    ],
) -> Reply:
    """Reverse one save, update, delete, merge, import or maintenance run."""
    own, count = memories.undo(operation)
    touched = f": {counted(count, 'memory', 'memories')}" if count else ""
    return Reply(
        f"Undid {operation}{touched}. To redo it, undo operation={own.id}",
        {"undone": operation, "operation": own.id, "changed": count},
    )


@tool(command="log", for_agents=False, read_only=True)
def list_operations(
    memories: Memories,
    limit: Annotated[int, Field(ge=1, le=1000)] = 20,
    before: Annotated[int | None, Field(ge=1, lt=2**63, description="Only older than this")] = None,
) -> Reply:
    """List the changes that `undo` can reverse, latest first."""
    entries = memories.log(limit, before)
    lines = []
    for entry in entries:
        more = entry.changed - len(entry.ids)
        parts = [
            f"operation={entry.id}",
            times.show(entry.at, memories.zone, "seconds"),
            entry.kind,
            entry.summary,
            " ".join(f"id={each}" for each in entry.ids) + (f" and {more:,} more" if more else ""),
            f"(undone by {entry.undone_by})" if entry.undone_by else "",
        ]
        lines.append("  ".join(filter(None, parts)))
    data = {"operations": [asdict(entry) for entry in entries]}
    return Reply("\n".join(lines) or "Nothing has changed yet.", data)


@hookimpl
def hipocampo_tools() -> list[Offer[Tool]]:
    for_agents = [update_hipocampo, delete_hipocampo, hipocampo_undo]
    for_erasing = [erasing.preview_erasure, erasing.erase_memory]
    for_erasing += [erasing_many.preview_erasure_of, erasing_many.erase_memories_of]
    return [*for_agents, supersede_memory, restore_memory, list_operations, *for_erasing]


@hookimpl
def hipocampo_commands() -> list[Offer[click.Command]]:
    return [Offer("erase", erasing.erase_command)]
