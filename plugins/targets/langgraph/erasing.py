"""Removes items for good, by erasing their memories."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any

from hipocampo import BulkErasure, Memories, Operation, Writer
from hipocampo.plugins.targets.langgraph.encoding import Path
from hipocampo.plugins.targets.langgraph.reading import under

_DETACH = """
    UPDATE hipocampo.langgraph_items
    SET digest = int8send(key), value = '', fields = '{{}}', ttl = NULL, expires_at = '-infinity'
    WHERE namespace = %(namespace)s AND {condition} RETURNING key"""


def erase_under(memories: Memories, prefix: Path, notices: list[str]) -> int:
    return _erase(memories, *under(prefix), notices)


def sweep(memories: Memories, notices: list[str]) -> int:
    """Erase the items that have expired or were deleted."""
    return _erase(memories, "expires_at <= %(now)s", {"now": datetime.now(UTC)}, notices)


def _erase(memories: Memories, condition: str, params: dict[str, Any], notices: list[str]) -> int:
    exists = (
        "SELECT 1 FROM hipocampo.langgraph_items WHERE namespace = %(namespace)s AND {} LIMIT 1"
    )
    if not memories.sql.one(exists.format(condition), **params):
        return 0

    # The erase takes several turns. An item that is put meanwhile must get a row of its own.
    def detach(writer: Writer) -> list[int]:
        return writer.sql.column(_DETACH.format(condition=condition), **params)

    operation = Operation("erase", "LangGraph items")
    keys = memories.write(detach, operation)
    erasure = memories.read(lambda catalogue: BulkErasure.plan(catalogue, keys))
    notices += erasure.carry_out(memories, operation)
    return len(keys)
