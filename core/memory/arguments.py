"""The arguments that the tools for saving share, and the check of a draft's type."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from hipocampo.core.errors import InvalidInput
from hipocampo.core.memory import fields
from hipocampo.core.memory.model import Draft

MEMORY_TYPES = ("event", "decision", "profile")

MemoryType = Annotated[
    Literal["event", "decision", "profile"],
    BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value),
]
HappenedAt = Annotated[
    fields.Moment, Field(description="ISO date or time, or a phrase such as yesterday, if not now")
]
Supersedes = Annotated[
    fields.MemoryIds | None, Field(description="Ids of outdated memories that this replaces")
]
DerivedFrom = Annotated[fields.MemoryIds | None, Field(description="Ids of its sources")]
Pinned = Annotated[bool | None, Field(description="A standing rule, always preloaded")]
Version = Annotated[int, Field(ge=0, description="Fail unless it is still at this version")]


def without_defaults(memory_type: str) -> Callable[..., dict[str, Any]]:
    """A `from_agent` for a tool that saves memories whose default type is `memory_type`.

    Some models fill in every argument with its default, which must not stop an inheritance.
    """
    defaults = {"memory_type": (memory_type,), "pinned": ("false", "0")}
    return lambda memories, given, notices: {
        name: value
        for name, value in given.items()
        if name not in defaults or str(value).strip().lower() not in defaults[name]
    }


def check_draft(draft: Draft, default_type: str, attachment: str) -> Draft:
    """Fill in and check the memory type, and refuse attachments other than the one named."""
    memory_type = draft.memory_type.lower() or default_type
    if memory_type not in MEMORY_TYPES:
        raise InvalidInput(f"memory_type: must be one of {', '.join(MEMORY_TYPES)}.")
    for name in draft.attachments.keys() - {attachment}:
        raise InvalidInput(f"{name}: a memory in {draft.target} has none; it has {attachment}.")
    return draft.replace(memory_type=memory_type)
