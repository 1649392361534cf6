"""Turns namespaces, keys and values into what PostgreSQL can hold, and back without loss."""

from __future__ import annotations

import hashlib
import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from hipocampo import InvalidInput, fields

MAX_PATH = 2000  # bytes; an entry of an index holds little more
MAX_VALUE = 2**24  # bytes of JSON

_AWKWARD = re.compile("[\\\\\x00\ud800-\udfff]")
_ESCAPE = re.compile(r"\\([0-9a-f]{4})")

Path = tuple[str, ...]


def to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def from_bytes(stored: bytes) -> str:
    return stored.decode(errors="surrogatepass")


def path_text(path: Sequence[str]) -> str:
    """LangGraph allows no full stop in a label, so a prefix of this text is one of the path."""
    text = "".join(f"{_escaped(label)}." for label in path)
    if (size := len(text.encode())) > MAX_PATH:
        raise InvalidInput(f"namespace: has {size:,} bytes, and the limit is {MAX_PATH:,}.")
    return text


def read_path(text: str) -> Path:
    labels = text.split(".")[:-1]
    return tuple(_ESCAPE.sub(lambda found: chr(int(found[1], 16)), each) for each in labels)


def digest(path: Path, key: str) -> bytes:
    return hashlib.sha256(to_bytes(f"{path_text(path)}\0{key}")).digest()


def value_bytes(value: Mapping[str, Any]) -> bytes:
    """Call `comparable` first, which refuses what would not come back as it was."""
    stored = to_bytes(json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=dict))
    if len(stored) > MAX_VALUE:
        raise InvalidInput(f"value: has {len(stored):,} bytes, and the limit is {MAX_VALUE:,}.")
    return stored


def comparable(value: Any, place: str, depth: int = 0) -> Any:
    """A copy that jsonb can hold. Two copies are equal only if their originals were."""
    if depth >= fields.MAX_METADATA_DEPTH:
        raise InvalidInput(f"{place[:80]}: is nested {fields.MAX_METADATA_DEPTH} levels deep.")
    if isinstance(value, str):
        return _escaped(value)
    if isinstance(value, float) and not math.isfinite(value):
        return f"\\{value}"  # No escaped text looks like this.
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, list | tuple):
        return [comparable(item, f"{place}[]", depth + 1) for item in value]
    if not isinstance(value, Mapping):
        raise InvalidInput(
            f"{place[:80]}: a {type(value).__name__} is not JSON, and would not come back as it "
            "is. Convert it first."
        )
    for name in (name for name in value if not isinstance(name, str)):
        raise InvalidInput(f"{place[:80]}: the key {name!r:.40} must be a string.")
    return {_escaped(k): comparable(v, f"{place[:80]}.{k}", depth + 1) for k, v in value.items()}


def _escaped(text: str) -> str:
    return _AWKWARD.sub(lambda found: f"\\{ord(found[0]):04x}", text)
