"""The search tools."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Annotated, Any, Literal

from pydantic import Field

from hipocampo import (
    MEMORY_TYPES,
    Hit,
    InvalidInput,
    Memories,
    Offer,
    Reply,
    SearchResult,
    Tool,
    fields,
    hookimpl,
    labels,
    public_id,
    tool,
)
from hipocampo.services import conversations
from hipocampo.services.later import RELATION

_TYPES = (*MEMORY_TYPES, conversations.TYPE)
_ANSWER = 1500  # characters

Query = Annotated[
    fields.Text, Field(description="Words, a question or a time. Empty lists the latest")
]
Session = Annotated[fields.Label, Field(description="Only this session")]
Count = Annotated[int, Field(ge=1, le=50, description="How many hits")]


@tool(
    command="search",
    served=True,
    read_only=True,
    always_loaded=True,
    unlisted=("min_score", "probe"),
    positional=("query", "min_score"),
    literal=("query",),
)
def search_hipocampo(
    memories: Memories,
    query: Query = "",
    session_id: Session = "",
    k: Count = 5,
    offset: Annotated[int, Field(description="Hits to skip")] = 0,
    project: Annotated[
        fields.Label, Field(description="This project, plus memories with none")
    ] = "",
    memory_type: Annotated[fields.Label, Field(description=", ".join(_TYPES))] = "",
    categories: Annotated[fields.Labels | None, Field(description="Any of these")] = None,
    code: Annotated[fields.Label, Field(description="A label such as bugfix")] = "",
    created_after: Annotated[
        fields.Since, Field(description="From this date, or such as 7d")
    ] = None,
    created_before: Annotated[fields.Until, Field(description="Up to this date, inclusive")] = None,
    as_of: Annotated[fields.Until, Field(description="What held on this date")] = None,
    pipeline: Annotated[fields.Label, Field(description="deep is slower and finer")] = "",
    explain: Annotated[bool, Field(description="Show each phase")] = False,
    format: Annotated[Literal["text", "json"], Field(description="Of the reply")] = "text",
    min_score: float = 0,
    probe: bool = False,
) -> Reply:
    """Search past fixes, decisions and facts about the user, in any language."""
    result = memories.search(
        query,
        session_id=session_id,
        k=k,
        offset=offset,
        project=project,
        memory_type=memory_type,
        categories=categories or [],
        code=code,
        created_after=created_after,
        created_before=created_before,
        as_of=as_of,
        pipeline=pipeline,
        min_score=min_score,
        probe=probe,
    )
    # Another target may have types of its own, so only a filter that finds nothing is doubted.
    if not (result.hits or offset) and memory_type.lower() not in ("", *_TYPES):
        raise InvalidInput(f"memory_type: must be one of {', '.join(_TYPES)}.")
    asked = {
        "project": ([project], [hit.project or "" for hit in result.hits]),
        "code": ([code], [hit.code for hit in result.hits]),
        "category": (categories or [], [name for hit in result.hits for name in hit.categories]),
    }
    for field, (given, found) in asked.items():
        seen = set(map(labels.key, found))
        doubted = [label for label in given if label and labels.key(label) not in seen]
        result.notices += labels.unknown(memories.sql, field, doubted)
    return _reply(memories, query, result, k, offset, explain)


@tool(read_only=True, literal=("query",))
def quick_hipocampo_search(
    memories: Memories, query: fields.Text = "", session_id: fields.Label = "", k: Count = 5
) -> Reply:
    """The same as search_hipocampo."""
    return _reply(memories, query, memories.search(query, session_id=session_id, k=k), k)


def _reply(
    memories: Memories,
    query: str,
    result: SearchResult,
    k: int,
    offset: int = 0,
    explain: bool = False,
) -> Reply:
    from hipocampo.plugins.tools.searching.text import as_text, matched_words

    result.hits = _with_answers(memories, result.hits)
    results = [hit_data(hit) for hit in result.hits]
    data = {
        "results": results,
        "confidence": result.confidence,
        "phases": result.phases,
        "pipeline": result.pipeline,
        "listed": result.listing is not None,
    }
    if explain:
        data["explain"] = [asdict(step) for step in result.steps]
        for entry, hit in zip(results, result.hits, strict=True):
            entry["evidence"] = {phase: round(each, 3) for phase, each in hit.evidence.items()}
            entry["matched"] = matched_words(query, hit)
    if result.listing is not None and len(result.hits) == k:
        result.notices.append(f"More may follow at offset={offset + k} of search_hipocampo.")
    text = as_text(query, result, memories.zone, explain)
    return Reply(text, data, result.notices)


def _with_answers(memories: Memories, hits: list[Hit]) -> list[Hit]:
    """An exchange that was found by its prompt shows its answer too, since that holds the fix."""
    name = conversations.ANSWER
    keys = [
        hit.key
        for hit in hits
        if hit.target == conversations.TARGET and name in hit.attached and not hit.attachment
    ]
    stored = memories.catalogue.by_keys(keys) if keys else {}
    answers = {key: each.attachments.get(name, "") for key, each in stored.items()}
    return [
        replace(hit, attachment=(name, answer[:_ANSWER] + "…" * (len(answer) > _ANSWER)))
        if (answer := answers.get(hit.key))
        else hit
        for hit in hits
    ]


def hit_data(hit: Hit) -> dict[str, Any]:
    return {
        "id": public_id(hit.id),
        "content": hit.content,
        "score": hit.score,
        "table": hit.target,
        "memory_type": hit.memory_type,
        "categories": hit.categories,
        "happened_at": hit.time,
        "code": hit.code,
        "project": hit.project,
        "session_id": hit.session_id,
        "pinned": hit.pinned,
        "partial": hit.partial,
        "attached": hit.attached,
        "version": hit.version,
        "status": hit.status,
        "replaced_by": hit.replaced_by and public_id(hit.replaced_by),
        "until": hit.held_until,
        "found_through": hit.found_through and public_id(hit.found_through),
        "later": [public_id(each.id) for each in hit.related.get(RELATION, ())],
    } | (
        {"attachment": {"field": hit.attachment[0], "text": hit.attachment[1]}}
        if hit.attachment
        else {}
    )


@hookimpl
def hipocampo_tools() -> list[Offer[Tool]]:
    return [search_hipocampo, quick_hipocampo_search]
