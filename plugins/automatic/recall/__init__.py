"""Adds a few dated quotations to an agent's context when they clearly bear on its prompt."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from pydantic import Field

from hipocampo import (
    Job,
    Kernel,
    Memory,
    Migrations,
    Offer,
    Options,
    Sql,
    Tool,
    Writer,
    hookimpl,
)
from hipocampo.plugins.automatic.recall import log, sessions
from hipocampo.plugins.automatic.recall.tools import hipocampo_recall_feedback, hipocampo_recalls
from hipocampo.services.conversations import CONVERSATIONS
from hipocampo.services.recall import RECALL

if TYPE_CHECKING:
    from hipocampo.plugins.automatic.recall.recaller import QuietRecaller

NAME = "recall"
_DAY = 86_400.0


class RecallOptions(Options):
    keep: int = Field(
        1000, ge=0, le=10_000, description="Recalls kept in each namespace's log; 0 keeps none."
    )


def _recaller(kernel: Kernel, options: RecallOptions) -> QuietRecaller:
    from hipocampo.plugins.automatic.recall.recaller import QuietRecaller

    return QuietRecaller(options.keep, kernel.registry.service(CONVERSATIONS))


_SERVICE = Offer(RECALL.name, _recaller, RecallOptions)


class WarmingJob:
    """Loads what a recall needs while no hook waits, and drops what has grown old."""

    def __init__(self, kernel: Kernel, options: Options) -> None:
        self._kernel = kernel

    def run(self) -> float:
        from hipocampo.plugins.automatic.recall.finding import warm_up

        memories = self._kernel.memories()
        log.prune(memories.sql, self._kernel.registry.part(_SERVICE).keep)
        sessions.drop_idle(memories.sql)
        warm_up(memories)
        return _DAY


@hookimpl
def hipocampo_services() -> list[Offer[Any]]:
    return [_SERVICE]


@hookimpl
def hipocampo_jobs() -> list[Offer[Job]]:
    return [Offer(NAME, WarmingJob)]


@hookimpl
def hipocampo_tools() -> list[Offer[Tool]]:
    return [hipocampo_recalls, hipocampo_recall_feedback]


@hookimpl
def hipocampo_migrations() -> Migrations:
    return Migrations(__name__)


@hookimpl
def hipocampo_before_erase(writer: Writer, erased: Sequence[Memory]) -> None:
    log.purge(writer, erased)


@hookimpl
def hipocampo_redact(writer: Writer, memory: Memory) -> None:
    log.purge(writer, [memory])


@hookimpl(optionalhook=True)
def hipocampo_forget_captured(
    sql: Sql, session: str | None, project: str | None, before: datetime | None
) -> None:
    log.forget(sql, session, project, before)


@hookimpl
def hipocampo_tombstones_restored(sql: Sql, kinds: set[str]) -> None:
    # The backup's log may hold prompts that were erased since, under any kind of tombstone.
    log.clear(sql)


@hookimpl
def hipocampo_revert(writer: Writer, owner: str, change: Any) -> None:
    from hipocampo.plugins.automatic.recall import marks

    if owner == marks.OWNER:
        marks.change(writer, change["mark"], not change["present"])
