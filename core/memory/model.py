"""What a memory is, before and after it is stored."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, ValidationError

from hipocampo.core.errors import ConfigError, InvalidInput, describe_invalid
from hipocampo.core.memory.fields import (
    FilledText,
    Label,
    Labels,
    MemoryIds,
    Metadata,
    Moment,
    OptionalLabel,
    Text,
)

Status = Literal["live", "retired", "merged", "deleted"]
Heritable = Literal["pinned", "project", "memory_type", "categories"]
Model = TypeVar("Model", bound=BaseModel)

HISTORY_FORMAT = 1
# Stores hold hashes of exactly these fields. A change here would make every stored memory stop
# matching its own repeats, so a new field of `Draft` does not join them.
_FINGERPRINTED = frozenset(
    {
        "target",
        "content",
        "memory_type",
        "code",
        "categories",
        "project",
        "session_id",
        "happened_at",
        "pinned",
        "attachments",
        "metadata",
    }
)


def parse(model: type[Model], values: Mapping[str, Any], zone: tzinfo | None = None) -> Model:
    """Validate a caller's values, or raise `InvalidInput` naming the bad fields.

    Phrases, and times that name no zone, are read in `zone`.
    """
    try:
        return model.model_validate(values, context={"zone": zone})
    except ValidationError as error:
        raise InvalidInput(describe_invalid(error, model.model_fields)) from None


def public_id(memory_id: str) -> int | str:
    """Return an id as JSON replies show it: as a number if it is numeric."""
    return int(memory_id) if re.fullmatch("0|[1-9][0-9]{0,17}", memory_id) else memory_id


def identity(memory_id: str, saved_at: datetime) -> bytes:
    """See `Memory.identity`. Stores hold these hashes, so the recipe never changes."""
    return hashlib.sha256(f"{saved_at.astimezone(UTC).isoformat()} {memory_id}".encode()).digest()


class Draft(BaseModel, extra="forbid", frozen=True, defer_build=True):
    """What a caller asks to have remembered."""

    target: str
    content: FilledText
    memory_type: Label = ""
    code: Label = ""
    categories: Labels = []
    project: OptionalLabel = None
    session_id: OptionalLabel = None
    happened_at: Moment = None
    pinned: bool = False
    attachments: dict[str, Text] = {}
    """More text that search covers, under the names that the target accepts."""
    metadata: Metadata = {}
    """JSON that is kept and not searched, such as what an import brought along."""
    source: OptionalLabel = None
    """Who or what produced it, such as a client's name."""
    derived_from: MemoryIds = []
    """The ids of the memories that it was made from."""
    suggested: Labels = []
    """The categories that enrichers added to the caller's own."""
    inherited: dict[Heritable, bool | str | list[str] | None] = {}
    """For each field that it took from a memory that it superseded, the value it had before."""

    @property
    def texts(self) -> dict[str, str]:
        """The content and the attachments, by field name. Search covers all of them."""
        return {"content": self.content, **self.attachments}

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed, unchecked."""
        return self.model_copy(update=changes)

    def fingerprint(self) -> bytes:
        """A hash that is equal for two saves with the same arguments. It detects repeats."""
        said = self.model_dump(mode="json", include=set(_FINGERPRINTED))
        said["categories"] = sorted(set(self.categories) - set(self.suggested))
        return hashlib.sha256(json.dumps(said, sort_keys=True).encode()).digest()

    def own_fingerprint(self) -> bytes | None:
        """The fingerprint that it had before it inherited, or None if it inherited nothing."""
        own = {str(name): value for name, value in self.inherited.items()}
        return self.replace(**own).fingerprint() if own else None


class Memory(Draft, frozen=True):
    """One version of a stored memory."""

    key: int
    """Its number in the catalogue, by which indexes refer to it."""
    id: str
    """The name that its target gave it, by which callers refer to it."""
    saved_at: datetime
    mentioned_at: datetime
    changed_at: datetime
    version: int = 1
    status: Status = "live"
    replaced_by: str | None = None
    """The id of the memory that retired it, or that it was merged into."""
    merged: list[str] = []
    """The ids of the duplicates that were merged into it."""
    distinct_from: list[str] = []
    """The ids of memories that hold beside it. A pair is marked on only one of its two sides."""
    ended_at: datetime | None = None
    """When it stopped holding. This is only set once the memory that superseded it is erased."""

    @property
    def time(self) -> datetime:
        """The time that age, checkpoints and date filters use."""
        return self.happened_at or self.saved_at

    def is_distinct_from(self, other: Memory) -> bool:
        """Whether somebody has said that both hold."""
        return not (
            {other.id, *other.merged}.isdisjoint(self.distinct_from)
            and {self.id, *self.merged}.isdisjoint(other.distinct_from)
        )

    def identity(self) -> bytes:
        """A hash that names this memory in any backup or export, and reveals none of its text."""
        return identity(self.id, self.saved_at)

    def to_history(self) -> str:
        """This version as the JSON that the history keeps."""
        return json.dumps({"format": HISTORY_FORMAT, **self.model_dump(mode="json")})

    @classmethod
    def from_history(cls, stored: dict[str, Any]) -> Self:
        """Read the history's JSON, which is in format 1 if it names none."""
        if stored.get("format", 1) > HISTORY_FORMAT:
            raise ConfigError("A newer release wrote this memory's history. Upgrade to read it.")
        return cls.model_validate({name: stored[name] for name in stored.keys() - {"format"}})

    def same_state(self, other: Memory) -> bool:
        """Whether two versions differ only in their bookkeeping."""
        stamps = {"version", "changed_at", "mentioned_at"}
        return self.model_dump(exclude=stamps) == other.model_dump(exclude=stamps)


@dataclass(frozen=True)
class Passage:
    """A piece of a live memory, short enough to embed. An edit makes new ones, with new ids."""

    id: int
    key: int
    field: str
    start: int
    text: str


@dataclass(frozen=True)
class Document:
    """A memory and its current passages, for indexers. Only a live memory has passages."""

    memory: Memory
    passages: list[Passage]
    new: bool = False
    """True when no index can hold anything of it yet."""


@dataclass
class Operation:
    """One entry of the journal. It gets its id when its first change is committed."""

    kind: str
    summary: str = ""
    """Shown by `hipocampo log`. It must not quote a memory, because an erase does not remove it."""
    id: int | None = None


@dataclass
class Receipt:
    """The outcome of a committed change to one memory."""

    memory: Memory
    operation: int | None
    """The operation to pass to `undo`, or None if nothing had to change."""
    repeated: bool = False
    notices: list[str] = field(default_factory=list)
    inherited: list[str] = field(default_factory=list)
    """The fields that this change took from the memories that it superseded."""
