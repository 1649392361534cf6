"""The tools and the command that remove a memory for good."""

from __future__ import annotations

from typing import Any

import click

from hipocampo import (
    Kernel,
    Memories,
    Options,
    Reply,
    echo,
    fields,
    json_option,
    print_reply,
    run_tool,
    tool,
)
from hipocampo.plugins.text.shortening import counted
from hipocampo.plugins.tools.corrections.erasing_many import erase_memories_of, preview_erasure_of
from hipocampo.plugins.tools.corrections.previews import DERIVED, summary, warnings


@tool(for_agents=False, read_only=True)
def preview_erasure(memories: Memories, id: fields.MemoryId) -> Reply:
    """Show all that erasing a memory would remove, and the memories that it superseded."""
    erasure = memories.plan_erasure(id)
    groups = {
        "going": ("This will be erased, with every earlier version:", erasure.going(False)),
        "superseded": ("It superseded these, which may hold the same text:", erasure.superseded),
        "same_text": ("These hold the same text, and will stay:", erasure.same_text),
        "derived": (DERIVED, erasure.derived),
    }
    lines, data = list[str](), dict[str, Any]()
    for name, (heading, members) in groups.items():
        data[name] = [summary(each, memories.zone) for each in members]
        if members:
            lines += [heading, *(f"  id={each['id']} {each['label']}" for each in data[name])]
    data["warnings"] = warnings(memories, [each.key for each in erasure.going(False)])
    return Reply("\n".join(lines + data["warnings"]), data | {"digest": erasure.digest()})


@tool(for_agents=False, destructive=True)
def erase_memory(
    memories: Memories, id: fields.MemoryId, superseded: bool = False, digest: fields.Label = ""
) -> Reply:
    """Remove a memory for good, with its history. This cannot be undone."""
    notices = memories.erase(id, superseded=superseded, digest=digest)
    return Reply(f"id={id} erased", {"erased": id}, notices)


def _erase_everything(memories: Memories, ask: bool) -> Reply:
    name, notices = memories.namespace, list[str]()
    if ask:
        live = counted(memories.catalogue.counters().live_memories, "memory", "memories")
        echo(f"The namespace {name!r} has {live} in search. Its history goes too.", err=True)
        echo("Sync folders and other machines, if it has any, keep their copies.", err=True)
        click.confirm("Erase all of it for good? This cannot be undone.", abort=True, err=True)
    count = memories.erase_namespace(notices)
    text = f"Erased the namespace {name!r}, with {counted(count, 'memory', 'memories')}."
    return Reply(text, {"erased": count}, notices)


def erase_command(kernel: Kernel, options: Options) -> click.Command:
    @click.command()
    @click.argument("id", required=False)
    @click.option("--session", metavar="ID", help="Erase this session, and stop capturing it.")
    @click.option("--project", metavar="NAME", help="Erase this project's notes and conversations.")
    @click.option("--everything", is_flag=True, help="Erase the whole namespace, and its tokens.")
    @click.option("--superseded", is_flag=True, help="Also erase the memories that it superseded.")
    @click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")
    @json_option
    def erase(
        everything: bool, superseded: bool, yes: bool, as_json: bool, **given: str | None
    ) -> None:
        """Remove a memory, session, project or namespace for good. This cannot be undone."""
        chosen = {name: value for name, value in given.items() if value is not None}
        if len(chosen) + everything != 1:
            raise click.UsageError("Give exactly one of ID, --session, --project and --everything.")
        if everything:
            print_reply(_erase_everything(kernel.memories(), ask=not yes), as_json)
            return
        previewer, eraser = preview_erasure_of, erase_memories_of
        if "id" in chosen:
            previewer, eraser = preview_erasure, erase_memory
        digest = ""
        if not yes:
            preview = kernel.memories().call(previewer.name, chosen)
            echo(preview.text, err=True)
            what = "it and what it superseded" if superseded else "it"
            click.confirm(f"Erase {what} for good? This cannot be undone.", abort=True, err=True)
            if preview.data["superseded"] and not superseded:
                superseded = click.confirm("Erase what it superseded too?", err=True)
            digest = preview.data["digest"]
        arguments = {**chosen, "superseded": superseded, "digest": digest}
        run_tool(kernel, eraser.name, arguments, as_json)

    return erase
