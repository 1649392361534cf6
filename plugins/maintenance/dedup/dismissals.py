"""Pairs that somebody has judged to be different, which are never listed or merged unasked."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from hipocampo import InvalidInput, Memories, Memory, Operation, Reply, Sql, Writer, public_id
from hipocampo.plugins.maintenance.dedup.sameness import DISMISSED

OWNER = "dedup"
MOST_IDS = 20


def dismiss(memories: Memories, ids: Sequence[str]) -> Reply:
    ids = [each.id for each in memories.catalogue.get_all(ids)]
    if not 2 <= len(ids) <= MOST_IDS:
        raise InvalidInput(f"ids: give from 2 to {MOST_IDS} different memories.")

    def work(writer: Writer) -> None:
        named = sorted(writer.catalogue.get_all(ids, survivors=True), key=lambda each: each.key)
        for position, memory in enumerate(named):
            writer.keep_apart(memory, named[:position])

    operation = Operation("dismiss", " ".join(f"id={id}" for id in ids))
    memories.write(work, operation)
    outcome = f"are kept apart from now on (operation={operation.id})"
    return Reply(
        f"Memories {', '.join(ids)} {outcome if operation.id else 'were already kept apart.'}",
        {"ids": [public_id(id) for id in ids], "operation": operation.id},
    )


def dismissed_wordings(sql: Sql) -> set[frozenset[int]]:
    """The dismissed pairs as hashes of their texts, so that a new copy is not listed either."""
    return {frozenset((row.one_wording, row.other_wording)) for row in sql.all(DISMISSED)}


def revert(writer: Writer, change: Any) -> None:
    """Reverse a dismissal that format version 1 journalled, as pairs of keys.

    Its migration marked every version of the newer memory, so this changes every version too.
    """
    dismissed = not change["dismissed"]
    for older, newer in change["pairs"]:
        if len(pair := writer.catalogue.by_keys([older, newer])) == 2:
            writer.amend(pair[newer], partial(_marked, pair[older].id, dismissed))
    writer.record(OWNER, {"dismissed": dismissed, "pairs": change["pairs"]})


def _marked(older_id: str, dismissed: bool, version: Memory) -> Memory:
    others = [id for id in version.distinct_from if id != older_id]
    return version.replace(distinct_from=[*others, older_id] if dismissed else others)
