"""Shows the log of recalls to the user, and takes the user's verdict on a quotation."""

from __future__ import annotations

from collections import defaultdict
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any
from uuid import UUID

from pydantic import Field

from hipocampo import Memories, NotFound, Operation, Reply, fields, public_id, times, tool
from hipocampo.plugins.automatic.recall.log import Silence

_RECALLS = """
    SELECT r.*, m.id AS nearest_id FROM hipocampo.recalls r
    LEFT JOIN hipocampo.memories m ON m.namespace = r.namespace AND m.key = r.nearest
    WHERE r.namespace = %(namespace)s AND r.at < %(before)s ORDER BY r.at DESC LIMIT %(limit)s"""
_QUOTATIONS = """
    SELECT q.recall, q.quotation, q.score, q.later, m.id, m.version, m.time,
           k.key IS NOT NULL AS not_useful
    FROM hipocampo.recall_quotations q
    JOIN hipocampo.memories m USING (namespace, key)
    LEFT JOIN hipocampo.recall_marks k USING (namespace, key, recall)
    WHERE q.namespace = %(namespace)s AND q.recall = ANY(%(recalls)s::uuid[]) ORDER BY q.place"""


@tool(command="recalls", for_agents=False, read_only=True)
def hipocampo_recalls(
    memories: Memories,
    limit: Annotated[int, Field(ge=1, le=200, description="How many to list.")] = 20,
    before: Annotated[datetime | None, Field(description="List only earlier ones.")] = None,
) -> Reply:
    """List recent prompts, each with what was recalled for it or why nothing was."""
    until = before or datetime.max.replace(tzinfo=UTC)
    until = until if until.tzinfo else until.replace(tzinfo=memories.zone)
    rows = memories.sql.all(_RECALLS, before=until, limit=limit + 1)
    rows, has_more = rows[:limit], len(rows) > limit
    quoted = defaultdict(list)
    for each in memories.sql.all(_QUOTATIONS, recalls=[row.id for row in rows]):
        quoted[each.recall].append(
            {
                "id": public_id(each.id),
                "version": each.version,
                "quotation": each.quotation,
                "happened_at": each.time,
                "score": round(each.score, 1),
                "later": each.later,
                "not_useful": each.not_useful,
            }
        )
    recalls = [_described(row, quoted[row.id]) for row in rows]
    following = rows[-1].at.isoformat() if has_more else None
    lines = [line for each in recalls for line in _lines(memories, each)]
    if following:
        lines.append(f"For earlier ones, pass --before {following}")
    return Reply(
        "\n".join(lines) or "No recall is logged.", {"recalls": recalls, "next": following}
    )


@tool(command="not-useful", for_agents=False, idempotent=True)
def hipocampo_recall_feedback(
    memories: Memories,
    recall: UUID,
    id: fields.MemoryId,
    useful: Annotated[bool, Field(description="Take the mark back.")] = False,
) -> Reply:
    """Keep a memory from being recalled for prompts like that of a logged recall."""
    from hipocampo.plugins.automatic.recall import marks

    memory = memories.get(id)
    prompt = memories.sql.value(
        """SELECT r.prompt FROM hipocampo.recalls r
           JOIN hipocampo.recall_quotations q ON q.namespace = r.namespace AND q.recall = r.id
           WHERE r.namespace = %(namespace)s AND r.id = %(recall)s AND q.key = %(key)s""",
        recall=recall,
        key=memory.key,
    )
    if prompt is None:
        raise NotFound(f"The log has no recall {recall} that quoted memory {memory.id}.")
    mark = {"key": memory.key, "recall": str(recall), "terms": sorted(marks.checksums(prompt))}
    verdict = "useful" if useful else "not useful"
    operation = Operation("feedback", f"memory {memory.id} was {verdict} in a recall")
    memories.write(partial(marks.change, mark=mark, present=not useful), operation)
    text = f"id={memory.id} {'may again' if useful else 'will not'} be recalled for such prompts"
    data = {"recall": str(recall), "id": public_id(memory.id), "not_useful": not useful}
    return Reply(
        text + (f" (operation={operation.id})" if operation.id else ""),
        data | {"operation": operation.id},
    )


def _described(row: Any, quoted: list[dict[str, Any]]) -> dict[str, Any]:
    nearest = row.nearest_id and {
        "id": public_id(row.nearest_id),
        "score": round(row.nearest_score, 1),
    }
    return {
        "id": str(row.id),
        **{name: getattr(row, name) for name in ("at", "client", "session", "project", "kind")},
        "prompt": row.prompt,
        "reason": Silence[row.silence].value if row.silence else "",
        "memories": quoted,
        "nearest": nearest,
    }


def _lines(memories: Memories, recall: dict[str, Any]) -> list[str]:
    place = " ".join(f"{recall['client']} {recall['project']}".split())
    lines = [
        f"{times.show(recall['at'], memories.zone)} {place}, {recall['kind']}: {recall['prompt']}"
    ]
    for each in recall["memories"]:
        marked = " (not useful)" if each["not_useful"] else ""
        lines.append(f"  id={each['id']}{marked} {each['quotation']}")
    if recall["reason"]:
        nearest = f" The nearest was id={recall['nearest']['id']}." if recall["nearest"] else ""
        return [*lines, f"  Nothing was recalled. {recall['reason']}{nearest}"]
    return [*lines, f"  recall={recall['id']}"]
