"""The target for technical memories: fixes, decisions and events."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from hipocampo import (
    DerivedFrom,
    Draft,
    HappenedAt,
    Memories,
    Memory,
    MemoryType,
    Migrations,
    Offer,
    Pinned,
    Reply,
    Sql,
    Supersedes,
    Target,
    Tool,
    check_draft,
    fields,
    hookimpl,
    tool,
    without_defaults,
)

NAME = "memoria_vectorial"


class MemoriaVectorial:
    def check(self, draft: Draft) -> Draft:
        return check_draft(draft, "event", "code_snippet")

    def new_id(self, key: int) -> str:
        return str(key)

    def write(self, sql: Sql, memories: Sequence[Memory]) -> None:
        sql.insert(
            "hipocampo.memoria_vectorial",
            (
                {
                    "key": memory.key,
                    "id": int(memory.id),
                    "contenido": memory.content,
                    "metadatos": _metadatos(memory),
                    "code_snippet": memory.attachments.get("code_snippet"),
                }
                for memory in memories
            ),
            """ON CONFLICT (namespace, key) DO UPDATE SET contenido = excluded.contenido,
                   metadatos = excluded.metadatos, code_snippet = excluded.code_snippet""",
        )

    def read(self, sql: Sql, keys: Sequence[int]) -> dict[int, dict[str, str]]:
        rows = sql.all(
            """SELECT key, contenido, code_snippet FROM hipocampo.memoria_vectorial
               WHERE namespace = %(namespace)s AND key = ANY(%(keys)s)""",
            keys=list(keys),
        )
        return {
            key: {"content": content} | ({"code_snippet": snippet} if snippet else {})
            for key, content, snippet in rows
        }


def _metadatos(memory: Memory) -> dict[str, Any]:
    """The JSON column `metadatos`, for those who read the table directly."""
    optional = {"session_id": memory.session_id, "proyecto": memory.project}
    return {
        "date": memory.time.date().isoformat(),
        **memory.metadata,
        "type": memory.memory_type,
        "code": memory.code,
        "categories": memory.categories,
        **{name: value for name, value in optional.items() if value},
    }


@tool(
    command="save",
    idempotent=True,
    always_loaded=True,
    unlisted=("nivel", "critico"),
    from_agent=without_defaults("event"),
)
def save_hipocampo(
    memories: Memories,
    content: Annotated[fields.FilledText, Field(description="One fact that stands alone")],
    memory_type: Annotated[MemoryType | None, Field(json_schema_extra={"default": "event"})] = None,
    code: Annotated[fields.Label, Field(description="A short label such as bugfix")] = "",
    categories: fields.Labels | None = None,
    session_id: fields.Label = "",
    project: fields.Label = "",
    happened_at: HappenedAt = None,
    code_snippet: fields.Text = "",
    supersedes: Supersedes = None,
    pinned: Pinned = None,
    nivel: fields.Label = "",
    critico: bool = False,
    derived_from: DerivedFrom = None,
) -> Reply:
    """Save a fix, decision or event from your work, with its cause and its outcome.

    For facts about the user, use profile_hipocampo.
    """
    if critico or nivel.lower() in ("automatica", "automática"):
        pinned = True
    receipt = memories.save(
        NAME,
        content,
        memory_type=memory_type or "",
        code=code,
        categories=categories or [],
        session_id=session_id,
        project=project,
        happened_at=happened_at,
        attachments={"code_snippet": code_snippet},
        supersedes=supersedes or [],
        derived_from=derived_from or [],
        **({} if pinned is None else {"pinned": pinned}),
    )
    return Reply.of_write(receipt, "saved")


@hookimpl
def hipocampo_targets() -> list[Offer[Target]]:
    return [Offer(NAME, lambda kernel, options: MemoriaVectorial())]


@hookimpl
def hipocampo_tools() -> list[Offer[Tool]]:
    return [save_hipocampo]


@hookimpl
def hipocampo_migrations() -> Migrations:
    return Migrations(__name__)
