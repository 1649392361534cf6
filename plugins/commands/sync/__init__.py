"""Exchanges changes with other machines through a folder that something else carries."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from click import Command

from hipocampo import (
    Check,
    InvalidInput,
    Job,
    Kernel,
    Memories,
    Memory,
    Migrations,
    Offer,
    Options,
    Sql,
    Tombstones,
    Tool,
    Writer,
    hookimpl,
)
from hipocampo.plugins.commands.sync import review
from hipocampo.plugins.commands.sync.automatic import SyncCheck, SyncJob, SyncOptions
from hipocampo.plugins.commands.sync.command import sync_command
from hipocampo.services.synced import SYNCED, SyncedRecords


def _records(kernel: Kernel, options: Options) -> SyncedRecords:
    from hipocampo.plugins.commands.sync.imports import LinkedRecords

    return LinkedRecords()


@hookimpl
def hipocampo_services() -> list[Offer[object]]:
    return [SYNCED.offer(_records)]


@hookimpl
def hipocampo_commands() -> list[Offer[Command]]:
    return [Offer("sync", sync_command)]


@hookimpl
def hipocampo_tools() -> list[Offer[Tool]]:
    return [review.list_sync_questions, review.decide_sync_question]


@hookimpl
def hipocampo_jobs() -> list[Offer[Job]]:
    return [Offer("sync", SyncJob, SyncOptions)]


@hookimpl
def hipocampo_checks() -> list[Offer[Check]]:
    return [Offer("sync", lambda kernel, options: SyncCheck())]


@hookimpl
def hipocampo_migrations() -> Migrations:
    return Migrations(__name__)


@hookimpl
def hipocampo_before_supersede(writer: Writer, old: Memory, successor: Memory) -> None:
    from hipocampo.plugins.commands.sync.withholding import note_late_correction

    note_late_correction(writer, old, successor)


@hookimpl
def hipocampo_after_retire(memories: Memories, retired: Sequence[Memory]) -> None:
    from hipocampo.plugins.commands.sync.withholding import note_retired

    note_retired(memories, retired)


@hookimpl
def hipocampo_preview_erase(memories: Memories, keys: Sequence[int], notices: list[str]) -> None:
    from hipocampo.plugins.commands.sync.folders import reach_of_erase

    notices += reach_of_erase(memories, keys)


@hookimpl
def hipocampo_before_erase(writer: Writer, erased: Sequence[Memory]) -> None:
    from hipocampo.plugins.commands.sync.erasing import note_erased

    note_erased(writer, erased)


@hookimpl
def hipocampo_redact(writer: Writer, memory: Memory) -> None:
    from hipocampo.plugins.commands.sync.erasing import note_masked

    note_masked(writer, memory)


@hookimpl
def hipocampo_after_erase(memories: Memories, notices: list[str]) -> None:
    from hipocampo.plugins.commands.sync.run import scrub_everywhere

    scrub_everywhere(memories, notices)


@hookimpl
def hipocampo_erase_namespace(writer: Writer) -> None:
    from hipocampo.plugins.commands.sync.folders import warn_of_copies

    warn_of_copies(writer)


@hookimpl
def hipocampo_tombstones_restored(sql: Sql, kinds: set[str]) -> None:
    from hipocampo.plugins.commands.sync.ledger import note_erasure

    if Tombstones.MEMORY in kinds:
        note_erasure(sql)


@hookimpl
def hipocampo_revert(writer: Writer, owner: str, change: Any) -> None:
    from hipocampo.plugins.commands.sync import questions, records

    if owner != records.OWNER:
        return
    if "mark" not in change:  # Without one, it stands for the memories that a sync added.
        raise InvalidInput(
            "A sync that added memories cannot be undone, because the next one would delete them "
            "on the other machines too. Undo a change on the machine where it was made, or "
            "update, delete or restore the memory. To stop syncing, run "
            "`hipocampo sync FOLDER --forget`."
        )
    questions.revert(writer, change)
