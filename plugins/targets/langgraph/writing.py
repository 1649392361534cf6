"""Puts and deletes items, each together with the memory through which search finds it."""

from __future__ import annotations

import json
import math
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from hipocampo import Draft, InvalidInput, Memories, Memory, Writer, fields
from hipocampo.plugins.targets.langgraph import NAME, encoding
from hipocampo.plugins.targets.langgraph.encoding import Path

Selector = Callable[[dict[str, Any]], list[str]]
"""Takes from a value the texts that search should cover."""

_LONGEST_TEXT = fields.MAX_TEXT // 2  # This leaves room for the labels of masked secrets.
_LONGEST_TTL = 1000 * 365 * 24 * 60  # minutes
_PUT = """
    INSERT INTO hipocampo.langgraph_items AS item
    VALUES (%(namespace)s, %(digest)s, %(key)s, %(path)s, %(name)s, %(value)s, %(fields)s,
            %(now)s, %(now)s, %(ttl)s, coalesce(%(expires_at)s::timestamptz, 'infinity'))
    ON CONFLICT (namespace, digest) DO UPDATE
    SET key = excluded.key, value = excluded.value, fields = excluded.fields, ttl = excluded.ttl,
        updated_at = excluded.updated_at, expires_at = excluded.expires_at,
        created_at = CASE WHEN item.expires_at > excluded.created_at THEN item.created_at
                          ELSE excluded.created_at END"""
_DELETE = """
    UPDATE hipocampo.langgraph_items
    SET value = '', fields = '{}', ttl = NULL, expires_at = '-infinity'
    WHERE namespace = %(namespace)s AND digest = ANY(%(digests)s)"""


@dataclass(frozen=True)
class Entry:
    """An item that is checked, masked for search, and ready to be written."""

    columns: dict[str, Any]
    draft: Draft
    indexed: bool
    ttl: timedelta | None


def prepare(
    memories: Memories,
    path: Path,
    key: str,
    value: Mapping[str, Any],
    select: Selector | None,
    minutes: float | None,
) -> Entry:
    """With no selector, the item's memory holds none of its text, and stays out of search."""
    if not isinstance(value, Mapping):
        raise InvalidInput(f"value: must be a dictionary, not a {type(value).__name__}.")
    if minutes is not None and not (0 <= minutes <= _LONGEST_TTL or minutes == math.inf):
        raise InvalidInput(f"ttl: must be from 0 to {_LONGEST_TTL:,} minutes, or None.")
    columns = {
        "path": encoding.path_text(path),
        "name": encoding.to_bytes(key),
        "fields": json.dumps(encoding.comparable(value, "value")),
        "value": encoding.value_bytes(value),
    }
    draft = {"target": memories.kernel.settings.target, "content": "A LangGraph item."}
    text = ""
    if select:
        # As metadata, each value is masked with its name in view, such as `password`.
        plain = {"value": _clipped(value)}
        masked = memories.prepare(draft | {"metadata": plain}, []).metadata["value"]
        text = "\n".join(select(masked)).strip()[:_LONGEST_TEXT]
    labels = {
        "content": text or draft["content"],
        "project": "/".join(path)[: fields.MAX_LABEL // 2],
        "source": NAME,
        # The random number keeps equal values apart, even if masking makes their keys equal.
        "metadata": {"item": key[: fields.MAX_LABEL], "serial": secrets.randbits(53)},
    }
    ttl = None if minutes in (None, math.inf) else timedelta(minutes=minutes or 0)
    return Entry(columns, memories.prepare(draft | labels, []), bool(text), ttl)


def whole_text(value: Any, name: str = "") -> Iterator[str]:
    """A value as lines of `name: text`, which the model reads better than JSON."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from whole_text(item, f"{name} {key}".strip())
    elif isinstance(value, list):
        for item in value:
            yield from whole_text(item, name)
    elif value not in (None, ""):
        yield f"{name[-fields.MAX_LABEL :]}: {value}"


def write(writer: Writer, changes: Mapping[bytes, Entry | None]) -> None:
    """Apply the changes, by the items' digests. None deletes an item."""
    known = _memories_of(writer, list(changes))
    added: list[Memory] = []
    revised: list[tuple[Memory, Memory]] = []
    rows = []
    for place, (digest, entry) in enumerate(changes.items()):
        old = known.get(digest)
        if entry is None:
            if old and old.status == "live":
                revised.append((old, old.replace(status="deleted")))
            continue
        now = writer.now + timedelta(microseconds=place)  # This keeps the batch in order.
        status = "live" if entry.indexed else "deleted"
        if old is None or old.status == "merged":
            added.append(memory := writer.new(entry.draft, saved_at=now, status=status))
        else:
            memory = old.replace(content=entry.draft.content, status=status, replaced_by=None)
            revised.append((old, memory.replace(mentioned_at=now)))
        expires_at = None if entry.ttl is None else now + entry.ttl
        times = {"now": now, "ttl": entry.ttl, "expires_at": expires_at}
        rows.append(entry.columns | times | {"digest": digest, "key": memory.key})
    writer.add(added)
    writer.revise_all(revised)
    writer.sql.run_each(_PUT, rows)
    if deleted := [digest for digest in known if changes[digest] is None]:
        writer.sql.run(_DELETE, digests=deleted)
    if rows or deleted:
        writer.record(NAME, {})  # An undo would restore the memories, but not the values.


def _clipped(value: Any) -> Any:
    """A copy whose texts fit in a memory."""
    if isinstance(value, Mapping):
        return {key: _clipped(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_clipped(item) for item in value]
    return value[:_LONGEST_TEXT] if isinstance(value, str) else value


def _memories_of(writer: Writer, digests: Sequence[bytes]) -> dict[bytes, Memory]:
    rows = writer.sql.all(
        """SELECT digest, key FROM hipocampo.langgraph_items
           WHERE namespace = %(namespace)s AND digest = ANY(%(digests)s)""",
        digests=digests,
    )
    found = writer.catalogue.by_keys(row.key for row in rows) if rows else {}
    return {row.digest: found[row.key] for row in rows}
