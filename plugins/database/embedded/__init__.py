"""A real PostgreSQL in the user's home, shared by every Hipocampo process that uses that home."""

from __future__ import annotations

import sys

from hipocampo import ConfigError, DatabaseServer, Kernel, Memories, Offer, Writer, hookimpl
from hipocampo.plugins.database.embedded.options import EmbeddedOptions, PurgeOptions
from hipocampo.plugins.database.embedded.purge import Purge

# The purge runs last, so that it covers whatever the other tasks erase or rewrite.
PURGE = Offer("purge", Purge, PurgeOptions, after="backup")


def _server(kernel: Kernel, options: EmbeddedOptions) -> DatabaseServer:
    if sys.platform == "win32":
        raise ConfigError(
            "The embedded database runs on Linux and macOS only. On Windows, set "
            "HIPOCAMPO_DATABASE_URL to a PostgreSQL that has pgvector, or use WSL."
        )
    from hipocampo.plugins.database.embedded.server import EmbeddedServer

    return EmbeddedServer(kernel.settings.home, kernel.settings.cache, options)


@hookimpl
def hipocampo_databases() -> list[Offer[DatabaseServer]]:
    return [Offer("embedded", _server, EmbeddedOptions)]


@hookimpl
def hipocampo_tasks() -> list[Offer[Purge]]:
    return [PURGE]


@hookimpl
def hipocampo_erase(writer: Writer) -> None:
    writer.registry.part(PURGE).make_due()


@hookimpl
def hipocampo_erase_namespace(writer: Writer) -> None:
    hipocampo_erase(writer)


# Other listeners may write the erased text again, as by rewriting a backup. So a purge is made
# due both before them, in case they crash, and after them, in case one ran meanwhile.
@hookimpl(tryfirst=True)
def hipocampo_after_erase(memories: Memories) -> None:
    memories.kernel.registry.part(PURGE).make_due()


@hookimpl(trylast=True, specname="hipocampo_after_erase")
def hipocampo_after_erase_again(memories: Memories) -> None:
    hipocampo_after_erase(memories)
