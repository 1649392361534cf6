"""Finds the memory of a note that was renamed, or of a part of a file that was edited.

Such a record has neither the digest nor the origin under which it was imported, so it is compared
with the records that have left the source.
"""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from hipocampo import Memories, Memory
from hipocampo.plugins.importing import elsewhere, marks, resemblance
from hipocampo.plugins.importing.entries import Earlier, Entry, hashed
from hipocampo.plugins.importing.ledger import ledger
from hipocampo.plugins.importing.report import Tally
from hipocampo.services.synced import SYNCED, Synced

MOST_COMPARED = 500
"""The most new records, and the most departed ones, that are compared word by word."""
_PAGE = 256
_SAME_PART = 0.5
# A wrong guess hides another note's text in the history, so notes must be more alike, and clearly.
_SAME_NOTE, _LEAD = 0.6, 0.1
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


@dataclass
class _Departed:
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


class Succession:
    def __init__(
        self, memories: Memories, is_staged: Callable[[bytes | None], bool], notices: Tally
    ) -> None:
        self._memories, self._is_staged, self._notices = memories, is_staged, notices
        self._taken: set[str] = set()
        self.leaving: list[Earlier] = []

    def of_parts(self, file: SplitFile, parts: Sequence[Entry]) -> list[Entry]:
        """Return the parts that replace earlier ones. The other earlier ones join `leaving`."""
        departed = list(self._departed(self._earlier_parts(file), are_parts=True))
        whole = [each for each in departed if not each.imported.metadata.get("part")]
        earlier = [each for each in departed if each.imported.metadata.get("part")]
        fresh = list(self._fresh(parts)) if earlier else []
        heirs = list(self._unchanged(fresh, earlier))
        # After a sync, a memory may say what the file does although no import here wrote it.
        said = {(each.draft.content, each.draft.metadata.get("part")) for each in parts}
        self._taken.update(
            each.earlier.id
            for each in earlier
            if each.is_synced and (each.imported.content, each.imported.metadata["part"]) in said
        )
        heirs += self._edited(fresh, earlier, Counter(), _SAME_PART, lead=0)
        for each in (*whole, *earlier):
            if each.is_live and each.is_untouched and each.earlier.id not in self._taken:
                self._taken.add(each.earlier.id)
                self.leaving.append(each.earlier)
                place = f"{file.place}: memory {each.earlier.id}"
                self._notices.add("What the file no longer says in that form is retired.", place)
        return heirs

    def of_notes(self, vault: Path, notes: Callable[[], Iterator[Entry]]) -> list[Entry]:
        """Return the notes that were imported under another name."""
        if next(self._fresh(notes()), None) is None:
            return []
        departed = list(self._departed(self._missing_notes(vault)))
        if not departed:
            return []
        heirs = list(self._unchanged(self._fresh(notes()), departed))
        moved = {each.digest for each in heirs}
        others = (each for each in self._fresh(notes()) if each.digest not in moved)
        fresh = list(islice(others, MOST_COMPARED + 1))
        # Words that the other notes have too, as from a template, say little about a rename.
        wanted = {word for each in fresh for word in resemblance.words(_text(each))}
        wanted |= {word for each in departed for word in resemblance.words(each.imported.content)}
        new = {each.digest for each in fresh}
        common = Counter[str]()
        for each in (note for note in notes() if note.digest not in new):
            common.update(resemblance.words(_text(each)) & wanted)
        edited = self._edited(fresh, departed, common, _SAME_NOTE, _LEAD)
        for each in edited:
            self._notices.add(
                "A new note resembles one that is gone, so it counts as that note, renamed.",
                each.place,
            )
        return heirs + edited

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

    def _departed(self, rows: Iterable[Any], are_parts: bool = False) -> Iterator[_Departed]:
        """For parts, neither a move to another project nor an import elsewhere is an edit."""
        catalogue, gone = self._memories.catalogue, self._gone(rows)
        for keys in _pages(gone):
            stored, history = catalogue.by_keys(keys), catalogue.history(keys)
            linked = self._synced(keys) if are_parts else {}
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
                yield _Departed(earlier, imported, is_live, is_untouched, key in synced)

    def _gone(self, rows: Iterable[Any]) -> dict[int, Any]:
        """By key, the latest row of each memory that stands for no record of the source."""
        latest, staying = dict[int, Any](), set[int]()
        for row in rows:
            if self._is_staged(row.digest) or self._is_staged(row.origin):
                staying.add(row.key)
            elif row.version >= latest.get(row.key, row).version:
                latest[row.key] = row
        if not latest:
            return {}
        # A sync may have put another machine's copy in a memory's place, and that copy then counts.
        known = {*staying, *latest}
        hosts = {
            key: e.memory.key for page in _pages(known) for key, e in self._synced(page).items()
        }
        staying |= {hosts[key] for key in staying & hosts.keys()}
        copies = {key for key, host in hosts.items() if host != key and host in known}
        return {key: row for key, row in latest.items() if key not in staying and key not in copies}

    def _synced(self, keys: Collection[int]) -> Mapping[int, Synced]:
        memories = self._memories
        records = memories.kernel.registry.service(SYNCED)
        return records.of_keys(memories.sql, memories.catalogue, keys) if records else {}

    def _fresh(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """The entries that no earlier import knows."""
        sql = self._memories.sql
        for page in _pages(entries):
            digests = [name for each in page for name in _digests(each)]
            origins = [each.origin for each in page if each.origin]
            known = {row.digest for row in ledger(sql, "digest", digests)}
            known |= {row.origin for row in ledger(sql, "origin", origins)}
            yield from (e for e in page if known.isdisjoint([e.origin, *_digests(e)]))

    def _unchanged(self, fresh: Iterable[Entry], departed: Sequence[_Departed]) -> Iterator[Entry]:
        by_text = defaultdict[str, list[_Departed]](list)
        for each in departed:
            for text in each.texts:
                by_text[text].append(each)
        for entry in fresh:
            for each in sorted(by_text.get(_text(entry), []), key=partial(_distance, entry)):
                if each.earlier.id not in self._taken and _same_day(entry, each):
                    yield self._inherit(entry, each)
                    break

    def _edited(
        self,
        fresh: Sequence[Entry],
        departed: Sequence[_Departed],
        common: Counter[str],
        least: float,
        lead: float,
    ) -> list[Entry]:
        new = [each for each in fresh if not each.replaces_version]
        old = [
            d for d in departed if d.is_live and d.is_untouched and d.earlier.id not in self._taken
        ]
        if not new or not old:
            return []
        if max(len(new), len(old)) > MOST_COMPARED:
            self._notices.add(
                f"Over {MOST_COMPARED} records are new or gone, so edited ones were not paired."
            )
            return []
        pairs = resemblance.pairs(
            [_text(each) for each in new], [each.texts for each in old], common, least, lead
        )
        return [self._inherit(new[i], old[j]) for i, j in pairs if _same_day(new[i], old[j])]

    def _inherit(self, entry: Entry, departed: _Departed) -> Entry:
        self._taken.add(departed.earlier.id)
        entry.former_digest = departed.earlier.digest
        entry.former_id = "" if departed.earlier.digest else departed.earlier.id
        entry.replaces_version = departed.earlier.version if departed.is_untouched else -1
        return entry


def _digests(entry: Entry) -> list[bytes]:
    """The former digest of a part is its whole file's, and says nothing about the part."""
    former = entry.former_digest
    return [entry.digest, former] if former and not entry.is_part else [entry.digest]


def _text(entry: Entry) -> str:
    return marks.body_of(entry.draft) if entry.has_title else entry.draft.content


def _distance(entry: Entry, departed: _Departed) -> tuple[bool, bool]:
    """Of those with the entry's text, a live one comes first, and then one with its title too."""
    return not departed.is_live, departed.imported.content != entry.draft.content


def _same_day(entry: Entry, departed: _Departed) -> bool:
    """Notes with different dates are different notes, however alike their words are."""
    dates = {entry.draft.happened_at, departed.imported.happened_at}
    return len(dates - {None}) <= 1


def _pages(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while page := list(islice(remaining, _PAGE)):
        yield page
