"""OpenCode, which is extended in JavaScript and has no hooks that run a command."""

from __future__ import annotations

from pathlib import Path

from hipocampo.plugins.clients.places import folder, with_our_entry
from hipocampo.services.clients import SERVER_NAME, Client, Json


def _folder() -> Path:
    return folder("XDG_CONFIG_HOME", ".config") / "opencode"


def _file() -> Path:
    plain, commented = _folder() / "opencode.json", _folder() / "opencode.jsonc"
    only_commented = commented.exists() and not plain.exists()
    return with_our_entry(commented, plain) or (commented if only_commented else plain)


def _section(path: Path, content: Json) -> tuple[str, ...]:
    """Both versions of OpenCode read `mcp`, so `mcp.servers` is used only if the file has it."""
    mcp = content.get("mcp")
    servers = mcp.get("servers") if isinstance(mcp, dict) and SERVER_NAME not in mcp else None
    nested = isinstance(servers, dict) and not isinstance(servers.get("type"), str)
    return ("mcp", "servers") if nested else ("mcp",)


CLIENT = Client(
    "OpenCode",
    _file,
    _section,
    type="local",
    env_key="environment",
    command_is_list=True,
    skills=lambda: _folder() / "skills",
)
