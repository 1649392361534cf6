"""The tool that opens one memory, whole and with its history."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import tzinfo
from typing import Annotated, Any, Literal

from pydantic import Field

from hipocampo import (
    InvalidInput,
    Link,
    McpResource,
    Memories,
    Memory,
    Offer,
    Reply,
    Tool,
    fields,
    hookimpl,
    public_id,
    times,
    tool,
)
from hipocampo.plugins.text.shortening import shorten
from hipocampo.services.related import RELATED

PAGE = 3400
_MOST_RELATED = 4


def memory_data(memory: Memory) -> dict[str, Any]:
    """A memory as JSON replies show it."""
    hidden = {"key", "target", "attachments", "suggested", "inherited", "ended_at"}
    return {
        **memory.attachments,
        **memory.model_dump(exclude=hidden),
        "id": public_id(memory.id),
        "texts": list(memory.texts),
        "table": memory.target,
        "happened_at": memory.time,
        "replaced_by": memory.replaced_by and public_id(memory.replaced_by),
        "merged": [public_id(each) for each in memory.merged],
        "derived_from": [public_id(each) for each in memory.derived_from],
        "distinct_from": [public_id(each) for each in memory.distinct_from],
    }


def _facts(memory: Memory, zone: tzinfo) -> dict[str, str]:
    standing = memory.status + (
        f", replaced by id={memory.replaced_by}" if memory.replaced_by else ""
    )
    return {
        "status": "" if memory.status == "live" else standing,
        "type": memory.memory_type,
        "time": times.show(memory.time, zone),
        "project": memory.project or "",
        "session": memory.session_id or "",
        "code": memory.code,
        "categories": ", ".join(memory.categories),
        "pinned": "yes" if memory.pinned else "",
        "merged": ", ".join(memory.merged),
        "derived from": ", ".join(memory.derived_from),
        "distinct from": ", ".join(memory.distinct_from),
    }


def _body(texts: dict[str, str]) -> list[str]:
    return [text if name == "content" else f"{name}:\n{text}" for name, text in texts.items()]


def _as_text(versions: list[Memory], zone: tzinfo) -> str:
    """The current version, then how each earlier one differed from its successor."""
    facts = "; ".join(
        f"{name}: {value}" for name, value in _facts(versions[-1], zone).items() if value
    )
    lines = [facts, *_body(versions[-1].texts)]
    if len(versions) > 1:
        lines.append("\nHistory, latest first:")
    for old, new in zip(versions[-2::-1], versions[::-1], strict=False):
        differences = [
            f"{name}: {value or ('live' if name == 'status' else 'none')}"
            for name, value in _facts(old, zone).items()
            if value != _facts(new, zone)[name]
        ]
        until = f"version {old.version}, until {times.show(new.changed_at, zone)}"
        lines.append("; ".join([until, *differences]))
        lines += _body(
            {name: text for name, text in old.texts.items() if new.texts.get(name) != text}
        )
    return "\n".join(lines)


def _chain(memories: Memories, memory: Memory) -> list[Link]:
    """The memories that held before and after this one, with it. Empty if it stands alone."""
    chain = memories.read(lambda catalogue: catalogue.chain(memory))
    return [] if len(chain) == 1 and memory.status != "retired" else chain


def _chain_as_text(chain: list[Link], memory: Memory, zone: tzinfo) -> str:
    lines = ["\nOver time:"]
    for each, until in chain:
        since = times.day_of(each.time, zone)
        held = f"{since} to {times.day_of(until, zone)}" if until else f"since {since}"
        if until and times.day_of(until, zone) < since:
            held = f"dated {since}, but replaced by one from {times.day_of(until, zone)}"
        standing = {"live": "current", "retired": "superseded"}.get(each.status, each.status)
        said = "this memory" if each.key == memory.key else shorten(each.content, 100)
        lines.append(f"- id={each.id} ({held}, {standing}): {said}")
    return "\n".join(lines)


def _link_data(link: Link) -> dict[str, Any]:
    return {
        "id": public_id(link.memory.id),
        "content": shorten(link.memory.content, 300),
        "status": link.memory.status,
        "happened_at": link.memory.time,
        "until": link.until,
    }


@tool(command="get", read_only=True)
def get_hipocampo(
    memories: Memories,
    id: fields.MemoryId,
    page: Annotated[int, Field(ge=1, description="A long text comes in pages")] = 1,
    format: Literal["text", "json"] = "text",
) -> Reply:
    """Open one memory by id: its whole text, what came before and after it, and related ones."""
    versions = memories.history(id)
    memory, text = versions[-1], _as_text(versions, memories.zone)
    pages = -(-len(text) // PAGE)
    if page > pages:
        raise InvalidInput(f"page: memory {memory.id} has only {pages}.")
    memories.kernel.registry.announce("after_get", memories=memories, memory=memory)
    shown = f"id={memory.id} {text[(page - 1) * PAGE : page * PAGE]}"
    if pages > 1:
        shown += f"\n[page {page} of {pages}{f'; continue with page={page + 1}' * (page < pages)}]"
    chain = _chain(memories, memory)
    if chain and page == 1:
        shown += _chain_as_text(chain, memory, memories.zone)
    finder = memories.kernel.registry.service(RELATED)
    related = finder.related(memories, memory, _MOST_RELATED) if finder else []
    if related and page == 1:
        shown += "\nRelated:" + "".join(
            f"\n- id={each.id} ({shorten(through, 30)}): {shorten(each.content, 60)}"
            for each, through in related
        )
    data = {
        "history": [memory_data(version) for version in versions[:-1]],
        "chain": [_link_data(link) for link in chain],
        "related": [
            {"id": public_id(each.id), "content": shorten(each.content, 300), "through": through}
            for each, through in related
        ],
    }
    return Reply(shown, memory_data(memory) | data)


def _whole(memories: Memories, variables: Mapping[str, str]) -> str:
    """A memory's current version. A resource has no pages, so all of the text is given."""
    memory = memories.get(variables["id"])
    chain = _chain(memories, memory)
    text = f"id={memory.id} {_as_text([memory], memories.zone)}"
    return text + _chain_as_text(chain, memory, memories.zone) if chain else text


@hookimpl
def hipocampo_resources() -> list[Offer[McpResource]]:
    resource = McpResource("hipocampo://memories/{id}", "One memory, whole.", _whole)
    return [Offer("memory", lambda kernel, options: resource)]


@hookimpl
def hipocampo_tools() -> list[Offer[Tool]]:
    return [get_hipocampo]
