"""The flags that every command takes."""

from __future__ import annotations

import argparse
from typing import Any

from hipocampo.core.errors import ConfigError

SHARED_FLAGS = {
    "home": "The folder for the embedded database, backups and plugins.toml.",
    "config": "A plugins.toml to read instead of the one in the home.",
    "namespace": "The separate set of memories to work on.",
    "embedder": "The embedder that turns text into vectors.",
    "database-url": "An external PostgreSQL to use instead of the embedded one.",
}


def take_shared_flags(
    arguments: list[str], exit_on_error: bool = True
) -> tuple[dict[str, Any], list[str]]:
    """Separate the shared flags, which may stand anywhere and decide which commands exist."""
    parser = argparse.ArgumentParser(
        "hipocampo", add_help=False, allow_abbrev=False, exit_on_error=exit_on_error
    )
    for flag in SHARED_FLAGS:
        parser.add_argument(f"--{flag}")
    end = arguments.index("--") if "--" in arguments else len(arguments)
    flags, rest = parser.parse_known_args(arguments[:end])
    given = {name: value for name, value in vars(flags).items() if value is not None}
    return given, rest + arguments[end:]


def refuse_empty(flags: dict[str, Any]) -> None:
    """An unset shell variable must not send a command to the default store."""
    for name, value in flags.items():
        if not value:
            flag = name.replace("_", "-")
            raise ConfigError(f"--{flag} is empty. Give it a value, or leave it out.")


def asks_only_for_help(arguments: list[str]) -> bool:
    return [word for word in arguments if word.startswith("-")] in (["-h"], ["--help"])
