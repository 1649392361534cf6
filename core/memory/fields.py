"""Pydantic types for callers' arguments. They accept several spellings, and enforce limits."""

from __future__ import annotations

import json
import re
from datetime import UTC, date, datetime, tzinfo
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, WithJsonSchema

from hipocampo.core.errors import InvalidInput
from hipocampo.core.memory import moments, times

MAX_TEXT = 2**20
MAX_LABEL = 500
MAX_LIST = 200
MAX_METADATA_DEPTH = 32
MAX_NAMESPACE = 100
ID_FORMAT = "memory-id"
"""The `format` that marks a memory's id in a JSON Schema."""

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_DECORATED_ID = re.compile(r"(?:id=|#|vmi|v)*([0-9]+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
_OUT_OF_RANGE = "must be an ISO date between the years 1 and 9999 in UTC"


def storable(text: str) -> str:
    """Replace what PostgreSQL cannot hold: NUL and lone surrogates."""
    return _UNSTORABLE.sub("\ufffd", text)


def _text(value: Any, limit: int = MAX_TEXT) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("must be text")
    text = str(value)
    if len(text) > limit:
        raise ValueError(f"has {len(text):,} characters, and the limit is {limit:,}")
    return storable(text)


def _label(value: Any) -> str:
    return _text(value, MAX_LABEL).strip()


def _filled(text: str) -> str:
    if not text or text.isspace():
        raise ValueError("must not be empty")
    return text


def _items(value: Any) -> list[Any]:
    """Read a list, which agents also send as JSON text or separated by commas."""
    if isinstance(value, str):
        text = _text(value).strip()
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, list):
            inner = text[1:-1] if text[:1] + text[-1:] == "[]" else text
            value = [item.strip().strip("'\"") for item in inner.split(",")]
    items = list(value) if isinstance(value, list | tuple | set) else [value]
    if len(items) > MAX_LIST:
        raise ValueError(f"has {len(items):,} items, and the limit is {MAX_LIST}")
    return [item for item in items if item is not None]


def _labels(value: Any) -> list[str]:
    return list(dict.fromkeys(filter(None, map(_label, _items(value)))))


def _memory_id(value: Any) -> str:
    text = _filled(_label(int(value) if isinstance(value, float) and value % 1 == 0 else value))
    decorated = _DECORATED_ID.fullmatch(text.lower())
    return decorated[1] if decorated else text


def _memory_ids(value: Any) -> list[str]:
    return list(dict.fromkeys(_memory_id(item) for item in _items(value) if item != ""))


def _zone(info: ValidationInfo) -> tzinfo | None:
    """The zone that `parse` was given."""
    return info.context.get("zone") if isinstance(info.context, dict) else None


def _moment(value: Any, info: ValidationInfo) -> datetime | None:
    """With a zone, this reads a caller's words. Without one it reads stored data, in ISO form."""
    if value is None or value == "":
        return None
    zone = _zone(info)
    if not isinstance(value, date):
        text = _label(str(value))
        value = moments.read_moment(text, zone) if zone else moments.read_iso(text)
    try:
        if value is None:
            raise ValueError("must be an ISO date, such as 2026-03-14 or 2026-03-14T09:30Z")
        if not zone and isinstance(value, datetime) and value.tzinfo:
            return value.astimezone(UTC)
        return times.stored(value, zone or UTC)
    except OverflowError:
        raise ValueError(_OUT_OF_RANGE) from None


def _bound(value: Any, info: ValidationInfo, last: bool) -> datetime | None:
    if value is None or value == "":
        return None
    if isinstance(value, datetime) and value.tzinfo:
        return value
    return moments.read_bound(_label(str(value)), _zone(info) or UTC, last)


def _since(value: Any, info: ValidationInfo) -> datetime | None:
    return _bound(value, info, last=False)


def _until(value: Any, info: ValidationInfo) -> datetime | None:
    return _bound(value, info, last=True)


def _json_tree(value: Any, depth: int = 0) -> Any:
    if depth > MAX_METADATA_DEPTH:
        raise ValueError(f"is nested more than {MAX_METADATA_DEPTH} levels deep")
    if isinstance(value, dict):
        return {storable(str(key)): _json_tree(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json_tree(item, depth + 1) for item in value]
    if value is None or isinstance(value, int) or (isinstance(value, float) and value - value == 0):
        return value
    return _text(str(value))


def check_namespace(name: str) -> str:
    if name == "":
        raise InvalidInput("The namespace is empty. Name one, or leave it out to use the default.")
    if len(name) > MAX_NAMESPACE or not re.fullmatch(r"\w[\w.@:/+-]*", name):
        raise InvalidInput(
            f"A namespace is 1 to {MAX_NAMESPACE} letters, digits or the signs _ . @ : / + -"
        )
    return name


def parse_id(value: Any) -> str:
    """Normalise a memory's id, which may be written as 12, `#12` or `id=12`, for example."""
    try:
        return _memory_id(value)
    except ValueError as error:
        raise InvalidInput(f"id: {error}.") from None


_ID_SCHEMA = {"anyOf": [{"type": "string"}, {"type": "integer"}], "format": ID_FORMAT}
_AS_STRING = WithJsonSchema({"type": "string"})

Text = Annotated[str, BeforeValidator(_text)]
FilledText = Annotated[Text, AfterValidator(_filled)]
Label = Annotated[str, BeforeValidator(_label)]
OptionalLabel = Annotated[
    str | None, BeforeValidator(lambda value: None if value is None else _label(value) or None)
]
Labels = Annotated[list[str], BeforeValidator(_labels)]
MemoryId = Annotated[str, BeforeValidator(_memory_id), WithJsonSchema(_ID_SCHEMA)]
MemoryIds = Annotated[
    list[str],
    BeforeValidator(_memory_ids),
    WithJsonSchema({"type": "array", "items": _ID_SCHEMA}),
]
Moment = Annotated[datetime | None, BeforeValidator(_moment), _AS_STRING]
Since = Annotated[datetime | None, BeforeValidator(_since), _AS_STRING]
Until = Annotated[datetime | None, BeforeValidator(_until), _AS_STRING]
Metadata = Annotated[dict[str, Any], BeforeValidator(_json_tree), Field(max_length=10_000)]
Namespace = Annotated[str, AfterValidator(check_namespace)]
