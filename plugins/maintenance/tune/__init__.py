"""Fits each pipeline's gates to a namespace's memories and queries."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import Field

from hipocampo import (
    Kernel,
    Memories,
    Migrations,
    Offer,
    Operation,
    Options,
    Reply,
    Search,
    Task,
    Tool,
    Writer,
    hookimpl,
    tool,
)
from hipocampo.plugins.maintenance.tune.gates import OWNER, TunedGates


class TuneOptions(Options):
    examples: int = Field(
        240, ge=60, le=5000, description="The most queries and probes to replay for a pipeline."
    )
    seconds: float = Field(20, gt=0, le=3600, description="The longest that replaying may take.")


class TuneTask(TunedGates):
    def __init__(self, kernel: Kernel, options: TuneOptions) -> None:
        super().__init__(kernel)
        self._options = options

    def run(self, memories: Memories, operation: Operation) -> Reply:
        from hipocampo.plugins.maintenance.tune.tuning import Tuning

        return Tuning(memories, self, operation, **vars(self._options)).run()


TASK = Offer(OWNER, TuneTask, TuneOptions)


@tool(command="tune", idempotent=True, terse="Fit search thresholds.")
def hipocampo_tune(
    memories: Memories,
    reset: Annotated[bool, Field(description="Go back to the configured thresholds")] = False,
) -> Reply:
    """Fit the search thresholds to this store. Keeps a change only if unseen queries confirm it."""
    memories.check_writable()
    task, operation = (
        memories.kernel.registry.part(TASK),
        Operation("tune", "reset" if reset else ""),
    )
    if reset:
        memories.write(task.reset, operation)
        reply = Reply("Search uses the configured thresholds.")
    else:
        reply = task.run(memories, operation)
    reply.data["operation"] = operation.id
    if operation.id:
        reply.text += f"\nTo go back, undo operation={operation.id}"
    return reply


@hookimpl
def hipocampo_before_search(search: Search) -> None:
    if not search.request.gates:
        for phase, gate in search.memories.kernel.registry.part(TASK).for_search(search).items():
            search.gates.setdefault(phase, gate)


@hookimpl
def hipocampo_revert(writer: Writer, owner: str, change: Any) -> None:
    if owner == OWNER:
        writer.registry.part(TASK).revert(writer, change)


@hookimpl
def hipocampo_tools() -> list[Offer[Tool]]:
    return [hipocampo_tune]


@hookimpl
def hipocampo_tasks() -> list[Offer[Task]]:
    return [TASK]


@hookimpl
def hipocampo_migrations() -> Migrations:
    return Migrations(__name__)
