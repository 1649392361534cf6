"""Keeps superseded memories searchable, for questions about the time when they held."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from hipocampo import (
    Candidate,
    Job,
    Kernel,
    Memories,
    Memory,
    Migrations,
    Offer,
    Options,
    Phase,
    Search,
    SearchResult,
    Unavailable,
    Writer,
    hookimpl,
)
from hipocampo.services.later import RELATION
from hipocampo.services.past import PAST

if TYPE_CHECKING:
    from hipocampo.services.past import PastPassages

NAME = "past"
_SECONDS_PER_WRITE = 1.0
_SECONDS_PER_ROUND = 10.0
_RETRY, _IDLE = 60.0, 3600.0


class PastIndex:
    def open(self, search: Search) -> PastPassages:
        from hipocampo.plugins.search.past.lookup import Lookup

        if not isinstance(lookup := search.traits.get(NAME), Lookup):
            lookup = search.traits[NAME] = Lookup(search)
        return lookup


class IndexingJob:
    def __init__(self, kernel: Kernel, options: Options) -> None:
        self._kernel = kernel

    def run(self) -> float:
        from hipocampo.plugins.search.past.index import Index, namespaces_behind

        delay = _IDLE
        for namespace in namespaces_behind(self._kernel):
            index = Index(self._kernel.memories(namespace))
            index.prune()
            try:
                if not index.fill(_SECONDS_PER_ROUND):
                    delay = 0.0
            except Unavailable:
                delay = min(delay, _RETRY)
        return delay


def _successors(kernel: Kernel, options: Options) -> Phase:
    from hipocampo.plugins.search.past.successors import SuccessorsPhase

    return SuccessorsPhase()


@hookimpl
def hipocampo_phases() -> list[Offer[Phase]]:
    return [Offer(NAME, _successors)]


@hookimpl
def hipocampo_services() -> list[Offer[object]]:
    return [PAST.offer(lambda kernel, options: PastIndex())]


@hookimpl
def hipocampo_jobs() -> list[Offer[Job]]:
    return [Offer(NAME, IndexingJob)]


@hookimpl
def hipocampo_migrations() -> Migrations:
    return Migrations(__name__)


@hookimpl
def hipocampo_after_search(search: Search, result: SearchResult) -> None:
    """Tie each hit to the later memories of its chain that held at the same time."""
    scores = {hit.key: hit.score for hit in result.hits}
    for hit in result.hits:
        if keys := search.past.later_than(hit):
            others = [each for each in hit.related.get(RELATION, ()) if each.key not in keys]
            later = search.describe([Candidate(key) for key in keys], scores)
            hit.related[RELATION] = [*others, *later]


@hookimpl
def hipocampo_after_retire(memories: Memories, retired: Sequence[Memory]) -> None:
    from hipocampo.plugins.search.past.index import Index

    if memories.kernel.serving:
        memories.kernel.jobs.wake(NAME)
        return
    with suppress(Unavailable):  # A search that needs them embeds them then.
        Index(memories, [each.key for each in retired]).fill(_SECONDS_PER_WRITE)


@hookimpl
def hipocampo_reindex(memories: Memories, rebuild: bool, everything: bool) -> None:
    from hipocampo.plugins.search.past.index import Index

    index = Index(memories)
    index.prune(everything=rebuild)
    index.fill(math.inf if everything else _SECONDS_PER_ROUND)


@hookimpl
def hipocampo_redact(writer: Writer, memory: Memory) -> None:
    from hipocampo.plugins.search.past.index import forget

    forget(writer.sql, [memory.key])


@hookimpl
def hipocampo_erase(writer: Writer, memory: Memory) -> None:
    """Keep the date on which each of its predecessors ended, and link them to its successor."""
    for old in writer.catalogue.where("replaced_by = %(id)s AND status <> 'merged'", id=memory.id):
        [link] = writer.catalogue.chain(old, reach=0)
        changes = {"ended_at": link.until, "replaced_by": memory.replaced_by or memory.id}
        writer.amend(old, partial(_change_if_replaced_by, memory.id, changes))


def _change_if_replaced_by(erased: str, changes: Mapping[str, object], version: Memory) -> Memory:
    superseded = version.replaced_by == erased and version.status != "merged"
    return version.replace(**changes) if superseded else version
