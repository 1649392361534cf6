"""Lists duplicates by text and by meaning. Only true repeats are merged automatically."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import Field

from hipocampo import (
    Indexer,
    Kernel,
    Memories,
    Memory,
    Migrations,
    Offer,
    Operation,
    Options,
    Reply,
    Task,
    Tool,
    Writer,
    fields,
    hookimpl,
    tool,
)
from hipocampo.plugins.maintenance.dedup import dismissals
from hipocampo.plugins.maintenance.dedup.sameness import WordingIndexer, update_hashes

NAME = "dedup"

Page = Annotated[int, Field(ge=1, lt=2**31)]
Before = Annotated[int | None, Field(ge=1, lt=2**63)]


class DedupOptions(Options):
    similarity: float | None = Field(
        None, gt=0, le=1, description="The lowest cosine at which a pair is listed."
    )


class DedupTask:
    def __init__(self, kernel: Kernel, options: DedupOptions) -> None:
        self.similarity = options.similarity

    def run(self, memories: Memories, operation: Operation, asked: bool = False) -> Reply:
        from hipocampo.plugins.maintenance.dedup.merging import merge_safely
        from hipocampo.plugins.maintenance.dedup.unmerging import bring_back

        update_hashes(memories)
        # Restored memories may repeat one another, so merging comes second.
        returned = bring_back(memories, operation)
        merged = merge_safely(memories, operation, asked)
        changed = returned.data["brought_back"] or merged.data["merged"]
        return Reply(
            f"{returned.text}\n{merged.text}".lstrip(),
            returned.data | merged.data | {"operation": operation.id if changed else None},
        )


TASK = Offer(NAME, DedupTask, DedupOptions)


@tool(command="dedup", destructive=True, terse="List or merge repeats. Of ids, the first stays.")
def hipocampo_dedup(
    memories: Memories,
    merge: bool = False,
    ids: Annotated[
        fields.MemoryIds | None, Field(description="Merge just these, keeping the first")
    ] = None,
    page: Page = 1,
    before: Before = None,
) -> Reply:
    """List duplicate and look-alike memories. merge=true merges only true repeats."""
    from hipocampo.plugins.maintenance.dedup import listing, merging

    task = memories.kernel.registry.part(TASK)
    if ids is not None:
        return (merging.merge_named if merge else listing.preview)(memories, ids)
    if merge:
        return task.run(memories, Operation(NAME), asked=True)
    update_hashes(memories)
    return listing.candidates(memories, task.similarity, page, before)


@tool(for_agents=False, read_only=True)
def list_duplicates(memories: Memories, page: Page = 1, before: Before = None) -> Reply:
    """The listing of hipocampo_dedup, which a read-only caller may see too."""
    return hipocampo_dedup.function(memories, page=page, before=before)


@tool(for_agents=False, read_only=True)
def compare_memories(memories: Memories, before: Before = None) -> Reply:
    """Compare some of the memories whose meaning has not been compared. Go on with `next`."""
    from hipocampo.plugins.maintenance.dedup import review

    return review.compare(memories, memories.kernel.registry.part(TASK).similarity, before)


@tool(for_agents=False, read_only=True)
def review_duplicates(
    memories: Memories,
    offset: Annotated[int, Field(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Field(ge=1, le=50)] = 10,
) -> Reply:
    """List the whole store's repeated texts, then the pairs that compare_memories has found."""
    from hipocampo.plugins.maintenance.dedup import review

    return review.groups(memories, memories.kernel.registry.part(TASK).similarity, offset, limit)


@tool(command="dismiss", for_agents=False, idempotent=True)
def dismiss_duplicates(memories: Memories, ids: fields.MemoryIds) -> Reply:
    """Mark memories, given as 12,34, as different: dedup no longer lists or merges them."""
    return dismissals.dismiss(memories, ids)


@hookimpl
def hipocampo_tools() -> list[Offer[Tool]]:
    return [
        hipocampo_dedup,
        list_duplicates,
        compare_memories,
        review_duplicates,
        dismiss_duplicates,
    ]


@hookimpl
def hipocampo_tasks() -> list[Offer[Task]]:
    return [TASK]


@hookimpl
def hipocampo_indexers() -> list[Offer[Indexer]]:
    return [Offer(NAME, lambda kernel, options: WordingIndexer())]


@hookimpl
def hipocampo_migrations() -> Migrations:
    return Migrations(__name__)


@hookimpl
def hipocampo_erase(writer: Writer, memory: Memory) -> None:
    if memory.status == "merged":
        for kept in writer.catalogue.where("id = %(id)s", id=memory.replaced_by):
            writer.notices.append(
                f"It had been merged into memory {kept.id}, which may hold the same text. "
                f"`hipocampo erase {kept.id}` removes that too."
            )


@hookimpl
def hipocampo_revert(writer: Writer, owner: str, change: Any) -> None:
    if owner == NAME:
        dismissals.revert(writer, change)
