"""The MCP clients that `hipocampo connect` knows."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from hipocampo import Kernel, Offer, Options, hookimpl
from hipocampo.plugins.clients import hooks

if TYPE_CHECKING:
    from hipocampo.services.clients import Client

NAMES = ("claude-code", "claude-desktop", "codex", "cursor", "gemini-cli", "opencode", "vscode")


def _offer(name: str) -> Offer[Client]:
    def load(kernel: Kernel, options: Options) -> Client:
        client: Client = import_module(f"{__name__}.{name.replace('-', '_')}").CLIENT
        return client

    return Offer(name, load)


@hookimpl
def hipocampo_hookspecs() -> object:
    return hooks


@hookimpl
def hipocampo_clients() -> list[Offer[Client]]:
    return [_offer(name) for name in NAMES]
