"""The files of two other memory servers: the MCP reference server and mcp-memory-service."""

from __future__ import annotations

import json
import re
import sqlite3
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import closing, suppress
from typing import Any

from pydantic import BaseModel

from hipocampo import MEMORY_TYPES, InvalidInput, fields, parse
from hipocampo.plugins.importing.api import Invalid, Item, Match, Notice, Record, Skipped, Source
from hipocampo.plugins.importing.formats import json_text
from hipocampo.plugins.importing.formats.columns import PROFILE, TECHNICAL, composed, recognised
from hipocampo.plugins.importing.formats.dates import exact_moment

_LISTS = ("entities", "relations")
_SHAPES = ({"name", "entityType"}, {"name", "observations"}, {"from", "to", "relationType"})
_TYPED = r'"type": ?"(entity|relation)"'
_SQLITE = "SQLite format 3"
_EXPORTED = ("content", "content_hash", "created_at", "updated_at", "memory_type", "store")
_PEOPLE = ("person", "user", "persona", "usuario")


class _Entity(BaseModel, extra="allow"):
    name: fields.FilledText
    entityType: fields.Text = ""
    observations: list[fields.Text] = []


class _Relation(BaseModel, extra="allow"):
    to: fields.FilledText
    relationType: fields.FilledText


class ReferenceServer:
    """The knowledge graph of the MCP reference server: a memory for each observation and edge."""

    def recognise(self, source: Source) -> Match:
        if source.suffix in (".md", ".markdown"):
            return Match.NO
        # The server itself passes over a damaged line, so the first one does not decide.
        head = json_text.start(source)
        texts = (head, head.partition("\n")[2] if _is_by_line(source) else "")
        return Match.CERTAIN if any(map(_is_graph, texts)) else Match.NO

    def read(self, source: Source) -> Iterator[Item]:
        if _is_by_line(source):
            return _each_object(json_text.line_values(source), _graph_records)
        values = json_text.document_values(source, _holds_nodes)
        return _each_object(values, _graph_records)


def _holds_nodes(name: str, first: Any, others: Collection[str]) -> bool:
    return name in _LISTS and "name" not in others  # An entity may list its own relations.


def _is_by_line(source: Source) -> bool:
    lines = [each.strip() for each in json_text.start(source).split("\n", 2)[:2]]
    keys = json_text.key_paths("".join(lines))
    if lines[0].startswith("[") or any(_holds_nodes(name, None, keys) for name in keys):
        return False
    return any(each.startswith("{") and each.endswith("}") for each in lines)


def _is_graph(text: str) -> bool:
    paths = json_text.key_paths(text)
    for place in ("", "item.", "entities.item.", "relations.item."):
        keys = {path.removeprefix(place) for path in paths if path.startswith(place)}
        # A record with a text of its own is no node, unless it says that it is.
        is_node = "content" not in recognised(tuple(keys)) or re.search(_TYPED, text)
        if is_node and any(shape <= keys for shape in _SHAPES):
            return True
    return paths == set(_LISTS)


class MemoryService:
    """The SQLite file of mcp-memory-service, or the JSON from its exporter or its dashboard."""

    def recognise(self, source: Source) -> Match:
        if source.head.startswith(_SQLITE):
            with suppress(InvalidInput), closing(_service_rows(source)) as rows:
                next(rows, None)
                return Match.CERTAIN
        is_export = json_text.start(source).startswith("{") and re.search(
            r'(?<!\\)"(export_metadata|exported_memories)":', source.head
        )
        return Match.CERTAIN if is_export else Match.NO

    def read(self, source: Source) -> Iterator[Item]:
        if source.head.startswith(_SQLITE):
            yield from _each_object(_service_rows(source), _stored_records)
            return
        found = json_text.document_values(source, lambda name, *_: name == "memories")
        # A notice would only say that the export's own details are not a memory.
        values = (each for each in found if not isinstance(each, Notice))
        yield from _each_object(values, _service_records)
        yield Notice(
            "",
            "This export does not say which memories lost a conflict, so they count as current. "
            "To retire them, import mcp-memory-service's sqlite_vec.db.",
        )


def _service_rows(source: Source) -> Generator[json_text.Found]:
    """The rows of its table, whose later columns come and go with its version."""
    assert source.path is not None
    try:
        with closing(sqlite3.connect(f"{source.path.as_uri()}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            for row in database.execute("SELECT * FROM memories ORDER BY id, content_hash"):
                yield f"row {row['id']}", dict(row)
    except sqlite3.Error as error:
        raise InvalidInput(
            f"It cannot be read as mcp-memory-service's database: {error}."
        ) from None


def _stored_records(place: str, row: dict[str, Any]) -> Iterator[Item]:
    if row.get("deleted_at"):
        yield Skipped(place, "It was deleted there.")
        return
    try:
        metadata = json.loads(row.get("metadata") or "{}") or {}
        if row.get("superseded_by"):
            metadata["superseded_by"] = row["superseded_by"]
    except (ValueError, TypeError, RecursionError):
        raise InvalidInput("metadata: must be a JSON object.") from None
    tags = [each.strip() for each in str(row.get("tags") or "").split(",") if each.strip()]
    exported = {name: row[name] for name in _EXPORTED if name in row}
    yield from _service_records(place, exported | {"tags": tags, "metadata": metadata})


def _each_object(
    values: Iterable[json_text.Found], convert: Callable[[str, dict[str, Any]], Iterator[Item]]
) -> Iterator[Item]:
    for found in values:
        match found:
            case (place, dict() as value):
                try:
                    yield from convert(place, value)
                except InvalidInput as error:
                    yield Invalid(place, str(error))
            case (place, _):
                yield Invalid(place, "It is not an object.")
            case _:
                yield found


def _graph_records(place: str, node: dict[str, Any]) -> Iterator[Item]:
    kind, target = node.get("type", node.get("_type")), TECHNICAL
    if kind == "_aim":
        yield Skipped(place, "It only marks the file as a knowledge graph.")
        return
    if kind not in ("entity", "relation"):
        kind = "relation" if "relationType" in node else "entity" if "name" in node else None
    if kind == "entity":
        entity = parse(_Entity, node)
        subject = f"{entity.name} ({entity.entityType})" if entity.entityType else entity.name
        texts = [f"{subject}: {each}" for each in entity.observations if each.strip()] or [subject]
        target = PROFILE if entity.entityType.lower() in _PEOPLE else TECHNICAL
    elif kind == "relation" and isinstance(node.get("from"), str):
        relation = parse(_Relation, node)
        texts = [f"{node['from']} {relation.relationType.replace('_', ' ')} {relation.to}"]
    else:
        raise InvalidInput("It is neither an entity nor a relation between two.")
    # Files name a node's kind in `type`, in `_type` or nowhere, and it is the same node.
    left_out = ("observations", "type" if node.get("type") == kind else "_type")
    metadata = {name: value for name, value in node.items() if name not in left_out}
    for text in texts:
        yield Record(place, {"target": target, "content": composed(text), "metadata": metadata})


def _service_records(place: str, memory: dict[str, Any]) -> Iterator[Item]:
    memory.pop("embedding", None)
    created = exact_moment(memory.get("created_at"))
    if created is None and memory.get("created_at") is not None:
        raise InvalidInput("created_at: must be seconds since 1970, or an ISO date.")
    kind, content_hash = memory.get("memory_type"), memory.get("content_hash")
    tags = memory.pop("tags", None)
    nested = memory.pop("metadata") if isinstance(memory.get("metadata"), dict) else {}
    draft = {
        "target": TECHNICAL,
        "content": composed(memory.pop("content", "")),
        "memory_type": kind if kind in MEMORY_TYPES else "",
        "categories": composed(tags) if tags != ["untagged"] else [],
        "happened_at": created,
        "metadata": nested | memory,
    }
    origin = f"mcp-memory-service {memory.get('store', 'default')} {content_hash}"
    yield Record(
        place,
        draft,
        # Two stores give the same words the same hash, and differ in when they were said.
        origin=f"{origin} {created and created.timestamp()}" if content_hash else "",
        former_origin=origin if content_hash else "",
        id=str(content_hash or ""),
        replaced_by=str(nested.get("superseded_by") or ""),
        saved_at=created,
    )
