"""Checks that every passage has a vector, and that the model's index works."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from hipocampo import Finding, Memories
from hipocampo.plugins.search.vector.backfill import Backfill
from hipocampo.plugins.search.vector.hnsw import WIDEST
from hipocampo.plugins.search.vector.probe import fault_of
from hipocampo.plugins.search.vector.store import Vectors
from hipocampo.plugins.search.vector.vacuum import overdue, vacuum
from hipocampo.services.health import REPAIR


class VectorCheck:
    def run(self, memories: Memories) -> Iterator[Finding]:
        if memories.operator and (deleted := overdue(memories.sql)):
            detail = f"the indexes still hold {deleted:,} deleted vectors"
            advice = "The next maintenance removes them, as does `hipocampo repair`."
            yield Finding("vector vacuum", "warning", detail, advice, partial(vacuum, memories))
        if not memories.kernel.embeddings.enabled:
            return
        backfill = Backfill(memories)
        vectors, counters = backfill.vectors, memories.catalogue.counters()
        if memories.operator:  # This is mended first, since a broken index takes no vectors.
            yield from _index(vectors)
        everything = range(1, counters.last_passage + 1)
        missing, unchecked = backfill.count(everything), backfill.unchecked()
        overlooked = missing and missing > backfill.count(unchecked)
        if overlooked or (missing and backfill.waiting_notes(unchecked, limit=1)):
            yield Finding(
                "vectors",
                "error" if overlooked else "warning",
                f"{missing:,} of {counters.live_passages:,} passages have no vector",
                "Run `hipocampo reindex`, once the embedder works.",
                partial(_repair, backfill, everything, unchecked),
            )
        elif missing:
            detail = (
                f"{counters.live_passages - missing:,}; {missing:,} passages of conversations get "
                "theirs from a running server, or from `hipocampo reindex`"
            )
            yield Finding("vectors", "ok", detail)
        else:
            model = f" by {vectors.name}" if memories.operator else ""
            yield Finding("vectors", "ok", f"{counters.live_passages:,}{model}")
        if refused := memories.sql.value(
            f"SELECT count(*) FROM hipocampo.vectors v WHERE {vectors.rows} AND embedding IS NULL"
        ):
            detail = f"the embedder refused {refused:,} passages, which only their words can find"
            yield Finding("refused texts", "warning", detail, "`hipocampo reindex` tries again.")


def _repair(backfill: Backfill, everything: range, unchecked: range) -> None:
    """Conversations that wait their turn are no fault, and are left to the background job."""
    backfill.fill(range(everything.start, unchecked.start))
    backfill.vectors.announce_rewrite()
    backfill.fill_notes(unchecked)


def _index(vectors: Vectors) -> Iterator[Finding]:
    index, name = vectors.index, "vector index"
    if len(widths := index.widths()) != 1 or widths[0] > WIDEST:
        return
    if index.exists():
        if fault := fault_of(index, widths[0]):
            rebuild = partial(index.build, widths[0], anew=True)
            yield Finding(name, "error", f"{index.name} {fault}", REPAIR, rebuild)
        return
    build = partial(index.build, widths[0])
    if vectors.memories.kernel.database.indexes.busy():
        detail = f"{index.name} is being built, and until then searches read every vector"
        yield Finding(name, "warning", detail, "Wait for the build to end.", build)
    else:
        detail = f"{index.name} is missing, so searches read every vector"
        yield Finding(name, "error", detail, REPAIR, build)
