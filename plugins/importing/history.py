"""A client's history on this machine: a service to import it, and the notes that lie in it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from hipocampo import Kernel, Memories, Reply
from hipocampo.plugins.importing.api import Item, Record
from hipocampo.plugins.importing.finding import CLIENT_NOTES, Found, find
from hipocampo.services.transcripts import TRANSCRIPTS, History


class Histories:
    """The service through which `connect` offers to import what a client has kept."""

    def __init__(self, kernel: Kernel) -> None:
        self._registry = kernel.registry

    def find(self, client: str) -> History | None:
        if client not in self._registry.offers(TRANSCRIPTS):
            return None
        paths = self._registry.get(TRANSCRIPTS, client).history()
        sizes = [each.size for found in self._search(client, paths) for each in found.transcripts]
        return History(client, paths, len(sizes), sum(sizes)) if sizes else None

    def bring(
        self, memories: Memories, histories: Sequence[History], dry_run: bool = False
    ) -> Reply:
        from hipocampo.plugins.importing.run import import_history

        transcripts = [
            transcript
            for history in histories
            for found in self._search(history.client, history.paths)
            for transcript in found.transcripts
        ]
        return import_history(memories, transcripts, dry_run).reply()

    def _search(self, client: str, paths: Iterable[Path]) -> list[Found]:
        return [find(path, {client: self._registry.get(TRANSCRIPTS, client)}) for path in paths]


def notes_among(
    items: Iterable[Item], root: Path, found: Found, folders: dict[Path, str]
) -> Iterator[Item]:
    """Of all that the importer of notes reads in a history's folder, keep only the real notes."""
    not_notes = {*found.others, *(each.place for each in found.transcripts)}
    for item in items:
        if getattr(item, "place", None) in not_notes:
            continue
        if isinstance(item, Record) and (note := root / item.place).parent.name == CLIENT_NOTES:
            # The agent wrote it for one project, so it must not be recalled in every other.
            item = replace(item, folder=folders.get(note.parent.parent, ""))
        yield item
