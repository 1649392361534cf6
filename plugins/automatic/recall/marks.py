"""Keeps a memory out of the recalls for prompts like one for which it was not useful."""

from __future__ import annotations

import zlib
from collections.abc import Collection
from typing import Any

from hipocampo import Sql, Writer
from hipocampo.plugins.text.terms import terms

OWNER = "recall"


def checksums(prompt: str) -> set[int]:
    """Many words share each of these 16-bit values, so the prompt cannot be read from them."""
    return {zlib.crc32(term.encode()) & 0xFFFF for term in terms(prompt)}


def not_useful(sql: Sql, keys: Collection[int], prompt: str) -> set[int]:
    """The keys that were marked for a prompt which shares half of the shorter one's terms."""
    asked = checksums(prompt)
    rows = sql.prepared.all(
        """SELECT key, terms FROM hipocampo.recall_marks
           WHERE namespace = %(namespace)s AND key = ANY(%(keys)s::bigint[])""",
        keys=list(keys),
    )
    return {
        key
        for key, marked in rows
        if 2 * len(asked.intersection(marked)) >= min(len(asked), len(marked))
    }


def change(writer: Writer, mark: dict[str, Any], present: bool) -> None:
    """Add or remove a mark, given as its `key`, `recall` and `terms`, so that undo reverses it."""
    if present:
        statement = """INSERT INTO hipocampo.recall_marks
                       SELECT namespace, key, %(recall)s::uuid, %(terms)s::integer[]
                       FROM hipocampo.memories
                       WHERE namespace = %(namespace)s AND key = %(key)s
                       ON CONFLICT DO NOTHING"""
    else:
        statement = """DELETE FROM hipocampo.recall_marks WHERE namespace = %(namespace)s
                       AND key = %(key)s AND recall = %(recall)s::uuid"""
    if writer.sql.run(statement, **mark):
        writer.record(OWNER, {"mark": mark, "present": present})
