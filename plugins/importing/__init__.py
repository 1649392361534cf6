"""The `import` command, the hook for importers, and the built-in importers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from hipocampo import (
    Check,
    Kernel,
    Memory,
    Migrations,
    Offer,
    Options,
    Search,
    SearchResult,
    Writer,
    hookimpl,
    json_option,
    print_reply,
)
from hipocampo.plugins.importing import hint, hooks
from hipocampo.services.transcripts import HISTORY, TRANSCRIPTS, HistoryImporter

if TYPE_CHECKING:
    from hipocampo.plugins.importing.api import Importer

NAME = "importing"
_FORMATS = {
    "hipocampo": "own.OwnExport",
    "original": "original.Original",
    "json": "json_records.JsonRecords",
    "csv": "table.Table",
    "markdown": "notes.Notes",
    "mcp-memory": "peers.ReferenceServer",
    "mcp-memory-service": "peers.MemoryService",
    "git": "git_log.GitLog",
}


def _importer(where: str, kernel: Kernel, options: Options) -> Importer:
    module, name = where.split(".")
    made = getattr(import_module(f"{__name__}.formats.{module}"), name)
    importer: Importer = made(kernel) if module == "original" else made()
    return importer


def _histories(kernel: Kernel, options: Options) -> HistoryImporter:
    from hipocampo.plugins.importing.history import Histories

    return Histories(kernel)


def _command(kernel: Kernel, options: Options) -> click.Command:
    formats = [*kernel.registry.offers("importers"), *kernel.registry.offers(TRANSCRIPTS)]

    @click.command("import")
    @click.argument("source")
    @click.option(
        "--format",
        "form",
        metavar="NAME",
        help=f"The format, if detection fails: {', '.join(formats)}.",
    )
    @click.option("--dry-run", is_flag=True, help="Check and count, but write nothing.")
    @click.option("--project", help="The project for records that name none.")
    @click.option("--encoding", default="utf-8", help="The encoding of a file that is not UTF-8.")
    @click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy", "ymd"], case_sensitive=False),
        help="How to read a date such as 03/04/2025.",
    )
    @click.option("--skip-invalid", is_flag=True, help="List bad records and import the rest.")
    @json_option
    def import_(source: str, as_json: bool, **choices: Any) -> None:
        """Bring in memories from files, notes, transcripts, chat exports or the original Hipocampo.

        SOURCE is a path, - for standard input, or the postgresql:// URL or the .env file of the
        original. A repository's log needs --format git. Running it again adds only what is new,
        and finishes an interrupted import.
        """
        from hipocampo.plugins.importing.run import import_source

        report = import_source(kernel.memories(progress=kernel.progress), source, **choices)
        print_reply(report.reply(), as_json)

    return import_


@hookimpl
def hipocampo_hookspecs() -> object:
    return hooks


@hookimpl
def hipocampo_importers() -> list[Offer[Importer]]:
    return [Offer(name, partial(_importer, where)) for name, where in _FORMATS.items()]


@hookimpl
def hipocampo_services() -> list[Offer[HistoryImporter]]:
    return [HISTORY.offer(_histories)]


@hookimpl
def hipocampo_commands() -> list[Offer[click.Command]]:
    return [Offer("import", _command)]


@hookimpl
def hipocampo_migrations() -> Migrations:
    return Migrations(__name__)


@hookimpl
def hipocampo_checks() -> list[Offer[Check]]:
    return [Offer(NAME, lambda kernel, options: hint.OriginalCheck())]


@hookimpl
def hipocampo_after_search(search: Search, result: SearchResult) -> None:
    hint.add_to_search(search, result)


@hookimpl
def hipocampo_revert(writer: Writer, owner: str, change: Any) -> None:
    if owner == NAME:
        from hipocampo.plugins.importing.storing import revert_rows

        revert_rows(writer, change)


@hookimpl
def hipocampo_before_erase(writer: Writer, erased: Sequence[Memory]) -> None:
    from hipocampo.plugins.importing.erasing import forget_all

    forget_all(writer, erased)
