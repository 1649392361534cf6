"""VS Code."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from hipocampo.plugins.clients.places import application_folder, folder, with_our_entry
from hipocampo.services.clients import Client, Json

_copilot_folder = partial(folder, "COPILOT_HOME", ".copilot")


def _file() -> Path:
    """VS Code's own file, unless it has moved our entry to its portable file."""
    own = application_folder("Code") / "User/mcp.json"
    return with_our_entry(own, _copilot_folder() / "mcp-config.json") or own


def _section(path: Path, content: Json) -> tuple[str, ...]:
    return ("mcpServers" if path.name in ("mcp-config.json", ".mcp.json") else "servers",)


CLIENT = Client("VS Code", _file, _section, skills=lambda: _copilot_folder() / "skills")
