"""Search by meaning: a vector for each passage and model, in pgvector."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from hipocampo import (
    Check,
    Draft,
    HipocampoError,
    Job,
    Kernel,
    Memories,
    Migrations,
    Offer,
    Options,
    Phase,
    Receipt,
    Search,
    SearchResult,
    Unavailable,
    Writer,
    hookimpl,
)
from hipocampo.services.vectors import CENTRED, VECTORS, PassageVectors, StoredVectors

if TYPE_CHECKING:
    from hipocampo.plugins.search.vector.backlog import BackfillJob
    from hipocampo.plugins.search.vector.phase import VectorPhase

_SECONDS_PER_WRITE = 10.0  # what is left of a very long text is embedded in the background


def _phase(kernel: Kernel, options: Options) -> VectorPhase:
    from hipocampo.plugins.search.vector.phase import VectorPhase

    return VectorPhase()


def _check(kernel: Kernel, options: Options) -> Check:
    from hipocampo.plugins.search.vector.check import VectorCheck

    return VectorCheck()


def _centred(kernel: Kernel, options: Options) -> PassageVectors:
    from hipocampo.plugins.search.vector.centred import CentredVectors

    return CentredVectors(kernel, options)


class PgvectorIndex:
    def open(self, memories: Memories) -> StoredVectors | None:
        from hipocampo.plugins.search.vector.saving import saving
        from hipocampo.plugins.search.vector.store import Vectors

        saving.wait()
        try:
            return Vectors(memories)
        except HipocampoError:  # The embedder is switched off, or its options are wrong.
            return None


def _job(kernel: Kernel, options: Options) -> BackfillJob:
    from hipocampo.plugins.search.vector.backlog import BackfillJob

    return BackfillJob(kernel, options)


_PHASE = Offer("vector", _phase)


@hookimpl
def hipocampo_phases() -> list[Offer[Phase]]:
    return [_PHASE]


@hookimpl
def hipocampo_services() -> list[Offer[object]]:
    return [VECTORS.offer(lambda kernel, options: PgvectorIndex()), CENTRED.offer(_centred)]


@hookimpl
def hipocampo_jobs() -> list[Offer[Job]]:
    return [Offer("vector", _job)]


@hookimpl
def hipocampo_checks() -> list[Offer[Check]]:
    return [Offer("vector", _check)]


@hookimpl
def hipocampo_migrations() -> Migrations:
    return Migrations(__name__, extensions=["vector"])


@hookimpl
def hipocampo_after_search(search: Search, result: SearchResult) -> None:
    if any(step.phase == _PHASE.name and step.status == "ran" for step in result.steps):
        search.memories.kernel.registry.part(_PHASE).catching_up.after(search, result)


@hookimpl
def hipocampo_before_save(memories: Memories, draft: Draft) -> None:
    from hipocampo.plugins.search.vector.saving import saving

    saving.begin(memories, draft)


@hookimpl(trylast=True)
def hipocampo_after_save(receipt: Receipt) -> None:
    from hipocampo.plugins.search.vector.saving import saving

    receipt.notices += saving.end()


@hookimpl
def hipocampo_after_write(memories: Memories, passages: range, notices: list[str]) -> None:
    """Embed after the commit, so that neither a slow model nor a dead one can lose a save."""
    from hipocampo.plugins.search.vector.backfill import JOB, Backfill, kinds_among
    from hipocampo.plugins.search.vector.saving import postponed, saving

    if not passages or saving.store(memories, passages):
        return
    kernel, (has_notes, has_conversations) = memories.kernel, kinds_among(memories, passages)
    if has_conversations:  # They are left to the job, so that a hook or an import never waits.
        kernel.jobs.wake(JOB)
    if not has_notes:
        return
    try:
        if kernel.serving and kernel.embeddings.failing:
            raise Unavailable("The embedder is not answering.")  # the job waits for it instead
        backfill = Backfill(memories)
        fill = backfill.fill_notes if has_conversations else backfill.fill
        if fill(passages, _SECONDS_PER_WRITE):
            return
        notices.append("Its meaning can be found once all of it is embedded.")
    except HipocampoError as error:
        notices.append(postponed(memories, error))
    kernel.jobs.wake(JOB)


@hookimpl
def hipocampo_erase_namespace(writer: Writer) -> None:
    from hipocampo.plugins.search.vector.vacuum import hand_over_counts

    hand_over_counts(writer.sql)


@hookimpl
def hipocampo_reindex(memories: Memories, rebuild: bool, everything: bool) -> None:
    from hipocampo.plugins.search.vector.backfill import Backfill

    if not memories.kernel.embeddings.enabled:
        return
    with suppress(Unavailable):  # A model that is not pinned gets its name from its download.
        memories.kernel.embeddings.load(patient=memories.operator and not memories.kernel.serving)
    backfill = Backfill(memories)
    vectors = backfill.vectors
    if rebuild and memories.operator and vectors.state():
        memories.kernel.embeddings.retry_now()
        vectors.forget_other_widths(len(memories.kernel.embeddings.embed(["width"], "passage")[0]))
    memories.sql.run(
        f"UPDATE hipocampo.vector_sets v SET through = 0 WHERE {vectors.rows}",
    )
    memories.sql.run(
        f"DELETE FROM hipocampo.vectors v WHERE {vectors.rows} AND (%(all)s OR embedding IS NULL)",
        all=rebuild,
    )
    vectors.announce_rewrite()
    if everything:
        backfill.fill(backfill.unchecked())
    else:
        backfill.fill_notes(backfill.unchecked())
    vectors.index_if_needed()
