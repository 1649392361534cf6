"""The safe merge, which runs unattended, and the merge of memories that a caller names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from hipocampo import Catalogue, InvalidInput, Memories, Memory, Operation, Reply, Writer, public_id
from hipocampo.plugins.maintenance.dedup.sameness import POOL, is_true_repeat, wording
from hipocampo.plugins.text.shortening import counted
from hipocampo.services import conversations

_GROUPS_AT_ONCE = 10
_MEMORIES_AT_ONCE = 200
_SETTLED = 20  # A memory with this many duplicates is kept, since replacing it rewrites them all.
_SHOWN = 20
_UNMERGED = """
    SELECT DISTINCT c.key FROM hipocampo.operations o
    JOIN hipocampo.changes c ON c.namespace = o.namespace AND c.operation = o.id
    WHERE o.namespace = %(namespace)s AND o.undone_by IS NOT NULL
      AND o.kind IN ('dedup', 'merge', 'maintenance')"""
_MERGEABLE = f"{POOL} AND t.key <> ALL(%(apart)s::bigint[])"


@dataclass(frozen=True)
class Merge:
    kept: str
    folded: list[str]

    def data(self) -> dict[str, Any]:
        return {"id": public_id(self.kept), "merged": [public_id(id) for id in self.folded]}


def merge_safely(memories: Memories, operation: Operation, asked: bool) -> Reply:
    """Merge the true repeats. A merge that was undone is repeated only if a caller `asked`."""
    apart = [] if asked else memories.sql.column(_UNMERGED)
    shown: list[Merge] = []
    count, after = 0, -(2**63)
    while not memories.kernel.jobs.stopping.is_set() and (
        groups := memories.sql.all(
            f"""SELECT wording, variant {_MERGEABLE}
                  AND wording >= %(after)s AND variant IS NOT NULL
                GROUP BY wording, variant HAVING count(*) > 1
                ORDER BY wording, variant LIMIT {_GROUPS_AT_ONCE}""",
            after=after,
            apart=apart,
        )
    ):
        merges, after = memories.write(
            partial(_merge_groups, apart=apart, groups=groups), operation
        )
        count += sum(len(merge.folded) for merge in merges)
        shown += merges[: _SHOWN - len(shown)]
        memories.progress("Merging duplicates", 100 * (after + 2**63) >> 64, 100)
    lines = ["No duplicates are safe to merge."]
    if count:
        pairs = [(id, merge.kept) for merge in shown for id in merge.folded][:_SHOWN]
        lines = [
            f"Merged {counted(count, 'duplicate')} (operation={operation.id}): "
            + ", ".join(f"{id} into id={kept}" for id, kept in pairs)
            + (" and more." if count > len(pairs) else ".")
        ]
    left = memories.sql.value(
        f"SELECT count(*) FROM (SELECT {POOL} GROUP BY wording HAVING count(*) > 1) repeated"
    )
    if left:
        lines.append(
            f"Left alone: {counted(left, 'repeated text')}, in the profile or with other details"
            f"{'' if asked else ', or whose merge was undone'}. hipocampo_dedup lists them."
        )
    data = {
        "operation": operation.id if count else None,
        "merged": count,
        "merges": [merge.data() for merge in shown],
        "left": left,
    }
    return Reply("\n".join(lines), data)


def _merge_groups(
    writer: Writer, apart: list[int], groups: Sequence[Any]
) -> tuple[list[Merge], int]:
    """Merge one batch. Return the merges, and the hash at which the next batch starts."""
    merges, room = [], _MEMORIES_AT_ONCE
    for group in groups:
        keys = writer.sql.column(
            f"""SELECT key {_MERGEABLE} AND wording = %(wording)s AND variant = %(variant)s
                ORDER BY key LIMIT {_MEMORIES_AT_ONCE}""",
            **group._asdict(),
            apart=apart,
        )
        live = [each for each in writer.catalogue.by_keys(keys).values() if each.status == "live"]
        if len(live) < 2:
            continue
        # The latest is kept, so that a memory does not grow older by being merged.
        kept = max(live, key=lambda each: (len(each.merged) >= _SETTLED, each.time, each.key))
        # Hashes can collide, so the memories themselves are compared.
        if copies := [each for each in live if each is not kept and is_true_repeat(each, kept)]:
            writer.merge(kept, copies)
            merges.append(Merge(kept.id, [each.id for each in copies]))
            if (room := room - len(keys)) <= 0:
                break
    return merges, min(group.wording + (not merges), 2**63 - 1)


def named(catalogue: Catalogue, ids: Sequence[str]) -> list[Memory]:
    """The live memories that a caller names, in its order."""
    if len(ids) < 2 or len(found := catalogue.get_all(ids)) < 2:
        raise InvalidInput("ids: give at least two different memories.")
    for each in found:
        if each.target == conversations.TARGET:
            raise InvalidInput(f"Memory {each.id} is a conversation, and those are never merged.")
        if each.status != "live":
            instead = f" Name id={each.replaced_by} instead." if each.replaced_by else ""
            raise InvalidInput(f"Memory {each.id} is {each.status}. Nothing was changed.{instead}")
    return found


def _keep_the_profile_whole(kept: Memory, others: Sequence[Memory]) -> None:
    """Refuse a merge that would take a fact, or its further detail, out of the profile."""
    for other in others:
        loses_detail = other.attachments and other.target != kept.target
        if other.memory_type == "profile" and (kept.memory_type != "profile" or loses_detail):
            raise InvalidInput(
                f"Memory {other.id} is a fact of the profile, which memory {kept.id} could not "
                "stand in for. Keep the fact, and merge the other into it. Nothing was changed."
            )


def merge_named(memories: Memories, ids: Sequence[str]) -> Reply:
    def merge(writer: Writer) -> Merge:
        kept, *others = named(writer.catalogue, ids)
        _keep_the_profile_whole(kept, others)
        attachments = dict(kept.attachments)
        for other in others:
            if other.target == kept.target:
                attachments = other.attachments | attachments
        kept = writer.revise(kept, attachments=attachments)
        writer.merge(kept, others)
        if differing := [
            each.id
            for each in others
            if wording(each)[1] != wording(kept)[1]
            or not each.attachments.items() <= attachments.items()
        ]:
            writer.notices.append(
                f"The text of {', '.join(differing)} differed: it has left search. "
                "get_hipocampo still opens it."
            )
        return Merge(kept.id, [each.id for each in others])

    operation, notices = Operation("merge"), list[str]()
    done = memories.write(merge, operation, notices)
    return Reply(
        f"id={done.kept} kept; merged into it: {', '.join(done.folded)} (operation={operation.id})",
        {"operation": operation.id, "merged": len(done.folded), "merges": [done.data()]},
        notices,
    )
