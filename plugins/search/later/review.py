"""The tool that lists the contested pairs for a person to settle."""

from __future__ import annotations

from datetime import tzinfo
from typing import Annotated, Any

from pydantic import Field

from hipocampo import Memories, Memory, Reply, fields, public_id, times, tool
from hipocampo.plugins.text.shortening import counted, shorten

_QUOTE = 160
_DATA_CHARACTERS = 2000


@tool(command="contested", for_agents=False, read_only=True)
def list_contested(
    memories: Memories,
    project: fields.Label = "",
    limit: Annotated[int, Field(ge=1, le=200)] = 20,
    offset: Annotated[int, Field(ge=0, le=10**9, description="Pairs to skip")] = 0,
) -> Reply:
    """List the memories that a later one may replace, the likeliest first."""
    from hipocampo.plugins.search.later.scanning import waiting
    from hipocampo.plugins.search.later.stored import StoredChanges

    contests, total = StoredChanges().page(memories, limit, project, offset)
    lines = []
    for contest in contests:
        earlier = _line(contest.earlier, memories.zone)
        later = _line(contest.later, memories.zone, contest.item)
        lines += [f"{contest.likelihood:.2f} {earlier}", f"     {later}"]
    if lines:
        lines.append("Settle one with `hipocampo update LATER --supersedes ID` or --distinct-from.")
    following = None
    if offset + limit < total:
        following = {"project": project, "limit": limit, "offset": offset + limit}
        lines.append(f"There are {total:,} in all. More follow at offset {offset + limit}.")
    unscanned = waiting(memories.sql)
    notices = [f"Not compared yet: {counted(unscanned, 'memory', 'memories')}."] * bool(unscanned)
    pairs = [
        {"likelihood": round(likelihood, 3), "earlier": _data(earlier), "later": _data(later)}
        for earlier, later, likelihood, _ in contests
    ]
    data = {"pairs": pairs, "total": total, "next": following, "waiting": unscanned}
    return Reply("\n".join(lines) or "No memory is contested.", data, notices)


def _line(memory: Memory, zone: tzinfo, item: str = "") -> str:
    text = shorten(f"…{item}…" if item else memory.content, _QUOTE)
    return f"id={memory.id} {times.day_of(memory.time, zone)}: {text}"


def _data(memory: Memory) -> dict[str, Any]:
    return {
        "id": public_id(memory.id),
        **{name: text[:_DATA_CHARACTERS] for name, text in memory.texts.items()},
        "partial": any(len(text) > _DATA_CHARACTERS for text in memory.texts.values()),
        "table": memory.target,
        "happened_at": memory.time,
        **memory.model_dump(include={"version", "memory_type", "project", "pinned"}),
    }
