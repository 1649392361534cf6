"""Reports counts and sizes, and the speed and outcome of recent searches."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import Field

from hipocampo import (
    Memories,
    Memory,
    Migrations,
    Offer,
    Operation,
    Options,
    Reply,
    Search,
    SearchResult,
    Sql,
    Task,
    Tombstones,
    Tool,
    Writer,
    hookimpl,
    tool,
)
from hipocampo.plugins.maintenance.stats.figures import gather, render
from hipocampo.plugins.maintenance.stats.log import QueryLog, clear, purge
from hipocampo.services.query_log import QUERY_LOG


class StatsOptions(Options):
    keep: int = Field(
        5000, ge=0, le=100_000, description="Searches kept in each namespace's log; 0 keeps none."
    )


@tool(command="stats", read_only=True, terse="Counts and speed.")
def hipocampo_stats(memories: Memories) -> Reply:
    """Counts and sizes, search latency by phase, and how often search finds no good match."""
    figures = gather(memories)
    return Reply(render(figures, memories.zone), figures)


class StatsTask(QueryLog):
    """The task also keeps the log, because the log's size is one of the task's options."""

    def run(self, memories: Memories, operation: Operation) -> Reply:
        return memories.call(hipocampo_stats.name)


TASK = Offer("stats", lambda kernel, options: StatsTask(options.keep), StatsOptions)


@hookimpl
def hipocampo_services() -> list[Offer[object]]:
    return [QUERY_LOG.offer(lambda kernel, options: kernel.registry.part(TASK))]


@hookimpl
def hipocampo_after_search(search: Search, result: SearchResult) -> None:
    if not search.request.probe:
        search.memories.kernel.registry.part(TASK).searched(search, result)


@hookimpl
def hipocampo_after_get(memories: Memories, memory: Memory) -> None:
    memories.kernel.registry.part(TASK).opened(memories.sql, memory.key)


@hookimpl
def hipocampo_before_erase(writer: Writer, erased: Sequence[Memory]) -> None:
    purge(writer, erased)


@hookimpl
def hipocampo_redact(writer: Writer, memory: Memory) -> None:
    purge(writer, [memory])


@hookimpl
def hipocampo_tombstones_restored(sql: Sql, kinds: set[str]) -> None:
    # A search may quote a memory that was saved only after the backup, and has been erased.
    if Tombstones.MEMORY in kinds:
        clear(sql)


@hookimpl
def hipocampo_tools() -> list[Offer[Tool]]:
    return [hipocampo_stats]


@hookimpl
def hipocampo_tasks() -> list[Offer[Task]]:
    return [TASK]


@hookimpl
def hipocampo_migrations() -> Migrations:
    return Migrations(__name__)
