"""Marks: the hashes by which an erased memory is recognised when a source offers it again.

Stores keep these hashes for good, so the way in which one is made must never change.
"""

from __future__ import annotations

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from hipocampo import Draft, Memory, Sql, Tombstones, inert

# These fields say where a record was found, and not what it says.
_LOCATION = frozenset({"resourceid", "sourcerow"})
# These change when a note is renamed, moved or touched.
_FILING = frozenset(
    {"file", "title", "aliases", "permalink", "modified", "datemodified", "updated", "lastmod"}
)


def tombstones(sql: Sql) -> Tombstones:
    return Tombstones(sql, "import")


def of_erased(versions: Sequence[Memory]) -> set[bytes]:
    """Every mark under which a version of this memory could come back."""
    marks = set[bytes]()
    for each in versions:
        day = f"{each.time.astimezone(UTC):%Y-%m-%d}"
        marks |= {_of_stored(each), of_section(day, each.content)}
        for draft in (each, each.replace(project=None)):  # --project may have supplied it
            marks |= of_record(draft) | of_record(draft, body_of(each))
            if _is_dated_by_name(each):  # The date goes when the note is renamed.
                marks |= of_record(draft.replace(happened_at=None), body_of(each))
    if any(each.status == "merged" for each in versions):
        marks |= {of_attachment(text) for each in versions for text in each.attachments.values()}
    return marks


def of_record(draft: Draft, body: str = "") -> set[bytes]:
    """The marks of a record's content, whatever its location. `body` is a note's untitled text."""
    ignored = _LOCATION | _FILING if body else _LOCATION
    marks = {_hash("record", _said(draft, text, ignored)) for text in {draft.content, body} if text}
    if row := _row_name(draft.metadata):
        # Other stores change a row's metadata as they use it, and it is still the same row.
        marks.add(_hash("row", row, _words(draft.content), _stamp(draft.happened_at)))
    return marks


def of_restored(versions: Sequence[Memory]) -> set[bytes]:
    """The marks of an exported memory. One that was saved anew has other marks."""
    marks = set(map(_of_stored, versions))
    for each in versions:
        if "resource_id" in each.metadata:  # another store may have imported the same record
            is_note = str(each.metadata.get("file")).lower().endswith((".md", ".markdown"))
            marks |= of_record(each, body_of(each) if is_note else "")
    return marks


def of_section(day: str, content: str) -> bytes:
    """The mark of a memory as a Markdown export shows it."""
    return _hash("section", day, _words(inert(content)))


def of_attachment(text: str) -> bytes:
    """The mark of a text that a merge may have copied to another memory."""
    return _hash("attachment", text)


def of_row(kind: str, row_id: str) -> bytes:
    """The mark of a resource or category that was removed with the last memory to use it."""
    return _hash(kind, row_id)


def body_of(draft: Draft) -> str:
    """The text without the line that a note's file name may have added."""
    title, _, rest = draft.content.partition("\n\n")
    return rest if rest and "file" in draft.metadata and "\n" not in title else draft.content


def _is_dated_by_name(memory: Memory) -> bool:
    digits = re.sub(r"\D", "", str(memory.metadata.get("file", "")).rpartition("/")[2])
    return bool(memory.happened_at) and f"{memory.time.astimezone(UTC):%Y%m%d}" in digits


def _of_stored(memory: Memory) -> bytes:
    """The mark of one version of a memory, whatever id an import has given it."""
    return _hash("stored", _stamp(memory.saved_at), _said(memory, memory.content, _LOCATION))


def _row_name(metadata: Mapping[str, Any]) -> str:
    """The record's name in the original's database or in mcp-memory-service."""
    if "source_row" in metadata and metadata.get("original_id"):  # it was moved to the archive
        return f"memoria_vectorial {metadata['original_id']}"
    return str(metadata.get("source_row") or metadata.get("content_hash") or "")


def _said(draft: Draft, text: str, ignored: Iterable[str]) -> list[Any]:
    """The text, with the details that distinguish two events described in the same words."""
    details = _plain(draft.metadata)
    return [
        _words(text),
        sorted(_words(each) for each in draft.attachments.values() if each),
        _stamp(draft.happened_at),
        [draft.project, draft.code, draft.session_id],
        {name: details[name] for name in details.keys() - ignored},
    ]


def _plain(value: Any) -> Any:
    """A value in the one form that its spellings in CSV, JSON and YAML share."""
    if isinstance(value, dict):
        return {
            re.sub(r"[\W_]", "", _words(name)).casefold() or name: _plain(value[name])
            for name in sorted(value)
            if value[name] not in (None, "")
        }
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return _words(value if isinstance(value, str) else json.dumps(value))


def _words(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _stamp(moment: datetime | None) -> str:
    return moment.astimezone(UTC).isoformat() if moment else ""


def _hash(*parts: Any) -> bytes:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).digest()
