"""The journal as people read it: what each operation did, with the texts that it touched."""

from __future__ import annotations

from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Annotated, Any

from pydantic import Field

from hipocampo import Catalogue, Memories, Memory, Reply, Sql, fields, public_id, tool
from hipocampo.plugins.text.shortening import shorten

_QUOTED = 3
_QUOTE = 200
_LEAD = 60  # characters quoted before the first difference of a long text
_HERE = "namespace = %(namespace)s"
_BOOKKEEPING = {"version", "changed_at", "mentioned_at", "suggested", "attachments", "replaced_by"}
# A save or an update can supersede too. The version that it left is an earlier one, or the present.
_SUPERSEDING = f"""id IN (
    SELECT c.operation FROM hipocampo.changes c
    JOIN hipocampo.operations o ON o.namespace = c.namespace AND o.id = c.operation
    JOIN hipocampo.memories m ON m.namespace = c.namespace AND m.key = c.key
    LEFT JOIN hipocampo.versions v
        ON v.namespace = c.namespace AND v.key = c.key AND v.version = c.version_after
    WHERE c.{_HERE} AND o.kind IN ('save', 'update') AND c.version_before > 0
      AND coalesce(v.memory ->> 'status', m.status) = 'retired')"""


@tool(for_agents=False, read_only=True)
def read_journal(
    memories: Memories,
    kinds: Annotated[fields.Labels | None, Field(description="Such as save or delete")] = None,
    id: Annotated[fields.MemoryId | None, Field(description="Only of this memory")] = None,
    limit: Annotated[int, Field(ge=1, le=100)] = 30,
    before: Annotated[int, Field(ge=1, lt=2**63)] = 2**63 - 1,
) -> Reply:
    """List operations, latest first, each with how it changed its first few memories."""
    of_memory = f"id IN (SELECT operation FROM hipocampo.changes WHERE {_HERE} AND key = %(key)s)"
    of_kind = "kind = ANY(%(kinds)s)" if kinds else "true"
    if kinds and "supersede" in kinds:
        of_kind = f"({of_kind} OR {_SUPERSEDING})"
    rows = memories.sql.all(
        f"""SELECT id, kind, summary, at, undone_by FROM hipocampo.operations
            WHERE {_HERE} AND id < %(before)s AND {of_kind} AND {of_memory if id else "true"}
            ORDER BY id DESC LIMIT {limit + 1}""",
        before=before,
        kinds=kinds,
        key=id and memories.get(id).key,
    )
    changes = {row.id: _first_changes(memories.sql, row.id) for row in rows[:limit]}
    versions = memories.read(
        lambda catalogue: _versions(catalogue, {c.key for some in changes.values() for c in some})
    )
    operations = [
        row._asdict()
        | {
            "changed": changes[row.id][0].total if changes[row.id] else 0,
            "changes": [
                _change(versions.get((each.key, each.version_before)), after)
                for each in changes[row.id]
                if (after := versions.get((each.key, each.version_after)))
            ],
        }
        for row in rows[:limit]
    ]
    return Reply(
        "\n".join(f"operation={row.id} {row.kind}" for row in rows[:limit]) or "There are none.",
        {"operations": operations, "next": rows[limit - 1].id if rows[limit:] else None},
    )


def _first_changes(sql: Sql, operation: int) -> list[Any]:
    changes = f"FROM hipocampo.changes WHERE {_HERE} AND operation = %(operation)s"
    return sql.all(
        f"""SELECT key, version_before, version_after, (SELECT count(*) {changes}) AS total
            {changes} ORDER BY key LIMIT {_QUOTED}""",
        operation=operation,
    )


def _versions(catalogue: Catalogue, keys: set[int]) -> dict[tuple[int, int], Memory]:
    earlier = [each for versions in catalogue.history(keys).values() for each in versions]
    return {
        (each.key, each.version): each for each in (*earlier, *catalogue.by_keys(keys).values())
    }


def _change(before: Memory | None, after: Memory) -> dict[str, Any]:
    """A memory as an operation left it. `fields` is None if the operation created it."""
    old, new = (
        each.model_dump(exclude=_BOOKKEEPING) | each.attachments
        for each in (before or after, after)
    )
    earlier, content = _quotations((before or after).content, after.content)
    return {
        "id": public_id(after.id),
        "content": content,
        "earlier_content": before and earlier,
        "project": after.project,
        "earlier_project": before and before.project,
        "status": after.status,
        "pinned": after.pinned,
        "fields": before and [name for name in old | new if old.get(name) != new.get(name)],
    }


def _quotations(earlier: str, later: str) -> list[str]:
    """Quote two versions of a text, from near their first difference if that comes late."""
    differing = (at for at, (a, b) in enumerate(zip_longest(earlier, later)) if a != b)
    shared = 0 if earlier == later else next(differing)
    start = 0
    if shared > _QUOTE - _LEAD:
        start = later.find(" ", shared - _LEAD, shared) + 1 or shared - _LEAD
    quoted = [shorten(text[start:], _QUOTE) for text in (earlier, later)]
    if earlier != later and max(len(earlier), len(later)) - start > _QUOTE:
        quoted = _ending_alike(*quoted)
    return ["…" * (start > 0) + each for each in quoted]


def _ending_alike(earlier: str, later: str) -> list[str]:
    """End two shortened texts on the same word, so that the cut does not look like a change."""
    old, new = earlier.split(), later.split()
    *blocks, _ = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    if not blocks or blocks[-1].a == blocks[-1].b == 0:
        return [earlier, later]
    at_old, at_new, size = blocks[-1]
    kept = (old[: at_old + size], new[: at_new + size])
    return [" ".join(words).removesuffix("…") + "…" for words in kept]
