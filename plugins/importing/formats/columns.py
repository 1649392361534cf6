"""Turns named values, spelt as people spell them, into the fields of `save_hipocampo`."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from math import isnan
from typing import Any

from pydantic import TypeAdapter, ValidationError

from hipocampo import MEMORY_TYPES, Draft, InvalidInput, fields, parse
from hipocampo.plugins.importing.api import Invalid, Item, Notice, Record
from hipocampo.plugins.importing.formats.dates import Dates
from hipocampo.plugins.text.terms import fold

TECHNICAL, PROFILE = "memoria_vectorial", "memory_items"

# Of several names for one field the first wins, and the others' values are kept as metadata.
# Categories are gathered from all of theirs.
_NAMES = {
    "content": ("content", "contenido", "text", "texto", "memory", "summary"),
    "memory_type": ("memorytype",),
    "type": ("type", "tipo"),
    "code": ("code",),
    "categories": ("categories", "category", "tags", "tag", "categorias", "etiquetas"),
    "session_id": ("sessionid", "session"),
    "project": ("project", "proyecto"),
    "happened_at": ("happenedat", "date", "fecha", "createdat", "created", "timestamp"),
    "code_snippet": ("codesnippet",),
    "extra": ("extra",),
    "supersedes": ("supersedes",),
    "pinned": ("pinned",),
}
_LINK_OR_TAG = re.compile(r"\[\[([^\[\]]+)\]\]|((?:(?!\s#|\[\[)[^,])+)")
_IDS = TypeAdapter[list[str]](fields.MemoryIds)
_LABELS = TypeAdapter[list[str]](fields.Labels)


def plain(name: str) -> str:
    """A name without its case, accents, spaces and signs."""
    return re.sub(r"[\W_]", "", fold(name))


def composed(value: Any) -> Any:
    """Normalise a text, or a list of texts, to NFC. Some file systems store accents apart."""
    if isinstance(value, list):
        return [composed(each) if isinstance(each, str) else each for each in value]
    return unicodedata.normalize("NFC", value) if isinstance(value, str) else value


@lru_cache(maxsize=32)
def recognised(names: tuple[str, ...]) -> dict[str, str]:
    """For each field that is among these names, the name that stands for it."""
    given = {plain(name): name for name in reversed(names)}
    return {
        field: given[spelling]
        for field, spellings in _NAMES.items()
        for spelling in reversed(spellings)
        if spelling in given
    }


def names_tags(name: str) -> bool:
    return plain(name) in _NAMES["categories"]


def dates_in(rows: Iterable[Mapping[str, Any]]) -> Iterator[Any]:
    return (_field(row, "happened_at") or _field(_nested(row), "happened_at") for row in rows)


def _field(row: Mapping[str, Any], field: str) -> Any:
    return row.get(recognised(tuple(row)).get(field, ""))


def _nested(row: Mapping[str, Any]) -> dict[str, Any]:
    nested = row.get("metadata")
    return nested if isinstance(nested, dict) else {}


def with_bare_labels(draft: Mapping[str, Any]) -> dict[str, Any]:
    """The draft with tags such as `[[Movies]]`, `#ops` and `db,web` as plain, single names."""
    bare = dict(draft)
    if categories := draft.get("categories"):
        bare["categories"] = [name for each in categories for name in _tags(each)]
    project = draft.get("project")
    if isinstance(project, str) and project.startswith("[[") and len(_tags(project)) == 1:
        [bare["project"]] = _tags(project)
    return bare


def _tags(value: Any) -> list[Any]:
    if isinstance(value, list):  # YAML reads an unquoted [[Movies]] as nested lists.
        return [name for each in value for name in _tags(each)]
    if not isinstance(value, str):
        return [value]
    found = _LINK_OR_TAG.findall(value.replace("[[", ",[["))
    names = (link.partition("|")[0] or tag.strip().lstrip("#") for link, tag in found)
    return [name.strip() for name in names if name.strip()]


def written_tags(values: Mapping[str, Any]) -> list[Any]:
    """The tags of a row or of front matter, with its links whole, for `with_bare_labels`."""
    tags: list[Any] = []
    for value in (composed(values[name]) for name in values if names_tags(name)):
        has_links = isinstance(value, str) and "[[" in value and '"' not in value
        tags += [value.replace(";", ",")] if has_links else _listed(value) if value else []
    return tags


def take_labels(values: dict[str, Any]) -> dict[str, Any]:
    """Remove the fields that describe a memory from `values`, and return them for a draft."""
    names = recognised(tuple(values))
    draft: dict[str, Any] = {
        field: composed(values.pop(names[field]))
        for field in ("memory_type", "code", "session_id", "project", "pinned")
        if field in names
    }
    kind = str(values.get(names.get("type", ""))).strip().lower()
    if "memory_type" not in draft and kind in MEMORY_TYPES:
        draft["memory_type"] = values.pop(names["type"])
    for name in [each for each in values if names_tags(each)]:
        draft["categories"] = [*draft.get("categories", []), *_listed(composed(values.pop(name)))]
    # These are the original Hipocampo's names for `pinned`.
    if str(values.get("critico")).lower() == "true" or values.get("nivel") == "automatica":
        draft.setdefault("pinned", True)
    return draft


def _listed(value: Any) -> list[Any]:
    if isinstance(value, str):
        with suppress(ValidationError):  # Validating the draft reports the fault later.
            return _LABELS.validate_python(
                value if value[:1] == "[" else re.sub("[;|]", ",", value)
            )
    return value if isinstance(value, list) else [value]


def records(place: str, row: Mapping[str, Any], dates: Dates) -> Iterator[Item]:
    """Yield the record for a row with any notices, or else why the row is invalid."""
    # Tables that Python writes have NaN in their empty cells. The first release read it as "nan".
    gaps = {name: None for name, each in row.items() if isinstance(each, float) and isnan(each)}
    for item in _read(place, {**row, **gaps}, dates):
        if gaps and isinstance(item, Record):
            *_, former = _read(place, row, dates)
            item = (
                replace(item, former=former.former or former)
                if isinstance(former, Record)
                else item
            )
        yield item


def _read(place: str, row: Mapping[str, Any], dates: Dates) -> Iterator[Item]:
    values = {name: value for name, value in row.items() if value not in (None, "")}
    names = recognised(tuple(row))
    if "content" not in names:
        found = ", ".join(row)[:200] or "nothing"
        yield Invalid(place, f"It has no field named content. It has: {found}.")
        return
    is_profile = plain(names["content"]) == "summary"
    attachment = "extra" if is_profile else "code_snippet"
    draft = {
        "target": PROFILE if is_profile else TECHNICAL,
        "content": composed(values.pop(names["content"], "")),
        "attachments": {attachment: values.pop(names.get(attachment, ""), "")},
        **take_labels(values),
    }
    field = "happened_at"
    try:
        if names.get(field) in values:
            draft[field] = dates.read(values.pop(names[field]))
        field = "supersedes"
        supersedes = _superseded(values, names[field]) if names.get(field) in values else []
    except InvalidInput as error:
        yield Invalid(place, f"{names[field]}: {error}")
        return
    nested = values.pop("metadata") if isinstance(values.get("metadata"), dict) else {}
    for name in values:
        yield Notice("", f"The field {name[:80]!r} is kept as metadata, which is not searched.")
    if nested.keys() & values.keys():
        nested = {"metadata": nested}
    # Stores know the rows of the first release by this plain reading, so it must not change.
    as_written = Record(place, draft | {"metadata": nested | values}, supersedes=supersedes)
    full = {**as_written.draft, "categories": written_tags(row)}
    yield from _fill_from_metadata(place, full, _nested(row), dates)
    full = with_bare_labels(full)
    is_plain = all(value == as_written.draft.get(name) for name, value in full.items() if value)
    yield as_written if is_plain else replace(as_written, draft=full, former=as_written)


def _fill_from_metadata(
    place: str, draft: dict[str, Any], nested: Mapping[str, Any], dates: Dates
) -> Iterator[Notice]:
    """Take the date, tags and project that a row lacks from its `metadata`, where they fit."""
    if "happened_at" not in draft and (written := _field(nested, "happened_at")):
        try:
            draft["happened_at"] = dates.read(written)
        except InvalidInput as error:
            yield Notice(place, f"The date in its metadata was not used: {error}")
    labels = {"categories": written_tags(nested), "project": _field(nested, "project")}
    for name, value in labels.items():
        if value and not draft.get(name) and fits(with_bare_labels({name: value})):
            draft[name] = value


def fits(labels: Mapping[str, Any]) -> bool:
    """Whether a draft can have these fields."""
    try:
        parse(Draft, {"target": "", "content": "-", **labels})
    except InvalidInput:
        return False
    return True


def _superseded(values: dict[str, Any], name: str) -> list[str]:
    try:
        ids = _IDS.validate_python(values.pop(name))
    except ValidationError:
        raise InvalidInput("must be a list of ids.") from None
    if ids and "id" in map(plain, values):
        raise InvalidInput("names stored memories, but the file has ids of its own. Rename one.")
    return ids
