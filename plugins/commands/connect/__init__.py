"""`hipocampo connect`: adds the server to an MCP client's configuration, or takes it out."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from hipocampo import Kernel, Offer, Options, echo, hookimpl, json_option, print_reply
from hipocampo.services.clients import CLIENTS


def _confirm(question: str, default: bool) -> bool:
    """Ask on the terminal. Ctrl-C or Ctrl-D is a no, so that what was done is still reported."""
    try:
        return click.confirm(question, default=default)
    except click.Abort:
        echo("")
        return False


def _command(kernel: Kernel, options: Options) -> click.Command:
    names = list(kernel.registry.offers(CLIENTS))

    @click.command()
    @click.argument("client", type=click.Choice(names, case_sensitive=False))
    @click.option(
        "--auto/--no-auto", default=None, help="Capture conversations, and recall by itself."
    )
    @click.option("--print", "only_print", is_flag=True, help="Print it all; write nothing.")
    @click.option("--remove", is_flag=True, help="Take out what this command added.")
    @click.option("--force", is_flag=True, help="Replace or remove another server's entry.")
    @click.option("--file", type=Path, metavar="PATH", help="Edit this file, not the usual one.")
    @click.option("--skill/--no-skill", default=None, help="Install the skill.")
    @click.option("--hook/--no-hook", default=None, help="Only preload as Claude Code starts.")
    @json_option
    @click.pass_context
    def connect(
        context: click.Context,
        client: str,
        auto: bool | None,
        only_print: bool,
        remove: bool,
        force: bool,
        file: Path | None,
        skill: bool | None,
        hook: bool | None,
        as_json: bool,
    ) -> None:
        """Add Hipocampo to an MCP client, with the settings that you give this command."""
        from hipocampo.plugins.commands.connect.extras import Wishes
        from hipocampo.plugins.commands.connect.run import Connection

        chosen = kernel.registry.get(CLIENTS, client)
        if remove and (only_print or skill or hook or auto):
            context.fail("--remove does not go with --print, --auto, --skill or --hook.")
        if skill and not chosen.skills:
            context.fail(f"{chosen.title} reads no skills from disk.")
        if hook and not (chosen.hooks and chosen.hooks.preload):
            context.fail(f"--hook is not for {client}. See --auto.")
        wishes = Wishes(True if auto and skill is None else skill, hook, auto)
        connection = Connection(kernel, client, file)
        if remove:
            reply = connection.remove(force)
        elif only_print:
            reply = connection.show(wishes)
        else:
            asking = sys.stdin.isatty() and sys.stdout.isatty() and not as_json
            reply = connection.add(force, wishes, _confirm if asking else None)
        if only_print and not as_json:  # Notices go apart, so the entry can be piped to a file.
            echo(reply.text)
            echo("\n".join(reply.notices), err=True)
        else:
            print_reply(reply, as_json)

    return connect


@hookimpl
def hipocampo_commands() -> list[Offer[click.Command]]:
    return [Offer("connect", _command)]
