"""The `sync` command. It is no tool, because only the operator may name a folder."""

from __future__ import annotations

from pathlib import Path

import click

from hipocampo import InvalidInput, Kernel, Options, json_option, labels, print_reply


def sync_command(kernel: Kernel, options: Options) -> click.Command:
    @click.command()
    @click.argument("folder", required=False)
    @click.option("--project", help="Share only this project's notes, with a team.")
    @click.option("--profile", is_flag=True, help="Let the profile travel too.")
    @click.option("--conversations", is_flag=True, help="Let conversations travel too.")
    @click.option(
        "--auto/--no-auto", default=None, help="Have a running server repeat this sync, or stop."
    )
    @click.option("--forget", is_flag=True, help="Stop using FOLDER, and leave its files alone.")
    @json_option
    def sync(
        folder: str | None,
        project: str | None,
        profile: bool,
        conversations: bool,
        auto: bool | None,
        forget: bool,
        as_json: bool,
    ) -> None:
        """Exchange changes with other machines through FOLDER. Without it, list the folders."""
        from hipocampo.plugins.commands.sync import choosing, folders, run
        from hipocampo.plugins.commands.sync.scope import Scope

        # An unset shell variable must not send every project, or write to the working directory.
        if project is not None and not labels.key(project := project.strip()):
            raise InvalidInput("--project is empty. Name the project.")
        memories = kernel.memories(progress=kernel.progress)
        if folder is None and not (
            project or profile or conversations or forget or auto is not None
        ):
            reply = folders.listing(memories)
        elif not folder or folder.isspace():
            raise InvalidInput("Name the folder, as in `hipocampo sync ~/Dropbox/memory`.")
        elif forget:
            reply = folders.forget(memories, Path(folder), project)
        else:
            choosing.check_namespace(memories.sql, Path(folder))
            reply = run.sync(
                memories, Path(folder), Scope.of(project, profile, conversations), auto
            )
        print_reply(reply, as_json)

    return sync
