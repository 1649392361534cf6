"""What an agent should know as it starts work, within a budget of characters."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from hipocampo import (
    Indexer,
    Kernel,
    McpResource,
    Memories,
    Migrations,
    Offer,
    Options,
    Reply,
    Tool,
    fields,
    hookimpl,
    tool,
)


@tool(command="preload", read_only=True, positional=("project_path",))
def preload_context(
    memories: Memories,
    project_path: Annotated[
        fields.Text, Field(max_length=4096, description="Your folder, to find its project by")
    ] = "",
    project: fields.Label = "",
    budget: Annotated[int, Field(ge=1, description="In characters")] = 3800,
) -> Reply:
    """Call this first in a session: standing rules, the user's profile and the project's past."""
    from hipocampo.plugins.tools.preload.briefing import brief

    return brief(memories, project_path.strip(), project, budget)


def _briefing(memories: Memories, variables: Mapping[str, str]) -> str:
    return memories.call(preload_context.name, variables).render()


def _marks(kernel: Kernel, options: Options) -> Indexer:
    from hipocampo.plugins.tools.preload.marks import Marks

    return Marks(kernel.zone)


@hookimpl
def hipocampo_indexers() -> list[Offer[Indexer]]:
    return [Offer("briefing", _marks)]


@hookimpl
def hipocampo_migrations() -> Migrations:
    return Migrations(__name__)


@hookimpl
def hipocampo_tools() -> list[Offer[Tool]]:
    return [preload_context]


@hookimpl
def hipocampo_resources() -> list[Offer[McpResource]]:
    about = "Standing rules, the user's profile and the past of"
    whole = McpResource("hipocampo://briefing", f"{about} all projects.", _briefing)
    one = McpResource("hipocampo://briefing/{+project}", f"{about} one project.", _briefing)
    return [
        Offer("briefing", lambda kernel, options: whole),
        Offer("project_briefing", lambda kernel, options: one),
    ]
