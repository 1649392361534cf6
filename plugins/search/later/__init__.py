"""Ties a memory to the later statements that may replace it. Nothing is retired on a guess."""

from __future__ import annotations

import math
from contextlib import suppress

from hipocampo import (
    HipocampoError,
    Indexer,
    Job,
    Kernel,
    Memories,
    Migrations,
    Offer,
    Options,
    Phase,
    Search,
    SearchResult,
    Tool,
    Unavailable,
    hookimpl,
)
from hipocampo.plugins.search.later.indexer import LaterIndexer
from hipocampo.plugins.search.later.review import list_contested
from hipocampo.plugins.search.later.scanning import JOB, ScanJob, scan_queue
from hipocampo.services.later import CHANGES, ChangeFinder

NAME = "later"
_SECONDS_PER_WRITE = 0.05  # In a server, the job does the rest.
# Comparing a passage takes longer than embedding it, so a large import leaves most to a server.
_BULK, _SMALL_STORE = 100, 2000  # passages
_SECONDS_AFTER_IMPORT = 20.0


def _phase(kernel: Kernel, options: Options) -> Phase:
    from hipocampo.plugins.search.later.searching import LaterPhase

    return LaterPhase()


def _changes(kernel: Kernel, options: Options) -> ChangeFinder:
    from hipocampo.plugins.search.later.stored import StoredChanges

    return StoredChanges()


@hookimpl
def hipocampo_phases() -> list[Offer[Phase]]:
    return [Offer(NAME, _phase)]


@hookimpl
def hipocampo_services() -> list[Offer[object]]:
    return [CHANGES.offer(_changes)]


@hookimpl
def hipocampo_indexers() -> list[Offer[Indexer]]:
    return [Offer(NAME, lambda kernel, options: LaterIndexer())]


@hookimpl
def hipocampo_jobs() -> list[Offer[Job]]:
    return [Offer(JOB, lambda kernel, options: ScanJob(kernel))]


@hookimpl
def hipocampo_tools() -> list[Offer[Tool]]:
    return [list_contested]


@hookimpl
def hipocampo_migrations() -> Migrations:
    return Migrations(__name__)


@hookimpl(tryfirst=True)  # Other listeners may read the ties.
def hipocampo_after_search(search: Search, result: SearchResult) -> None:
    from hipocampo.plugins.search.later.searching import tie_hits

    try:
        if result.hits:
            tie_hits(search, result.hits)
    except HipocampoError as error:
        reason = search.memories.explain(error)
        result.notices.append(f"Later statements were not looked for. {reason}")


@hookimpl(trylast=True)  # The new passages have their vectors by then.
def hipocampo_after_write(memories: Memories, passages: range, notices: list[str]) -> None:
    with suppress(Unavailable):
        seconds = _SECONDS_PER_WRITE if memories.kernel.serving else math.inf
        if passages and (len(passages) < _BULK or passages.stop <= _SMALL_STORE):
            scan_queue(memories, seconds, within=passages)
    memories.kernel.jobs.wake(JOB)


@hookimpl(trylast=True)
def hipocampo_reindex(memories: Memories, everything: bool) -> None:
    with suppress(Unavailable):
        scan_queue(memories, math.inf if everything else _SECONDS_AFTER_IMPORT)
