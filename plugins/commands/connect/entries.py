"""Reads the entry that a client already has under our name."""

from __future__ import annotations

import argparse
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, Literal

from hipocampo.plugins.commands.connect.launching import FLAGS, PREFIX
from hipocampo.services.clients import SERVER_NAME as NAME
from hipocampo.services.clients import Client

_ORIGINAL_SCRIPT = "hipocampo_mcp_server"
_LOCAL_RUNNER = re.compile(rf"py(thon[\d.]*w?)?|uvx?|pipx|{NAME}|{_ORIGINAL_SCRIPT}")


@dataclass
class Existing:
    """The parts of an existing entry that are kept. Nothing is kept from another server's."""

    kind: Literal["absent", "ours", "original", "other"]
    fields: dict[str, Any] = field(default_factory=dict)
    env: dict[str, Any] = field(default_factory=dict)
    arguments: list[str] = field(default_factory=list)
    """The arguments that the user added after `serve`."""


def examine(entry: Any, client: Client) -> Existing:
    if not entry:
        return Existing("absent")
    with suppress(AttributeError, TypeError, ValueError, argparse.ArgumentError):
        command = entry.get("command")
        words = command if isinstance(command, list) else [command, *entry.get("args", [])]
        env = dict(entry.get(client.env_key) or {})
        if words and "url" not in entry and _LOCAL_RUNNER.fullmatch(_program(words[0])):
            variables, words = _take_flags(words)
            programs = [_program(word) for word in words]
            if _ORIGINAL_SCRIPT in programs:
                script = Path(entry.get("cwd") or "", words[programs.index(_ORIGINAL_SCRIPT)])
                if script.is_absolute() and (default := script.parent.parent / ".env").is_file():
                    env.setdefault("ENV_PATH", str(default))
                return Existing("original", entry, env | variables)
            if NAME in programs:
                rest = words[len(words) - programs[::-1].index(NAME) :]
                return Existing("ours", entry, env | variables, rest[rest[:1] == ["serve"] :])
    return Existing("other")


def _program(word: str) -> str:
    return re.sub(r"\.(exe|py)$", "", PureWindowsPath(word).name.lower())


def _take_flags(words: list[str]) -> tuple[dict[str, str], list[str]]:
    """Turn an entry's flags into variables, so that old flags do not override new settings."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for name in FLAGS:
        parser.add_argument(f"--{name.replace('_', '-')}", dest=PREFIX + name.upper())
    flags, rest = parser.parse_known_args(words)
    return {name: value for name, value in vars(flags).items() if value}, rest
