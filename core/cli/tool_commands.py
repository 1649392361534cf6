"""Derives a subcommand from a tool's signature."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from hipocampo.core.cli.terminal import echo
from hipocampo.core.errors import InvalidInput
from hipocampo.core.memory.fields import MAX_TEXT
from hipocampo.core.tools import Reply, Tool

if TYPE_CHECKING:
    from hipocampo.core.kernel import Kernel

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def print_reply(reply: Reply, as_json: bool) -> None:
    """Print a reply, and exit with 1 if it reports a failure."""
    echo(reply.render(as_json))
    if not reply.ok:
        raise click.exceptions.Exit(1)


def run_tool(kernel: Kernel, name: str, arguments: Mapping[str, Any], as_json: bool) -> None:
    """Call a tool as the operator, with progress, and print its reply."""
    print_reply(kernel.memories(progress=kernel.progress).call(name, arguments), as_json)


def tool_command(kernel: Kernel, tool: Tool) -> click.Command:
    described = tool.arguments.model_json_schema()["properties"]
    parameters: list[click.Parameter] = []
    for name, field in tool.arguments.model_fields.items():
        flag, about = name.replace("_", "-"), field.description or ""
        types = [each.get("type") for each in described[name].get("anyOf", [described[name]])]
        hidden = name in tool.unlisted or name == "format"
        if field.is_required() or name in tool.positional:
            parameters.append(click.Argument([name], required=field.is_required()))
        elif field.annotation in (bool, bool | None):
            switch = f"--{flag}" if field.default is False else f"--{flag}/--no-{flag}"
            parameters.append(
                click.Option([switch], is_flag=True, default=None, help=about, hidden=hidden)
            )
        else:
            names = [f"--{flag}", f"-{flag}"] if len(flag) == 1 else [f"--{flag}"]
            if field.default:
                about = f"{about} [default: {field.default}]".strip()
            parameters.append(
                click.Option(names, multiple="array" in types, help=about, hidden=hidden)
            )

    def run(as_json: bool, **values: Any) -> None:
        for name, value in values.items():
            if value == "-" and tool.is_literal(name):
                values[name] = _read_stdin(name)
        run_tool(kernel, tool.name, as_arguments(values), as_json)

    command = click.Command(tool.command, params=parameters, callback=run, help=tool.description)
    return json_option(command)


def as_arguments(values: Mapping[str, Any]) -> dict[str, Any]:
    """What click parsed, as a tool takes it. A list option may be repeated, or hold commas."""
    return {
        name: (",".join(value) if value else None) if isinstance(value, tuple) else value
        for name, value in values.items()
    }


def _read_stdin(name: str) -> str:
    try:
        return click.open_file("-", encoding="utf-8-sig").read(MAX_TEXT + 1)  # type: ignore[no-any-return]
    except UnicodeDecodeError:
        raise InvalidInput(f"{name}: standard input is not UTF-8 text.") from None
