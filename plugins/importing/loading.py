"""Stores a staged source in batches, as one operation that a second run can finish."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from threading import Event
from typing import TypeVar

from hipocampo import (
    HipocampoError,
    InvalidInput,
    Memories,
    Operation,
    Sql,
    Unavailable,
    Writer,
    no_progress,
)
from hipocampo.plugins.importing import marks
from hipocampo.plugins.importing.conversations import Conversations
from hipocampo.plugins.importing.matching import Matcher, Plan
from hipocampo.plugins.importing.report import Report
from hipocampo.plugins.importing.staging import Batch, Stage
from hipocampo.plugins.importing.storing import missing_rows, row_store, store_batch, store_rows
from hipocampo.services.rows import ROWS, Row

# A write embeds after its commit, so with several under way the database and the model overlap.
_IN_FLIGHT = 3
_WORTH_ANALYSING = 1000  # memories
_THIS_SOURCE = "namespace = %(namespace)s AND source = %(source)s"

T = TypeVar("T")


def rehearse(memories: Memories, stage: Stage, report: Report) -> None:
    """Count what a `Load` would do, for a dry run."""
    for rows in _wanted_rows(memories, stage):
        missing = missing_rows(row_store(memories.kernel), memories.sql, rows)
        report.outcomes.update(row.kind for row in missing)
    report.count(_plans(memories, stage))


def _plans(memories: Memories, stage: Stage) -> Iterator[Plan]:
    for batch in stage.batches():
        yield from map(Matcher(memories.sql, memories.catalogue, batch).plan, batch.entries)


def _wanted_rows(memories: Memories, stage: Stage) -> Iterator[list[Row]]:
    """The source's resources and categories, without those that only erased memories use."""
    if next(stage.rows(), None) is None:
        return
    needed, of_erased = set[tuple[str, str]](), set[tuple[str, str]]()
    for plan in _plans(memories, stage):
        (of_erased if plan.outcome == "erased" else needed).update(
            (kind, named)
            for draft in (plan.entry.draft, *plan.entry.versions)
            for kind, model in ROWS.items()
            for named in model.named_by(draft)
        )
    for rows in stage.rows():
        removed = marks.tombstones(memories.sql).among(marks.of_row(r.kind, r.id) for r in rows)
        yield [
            row
            for row in rows
            if (row.kind, row.id) in needed
            or not ((row.kind, row.id) in of_erased or marks.of_row(row.kind, row.id) in removed)
        ]


class Load:
    def __init__(self, memories: Memories, stage: Stage, report: Report, source: str) -> None:
        self._memories, self._stage, self._report, self._source = memories, stage, report, source
        self._is_noted = False
        self._quiet = replace(memories, progress=no_progress)
        self._operation = Operation("import", f"{report.source} ({report.form})")
        self._stopped = Event()

    def converse(self, conversations: Conversations) -> None:
        """Store conversations, before `run`. They are too many to stage, so they stream in."""
        operation = self._operation
        operation.id = self._unfinished(self._memories.sql)

        def note_once() -> None:
            if operation.id and not self._is_noted:
                self._note_unfinished(self._memories.sql, operation.id)
                self._is_noted = True

        with self._resumable():
            conversations.keep(operation, note_once)

    def run(self) -> None:
        with self._resumable():
            for rows in _wanted_rows(self._memories, self._stage):
                self._report.outcomes += self._write(partial(store_rows, rows=rows))
            self._store_batches()
            if not self._report.files:  # Conversations are stored without loading the model.
                self._finish_indexes()
            self._analyse()
            self._write(lambda writer: None, last=True)
        self._report.operation = self._operation.id

    @contextmanager
    def _resumable(self) -> Iterator[None]:
        try:
            yield
        except (HipocampoError, KeyboardInterrupt) as error:
            if self._operation.id is None:
                raise
            raise HipocampoError(
                f"{str(error) or 'Interrupted.'} What is imported so far is "
                f"operation={self._operation.id}: run the command again to finish it, or undo it."
            ) from error

    def _store_batches(self) -> None:
        running: deque[tuple[Future[list[Plan]], int]] = deque()
        turn, done = Event(), 0
        turn.set()

        def collect_oldest() -> None:
            nonlocal done
            future, size = running.popleft()
            self._report.count(future.result())
            done += size
            self._memories.progress("Importing", done, self._stage.count)

        with ThreadPoolExecutor(_IN_FLIGHT) as pool:
            try:
                for batch in self._stage.batches():
                    if len(running) == _IN_FLIGHT:
                        collect_oldest()
                    mine, turn = turn, Event()
                    running.append(
                        (pool.submit(self._in_turn, batch, mine, turn), len(batch.entries))
                    )
                while running:
                    collect_oldest()
            finally:
                self._stopped.set()

    def _in_turn(self, batch: Batch, mine: Event, following: Event) -> list[Plan]:
        """Store a batch. To keep the source's order, it waits until the one before is written."""

        def work(writer: Writer) -> list[Plan]:
            plans = store_batch(writer, batch, self._stage.highest_id)
            if self._stage.resource and any(each.outcome in ("added", "updated") for each in plans):
                store_rows(writer, [self._stage.resource])
            following.set()
            return plans

        mine.wait()
        try:
            return [] if self._stopped.is_set() else self._write(work)
        except BaseException:
            self._stopped.set()
            raise
        finally:
            following.set()

    def _write(self, work: Callable[[Writer], T], last: bool = False) -> T:
        # Each write gets its own `Operation` object, because the writes can end in any order.
        own = replace(self._operation, id=None)

        def joined(writer: Writer) -> T:
            if begun := self._unfinished(writer.sql):
                writer.join_operation(begun)
            outcomes = work(writer)
            if last:
                writer.sql.run(
                    f"DELETE FROM hipocampo.unfinished_imports WHERE {_THIS_SOURCE}",
                    source=self._source,
                )
            elif writer.operation_id != begun:
                self._note_unfinished(writer.sql, writer.operation_id)
            return outcomes

        outcomes = self._quiet.write(joined, own)
        self._operation.id = own.id or self._operation.id
        return outcomes

    def _note_unfinished(self, sql: Sql, operation: int | None) -> None:
        sql.insert(
            "hipocampo.unfinished_imports",
            [{"source": self._source, "operation": operation}],
            "ON CONFLICT (namespace, source) DO UPDATE SET operation = excluded.operation",
        )

    def _unfinished(self, sql: Sql) -> int | None:
        """The operation that this run, or an interrupted one, has begun."""
        begun = sql.one(
            f"""SELECT id, undone_by FROM hipocampo.operations
                WHERE namespace = %(namespace)s AND id = coalesce(%(own)s,
                    (SELECT operation FROM hipocampo.unfinished_imports WHERE {_THIS_SOURCE}))""",
            own=self._operation.id,
            source=self._source,
        )
        if begun and begun.undone_by and self._operation.id:
            self._operation.id = None
            raise InvalidInput("The import was undone while it ran, so it has stopped.")
        return begun.id if begun and not begun.undone_by else None

    def _finish_indexes(self) -> None:
        """Make the vectors that slow batches, or an interrupted run, have left."""
        try:
            self._memories.reindex(everything=False)  # Those of conversations could take hours.
        except Unavailable as error:
            self._report.notices.add(f"All is stored, and gets its vectors later. {error}")

    def _analyse(self) -> None:
        """Update the planner's statistics, as autovacuum does only after a tenth has changed."""
        if self._report.outcomes["added"] >= _WORTH_ANALYSING:
            sql = self._memories.sql
            tables = sql.column(
                "SELECT 'hipocampo.' || quote_ident(tablename) FROM pg_tables "
                "WHERE schemaname = 'hipocampo'"
            )
            sql.script(f"ANALYZE (SKIP_LOCKED) {', '.join(tables)}")
