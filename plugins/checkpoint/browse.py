"""Lists stored checkpoints or opens one. Summaries always reflect the current memories."""

from __future__ import annotations

from hipocampo import Memories, NotFound, Reply, labels, public_id, times
from hipocampo.plugins.checkpoint import store
from hipocampo.plugins.checkpoint.groups import project_hash, regroup, within
from hipocampo.plugins.checkpoint.later import with_later
from hipocampo.plugins.checkpoint.summaries import Summaries, Summary
from hipocampo.plugins.text.shortening import shorten

_PREVIEW = 300


def listing(memories: Memories, project: str | None, limit: int, offset: int) -> Reply:
    spellings = labels.project_spellings(memories.sql, project) if project else []
    stored = store.select(
        memories.sql,
        f"{'project_hash = ANY(%(hashes)s)' if project else 'true'} "
        "ORDER BY last DESC, id LIMIT %(limit)s OFFSET %(offset)s",
        hashes=[project_hash(each) for each in spellings],
        limit=limit + 1,
        offset=offset,
    )
    found = _summarised(memories, stored[:limit])
    lines = [f"{checkpoint} {summary.line}" for checkpoint, summary in found]
    if next_offset := offset + limit if len(stored) > limit else None:
        lines.append(f"More follow at offset {next_offset}.")
    return Reply(
        "\n".join(lines) or "There are no checkpoints. `hipocampo checkpoint --force` makes them.",
        {
            "checkpoints": [summary.data(checkpoint) for checkpoint, summary in found],
            "next_offset": next_offset,
        },
    )


def opened(memories: Memories, checkpoint: str, limit: int, offset: int) -> Reply:
    stored = store.select(memories.sql, "id = %(id)s", id=checkpoint)
    summary = dict(_summarised(memories, stored)).get(checkpoint)
    if summary is None:
        raise NotFound(f"There is no checkpoint {checkpoint}. `hipocampo checkpoints` lists them.")
    group = summary.group
    sources = memories.catalogue.where(
        f"{within(group.project)} ORDER BY time DESC, key DESC LIMIT %(limit)s OFFSET %(offset)s",
        **group.params,
        limit=limit,
        offset=offset,
    )
    lines = [f"{checkpoint} {summary.line}"]
    lines += [
        f"id={each.id} {times.day_of(each.time, memories.zone)} {shorten(each.content, 160)}"
        for each in sources
    ]
    if next_offset := offset + limit if offset + limit < group.size else None:
        lines.append(f"More follow at offset {next_offset}.")
    rows = [
        {
            "id": public_id(each.id),
            "content": shorten(each.content, _PREVIEW),
            "table": each.target,
            "memory_type": each.memory_type,
            "happened_at": each.time,
        }
        for each in sources
    ]
    data = {"checkpoint": summary.data(checkpoint), "sources": rows, "next_offset": next_offset}
    return Reply("\n".join(lines), data)


def _summarised(memories: Memories, stored: list[store.Checkpoint]) -> list[tuple[str, Summary]]:
    names = memories.sql.column(
        "SELECT DISTINCT project FROM hipocampo.memories WHERE namespace = %(namespace)s"
    )
    summaries, projects = Summaries(memories), {project_hash(name): name for name in names}
    found = {}
    for each in stored:
        if each.project_hash in projects and (
            group := regroup(memories, projects[each.project_hash], each)
        ):
            found[each.id] = summaries.of(group)
    return list(zip(found, with_later(memories, list(found.values())), strict=True))
