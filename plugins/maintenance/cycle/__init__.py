"""Runs the maintenance tasks in order: on request, and about daily in a running server."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from hipocampo import (
    Check,
    Finding,
    InvalidInput,
    Job,
    Memories,
    Migrations,
    Offer,
    Reply,
    Tool,
    fields,
    hookimpl,
    times,
    tool,
)
from hipocampo.plugins.maintenance.cycle.agenda import Agenda
from hipocampo.plugins.maintenance.cycle.lease import Lease
from hipocampo.plugins.maintenance.cycle.run import run_cycle, unknown_task
from hipocampo.plugins.maintenance.cycle.schedule import MaintenanceOptions, Schedule

JOB = Offer("maintenance", Schedule, MaintenanceOptions)


@tool(command="maintenance", destructive=True, idempotent=True, terse="Run all upkeep.")
def hipocampo_maintenance(
    memories: Memories,
    tasks: Annotated[fields.Labels | None, Field(description="Only these")] = None,
) -> Reply:
    """Repair, merge true repeats, checkpoint, tune and back up, as one undoable operation."""
    memories.check_writable()
    schedule = memories.kernel.registry.part(JOB)
    for name in tasks or ():
        if problem := unknown_task(memories, name):
            raise InvalidInput(f"{problem} Nothing was run.")
    lease = Lease(memories.sql)
    if not lease.wait_and_take(memories.progress):
        return Reply(
            "Maintenance is already running here, so this call did nothing.",
            {"tasks": [], "operation": None, "already_running": True},
        )
    with lease.kept():
        if tasks:
            return run_cycle(memories, lease, tasks)
        agenda = Agenda(lease)
        return run_cycle(memories, lease, agenda.begin(schedule.tasks, schedule.every), agenda)


class LastCycleCheck:
    def run(self, memories: Memories) -> Iterator[Finding]:
        last = memories.sql.one(
            "SELECT finished_at, failed FROM hipocampo.maintenance "
            "WHERE namespace = %(namespace)s AND finished_at IS NOT NULL"
        )
        detail = (
            f"last ran {times.show(last.finished_at, memories.zone)}" if last else "has not run yet"
        )
        if last and last.failed:
            detail += f", when {', '.join(last.failed)} failed"
            yield Finding("maintenance", "warning", detail, "`hipocampo maintenance` shows why.")
        else:
            yield Finding("maintenance", "ok", detail)


@hookimpl
def hipocampo_tools() -> list[Offer[Tool]]:
    return [hipocampo_maintenance]


@hookimpl
def hipocampo_jobs() -> list[Offer[Job]]:
    return [JOB]


@hookimpl
def hipocampo_checks() -> list[Offer[Check]]:
    return [Offer("maintenance", lambda kernel, options: LastCycleCheck())]


@hookimpl
def hipocampo_migrations() -> Migrations:
    return Migrations(__name__)
