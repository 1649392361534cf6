"""Tools with which people look through a store without a query. Agents are not shown them."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Annotated, Any, Literal

from pydantic import Field

from hipocampo import (
    McpResource,
    Memories,
    Memory,
    NotFound,
    Offer,
    Reply,
    Tool,
    fields,
    hookimpl,
    labels,
    public_id,
    times,
    tool,
)
from hipocampo.plugins.text.shortening import counted, shorten
from hipocampo.plugins.tools.browsing.journal import read_journal
from hipocampo.services import conversations
from hipocampo.services.later import CHANGES

_PREVIEW = 400
_MOST_PROJECTS = 500
_EPOCH = datetime.fromtimestamp(0, UTC)
_PLACE = re.compile(r"t(-?[0-9]{1,17})k([0-9]{1,18})")
_CONDITIONS = {
    "project": labels.same("project", "project"),
    "table": "target = %(table)s",
    "categories": labels.any_of("categories", "categories"),
    "pinned": "pinned",
    "notes": f"target <> '{conversations.TARGET}'",
}


def _row(memory: Memory) -> dict[str, Any]:
    shown = {"version", "status", "memory_type", "code", "categories", "project", "pinned"}
    return memory.model_dump(include=shown) | {
        "id": public_id(memory.id),
        "table": memory.target,
        "happened_at": memory.time,
        "content": memory.content[:_PREVIEW],
        "partial": len(memory.content) > _PREVIEW,
    }


@tool(command="list", for_agents=False, read_only=True)
def list_memories(
    memories: Memories,
    project: fields.Label = "",
    table: Annotated[fields.Label, Field(description="Such as memory_items")] = "",
    category: fields.Label = "",
    pinned: bool = False,
    status: Literal["live", "retired", "merged", "deleted"] = "live",
    limit: Annotated[int, Field(ge=1, le=200)] = 30,
    after: Annotated[fields.MemoryId | None, Field(description="An id, or a list's next")] = None,
    notes: Annotated[bool, Field(description="Leave out conversations")] = False,
) -> Reply:
    """List memories, latest first."""
    given = {
        "project": project,
        "table": table,
        "categories": category and [category],
        "pinned": pinned,
        "notes": notes,
    }
    conditions = [condition for name, condition in _CONDITIONS.items() if given[name]]
    last, zone = _last_seen(memories, after) if after else None, memories.zone
    # Days are stored as midnight UTC, so they are fetched apart and then put in the zone's order.
    found = [
        memory
        for days in (True, False)
        for memory in memories.catalogue.where(
            " AND ".join(["status = %(status)s", *conditions])
            + f" AND {times.sql_is_day('time')} = %(days)s"
            + (" AND (time, key) < (%(time)s, %(key)s)" if last else "")
            + " ORDER BY time DESC, key DESC LIMIT %(limit)s",
            **given,
            **(_place_of(*last, days, zone) if last else {}),
            status=status,
            days=days,
            limit=limit + 1,
        )
    ]
    found.sort(key=lambda each: (times.order(each.time, zone), each.key), reverse=True)
    shown = found[:limit]
    # It names a place and not a memory, which could be changed or erased before the next call.
    following = found[limit:] and f"t{(shown[-1].time - _EPOCH) // times.TICK}k{shown[-1].key}"
    lines = [_line(each.id, each.time, each.content, zone) for each in shown]
    if following:
        lines.append(f"More follow: --after {following}")
    data = {"memories": [_row(each) for each in shown], "next": following or None}
    return Reply("\n".join(lines) or "There are none.", data)


def _line(memory_id: object, time: datetime, content: str, zone: tzinfo) -> str:
    return f"id={memory_id} {times.day_of(time, zone)} {shorten(content, 160)}"


def _latest(memories: Memories, variables: object) -> str:
    """The text of the resource `hipocampo://memories`."""
    rows = memories.call(list_memories.name, {"notes": True}).data["memories"]
    lines = [_line(row["id"], row["happened_at"], row["content"], memories.zone) for row in rows]
    guide = "The latest memories. Each is whole at hipocampo://memories/ID."
    return "\n".join([guide, *lines]) if lines else "There are none."


def _last_seen(memories: Memories, after: str) -> tuple[datetime, int]:
    """The time and key after which a list goes on."""
    if place := _PLACE.fullmatch(after):
        with suppress(OverflowError):
            return _EPOCH + timedelta(microseconds=int(place[1])), int(place[2])
    last = memories.catalogue.get(after)
    return last.time, last.key


def _place_of(time: datetime, key: int, days: bool, zone: tzinfo) -> dict[str, Any]:
    """The time and key below which the days, or the instants, come after a memory."""
    if times.is_day(time) == days:
        return {"time": time, "key": key}
    moment = times.local(time, zone)
    return {"time": times.stored(moment.date(), zone) + times.TICK if days else moment, "key": 0}


@tool(for_agents=False, read_only=True)
def look_up_memories(memories: Memories, ids: fields.MemoryIds) -> Reply:
    """Give the start of each of these memories, whatever its status. Erased ids are left out."""
    found = memories.catalogue.where("id = ANY(%(ids)s)", ids=ids)
    for prefix in set(ids) - {each.id for each in found}:
        with suppress(NotFound):
            found.append(memories.catalogue.get(prefix))
    return _listing(sorted(found, key=lambda each: (each.time, each.key)))


@tool(for_agents=False, read_only=True)
def list_later(memories: Memories, id: fields.MemoryId) -> Reply:
    """List the later statements that may replace a memory, the likeliest first."""
    finder, memory = memories.kernel.registry.service(CHANGES), memories.get(id)
    contests = finder.later_than(memories, [memory]) if finder and memory.status == "live" else []
    return _listing([each.later for each in contests])


def _listing(found: list[Memory]) -> Reply:
    lines = [f"id={each.id} {shorten(each.content, 160)}" for each in found]
    return Reply("\n".join(lines) or "There are none.", {"memories": list(map(_row, found))})


@tool(for_agents=False, read_only=True)
def list_profile(
    memories: Memories,
    categories: fields.Labels,
    only: Annotated[str | None, Field(description="Just this category")] = None,
    limit: Annotated[int, Field(ge=1, le=200)] = 8,
    offset: Annotated[int, Field(ge=0)] = 0,
) -> Reply:
    """List the facts about the user by category, latest first. Those in none come under ""."""
    names = {labels.key(name): name for name in categories}
    filed: dict[str, list[int]] = {name: [] for name in (*categories, "")}
    for key, own in memories.sql.all(
        """SELECT key, categories FROM hipocampo.memories
           WHERE namespace = %(namespace)s AND status = 'live'
             AND (memory_type = 'profile' OR target = 'memory_items')
           ORDER BY time DESC, key DESC"""
    ):
        for name in {names[each] for each in map(labels.key, own) if each in names} or {""}:
            filed[name].append(key)
    pages = {name: keys[offset:][:limit] for name, keys in filed.items() if only in (None, name)}
    facts = memories.catalogue.by_keys(key for keys in pages.values() for key in keys)
    finder = memories.kernel.registry.service(CHANGES)
    contests = finder.later_than(memories, list(facts.values())) if finder and facts else []
    contested = {each.earlier.key for each in contests}
    rows = {key: _row(fact) | {"contested": key in contested} for key, fact in facts.items()}
    data = {
        name: {"count": len(filed[name]), "memories": [rows[key] for key in keys if key in rows]}
        for name, keys in pages.items()
    }
    lines = [f"{name or 'other'}: {counted(len(filed[name]), 'fact')}" for name in pages]
    return Reply("\n".join(lines), {"categories": data})


@tool(for_agents=False, read_only=True)
def describe_store(memories: Memories) -> Reply:
    """Show the caller's rights, and the projects, pipelines and tools to choose from."""
    kernel = memories.kernel
    projects = labels.projects(memories.sql)[:_MOST_PROJECTS]
    live = memories.catalogue.counters().live_memories
    data: dict[str, Any] = {
        "namespace": memories.namespace,
        "read_only": memories.read_only,
        "memories": live,
        "projects": [{"name": each.name, "count": each.size} for each in projects],
        "former_projects": _former_projects(memories, [each.name for each in projects]),
        "timezone": str(memories.zone),
        "utc_offset": datetime.now(memories.zone).strftime("%z"),
        "pipeline": kernel.settings.pipeline,
        "pipelines": list(kernel.pipelines),
        "tools": list(kernel.registry.offers("tools")),
    }
    if memories.operator:
        data["plugins"] = {name: [] for name, on in kernel.settings.plugins.items() if on}
        for (kind, name), plugin in kernel.registry.offered_by.items():
            data["plugins"].setdefault(plugin, []).append(f"{kind}.{name}")
    return Reply(f"{memories.namespace}: {counted(live, 'memory', 'memories')}", data)


def _former_projects(memories: Memories, current: list[str]) -> list[str]:
    """The projects that have only superseded or deleted memories."""
    names = memories.sql.column(
        f"""SELECT DISTINCT project FROM hipocampo.memories WHERE namespace = %(namespace)s
            AND status IN ('retired', 'deleted') AND project IS NOT NULL
            ORDER BY project LIMIT {_MOST_PROJECTS}"""
    )
    taken = set(map(labels.key, current))
    return list(
        {labels.key(name): name for name in names if labels.key(name) not in taken}.values()
    )


@hookimpl
def hipocampo_tools() -> list[Offer[Tool]]:
    return [list_memories, look_up_memories, list_later, list_profile, describe_store, read_journal]


@hookimpl
def hipocampo_resources() -> list[Offer[McpResource]]:
    resource = McpResource("hipocampo://memories", "The latest memories, with their ids.", _latest)
    return [Offer("memories", lambda kernel, options: resource)]
