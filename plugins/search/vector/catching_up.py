"""What a search does about the passages that still lack their vectors."""

from __future__ import annotations

import math
import time

from hipocampo import GOOD_MATCH, DatabaseError, Search, SearchResult
from hipocampo.plugins.search.vector.backfill import JOB, Backfill
from hipocampo.plugins.search.vector.hnsw import is_damage
from hipocampo.plugins.search.vector.store import VectorSet
from hipocampo.services.vocabulary import AWAITING

_SECONDS = 0.5
_FEW = 64  # passages; more are the background job's work
_BETWEEN_REMINDERS = 600.0  # seconds
_ADVICE = "A running server is making them; `hipocampo reindex` does it now."


class CatchingUp:
    def __init__(self) -> None:
        self._notes_done: dict[tuple[str, int], range] = {}
        self._reminded: dict[str, float] = {}

    def before(self, search: Search, backfill: Backfill) -> VectorSet | None:
        """Embed what a failed or interrupted save left, or say that results are incomplete."""
        state = backfill.vectors.state()
        unchecked = range((state.through if state else 0) + 1, search.counters.last_passage + 1)
        if not unchecked:
            return state
        search.traits[AWAITING] = backfill.lacking
        search.memories.kernel.jobs.wake(JOB)
        if search.request.hurried:
            return state
        if not self._complete_notes(search, backfill, unchecked):
            search.notices.append(
                f"Search by meaning is incomplete: up to {len(unchecked):,} passages await their "
                f"vectors. {_ADVICE}"
            )
        return state or backfill.vectors.state()

    def after(self, search: Search, result: SearchResult) -> None:
        """Conversations wait as a rule, so mention them only now and then, when it may matter."""
        namespace, now = search.memories.namespace, time.monotonic()
        if (
            result.confidence >= GOOD_MATCH
            or not search.memories.kernel.embeddings.enabled
            or search.request.probe
            or search.request.hurried
            or now - self._reminded.get(namespace, -math.inf) < _BETWEEN_REMINDERS
            or any(_ADVICE in each for each in result.notices)
        ):
            return
        backfill = Backfill(search.memories)
        if len(unchecked := backfill.unchecked()) > _FEW:
            self._reminded[namespace] = now
            if waiting := backfill.count(unchecked):
                result.notices.append(
                    f"{waiting:,} passages of conversations are found only by their words until "
                    f"they have vectors. {_ADVICE}"
                )

    def _complete_notes(self, search: Search, backfill: Backfill, unchecked: range) -> bool:
        """Embed a little if that is this search's job. Returns whether all notes have vectors."""
        # A long backlog of conversations is looked through only once for the notes among it.
        store = search.memories.namespace, backfill.vectors.model
        done = self._notes_done.get(store, range(0))
        is_valid = done.start == unchecked.start and done.stop <= unchecked.stop
        rest = range(done.stop, unchecked.stop) if is_valid else unchecked
        try:
            if len(unchecked) <= _FEW and backfill.fill(unchecked, _SECONDS):
                return True
            if len(unchecked) > _FEW and not search.memories.kernel.serving:
                backfill.fill_notes(rest, _SECONDS)
        except DatabaseError as error:
            # A broken index takes no new vectors, but the stored ones serve.
            if not is_damage(error):
                raise
        if backfill.waiting_notes(rest, limit=1):
            return False
        if len(unchecked) > _FEW:
            self._notes_done[store] = unchecked
        return True
