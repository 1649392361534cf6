"""Finds the imported records that a source no longer has, and what became of their memories."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, islice
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from hipocampo import Memories, Memory
from hipocampo.plugins.importing import elsewhere, marks
from hipocampo.plugins.importing.entries import Earlier, Entry, hashed
from hipocampo.services.synced import SYNCED, Synced

_PAGE = 256
_DEEPEST = 8  # headings above a part
# A rule that a sync brought has no row in `imported`, and an import made its first version.
_ROWS = """SELECT i.digest, i.origin, coalesce(i.version, 1) AS version, m.key,
                  m.metadata ->> 'file' AS file
           FROM hipocampo.memories m LEFT JOIN hipocampo.imported i USING (namespace, id)
           WHERE namespace = %(namespace)s"""

T = TypeVar("T")


@dataclass
class SplitFile:
    place: str
    origins: list[bytes]
    """Its origin, and then any that it may have had."""
    whole: bytes | None = None
    """Its digest if it was imported as one record."""
    project: str | None = None
    path: str | None = None
    """With `project`, this names the file in every clone of its repository."""
    includers: Sequence[str] = ()
    former_origins: Sequence[str] = ()

    def beside(self, origin: str) -> SplitFile:
        """Another file of the same folder."""
        path = self.path and PurePosixPath(self.path).with_name(Path(origin).name).as_posix()
        return SplitFile(self.place, [hashed(origin)], project=self.project, path=path)


@dataclass
class Departed:
    """An imported record that the source no longer has."""

    earlier: Earlier
    imported: Memory
    """Its memory as the import left it."""
    is_live: bool
    is_untouched: bool
    is_synced: bool

    @property
    def texts(self) -> set[str]:
        """Its text with and without the first line, which may have come from its name."""
        return {self.imported.content, marks.body_of(self.imported)}


class Departures:
    def __init__(self, memories: Memories, is_staged: Callable[[bytes | None], bool]) -> None:
        self._memories, self._is_staged = memories, is_staged
        self._overtaken: set[bytes] = set()

    def of_file(self, file: SplitFile, parts: Sequence[Entry] = ()) -> list[Departed]:
        """Its earlier parts that are not among these. It also marks those that are overtaken."""
        rows = self._earlier_parts(file)
        self._mark_overtaken(parts, rows)
        return list(self._departed(rows, are_parts=True))

    def is_new(self, file: SplitFile) -> bool:
        """Whether no machine has imported parts of it under its present name."""
        return not self._earlier_parts(replace(file, origins=file.origins[:1], whole=None))

    def sections_of(self, file: SplitFile) -> set[str]:
        """The headings under which it has ever had a part, each with those above it."""
        catalogue, sections = self._memories.catalogue, set[str]()
        for keys in pages(row.key for row in self._earlier_parts(file)):
            for each in chain(catalogue.by_keys(keys).values(), *catalogue.history(keys).values()):
                line, has_more, _ = each.content.partition("\n\n")
                if has_more and line:
                    sections.update(accumulate(line.split(" > ", _DEEPEST), "{} > {}".format))
        return sections

    def of_vault(self, vault: Path) -> list[Departed]:
        return list(self._departed(self._missing_notes(vault)))

    def _earlier_parts(self, file: SplitFile) -> list[Any]:
        sql = self._memories.sql
        rows = sql.all(f"{_ROWS} AND i.digest = %(whole)s", whole=file.whole)
        for origin in file.origins:
            rows += sql.all(
                f"{_ROWS} AND i.origin BETWEEN %(first)s AND %(last)s ORDER BY m.key",
                first=origin,
                last=origin + b"\xff" * len(origin),
            )
        if file.project:
            rows += sql.all(
                f"""{_ROWS} AND (i.id IS NOT NULL OR m.metadata ? 'resource_id')
                    AND hipocampo.label_key(m.project) = hipocampo.label_key(%(project)s)
                    AND m.metadata ->> 'file' = %(path)s AND m.metadata ? 'part' ORDER BY m.key""",
                project=file.project,
                path=file.path,
            )
        return rows

    def _mark_overtaken(self, parts: Sequence[Entry], rows: Sequence[Any]) -> None:
        """These were imported here, and an import elsewhere has reworded their memories."""
        by_digest = {each.digest: each for each in parts}
        own = {row.digest: row.key for row in rows if row.digest in by_digest}
        linked = self._synced(own.values())
        for digest, key in own.items():
            entry, synced = by_digest[digest], linked.get(key)
            if (
                synced
                and elsewhere.is_untouched(synced)
                and synced.memory.content != entry.draft.content
                and (synced.memory.key == key or synced.has_said(entry.draft))
            ):
                entry.is_overtaken = True
                self._overtaken.add(digest)

    def _missing_notes(self, vault: Path) -> Iterator[Any]:
        last = b""
        while rows := self._memories.sql.all(
            f"""{_ROWS} AND i.origin > %(last)s AND m.metadata ? 'file'
                ORDER BY i.origin LIMIT 5000""",
            last=last,
        ):
            last = rows[-1].origin
            for row in rows:
                path = vault / (row.file or "")
                if row.origin == hashed(str(path)) and not os.path.lexists(path):
                    yield row

    def _departed(self, rows: Iterable[Any], are_parts: bool = False) -> Iterator[Departed]:
        """For parts, neither a move to another project nor an import elsewhere is an edit."""
        catalogue = self._memories.catalogue
        gone, links = self._gone(rows)
        for keys in pages(gone):
            stored, history = catalogue.by_keys(keys), catalogue.history(keys)
            linked = {key: links[key] for key in keys if are_parts and key in links}
            synced = {key for key, each in linked.items() if elsewhere.is_untouched(each)}
            by_imports = catalogue.left_by_an_undone_import(keys) | synced
            for key in (each for each in keys if each in stored):
                memory, row = stored[key], gone[key]
                versions = {v.version: v for v in history.get(key, []) if key not in by_imports}
                imported = versions.get(row.version, memory)
                now = memory.replace(project=imported.project) if are_parts else memory
                earlier = Earlier(row.digest, memory.id, memory.version)
                # What a user did on another machine may have arrived as the first version here.
                arrived_changed = not row.digest and key in linked and key not in synced
                is_untouched = now.same_state(imported) and not arrived_changed
                is_live = memory.status == "live"
                yield Departed(earlier, imported, is_live, is_untouched, key in synced)

    def _gone(self, rows: Iterable[Any]) -> tuple[dict[int, Any], Mapping[int, Synced]]:
        """By key, the latest row of each memory that the source lacks, and what a sync knows."""
        latest, staying = dict[int, Any](), set[int]()
        for row in rows:
            is_staged = self._is_staged(row.digest) or self._is_staged(row.origin)
            if is_staged and row.digest not in self._overtaken:
                staying.add(row.key)
            elif row.version >= latest.get(row.key, row).version:
                latest[row.key] = row
        if not latest:
            return {}, {}
        # A sync may have put another machine's copy in a memory's place, and that copy then counts.
        known = {*staying, *latest}
        links = self._synced(known)
        hosts = {key: each.memory.key for key, each in links.items()}
        staying |= {hosts[key] for key in staying & hosts.keys()}
        copies = {key for key, host in hosts.items() if host != key and host in known}
        gone = {key: row for key, row in latest.items() if key not in staying and key not in copies}
        return gone, links

    def _synced(self, keys: Collection[int]) -> Mapping[int, Synced]:
        memories = self._memories
        records = memories.kernel.registry.service(SYNCED)
        return {
            key: synced
            for page in pages(keys)
            if records
            for key, synced in records.of_keys(memories.sql, memories.catalogue, page).items()
        }


def pages(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while page := list(islice(remaining, _PAGE)):
        yield page
