"""Checkpoints: short summaries of each project's past, which get coarser with age.

A plugin adds a way to group memories by implementing `hipocampo_policies`, with the `Policy`
and `Period` that this module exports.
"""

from __future__ import annotations

from typing import Annotated, Any

import click
from pydantic import Field

from hipocampo import (
    Kernel,
    Kind,
    Memories,
    Migrations,
    Offer,
    Operation,
    Options,
    Reply,
    Tool,
    Writer,
    fields,
    hookimpl,
    json_option,
    run_tool,
    tool,
)
from hipocampo.plugins.checkpoint import policies, store
from hipocampo.plugins.checkpoint.policies import Period, Policy
from hipocampo.services.summaries import SUMMARIES, PastPeriod, Summariser

__all__ = ["Period", "Policy"]

POLICIES = Kind[Policy]("policies")


class CheckpointOptions(Options):
    policy: str = Field("logarithmic", description="Which offer of hipocampo_policies to use")


class CheckpointTask:
    def __init__(self, kernel: Kernel, options: CheckpointOptions) -> None:
        self._policy = kernel.registry.get(POLICIES, options.policy)

    def run(self, memories: Memories, operation: Operation | None) -> Reply:
        """Update the stored checkpoints. Without an operation, only report what would change."""
        from hipocampo.plugins.checkpoint.run import Run

        return Run(memories, operation)(self._policy)

    def past(self, memories: Memories, project: str | None) -> list[PastPeriod]:
        from hipocampo.plugins.checkpoint.summaries import Summaries

        return Summaries(memories).past(self._policy, project)


TASK = Offer(store.NAME, CheckpointTask, CheckpointOptions)


@tool(idempotent=True, terse="Summarise old memories.")
def hipocampo_checkpoint(memories: Memories, dry_run: bool = True) -> Reply:
    """Summarise each project's older memories for preload_context. The originals stay findable."""
    task = memories.kernel.registry.part(TASK)
    return task.run(memories, None if dry_run else Operation(store.NAME))


@tool(command="checkpoints", for_agents=False, read_only=True, positional=("id",))
def list_checkpoints(
    memories: Memories,
    id: fields.OptionalLabel = None,
    project: fields.OptionalLabel = None,
    limit: Annotated[int, Field(ge=1, le=200)] = 50,
    offset: Annotated[int, Field(ge=0, lt=2**31)] = 0,
) -> Reply:
    """List checkpoints, latest first. With the id of one, list its sources."""
    from hipocampo.plugins.checkpoint import browse

    if id:
        return browse.opened(memories, id, limit, offset)
    return browse.listing(memories, project, limit, offset)


def _command(kernel: Kernel, options: Options) -> click.Command:
    @click.command()
    @click.option("--dry-run", is_flag=True, help="Store nothing, even with --force (default).")
    @click.option("--force", is_flag=True, help="Store the checkpoints.")
    @json_option
    def checkpoint(dry_run: bool, force: bool, as_json: bool) -> None:
        """Summarise each project's older memories. The originals stay in search."""
        run_tool(kernel, hipocampo_checkpoint.name, {"dry_run": dry_run or not force}, as_json)

    return checkpoint


@hookimpl
def hipocampo_hookspecs() -> object:
    return policies


@hookimpl
def hipocampo_policies() -> list[Offer[Policy]]:
    return [
        Offer("logarithmic", lambda kernel, options: policies.Logarithmic()),
        Offer("calendar", lambda kernel, options: policies.Calendar()),
    ]


@hookimpl
def hipocampo_tasks() -> list[Offer[CheckpointTask]]:
    return [TASK]


@hookimpl
def hipocampo_services() -> list[Offer[Summariser]]:
    return [SUMMARIES.offer(lambda kernel, options: kernel.registry.part(TASK))]


@hookimpl
def hipocampo_tools() -> list[Offer[Tool]]:
    return [hipocampo_checkpoint, list_checkpoints]


@hookimpl
def hipocampo_commands() -> list[Offer[click.Command]]:
    return [Offer("checkpoint", _command)]


@hookimpl
def hipocampo_migrations() -> Migrations:
    return Migrations(__name__)


@hookimpl
def hipocampo_revert(writer: Writer, owner: str, change: Any) -> None:
    if owner == store.NAME:
        store.revert(writer, change)
