"""What mem0's records say beyond the common fields: their ids, and which replaced which."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from hipocampo.plugins.importing.api import Item, Record

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def amended(items: Iterable[Item], row: Mapping[str, Any]) -> Iterator[Item]:
    """Give a row of mem0 its identity, since mem0 rewrites a memory under the same id."""
    name = str(row.get("id"))
    is_mem0 = "memory" in row and "created_at" in row and _UUID.fullmatch(name)
    for item in items:
        if is_mem0 and isinstance(item, Record):
            successor = str(row.get("replaced_by") or "")
            former = item.former or (item if successor else None)
            yield replace(
                item, origin=f"mem0 {name}", id=name, replaced_by=successor, former=former
            )
        else:
            yield item
