"""The target for facts about the user, which are filed under ten standard categories."""

from __future__ import annotations

import json
import uuid
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from hipocampo import (
    DerivedFrom,
    Draft,
    Enricher,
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
    Writer,
    check_draft,
    fields,
    hookimpl,
    tool,
    without_defaults,
)
from hipocampo.plugins.targets.memory_items.rows import Tables
from hipocampo.services.rows import ROW_STORE, Category, Resource

NAME = "memory_items"
CATEGORIES = {
    "personal_info": "Who the user is: name, age, home, health",
    "relationships": "Family, partner and friends",
    "preferences": "Likes, dislikes and ways of working",
    "habits": "Routines",
    "goals": "Plans and ambitions",
    "knowledge": "Skills and what the user knows",
    "opinions": "Views and beliefs",
    "work_life": "Job, studies and colleagues",
    "activities": "Hobbies and sport",
    "experiences": "What the user has lived through",
}


class MemoryItems:
    def check(self, draft: Draft) -> Draft:
        spelt = (
            known if (known := name.lower().replace(" ", "_")) in CATEGORIES else name
            for name in draft.categories
        )
        return check_draft(draft.replace(categories=list(dict.fromkeys(spelt))), "profile", "extra")

    def new_id(self, key: int) -> str:
        return str(uuid.uuid4())

    def write(self, sql: Sql, memories: Sequence[Memory]) -> None:
        sql.run_each(
            """INSERT INTO hipocampo.memory_items
               VALUES (%(namespace)s, %(key)s, %(id)s, %(resource_id)s, %(memory_type)s,
                       %(content)s, %(happened_at)s, %(extra)s, %(saved_at)s, %(changed_at)s)
               ON CONFLICT (namespace, key) DO UPDATE SET resource_id = excluded.resource_id,
                   memory_type = excluded.memory_type, summary = excluded.summary,
                   happened_at = excluded.happened_at, extra = excluded.extra,
                   updated_at = excluded.updated_at""",
            (
                vars(memory)
                | {
                    "resource_id": str(memory.metadata.get("resource_id") or "") or None,
                    "extra": json.dumps(_extra(memory)),
                }
                for memory in memories
            ),
        )
        self._file_under_categories(sql, memories)

    def read(self, sql: Sql, keys: Sequence[int]) -> dict[int, dict[str, str]]:
        rows = sql.all(
            """SELECT key, summary, extra ->> 'extra' AS extra FROM hipocampo.memory_items
               WHERE namespace = %(namespace)s AND key = ANY(%(keys)s)""",
            keys=list(keys),
        )
        return {
            key: {"content": summary} | ({"extra": extra} if extra else {})
            for key, summary, extra in rows
        }

    def _file_under_categories(self, sql: Sql, memories: Sequence[Memory]) -> None:
        standard = (vars(_standard_category(name)) for name in CATEGORIES)
        sql.insert("hipocampo.memory_categories", standard, "ON CONFLICT DO NOTHING")
        _unfile(sql, memories)
        sql.run_each(  # An import may have added categories to the standard ten.
            """INSERT INTO hipocampo.category_items
               SELECT namespace, %(id)s, id FROM hipocampo.memory_categories
               WHERE namespace = %(namespace)s AND id = ANY(%(categories)s)""",
            ({"id": each.id, "categories": each.categories} for each in memories),
        )


def _standard_category(name: str) -> Category:
    return Category(id=name, name=name, description=CATEGORIES[name])


def _unfile(sql: Sql, memories: Sequence[Memory]) -> None:
    sql.run(
        """DELETE FROM hipocampo.category_items
           WHERE namespace = %(namespace)s AND item_id = ANY(%(ids)s)""",
        ids=[memory.id for memory in memories],
    )


def _extra(memory: Memory) -> dict[str, Any]:
    """The JSON column `extra`, for those who read the table directly."""
    return {
        "date": memory.time.date().isoformat(),
        **memory.metadata,
        "extra": memory.attachments.get("extra", ""),
        "categories": memory.categories,
    }


class FamilyRule:
    """Gives a profile fact about family the type `profile` and the category `relationships`."""

    def enrich(self, draft: Draft, notices: list[str]) -> Draft:
        if draft.target != NAME and draft.memory_type != "profile":
            return draft
        from hipocampo.plugins.targets.memory_items.family import is_about_family

        if not any(map(is_about_family, draft.texts.values())):
            return draft
        if draft.memory_type != "profile":
            notices.append(f"Family facts are stored as profile, never as {draft.memory_type}.")
        categories = list(dict.fromkeys([*draft.categories, "relationships"]))
        return draft.replace(memory_type="profile", categories=categories)


@tool(command="profile", idempotent=True, from_agent=without_defaults("profile"))
def profile_hipocampo(
    memories: Memories,
    summary: Annotated[fields.FilledText, Field(description="One fact that stands alone")],
    extra: Annotated[fields.Text, Field(description="Further detail")] = "",
    categories: Annotated[
        fields.Labels | None,
        Field(description=f"Chosen for you if left out: {', '.join(CATEGORIES)}"),
    ] = None,
    memory_type: Annotated[
        MemoryType | None, Field(json_schema_extra={"default": "profile"})
    ] = None,
    happened_at: HappenedAt = None,
    supersedes: Supersedes = None,
    pinned: Pinned = None,
    derived_from: DerivedFrom = None,
) -> Reply:
    """Save a lasting fact about the user: family, tastes, habits, goals, work."""
    receipt = memories.save(
        NAME,
        summary,
        attachments={"extra": extra},
        categories=categories or [],
        memory_type=memory_type or "",
        happened_at=happened_at,
        supersedes=supersedes or [],
        derived_from=derived_from or [],
        **({} if pinned is None else {"pinned": pinned}),
    )
    filed = ", ".join(receipt.memory.categories)[:200]
    return Reply.of_write(receipt, f"saved to the profile{f' under {filed}' if filed else ''}")


@hookimpl
def hipocampo_targets() -> list[Offer[Target]]:
    return [Offer(NAME, lambda kernel, options: MemoryItems())]


@hookimpl
def hipocampo_enrichers() -> list[Offer[Enricher]]:
    return [Offer("family", lambda kernel, options: FamilyRule())]


@hookimpl
def hipocampo_services() -> list[Offer[object]]:
    return [ROW_STORE.offer(lambda kernel, options: Tables())]


@hookimpl
def hipocampo_tools() -> list[Offer[Tool]]:
    return [profile_hipocampo]


@hookimpl
def hipocampo_migrations() -> Migrations:
    return Migrations(__name__)


@hookimpl
def hipocampo_erase(writer: Writer, memory: Memory) -> None:
    """Remove the resources and categories that only this memory has used."""
    sql, tables, versions = writer.sql, Tables(), writer.catalogue.versions(memory)
    tables.remove(sql, Resource, Resource.used_only_by(sql, versions))
    _unfile(sql, [memory])
    for removed in tables.remove(sql, Category, Category.used_only_by(sql, versions)):
        if removed.id in CATEGORIES:  # A standard category loses only its imported description.
            tables.add(sql, _standard_category(removed.id))
