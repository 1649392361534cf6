"""The hooks of the kernel. Those without parameters collect offers; the rest report events."""

# mypy: disable-error-code="empty-body"
from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hipocampo.core.assembly.offers import Offer, hookspec

if TYPE_CHECKING:
    from click import Command

    from hipocampo.core import parts
    from hipocampo.core.db.migrations import Migrations
    from hipocampo.core.db.sql import Sql
    from hipocampo.core.kernel import Kernel
    from hipocampo.core.memory.memories import Memories
    from hipocampo.core.memory.model import Draft, Memory, Receipt
    from hipocampo.core.memory.writer import Writer
    from hipocampo.core.search.results import SearchResult
    from hipocampo.core.search.state import Search
    from hipocampo.core.tools import Tool


@hookspec
def hipocampo_phases() -> Sequence[Offer[parts.Phase]]:
    """Offer search phases. The `[pipelines]` table chooses and orders them."""


@hookspec
def hipocampo_scorers() -> Sequence[Offer[parts.Scorer]]:
    """Offer ways to compute confidence and scores. The `scorer` setting chooses one."""


@hookspec
def hipocampo_services() -> Sequence[Offer[object]]:
    """Offer interfaces for other plugins to use. Make each offer with `Service.offer`."""


@hookspec
def hipocampo_embedders() -> Sequence[Offer[parts.Embedder]]:
    """Offer ways to turn text into vectors. The `embedder` setting chooses one."""


@hookspec
def hipocampo_targets() -> Sequence[Offer[parts.Target]]:
    """Offer places that store the text of memories. Every draft names its target."""


@hookspec
def hipocampo_enrichers() -> Sequence[Offer[parts.Enricher]]:
    """Offer steps that may change a draft before it is saved. All of them run on each draft."""


@hookspec
def hipocampo_indexers() -> Sequence[Offer[parts.Indexer]]:
    """Offer indexes that are updated inside every write. One that missed writes catches up."""


@hookspec
def hipocampo_tasks() -> Sequence[Offer[parts.Task]]:
    """Offer steps of the maintenance cycle."""


@hookspec
def hipocampo_checks() -> Sequence[Offer[parts.Check]]:
    """Offer health checks. Each finding can carry a remedy and an automatic repair."""


@hookspec
def hipocampo_jobs() -> Sequence[Offer[parts.Job]]:
    """Offer background work. A running server gives each job a thread of its own."""


@hookspec
def hipocampo_databases() -> Sequence[Offer[parts.DatabaseServer]]:
    """Offer database servers that Hipocampo runs itself. The `database` setting chooses one."""


@hookspec
def hipocampo_tools() -> Sequence[Offer[Tool]]:
    """Offer operations for agents, the command line and the web page. Make them with `@tool`."""


@hookspec
def hipocampo_prompts() -> Sequence[Offer[parts.McpPrompt]]:
    """Offer prompts for MCP clients. Each is listed under the name of its offer."""


@hookspec
def hipocampo_resources() -> Sequence[Offer[parts.McpResource]]:
    """Offer resources for MCP clients. Each is listed under the name of its offer."""


@hookspec
def hipocampo_instructions() -> Sequence[Offer[str]]:
    """Offer lines of advice for the instructions that an agent gets when it connects."""


@hookspec
def hipocampo_commands() -> Sequence[Offer[Command]]:
    """Offer click commands. A name such as `db distribute` puts the command in a group."""


@hookspec
def hipocampo_transports() -> Sequence[Offer[parts.Transport]]:
    """Offer ways for clients to reach the tools. The `transport` setting chooses one."""


@hookspec
def hipocampo_migrations() -> Migrations:
    """Return the numbered SQL files that create this plugin's tables."""


@hookspec
def hipocampo_requires() -> Sequence[str]:
    """Return the names of the plugins or offers without which this plugin cannot work."""


@hookspec
def hipocampo_hookspecs() -> object:
    """Return a module or class of `@hookspec` functions, for other plugins to implement.

    A new hook without parameters defines a new kind of offer, with its own option tables.
    """


@hookspec
def hipocampo_before_search(search: Search) -> None:
    """Called before the first phase of a search. An exception fails the search.

    :param search: The search. Its `query` and `gates` may still be changed.
    """


@hookspec
def hipocampo_after_search(search: Search, result: SearchResult) -> None:
    """Called when a search has its answer.

    :param search: The state that the phases left.
    :param result: What the caller will get. Notices may be added to it.
    """


@hookspec
def hipocampo_after_write(memories: Memories, passages: range, notices: list[str]) -> None:
    """Called after any change to memories is committed, while the caller waits.

    :param memories: The operations on the namespace in which it happened.
    :param passages: The ids of the passages that the write created. It may be empty.
    :param notices: Sentences appended here appear in the caller's reply.
    """


@hookspec
def hipocampo_before_save(memories: Memories, draft: Draft) -> None:
    """Called just before `Memories.save` writes, which may yet fail or prove to be a repeat.

    :param memories: The operations on the namespace in which it happens.
    :param draft: What is to be saved, as the enrichers have left it.
    """


@hookspec
def hipocampo_after_save(memories: Memories, receipt: Receipt) -> None:
    """Called after `Memories.save`, also for a repeat, but not for batches or imports.

    :param memories: The operations on the namespace in which it happened.
    :param receipt: The memory and its operation. Notices added to it reach the caller.
    """


@hookspec
def hipocampo_after_add(memories: Memories, added: Sequence[Memory]) -> None:
    """Called after new memories are committed by a save, a batch or an import.

    :param memories: The operations on the namespace in which it happened.
    :param added: The memories that the transaction created.
    """


@hookspec
def hipocampo_after_retire(memories: Memories, retired: Sequence[Memory]) -> None:
    """Called after a transaction that superseded memories is committed.

    :param memories: The operations on the namespace in which it happened.
    :param retired: The superseded memories. The `replaced_by` of each names its successor.
    """


@hookspec
def hipocampo_after_merge(memories: Memories, merged: Sequence[Memory]) -> None:
    """Called after a transaction that merged duplicates is committed.

    :param memories: The operations on the namespace in which it happened.
    :param merged: The duplicates. The `replaced_by` of each names the memory that was kept.
    """


@hookspec
def hipocampo_after_get(memories: Memories, memory: Memory) -> None:
    """Called when a caller has opened a memory with a tool.

    :param memories: The operations on the namespace in which it happened.
    :param memory: The memory that was opened.
    """


@hookspec
def hipocampo_after_call(memories: Memories, tool: str, seconds: float, failed: bool) -> None:
    """Called when a tool has finished, whichever interface it was called through.

    :param memories: The operations on the namespace in which it happened.
    :param tool: The name of the tool.
    :param seconds: How long the call took.
    :param failed: True if the tool raised an exception or its reply reports a failure.
    """


@hookspec
def hipocampo_reindex(memories: Memories, rebuild: bool, everything: bool) -> None:
    """Called by a reindex, to finish derived data that is made outside transactions.

    :param memories: The operations on the namespace to reindex.
    :param rebuild: True to discard the data and make it again, False to add only what is missing.
    :param everything: False if work that is meant for the background may be left to a server.
    """


@hookspec
def hipocampo_revert(writer: Writer, owner: str, change: Any) -> None:
    """Called by an undo to reverse a plugin's own change. Raise `InvalidInput` to refuse the undo.

    :param writer: The transaction of the undo.
    :param owner: The plugin that recorded the change. Ignore changes that are not yours.
    :param change: The JSON value that was passed to `Writer.record`.
    """


@hookspec
def hipocampo_preview_erase(memories: Memories, keys: Sequence[int], notices: list[str]) -> None:
    """Called when a person is about to be asked to confirm an erase.

    :param memories: The namespace.
    :param keys: The memories that would be removed.
    :param notices: Add a sentence here if the erase would reach further than this store.
    """


@hookspec
def hipocampo_before_supersede(writer: Writer, old: Memory, successor: Memory) -> None:
    """Called inside the transaction when a caller names a memory as superseded.

    :param writer: The transaction.
    :param old: The memory that was named. If it is no longer live, it will be left as it is.
    :param successor: The stored memory that is meant to replace it.
    """


@hookspec
def hipocampo_before_erase(writer: Writer, erased: Sequence[Memory]) -> None:
    """Called before a batch of memories is removed for good, for work that is quicker in bulk.

    :param writer: The transaction of the erase. An exception rolls it back.
    :param erased: Up to 200 memories, which are still stored and unchanged.
    """


@hookspec
def hipocampo_erase(writer: Writer, memory: Memory) -> None:
    """Called before a memory is removed for good, to drop traces that no foreign key removes.

    :param writer: The transaction of the erase. An exception rolls it back.
    :param memory: The memory, which is still stored but has already left search.
    """


@hookspec
def hipocampo_erase_namespace(writer: Writer) -> None:
    """Called before a namespace's rows leave every table. No hook runs for each of its memories.

    :param writer: The transaction of the erase. An exception rolls it back.
    """


@hookspec
def hipocampo_redact(writer: Writer, memory: Memory) -> None:
    """Called before part of a memory is removed from every version, to drop what quotes it.

    :param writer: The transaction of the redaction. An exception rolls it back.
    :param memory: The memory, with its text still unchanged.
    """


@hookspec
def hipocampo_after_erase(memories: Memories, notices: list[str]) -> None:
    """Called after text was erased or masked, to remove copies kept outside the database.

    :param memories: The operations on the namespace in which it happened.
    :param notices: Sentences appended here appear in the caller's reply.
    """


@hookspec
def hipocampo_tombstones_restored(sql: Sql, kinds: set[str]) -> None:
    """Called when a restored backup predates some tombstones, to remove what yours stand for.

    :param sql: The restore's uncommitted transaction, in the namespace of the tombstones.
    :param kinds: The kinds of the tombstones that the backup lacked.
    """


@hookspec
def hipocampo_before_migration(kernel: Kernel, conninfo: str) -> None:
    """Called before a database that is already in use is migrated. An exception prevents that.

    :param kernel: The kernel that is about to migrate.
    :param conninfo: The libpq connection string of the database.
    """


@hookspec
def hipocampo_after_migration(kernel: Kernel, sql: Sql) -> None:
    """Called after migrations are applied. An exception rolls them back.

    :param kernel: The kernel that migrated.
    :param sql: The transaction of the migrations, which is not yet committed.
    """


@hookspec
def hipocampo_shutdown(kernel: Kernel) -> None:
    """Called once when a kernel closes.

    :param kernel: The kernel. Its jobs have been told to stop, and its database is still open.
    """
