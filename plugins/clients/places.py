"""Finds the folders and files that clients keep."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from pathlib import Path

import platformdirs

from hipocampo.services.clients import SERVER_NAME


def folder(variable: str, in_home: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / in_home).expanduser()


def application_folder(name: str) -> Path:
    if sys.platform == "darwin":  # These programs ignore XDG_CONFIG_HOME there.
        return Path.home() / "Library/Application Support" / name
    return platformdirs.user_config_path(name, appauthor=False, roaming=True)


def with_our_entry(*paths: Path) -> Path | None:
    for path in paths:
        with suppress(OSError):
            if path.is_file() and f'"{SERVER_NAME}"'.encode() in path.read_bytes():
                return path
    return None


def ending(transcript: str, size: int) -> bytes:
    """The last bytes of a transcript, or none if it cannot be read."""
    with suppress(OSError, ValueError):
        if (path := Path(transcript)).is_file():
            with path.open("rb") as file:
                file.seek(max(path.stat().st_size - size, 0))
                return file.read(size)
    return b""
