"""The `hipocampo` command."""

from __future__ import annotations

import json
import logging
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NoReturn

import click

from hipocampo.core.assembly import kinds
from hipocampo.core.cli import assembly
from hipocampo.core.cli.answering import AnsweringKernel
from hipocampo.core.cli.flags import (
    SHARED_FLAGS,
    asks_only_for_help,
    refuse_empty,
    take_shared_flags,
)
from hipocampo.core.cli.terminal import PROGRESS, echo
from hipocampo.core.cli.tool_commands import tool_command
from hipocampo.core.errors import ConfigError, HipocampoError, suggest
from hipocampo.core.kernel import Kernel

# Any plugin may add commands to these groups, or offer a `click.Group` with its own description.
_GROUPS = {
    "capture": "Control which conversations are captured, and list them.",
    "db": "Administer the database.",
    "plugins": "List, enable, disable and create plugins.",
    "token": "Manage the bearer tokens of HTTP clients.",
}


class Shell:
    """Creates the kernel only when a command needs it, so that a broken set-up can be fixed."""

    def __init__(self, flags: dict[str, Any]) -> None:
        self.flags = flags

    @cached_property
    def kernel(self) -> Kernel:
        kernel = AnsweringKernel(**self.flags)
        kernel.progress = PROGRESS
        logging.getLogger("hipocampo").setLevel(kernel.settings.log_level.upper())
        return kernel

    @cached_property
    def commands(self) -> dict[str, Callable[[], click.Command]]:
        """Every command by its full name. An offered command replaces a tool's of that name."""
        kernel, registry = self.kernel, self.kernel.registry
        found: dict[str, Callable[[], click.Command]] = {
            tool.command: partial(tool_command, kernel, tool)
            for tool in registry.all(kinds.TOOLS).values()
            if tool.command
        }
        for name in registry.offers("commands"):
            found[name] = partial(registry.get, kinds.COMMANDS, name)
        return found

    def close(self) -> None:
        PROGRESS.clear()
        if "kernel" in vars(self):
            self.kernel.close()

    def exit(self, status: int) -> NoReturn:
        if "kernel" in vars(self) and self.kernel.serving:
            # A job may be inside native code, which the interpreter's shutdown would abort.
            with suppress(OSError, ValueError):
                sys.stderr.flush()
                sys.stdout.flush()
            os._exit(status)
        sys.exit(status)


class Commands(click.Group):
    """The commands whose names start with `prefix`."""

    def __init__(self, shell: Shell, prefix: str = "", **details: Any) -> None:
        super().__init__(prefix.strip() or "hipocampo", **details)
        self._shell, self._prefix = shell, prefix

    def list_commands(self, ctx: click.Context) -> list[str]:
        names = [*assembly.COMMANDS, *self._shell.commands]
        inside = (
            name.removeprefix(self._prefix) for name in names if name.startswith(self._prefix)
        )
        return sorted({name.split()[0] for name in inside})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        name = self._prefix + cmd_name
        if name in assembly.COMMANDS:
            return assembly.COMMANDS[name]
        if not any(each.startswith(f"{name} ") for each in assembly.COMMANDS):
            if name in self._shell.commands:
                return self._shell.commands[name]()
            if cmd_name not in (known := self.list_commands(ctx)):
                ctx.fail(f"No such command {cmd_name!r}. {suggest(cmd_name, known)}")
        return Commands(self._shell, f"{name} ", help=_GROUPS.get(name, f"Commands for {name}."))


def main(arguments: Sequence[str] | None = None) -> None:
    logging.basicConfig(format="hipocampo: %(message)s", stream=sys.stderr)
    logging.getLogger("psycopg").setLevel(logging.ERROR)  # It would warn of every retry.
    flags, rest = take_shared_flags(list(sys.argv[1:] if arguments is None else arguments))
    if not rest:
        rest = ["--help"] if sys.stdin.isatty() else ["serve"]
    elif rest[0].startswith("-") and rest[0] not in ("-h", "--help", "--version"):
        rest = ["serve", *rest]
    if asks_only_for_help(rest):  # Help opens no memories, so any namespace will do.
        flags = {name: value for name, value in flags.items() if value} | {"namespace": "help"}
    shell = Shell(flags)
    command = Commands(
        shell,
        help="Long-term memory for AI agents. With no command, it serves MCP.",
        params=[click.Option([f"--{flag}"], help=text) for flag, text in SHARED_FLAGS.items()],
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    status = 0
    try:
        refuse_empty(flags)
        click.version_option(package_name="hipocampo")(command).main(rest, "hipocampo", obj=shell)
    except (HipocampoError, OSError) as error:
        if "--json" in rest:
            echo(json.dumps({"error": str(error)}, ensure_ascii=False))
        echo(f"Error: {error}", err=True)
        status = 2 if isinstance(error, ConfigError) else 1
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    finally:
        shell.close()
    shell.exit(status)
