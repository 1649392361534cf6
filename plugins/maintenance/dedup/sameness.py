"""Defines when two memories are true repeats, and keeps the index of hashes that finds them."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Sequence
from datetime import UTC

from hipocampo import Document, Memories, Memory, Operation, Sql, Writer, labels
from hipocampo.services import conversations

PROFILE_TARGET = "memory_items"
_REHASHED_AT_ONCE = 500
_OUTDATED = "FROM hipocampo.dedup_texts WHERE namespace = %(namespace)s AND outdated"

# The full stop must end a word. In `git add .`, `cd ..` and `rm -r build/.` it is an argument.
_CLOSING_STOP = re.compile(r"(?<=[\w)\]\"'`»”’%])[.。]\Z")
# The word must be prose, unlike the names getUser, Path=, Config.load() and X in "X is 5".
_OPENING_WORD = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*(?=[,:]?\s(?!\s*[=:])|\Z)")
_ONE_LETTER_WORD = re.compile(r"[aAiI] (?!is\b)[^\W\d_]{2}")

DISMISSED = """
    SELECT a.key AS one, b.key AS other, a.wording AS one_wording, b.wording AS other_wording
    FROM hipocampo.memories m CROSS JOIN unnest(m.distinct_from) AS given (id)
    JOIN hipocampo.memories named ON named.namespace = m.namespace AND named.id = given.id
    JOIN hipocampo.dedup_texts a ON a.namespace = m.namespace AND a.key = m.key
    JOIN hipocampo.dedup_texts b ON b.namespace = m.namespace AND b.key = named.key
    WHERE m.namespace = %(namespace)s AND m.distinct_from <> '{}'
"""
"""SQL for the pairs of live memories that were marked as both true."""
POOL = f"""
    FROM hipocampo.dedup_texts t WHERE t.namespace = %(namespace)s AND t.key NOT IN (
        SELECT unnest(ARRAY[one, other]) FROM ({DISMISSED}) d WHERE one_wording = other_wording)
"""
"""SQL for the indexed memories, except those dismissed from a memory with the same text."""


def plain(text: str) -> str:
    """A text without its outer spaces, its closing full stop and its opening capital."""
    text = _CLOSING_STOP.sub("", text.strip())
    if word := _OPENING_WORD.match(text):
        first, rest = text[0], word[0][1:]
        prose = rest.islower() if rest else _ONE_LETTER_WORD.match(text)
        if prose and first.lower().upper() == first:
            return first.lower() + text[1:]
    return text


def wording(memory: Memory) -> tuple[str | None, str]:
    return memory.project and labels.key(memory.project), plain(memory.content)


def first_variant(memory: Memory) -> object | None:
    """What format version 1 compared besides the wording. It identifies that version's merges."""
    if memory.target == PROFILE_TARGET:
        return None
    return memory.target, memory.memory_type == "profile", sorted(memory.attachments.items())


def variant(memory: Memory) -> object | None:
    """What must agree besides the wording. None forbids a merge.

    Sessions, categories and types may differ: a filter on any of them finds the survivor.
    """
    if (first := first_variant(memory)) is None:
        return None
    stated = memory.happened_at and memory.happened_at.astimezone(UTC).isoformat()
    metadata = json.dumps(memory.metadata, sort_keys=True)
    return first, stated, memory.code, metadata, _indentation(memory.content)


def is_true_repeat(one: Memory, other: Memory) -> bool:
    details = variant(one)
    return details is not None and (wording(one), details) == (wording(other), variant(other))


def _indentation(text: str) -> str:
    """The first line's indentation, which `plain` drops but which matters in a multi-line text."""
    if "\n" not in text.strip():
        return ""
    return text.removesuffix(text.lstrip()).rpartition("\n")[2]


def _hash(value: object) -> int | None:
    if value is None:
        return None
    return int.from_bytes(hashlib.sha256(ascii(value).encode()).digest()[:8], signed=True)


class WordingIndexer:
    def update(self, sql: Sql, documents: Sequence[Document]) -> None:
        if held := [each.memory.key for each in documents if not each.new]:
            sql.run(
                "DELETE FROM hipocampo.dedup_texts "
                "WHERE namespace = %(namespace)s AND key = ANY(%(keys)s)",
                keys=held,
            )
        live = [each.memory for each in documents if each.memory.status == "live"]
        live = [each for each in live if each.target != conversations.TARGET]
        sql.insert(
            "hipocampo.dedup_texts",
            (
                {
                    "key": each.key,
                    "wording": _hash(wording(each)),
                    "variant": _hash(variant(each)),
                    "outdated": False,
                }
                for each in live
            ),
        )

    def clear(self, sql: Sql) -> None:
        sql.run("DELETE FROM hipocampo.dedup_texts WHERE namespace = %(namespace)s")


def update_hashes(memories: Memories) -> None:
    """Hash the memories that the index lacks, or that were hashed by an earlier rule."""
    memories.catch_up()
    # Derived data is kept up for a read-only caller too.
    writable = memories.kernel.memories(memories.namespace)
    while not memories.kernel.jobs.stopping.is_set() and memories.sql.one(
        f"SELECT 1 {_OUTDATED} LIMIT 1"
    ):
        writable.write(_rehash, Operation("index"))


def _rehash(writer: Writer) -> None:
    keys = writer.sql.column(f"SELECT key {_OUTDATED} ORDER BY key LIMIT {_REHASHED_AT_ONCE}")
    documents = [Document(each, []) for each in writer.catalogue.by_keys(keys).values()]
    WordingIndexer().update(writer.sql, documents)
