"""The operations on one namespace. MCP, the command line and the web page all call these."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import tzinfo
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from hipocampo.core.assembly import kinds
from hipocampo.core.db.sql import Sql
from hipocampo.core.errors import (
    ConfigError,
    DatabaseError,
    HipocampoError,
    InvalidInput,
    Unavailable,
    suggest,
)
from hipocampo.core.memory import (
    edits,
    erasing,
    erasing_namespaces,
    indexing,
    journal,
    revising,
    traces,
)
from hipocampo.core.memory.catalogue import Catalogue
from hipocampo.core.memory.fields import check_namespace, parse_id
from hipocampo.core.memory.model import Draft, Memory, Operation, Receipt, parse
from hipocampo.core.memory.revising import Id
from hipocampo.core.memory.writer import Writer
from hipocampo.core.progress import Progress, no_progress
from hipocampo.core.search.pipelines import run_search
from hipocampo.core.search.request import SearchRequest
from hipocampo.core.search.results import SearchResult
from hipocampo.core.tools import Reply

if TYPE_CHECKING:
    from hipocampo.core.kernel import Kernel

T = TypeVar("T")

TURN_PATIENCE = 30.0
_EVENTS = {"after_add": "added", "after_retire": "retired", "after_merge": "merged"}

log = logging.getLogger(__name__)


@dataclass
class Memories:
    """A caller's access to one namespace. It is cheap to create, and safe to share by threads."""

    kernel: Kernel
    namespace: str
    _: KW_ONLY
    read_only: bool = False
    operator: bool = True
    """False for the holder of a token, who learns nothing of the server as a whole."""
    progress: Progress = no_progress
    cancelled: Callable[[], bool] = lambda: False
    """Says whether the caller has given up. Its writes are then rolled back, not committed."""

    def __post_init__(self) -> None:
        check_namespace(self.namespace)

    @cached_property
    def sql(self) -> Sql:
        """Runs statements that each commit alone, outside any transaction."""
        return self.kernel.database.autocommit(self.namespace)

    @property
    def zone(self) -> tzinfo:
        return self.kernel.zone

    @property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.sql, self.kernel.registry)

    def read(self, work: Callable[[Catalogue], T]) -> T:
        """Run several reads that must see the same instant."""
        return self.kernel.database.transact(
            lambda sql: work(Catalogue(sql, self.kernel.registry)), self.namespace, snapshot=True
        )

    def write(
        self, work: Callable[[Writer], T], operation: Operation, notices: list[str] | None = None
    ) -> T:
        """Commit `work` as part of `operation`. It runs again if the connection is lost."""
        self.check_writable()

        earlier: tuple[T, Writer] | None = None

        def attempt(sql: Sql) -> tuple[T, Writer]:
            nonlocal earlier
            writer = Writer(sql, self.kernel.registry, operation, self.zone)
            # On a retry, the earlier commit may have succeeded although its reply was lost.
            if earlier is None or not journal.was_committed(sql, earlier[1]):
                result = work(writer)
                writer.catalogue.store_counters(writer.counters)
                if self.cancelled():
                    raise Unavailable("The call was cancelled.")
                earlier = result, writer
            return earlier

        turns = self.kernel.write_turns(self.namespace)
        if not turns.acquire(timeout=TURN_PATIENCE):
            raise Unavailable(
                "Earlier changes are still running, or waiting for the database. Try again."
            )
        try:
            result, writer = self.kernel.database.transact(attempt, self.namespace)
        finally:
            turns.release()
        operation.id = writer.operation_id
        if writer.new_passages:
            self.kernel.jobs.make_way()
        if writer.changed:
            self.kernel.registry.announce(
                "after_write", memories=self, passages=writer.new_passages, notices=writer.notices
            )
        for event, name in _EVENTS.items():
            if affected := writer.events[name]:
                self.kernel.registry.announce(event, memories=self, **{name: affected})
        if notices is not None:
            notices += writer.notices
        return result

    def prepare(self, draft: Draft | Mapping[str, Any], notices: list[str]) -> Draft:
        """Check a draft and pass it through the enrichers, as every write of text must."""
        self.check_writable()
        draft = draft if isinstance(draft, Draft) else parse(Draft, draft, self.zone)
        registry = self.kernel.registry
        draft = draft.replace(attachments={k: v for k, v in draft.attachments.items() if v})
        prepared = registry.get(kinds.TARGETS, draft.target).check(draft)
        own = set(prepared.categories) - set(prepared.suggested)
        for enricher in registry.all(kinds.ENRICHERS).values():
            prepared = enricher.enrich(prepared, notices)
            added = [name for name in prepared.categories if name not in own]
            prepared = prepared.replace(suggested=added)
        # An enricher may have exceeded a limit, and such a memory could not be read from history.
        parse(Draft, {name: getattr(prepared, name) for name in Draft.model_fields})
        return prepared

    def inherit(
        self, draft: Draft, predecessors: Sequence[Memory], given: Collection[str] = ()
    ) -> Draft:
        """Give a prepared draft the pin, project, type and categories of what it supersedes.

        It keeps its own values, and the fields named in `given` even if they are the defaults.
        """
        return revising.inherit(self, draft, predecessors, given)

    def save(
        self, target: str, content: str, *, supersedes: Iterable[Id] = (), **fields: Any
    ) -> Receipt:
        """Remember something, and retire what it supersedes. `fields` are those of `Draft`."""
        receipt = revising.save(self, {"target": target, "content": content, **fields}, supersedes)
        self.kernel.registry.announce("after_save", memories=self, receipt=receipt)
        return receipt

    def save_all(
        self, drafts: Sequence[Draft | Mapping[str, Any]], operation: Operation | None = None
    ) -> list[Memory]:
        """Remember a batch in one transaction, and return a memory for each draft."""
        prepared = [self.prepare(draft, []) for draft in drafts]
        saved = self.write(partial(edits.save_all, drafts=prepared), operation or Operation("save"))
        return [memory for memory, _ in saved]

    def get(self, memory_id: Id) -> Memory:
        """Return a memory, whatever its status."""
        return self.read(lambda catalogue: catalogue.get(parse_id(memory_id)))

    def history(self, memory_id: Id) -> list[Memory]:
        """Every version of a memory, ending in the current one."""
        return self.read(lambda catalogue: catalogue.versions(catalogue.get(parse_id(memory_id))))

    def update(
        self,
        memory_id: Id,
        *,
        supersedes: Iterable[Id] = (),
        distinct_from: Iterable[Id] = (),
        version: int | None = None,
        **changes: Any,
    ) -> Receipt:
        """Change fields of a live memory, keeping the earlier version.

        It retires the memories in `supersedes`, and records that those in `distinct_from` hold
        beside it. With a `version`, it raises `VersionConflict` if the memory is at another.
        """
        return revising.update(self, memory_id, changes, supersedes, distinct_from, version)

    def supersede(
        self, memory_id: Id, by: Id, *, version: int | None = None, by_version: int | None = None
    ) -> Receipt:
        """Retire a memory in favour of a stored one. The versions are checked as in `update`."""
        return revising.supersede(self, memory_id, by, version, by_version)

    def delete(self, memory_id: Id, *, version: int | None = None) -> Receipt:
        """Take a memory out of search. Its text is kept. `version` is checked as in `update`."""
        operation = Operation("delete")
        work = partial(edits.delete, memory_id=parse_id(memory_id), version=version)
        return Receipt(self.write(work, operation), operation.id)

    def plan_erasure(self, memory_id: Id) -> erasing.Erasure:
        """What `erase` would remove, and what it would leave."""
        return self.read(partial(erasing.plan, memory_id=parse_id(memory_id)))

    def erase(self, memory_id: Id, *, superseded: bool = False, digest: str = "") -> list[str]:
        """Remove a memory and its duplicates for good, and return notices for the caller.

        With `superseded`, the memories that it replaced are removed too. With the `digest` of a
        plan from `plan_erasure`, nothing is removed unless that plan still holds.
        """
        notices: list[str] = []
        memory_id = parse_id(memory_id)
        work = partial(erasing.erase, memory_id=memory_id, superseded=superseded, digest=digest)
        self.write(work, Operation("erase", f"id={memory_id}"), notices)
        self.clear_traces(notices)
        return notices

    def erase_namespace(self, notices: list[str] | None = None) -> int:
        """Remove all that any table holds of this namespace for good, and count its memories."""
        self.check_writable()
        return erasing_namespaces.erase(self, [] if notices is None else notices)

    def clear_traces(self, notices: list[str]) -> None:
        """After text has left the tables for good, clear it from statistics and backups too."""
        try:
            traces.refresh_statistics(self.sql)
        except HipocampoError as error:
            notices.append(f"PostgreSQL's statistics may still quote it. {self.explain(error)}")
        self.kernel.registry.announce("after_erase", memories=self, notices=notices)

    def undo(self, operation: int) -> tuple[Operation, int]:
        """Reverse an operation. Return the undo's own operation, and the number of memories."""
        own = Operation("undo", f"operation {operation}")
        return own, self.write(partial(edits.undo, operation=operation), own)

    def log(self, limit: int = 20, before: int | None = None) -> list[journal.JournalEntry]:
        """The journal, latest first."""
        return journal.entries(self.sql, limit, before)

    def search(self, query: str = "", **options: Any) -> SearchResult:
        """Run a pipeline. `options` are the fields of `SearchRequest`."""
        return run_search(self, parse(SearchRequest, {"query": query, **options}, self.zone))

    def stale_indexes(self) -> list[str]:
        """The indexers that have not seen every change."""
        return indexing.behind(self, self.catalogue.counters())

    def catch_up(self, seconds: float = math.inf) -> None:
        """Bring the indexers up to date with any changes that they missed, for about this long."""
        indexing.catch_up(self, seconds)

    def reindex(self, rebuild: bool = False, *, everything: bool = True) -> None:
        """Bring all derived data up to date. With `rebuild`, remake it from the stored text.

        Without `everything`, what a server makes in the background is left to it.
        """
        self.check_writable()
        for name in self.kernel.registry.offers("indexers") if rebuild else ():
            self.rebuild_index(name)
        self.catch_up()
        self.kernel.registry.hook.hipocampo_reindex(
            memories=self, rebuild=rebuild, everything=everything
        )

    def rebuild_index(self, name: str) -> None:
        """Empty one indexer and fill it again."""
        indexing.rebuild(self, name)

    def call(self, name: str, arguments: Mapping[str, Any] | None = None) -> Reply:
        """Run a tool with the arguments as a client sent them."""
        registry = self.kernel.registry
        if name not in registry.offers("tools"):
            raise InvalidInput(
                f"No tool is named {name[:80]!r}. {suggest(name, registry.offers('tools'))}"
            )
        tool = registry.get(kinds.TOOLS, name)
        if not tool.read_only:
            self.check_writable()
        self.kernel.jobs.make_way()
        started, failed = time.perf_counter(), True
        try:
            reply = tool.call(self, arguments or {})
            failed = not reply.ok
            return reply
        finally:
            seconds = time.perf_counter() - started
            registry.announce(
                "after_call", memories=self, tool=name, seconds=seconds, failed=failed
            )

    def explain(self, error: Exception) -> str:
        """Return an error's text, but hide the server's hosts and paths from token holders."""
        if self.operator or not isinstance(error, Unavailable | DatabaseError | ConfigError):
            return str(error)
        log.warning("%s", error)
        if isinstance(error, Unavailable):
            return "The server's database or model is busy or away. Try again later."
        return "The server has a fault. Tell its operator, whose log says why."

    def check_writable(self) -> None:
        """Refuse a read-only caller."""
        if self.read_only:
            raise InvalidInput("This token is read-only. Ask for one that may write.")
