"""Writes and reads the records of a JSON Lines export. docs/moving.md describes the format."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC
from typing import Any

from pydantic import Field

from hipocampo import InvalidInput, Memory, fields, inert, parse, public_id

FORMAT = "hipocampo"
VERSION = 1
HEADER = {"record": "header", "format": FORMAT, "version": VERSION}
END = {"record": "end"}
# These are written only when set. Imports keep a hash of each record, which must not change.
_OPTIONAL = ("source", "derived_from", "distinct_from", "inherited", "ended_at")


class _Version(Memory, frozen=True):
    """A `Memory` that is checked as input, since the file may have been edited."""

    id: fields.MemoryId
    replaced_by: fields.MemoryId | None = None
    merged: list[fields.MemoryId] = Field(default_factory=list)
    distinct_from: list[fields.MemoryId] = Field(default_factory=list)
    ended_at: fields.Moment = None


def line(record: Mapping[str, Any]) -> str:
    """A record as one line, with terminal controls and Unicode line separators escaped."""
    text = inert(json.dumps(record, ensure_ascii=False, sort_keys=True))
    return text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029") + "\n"


def memory_record(versions: Sequence[Memory]) -> dict[str, Any]:
    *earlier, current = versions
    return {
        "record": "memory",
        "id": public_id(current.id),
        "target": current.target,
        **_state(current),
        "history": [_state(each) for each in earlier],
    }


def read_versions(record: Mapping[str, Any]) -> list[Memory]:
    """The reverse of `memory_record`. Each `Memory.key` is left at 0."""
    current = {name: value for name, value in record.items() if name not in ("record", "history")}
    earlier = record.get("history", [])
    if not isinstance(earlier, list) or not all(isinstance(each, dict) for each in earlier):
        raise InvalidInput("history: must be a list of objects.")
    shared = {"key": 0, "id": current.get("id"), "target": current.get("target")}
    versions = [parse(_Version, state | shared) for state in (*earlier, current)]
    if [each.version for each in versions] != list(range(1, len(versions) + 1)):
        raise InvalidInput("history: must hold every earlier version, in order.")
    return [_in_utc(each) for each in versions]


def references(versions: Iterable[Memory]) -> set[str]:
    """The ids of the other memories that these versions name."""
    return {
        id
        for v in versions
        for id in (v.replaced_by, *v.merged, *v.derived_from, *v.distinct_from)
        if id
    }


def renumbered(memory: Memory, ids: Mapping[str, str | None]) -> Memory:
    """Translate a memory's references. An id mapped to None is dropped; an unlisted one stays."""
    return memory.replace(
        replaced_by=memory.replaced_by and ids.get(memory.replaced_by, memory.replaced_by),
        merged=[new for id in memory.merged if (new := ids.get(id, id))],
        derived_from=[new for id in memory.derived_from if (new := ids.get(id, id))],
        distinct_from=[new for id in memory.distinct_from if (new := ids.get(id, id))],
    )


def _state(memory: Memory) -> dict[str, Any]:
    state = memory.model_dump(mode="json", exclude={"key", "id", "target"}) | {
        "replaced_by": memory.replaced_by and public_id(memory.replaced_by),
        "merged": [public_id(each) for each in memory.merged],
        "derived_from": [public_id(each) for each in memory.derived_from],
        "distinct_from": [public_id(each) for each in memory.distinct_from],
    }
    return {name: value for name, value in state.items() if value or name not in _OPTIONAL}


def _in_utc(memory: Memory) -> Memory:
    stamps = {name: getattr(memory, name) for name in ("saved_at", "mentioned_at", "changed_at")}
    for name, stamp in stamps.items():
        if stamp.tzinfo is None or not 1 < stamp.year < 9999:
            raise InvalidInput(f"{name}: must be a time with its zone, such as 2026-03-14T09:30Z.")
    return Memory.model_construct(
        **vars(memory) | {name: stamp.astimezone(UTC) for name, stamp in stamps.items()}
    )
