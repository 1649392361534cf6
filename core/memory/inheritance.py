"""What a memory takes over from the memories that it supersedes."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from hipocampo.core.errors import InvalidInput
from hipocampo.core.memory import labels
from hipocampo.core.memory.arguments import MEMORY_TYPES
from hipocampo.core.memory.fields import MAX_LIST
from hipocampo.core.memory.model import Draft, Heritable, Memory
from hipocampo.core.parts import Target


def inherit(
    target: Target, draft: Draft, predecessors: Sequence[Memory], given: Collection[str]
) -> Draft:
    """Fill in each field that the draft leaves open, if its target accepts the value.

    A field is open if it has its default value and is not among the names in `given`.
    """
    own: dict[Heritable, Any] = {
        "pinned": draft.pinned,
        "project": draft.project,
        "memory_type": draft.memory_type,
        "categories": [name for name in draft.categories if name not in draft.suggested],
    }
    still_open = {name for name, value in own.items() if not value}
    if _checked(target, draft, "memory_type", "") == draft.memory_type:
        still_open.add("memory_type")
    still_open.difference_update(given)
    for name, value in _bequests(draft, predecessors):
        accepted = name in still_open and _checked(target, draft, name, value)
        if accepted and accepted != getattr(draft, name):
            still_open.remove(name)
            draft = draft.replace(**{name: accepted}, inherited=draft.inherited | {name: own[name]})
            if name == "categories":
                draft = draft.replace(suggested=_only_suggested(accepted, predecessors))
    return draft


def describe(heir: Draft, names: Collection[str], predecessors: Sequence[Memory]) -> list[str]:
    """Sentences that tell the caller which of these fields were inherited, and if a pin ended."""
    words = {
        "pinned": "the pin",
        "project": f"project {heir.project}",
        "memory_type": f"type {heir.memory_type}",
        "categories": f"categories {', '.join(heir.categories)[:200]}",
    }
    notices = []
    if taken := [text for name, text in words.items() if name in names]:
        notices.append(f"Inherited: {'; '.join(taken)}.")
    if not heir.pinned and (pinned := [each.id for each in predecessors if each.pinned]):
        notices.append(
            f"The pin of memory {', '.join(pinned)} ended. If it still is a standing rule, "
            "save it as a pinned note."
        )
    return notices


def _bequests(draft: Draft, predecessors: Sequence[Memory]) -> Iterator[tuple[Heritable, Any]]:
    if any(each.pinned for each in predecessors):
        yield "pinned", True
    # A fact about the user holds in every project, wherever it happened to be captured.
    placed = [
        each
        for each in predecessors
        if draft.memory_type != "profile" or each.memory_type in MEMORY_TYPES
    ]
    # What replaces memories of several projects must be found in all of them, so it gets none.
    if len({labels.key(each.project or "") for each in placed}) == 1 and placed[0].project:
        yield "project", placed[0].project
    for each in predecessors:
        # A note is an event unless it says otherwise, so that type tells another target nothing.
        if each.memory_type != "event" or each.target == draft.target:
            yield "memory_type", each.memory_type
    if names := list(dict.fromkeys(name for each in predecessors for name in each.categories)):
        yield "categories", names[:MAX_LIST]


def _only_suggested(categories: Sequence[str], predecessors: Sequence[Memory]) -> list[str]:
    chosen = {
        name for each in predecessors for name in each.categories if name not in each.suggested
    }
    return [name for name in categories if name not in chosen]


def _checked(target: Target, draft: Draft, name: str, value: Any) -> Any:
    """What the target makes of this value for a field, or None if it refuses it."""
    try:
        return getattr(target.check(draft.replace(**{name: value})), name)
    except InvalidInput:
        return None
