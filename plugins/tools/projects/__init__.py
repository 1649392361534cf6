"""Names the project of a folder, and lists, renames and merges projects."""

from __future__ import annotations

from typing import Annotated, Any

import click
from pydantic import Field

from hipocampo import (
    Kernel,
    Memories,
    Memory,
    Migrations,
    Offer,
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
from hipocampo.plugins.tools.projects import moving
from hipocampo.plugins.tools.projects.listing import listing
from hipocampo.services.projects import PROJECTS, ProjectNamer


@tool(for_agents=False, read_only=True)
def list_projects(
    memories: Memories,
    limit: Annotated[int, Field(ge=1, le=1000)] = 200,
    offset: Annotated[int, Field(ge=0, lt=2**31)] = 0,
) -> Reply:
    """List projects, the most recently active first."""
    return listing(memories, limit, offset)


@tool(for_agents=False, destructive=True)
def rename_project(memories: Memories, project: fields.Label, to: fields.Label) -> Reply:
    """Give a project a name that is not in use. Its folders follow, and it can be undone."""
    return moving.move(memories, project, to, merge=False)


@tool(for_agents=False, destructive=True)
def merge_projects(memories: Memories, project: fields.Label, into: fields.Label) -> Reply:
    """Move a project's memories and folders into another project. It can be undone."""
    return moving.move(memories, project, into, merge=True)


def _command(kernel: Kernel, options: Options) -> click.Command:
    @click.group(invoke_without_command=True)
    @click.option("--offset", default=0, help="Skip this many projects.")
    @json_option
    @click.pass_context
    def projects(context: click.Context, offset: int, as_json: bool) -> None:
        """List, rename and merge projects."""
        if not context.invoked_subcommand:
            run_tool(kernel, list_projects.name, {"offset": offset}, as_json)

    @projects.command("list")
    @click.option("--offset", default=0, help="Skip this many projects.")
    @json_option
    def show(offset: int, as_json: bool) -> None:
        """List projects, the most recently active first. This is the default."""
        run_tool(kernel, list_projects.name, {"offset": offset}, as_json)

    @projects.command()
    @click.argument("project")
    @click.argument("new_name")
    @json_option
    def rename(project: str, new_name: str, as_json: bool) -> None:
        """Give PROJECT a name that is not in use. `hipocampo undo` reverses it."""
        run_tool(kernel, rename_project.name, {"project": project, "to": new_name}, as_json)

    @projects.command()
    @click.argument("project")
    @click.argument("into")
    @json_option
    def merge(project: str, into: str, as_json: bool) -> None:
        """Move PROJECT's memories and folders to INTO. `hipocampo undo` reverses it."""
        run_tool(kernel, merge_projects.name, {"project": project, "into": into}, as_json)

    return projects


def _namer(kernel: Kernel, options: Options) -> ProjectNamer:
    from hipocampo.plugins.tools.projects.naming import Namer

    return Namer()


@hookimpl
def hipocampo_services() -> list[Offer[ProjectNamer]]:
    return [PROJECTS.offer(_namer)]


@hookimpl
def hipocampo_tools() -> list[Offer[Tool]]:
    return [list_projects, rename_project, merge_projects]


@hookimpl
def hipocampo_commands() -> list[Offer[click.Command]]:
    return [Offer("projects", _command)]


@hookimpl
def hipocampo_migrations() -> Migrations:
    return Migrations(__name__)


@hookimpl
def hipocampo_revert(writer: Writer, owner: str, change: Any) -> None:
    if owner == moving.OWNER:
        moving.revert(writer, change)


@hookimpl
def hipocampo_erase(writer: Writer, memory: Memory) -> None:
    moving.forget_if_last(writer.sql, memory)
