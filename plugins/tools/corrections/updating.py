"""The tool that corrects a memory."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, WithJsonSchema

from hipocampo import (
    InvalidInput,
    Memories,
    Memory,
    NotFound,
    Operation,
    Reply,
    Supersedes,
    Version,
    fields,
    parse,
    tool,
)
from hipocampo.services.conversations import CONVERSATIONS

_EMPTY: dict[str, Any] = {
    "memory_type": "",
    "code": "",
    "categories": [],
    "project": "",
    "session_id": "",
    "happened_at": None,
    "code_snippet": "",
    "extra": "",
    "pinned": False,
}
_ATTACHMENTS = ("code_snippet", "extra")
_FIELDS = ("content", *_EMPTY)
_OTHER_CHANGES = ("summary", "clear", "supersedes", "distinct_from", "reviewed")


def _clearable(names: list[str]) -> list[str]:
    if not _EMPTY.keys() >= set(names):
        raise ValueError(f"may list only {', '.join(_EMPTY)}")
    return names


Clearable = Annotated[
    fields.Labels,
    AfterValidator(_clearable),
    WithJsonSchema({"type": "array", "items": {"type": "string", "enum": list(_EMPTY)}}),
]


class _Pinning(BaseModel, defer_build=True):
    id: fields.MemoryId
    pinned: bool | None = None
    clear: Clearable = []


def _keep_pin(memories: Memories, given: dict[str, Any], notices: list[str]) -> dict[str, Any]:
    """Ignore pinned=false beside other changes, since some models fill in every argument."""
    pinning = parse(_Pinning, given)
    other_changes = (given.keys() - {"pinned"}) & {*_FIELDS, *_OTHER_CHANGES}
    if pinning.pinned is not False or not other_changes:
        return given
    if "pinned" not in pinning.clear and memories.get(pinning.id).pinned:
        notices.append('It stays pinned. To unpin it, send clear=["pinned"].')
    return {name: value for name, value in given.items() if name != "pinned"}


@tool(
    command="update",
    destructive=True,
    idempotent=True,
    unlisted=("summary", "format", "reviewed"),
    from_agent=_keep_pin,
)
def update_hipocampo(
    memories: Memories,
    id: fields.MemoryId,
    content: fields.FilledText | None = None,
    memory_type: fields.Label | None = None,
    code: fields.Label | None = None,
    categories: fields.Labels | None = None,
    project: fields.Label | None = None,
    session_id: fields.Label | None = None,
    happened_at: fields.Moment = None,
    code_snippet: fields.Text | None = None,
    extra: Annotated[fields.Text | None, Field(description="Of a profile fact")] = None,
    pinned: bool | None = None,
    summary: fields.FilledText | None = None,
    clear: Annotated[Clearable | None, Field(description="Fields to empty")] = None,
    format: Literal["text", "json"] = "text",
    supersedes: Supersedes = None,
    distinct_from: Annotated[
        fields.MemoryIds | None, Field(description="Ids of look-alikes that are true as well")
    ] = None,
    version: Version = 0,
    reviewed: fields.MemoryIds | None = None,
) -> Reply:
    """Correct any memory. Only the fields given change; earlier versions are kept."""
    if content and summary and content != summary:
        raise InvalidInput("content and summary name the same field. Give only one.")
    given = {
        "content": content or summary,
        "memory_type": memory_type,
        "code": code,
        "categories": categories,
        "project": project,
        "session_id": session_id,
        "happened_at": happened_at,
        "code_snippet": code_snippet,
        "extra": extra,
        "pinned": pinned,
    }
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    for name in clear or ():
        if changes.get(name):
            raise InvalidInput(f"{name} is given a value and is also in clear. Choose one.")
        changes[name] = _EMPTY[name]
    if reviewed:
        if changes or supersedes or distinct_from:
            raise InvalidInput("Send reviewed with id alone, and other changes in their own call.")
        return _mark_reviewed(memories, [id, *reviewed])
    if not (changes or supersedes or distinct_from or version):
        raise InvalidInput(
            "Give at least one field to change, such as content. To empty one, list it in clear."
        )
    if attachments := {name: changes.pop(name) for name in _ATTACHMENTS if name in changes}:
        changes["attachments"] = attachments
    before = memories.get(id)
    receipt = memories.update(
        id,
        supersedes=supersedes or [],
        distinct_from=distinct_from or [],
        version=version,
        **changes,
    )
    after = receipt.memory
    if not receipt.operation or before.version == after.version:
        before = after
    elif before.version != after.version - 1:  # Another edit got in first.
        before = next(each for each in memories.history(id) if each.version == after.version - 1)
    reply = Reply.of_write(receipt, "updated" if receipt.operation else "is already like that")
    changed = [name for name in _FIELDS if _value(before, name) != _value(after, name)]
    changed = [name for name in changed if name not in receipt.inherited]
    reply.data |= {"changed": changed, "version": after.version}
    if apart := [id for id in after.distinct_from if id not in before.distinct_from]:
        reply.notices.append(f"It holds beside memory {', '.join(apart)}.")
    if changed:
        named = (name if _value(after, name) else f"{name} (cleared)" for name in changed)
        reply.notices.insert(0, f"Changed: {', '.join(named)}.")
    return reply


def _mark_reviewed(memories: Memories, ids: list[str]) -> Reply:
    """End a review of conversations. The prompt that hands them out teaches this argument."""
    store = memories.kernel.registry.service(CONVERSATIONS)
    if store is None:
        raise InvalidInput("No enabled plugin keeps conversations.")
    stored, missing = [], []
    for each in dict.fromkeys(ids):
        try:
            stored.append(memories.get(each).id)
        except NotFound:  # It may have been erased during the review.
            missing.append(each)
    operation = Operation("review", "conversations")
    count = store.mark_reviewed(memories, stored, operation)
    text = f"Marked as reviewed: {count}" + (f" (operation={operation.id})" if count else "")
    notices = [f"No memory has the id {', '.join(missing)}."] if missing else []
    return Reply(text, {"reviewed": count, "operation": operation.id}, notices)


def _value(memory: Memory, name: str) -> object:
    return memory.attachments.get(name) if name in _ATTACHMENTS else getattr(memory, name)
