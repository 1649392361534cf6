"""Passes what goes out and what comes in through the enrichers, so that secrets are masked."""

from __future__ import annotations

from typing import Any

from hipocampo import Draft, Memories, Memory, parse
from hipocampo.plugins.commands.sync import states
from hipocampo.plugins.commands.sync.records import STATEMENT, Record, Version, statement


def draft_of(target: str, says: dict[str, Any], **others: Any) -> Draft:
    return parse(Draft, {**says, **others, "target": target})


def screened(memories: Memories, record: Record, notices: list[str]) -> Record:
    """Raises `InvalidInput` for a record that could not have been saved here."""
    others = {name: states.value(record.marks, name) for name in ("project", "pinned", "inherited")}
    others = {name: value for name, value in others.items() if value}
    versions, marks = {}, dict(record.marks)
    for edit, version in record.versions.items():
        draft = memories.prepare(draft_of(record.target, version.says, **others), notices)
        versions[edit] = Version(at=version.at, says=statement(draft))
        if draft.project != others.get("project"):
            marks["project"] = [states.count(marks, "project"), draft.project]
    return record.model_copy(update={"versions": versions, "marks": marks})


def with_statement(memory: Memory, draft: Draft) -> Memory:
    return memory.replace(**{name: getattr(draft, name) for name in STATEMENT})
