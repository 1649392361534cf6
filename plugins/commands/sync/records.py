"""The lines of a sync file. docs/sync.md describes the format."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, model_validator

from hipocampo import Draft, fields
from hipocampo.services import export_jsonl

OWNER = "sync"
FORMAT = "hipocampo-sync"
VERSION = 1
END = {"end": True}
LONGEST_LINE = 2**25  # bytes
HIGHEST_COUNT = 2**52
STATEMENT = frozenset(
    {
        *("content", "attachments", "memory_type", "code", "categories", "suggested"),
        *("session_id", "happened_at", "metadata", "source"),
    }
)
"""The fields that an edit changes together. Each of the others has a mark of its own."""


def _in_utc(moment: datetime) -> datetime:
    if not 1 < moment.year < 9999:
        raise ValueError("must be between the years 2 and 9998")
    return moment.astimezone(UTC)


Name = Annotated[str, Field(pattern="^[0-9a-f]{32}(-[0-9a-f]{16})?$")]
Edit = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
Count = Annotated[int, Field(ge=0, le=HIGHEST_COUNT)]
Time = Annotated[AwareDatetime, AfterValidator(_in_utc)]
Marks = dict[str, list[Any]]
"""For each field that is not at its default: how often it has changed, and its value."""


class _Checked(BaseModel, extra="forbid", defer_build=True):
    pass


class _Standing(_Checked):
    status: Literal["live", "retired", "merged", "deleted"]
    replaced_by: Name | None
    ended_at: Time | None
    seen: Count
    undone: bool = False


class _Inherited(_Checked):
    pinned: bool = False
    project: fields.OptionalLabel = None
    memory_type: fields.Label = ""
    categories: fields.Labels = Field(default_factory=list)


class _Marks(_Checked):
    project: tuple[Count, fields.OptionalLabel] | None = None
    pinned: tuple[Count, bool] | None = None
    standing: tuple[Count, _Standing] | None = None
    derived_from: tuple[Count, Annotated[list[Name], Field(max_length=200)]] | None = None
    inherited: tuple[Count, _Inherited] | None = None
    redacted: tuple[Count, bool] | None = None
    rewound: tuple[Count, bool] | None = None
    imported: tuple[Count, Edit] | None = None
    settled: tuple[Count, Edit | None] | None = None
    team_pin: tuple[Count, bool] | None = None
    declined: tuple[Count, Edit | None] | None = None
    withdrawn: tuple[Count, bool] | None = None
    corrects_personal: tuple[Count, bool | None] | None = None
    shared: tuple[Count, bool] | None = None


class _Distinct(_Checked):
    marks: dict[Name, tuple[Count, bool]] = Field(max_length=10_000)


def _checked_marks(marks: Marks) -> Marks:
    named = {name: mark for name, mark in marks.items() if name in _Marks.model_fields}
    others = {name: marks[name] for name in marks.keys() - named.keys()}
    checked: Marks = _Marks.model_validate(named).model_dump(mode="json", exclude_unset=True)
    if None in checked.values():
        raise ValueError("each must be a count and a value")
    checked |= _Distinct.model_validate({"marks": others}).model_dump(mode="json")["marks"]
    return checked


class Version(_Checked):
    at: Time
    says: dict[str, Any]


class Record(_Checked):
    """The state of one memory, as one machine knew it."""

    memory: Name
    target: fields.Label
    saved_at: Time
    mentioned_at: Time
    edits: list[Edit] = Field(min_length=1)
    marks: Annotated[Marks, AfterValidator(_checked_marks)]
    versions: dict[Edit, Version]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.edits)) < len(self.edits) or self.edits[-1] not in self.versions:
            raise ValueError("edits: each must stand once, and the last must have its version")
        if fork_of(self.memory) and fork_of(self.memory) not in self.edits:
            raise ValueError("memory: names an edit that it does not have")
        if "standing" in self.marks and self.marks["standing"][1]["seen"] > len(self.edits):
            raise ValueError("marks: standing has seen more edits than there are")
        if any(not each.says.keys() <= STATEMENT for each in self.versions.values()):
            raise ValueError("versions: hold a field that does not belong there")
        return self

    @property
    def says(self) -> dict[str, Any]:
        return self.versions[self.edits[-1]].says

    def digest(self) -> str:
        return state_digest(self.edits, self.marks, self.mentioned_at)


class Erased(_Checked):
    """Stands for an erased memory, in place of each line that held it."""

    memory: Name
    erased: Literal[True] = True


class Dropped(_Checked):
    """Stands in place of a line whose text has since been masked."""

    memory: Name
    dropped: Literal[True] = True


def header(project: str | None) -> dict[str, Any]:
    return {"format": FORMAT, "version": VERSION, "project": project}


def line(record: BaseModel | Mapping[str, Any]) -> bytes:
    """A record's name comes first, so that an erase finds even a line that was cut short."""
    values = record.model_dump(mode="json") if isinstance(record, BaseModel) else dict(record)
    if name := values.pop("memory", None):
        return f'{{"memory": "{name}", {export_jsonl.line(values)[1:]}'.encode()
    return export_jsonl.line(values).encode()


def statement(draft: Draft) -> dict[str, Any]:
    said = draft.model_dump(mode="json", include=set(STATEMENT))
    if draft.happened_at:
        said["happened_at"] = draft.happened_at.astimezone(UTC).isoformat()
    return {name: value for name, value in said.items() if value}


def hashed(*parts: Any, length: int = 16) -> str:
    """Folders hold these hashes for good, so the way in which one is made must never change."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:length]


def state_digest(edits: Sequence[str], marks: Marks, mentioned_at: datetime) -> str:
    """It starts with the last edit, so that it tells which list of edits the state is on."""
    return edits[-1] + hashed(marks, mentioned_at.astimezone(UTC).isoformat())


def root_of(name: str) -> str:
    return name.partition("-")[0]


def fork_of(name: str) -> str:
    """The edit at which a concurrent version parted from the others, or "" for the first."""
    return name.partition("-")[2]
