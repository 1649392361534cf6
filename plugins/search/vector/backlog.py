"""The background job that embeds what writes have left, such as an imported history.

It takes notes first, then prompts, then answers, each newest first. Its steps are small, and
between them it lets this process's searches and saves go first.
"""

from __future__ import annotations

import time

from hipocampo import Kernel, Memories, Options, Unavailable
from hipocampo.plugins.search.vector.backfill import Backfill
from hipocampo.plugins.search.vector.store import EXACT_UP_TO, Vectors

_RETRY_SECONDS = 6.0
_IDLE = 60.0  # Another process may import a history, and cannot wake this job.
_STANDING_BY = 10.0  # seconds, while another process embeds or imports
_ROUND_SECONDS = 5.0  # After this long, it looks again for what is newest.
_ROUND_PASSAGES = 2048
_STEP, _SMALL_STEP = 32, 8  # passages
_IN_USE = 60.0  # For this many seconds after a caller, the steps are small.
_BULK_LOAD = 200  # If so many passages come during one step, an import is under way.


class BackfillJob:
    def __init__(self, kernel: Kernel, options: Options) -> None:
        self._kernel = kernel
        self._failures = 0

    def run(self) -> float:
        try:
            delay = self._fill_everywhere()
        except Unavailable:
            self._failures += 1
            return min(_RETRY_SECONDS * (1 + self._failures // 10), 120.0)
        self._failures = 0
        return delay

    def _fill_everywhere(self) -> float:
        kernel = self._kernel
        sql, model = kernel.database.autocommit(), Vectors(kernel.memories()).model
        behind = sql.column(
            """SELECT n.namespace FROM hipocampo.namespaces n
               LEFT JOIN hipocampo.vector_sets s
                   ON s.namespace = n.namespace AND s.model = %(model)s
               WHERE n.live_passages > 0 AND n.last_passage > coalesce(s.through, 0)""",
            model=model,
        )
        delay = min((self.round(kernel.memories(each)) for each in behind), default=_IDLE)
        # A bulk load builds the index at its end, but searches cannot wait for a long backlog.
        if delay != _STANDING_BY:
            for namespace in sql.column(
                """SELECT namespace FROM hipocampo.vector_sets
                   WHERE model = %(model)s AND indexed >= %(least)s LIMIT 1""",
                model=model,
                least=0 if delay == _IDLE else EXACT_UP_TO,
            ):
                Vectors(kernel.memories(namespace)).index_if_needed()
        return delay

    def round(self, memories: Memories) -> float:
        """Embed in one namespace for a few seconds, and return the seconds until more is due."""
        memories.kernel.embeddings.load()  # A model may get its name from its download.
        backfill = Backfill(memories)
        if not backfill.take_lease():
            return _STANDING_BY
        try:
            return self._embed(memories, backfill)
        finally:
            backfill.drop_lease()

    def _embed(self, memories: Memories, backfill: Backfill) -> float:
        unchecked, deadline = backfill.unchecked(), time.monotonic() + _ROUND_SECONDS
        waiting = backfill.most_wanted(unchecked, _ROUND_PASSAGES)
        is_all, last_passage = len(waiting) < _ROUND_PASSAGES, unchecked.stop - 1
        while waiting:
            size = _SMALL_STEP if self._kernel.jobs.wait_for_a_turn() < _IN_USE else _STEP
            before, last_passage = last_passage, memories.catalogue.counters().last_passage
            if last_passage - before >= _BULK_LOAD:
                return _STANDING_BY
            if self._kernel.jobs.stopping.is_set():
                return 0.0
            backfill.fill_these(waiting[:size])
            del waiting[:size]
            if waiting and time.monotonic() > deadline:
                return 0.0
        if not is_all:
            return 0.0
        backfill.vectors.advance(memories.sql, unchecked.start - 1, unchecked.stop - 1)
        return _IDLE if last_passage < unchecked.stop else 0.0
