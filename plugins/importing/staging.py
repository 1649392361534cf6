"""Reads and checks a whole source into a scratch file, before anything is stored."""

from __future__ import annotations

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

from hipocampo import (
    Draft,
    HipocampoError,
    InvalidInput,
    Memories,
    Target,
    fields,
    kinds,
    public_id,
)
from hipocampo.plugins.importing import marks
from hipocampo.plugins.importing.api import (
    Invalid,
    Item,
    Notice,
    Parts,
    Provenance,
    Record,
    Restored,
    Skipped,
    Vault,
)
from hipocampo.plugins.importing.departures import Departures, SplitFile
from hipocampo.plugins.importing.entries import Batch, Earlier, Entry, hashed
from hipocampo.plugins.importing.preparing import Preparer
from hipocampo.plugins.importing.report import Report
from hipocampo.plugins.importing.screening import screened_row
from hipocampo.plugins.importing.succession import Succession
from hipocampo.services import export_jsonl
from hipocampo.services.conversations import CONVERSATIONS
from hipocampo.services.rows import ROW_STORE, Resource, Row
from hipocampo.services.synced import SYNCED

__all__ = ["BATCH", "Batch", "Stage"]

BATCH = 256
_BATCH_BYTES = 2**20
_HIGHEST_ID = 2**52  # later ids must stay exact in any reader of JSON
_FAULTS_SHOWN = 10


class Stage:
    """Holds the entries in SQLite's own temporary file, which no other process can open."""

    def __init__(self, memories: Memories, report: Report, resource: Resource) -> None:
        self._memories, self._report = memories, report
        self._database = sqlite3.connect("")
        self._database.executescript(
            """CREATE TABLE entries (id TEXT UNIQUE, digest BLOB UNIQUE, file BLOB, entry BLOB);
               CREATE INDEX by_file ON entries (file);
               CREATE TABLE rows (row BLOB);
               CREATE TABLE beginnings (beginning BLOB, digest BLOB);
               CREATE INDEX by_beginning ON beginnings (beginning);
               CREATE TABLE seen (token BLOB PRIMARY KEY) WITHOUT ROWID"""
        )
        self._keeps_rows = memories.kernel.registry.service(ROW_STORE) is not None
        self.resource = self._screened(resource) if self._keeps_rows else None
        self.instance = ""
        self.same_source = False
        self.other_sources: list[str] = []
        self.has_former_origins = False
        self.count = 0
        self.highest_id = 0
        self._vault: Path | None = None
        self._split_files: list[SplitFile] = []
        self._leaving: list[Earlier] = []

    def close(self) -> None:
        self._database.close()

    def fill(self, items: Iterable[Item], project: str | None, skip_invalid: bool) -> None:
        faults: list[str] = []
        preparer = Preparer(self._memories, self._report, project)
        for number, item in enumerate(items):
            if number % BATCH == 0:
                self._memories.progress("Checking", number)
            try:
                self._take(item, preparer)
            except InvalidInput as error:
                place = getattr(item, "place", "")
                if skip_invalid:
                    self._report.skipped.add(str(error), place)
                elif len(faults) < _FAULTS_SHOWN:
                    faults.append(f"{place}: {error}")
                else:
                    faults.append("There are more.")
                    break
        if faults:
            raise InvalidInput(
                "\n".join([*faults, "Mend that, or leave such records out with --skip-invalid."])
            )
        self._find_predecessors()

    def rows(self) -> Iterator[list[Row]]:
        cursor = self._database.execute("SELECT row FROM rows ORDER BY rowid")
        while found := cursor.fetchmany(BATCH):
            yield [pickle.loads(row) for (row,) in found]

    def batches(self) -> Iterator[Batch]:
        entries, size = list[Entry](), 0
        for (stored,) in self._database.execute("SELECT entry FROM entries ORDER BY rowid"):
            entries.append(pickle.loads(stored))
            size += len(stored)
            if len(entries) == BATCH or size > _BATCH_BYTES:
                yield self._batch(entries)
                entries, size = [], 0
        if entries:
            yield self._batch(entries)
        for start in range(0, len(self._leaving), BATCH):
            yield Batch(leaving=self._leaving[start : start + BATCH])

    def _batch(self, entries: list[Entry]) -> Batch:
        elsewhere = {id for each in entries for id in each.references} - {e.id for e in entries}
        found = (
            self._database.execute("SELECT entry FROM entries WHERE id = ?", [id]).fetchone()
            for id in sorted(elsewhere)
        )
        referenced = [pickle.loads(row[0]) for row in found if row]
        store = self._memories.kernel.registry.service(CONVERSATIONS)
        return Batch(
            entries,
            referenced,
            self.same_source,
            conversations=store,
            other_sources=self.other_sources,
            synced=self._memories.kernel.registry.service(SYNCED),
        )

    def _take(self, item: Item, preparer: Preparer) -> None:
        match item:
            case Record():
                if entry := preparer.entry(item, self.resource):
                    self._keep(entry)
            case Parts():
                self._keep_parts(item, preparer)
            case Vault():
                self._vault = item.path
            case Restored():
                self._keep(self._restored(item))
            case Invalid():
                raise InvalidInput(item.reason)
            case Skipped():
                self._report.skipped.add(item.reason, item.place, item.count)
            case Notice():
                self._report.notices.add(item.text, item.place)
            case Provenance():
                self.resource, self.instance = None, item.instance
                if item.resource and self._keeps_rows:
                    self.resource = self._screened(item.resource)
                    self._keep_row(self.resource)
            case Row() if not self._keeps_rows:
                self._report.skipped.add("No enabled plugin keeps rows of its kind.", item.id)
            case Row():
                self._keep_row(self._screened(item))
            case _:
                raise HipocampoError(f"The importer yielded a {type(item).__name__}.")

    def _screened(self, row: Row) -> Row:
        notices: list[str] = []
        screened = screened_row(self._memories.kernel, row, notices)
        for notice in dict.fromkeys(notices):
            self._report.notices.add(notice, f"{row.kind} {screened.name[:80]}")
        return screened

    def _keep_row(self, row: Row) -> None:
        if self._is_first(f"{row.kind} {row.id}".encode()):
            self._database.execute("INSERT INTO rows VALUES (?)", [pickle.dumps(row)])

    def _keep_parts(self, parts: Parts, preparer: Preparer) -> None:
        whole = preparer.former_entry(parts.former)
        origin = hashed(parts.origin)
        file = SplitFile(parts.place, [origin, *map(hashed, parts.former_origins)])
        file.includers, file.former_origins = parts.includers, parts.former_origins
        file.whole = whole.digest if whole else None
        read = [(r, entry) for r in parts.records if (entry := preparer.entry(r, self.resource))]
        file.project = preparer.repository_project(parts.repository, [entry for _, entry in read])
        file.path = parts.path
        sections = set[str]()
        if any(record.heading for record in parts.records):
            sections = Departures(self._memories, self._has_seen).sections_of(file)
        for record, entry in read:
            if record.heading in sections:
                self._report.skipped.add("It is the heading of an emptied section.", record.place)
                continue
            # Every origin starts with the file's, so that the file's earlier parts are found.
            entry.origin, entry.is_part = origin + hashed(record.origin), True
            entry.follow(whole)
            self._keep(entry, origin)
        self._split_files.append(file)

    def _find_predecessors(self) -> None:
        """Tie renamed notes and edited parts to their memories, and list the parts that left."""
        succession = Succession(self._memories, self._has_seen, self._report.notices)
        # A file takes over its includers' parts before these are retired.
        for file in sorted(self._split_files, key=lambda each: not each.includers):
            self._restage(succession.of_parts(file, list(self._entries(file.origins[0]))))
        if self._vault:
            self._restage(succession.of_notes(self._vault, self._entries))
        self._leaving = succession.leaving
        if self._leaving:
            self._report.outcomes["retired"] = len(self._leaving)

    def _entries(self, file: bytes | None = None) -> Iterator[Entry]:
        """The parts of a split file, or else the entries that are not parts."""
        found = self._database.execute(
            "SELECT entry FROM entries WHERE file IS ? ORDER BY rowid", [file]
        )
        return (pickle.loads(stored) for (stored,) in found)

    def _restage(self, entries: Iterable[Entry]) -> None:
        self._database.executemany(
            "UPDATE entries SET entry = ? WHERE digest = ?",
            ((pickle.dumps(entry), entry.digest) for entry in entries),
        )

    def _has_seen(self, token: bytes | None) -> bool:
        found = self._database.execute("SELECT 1 FROM seen WHERE token = ?", [token])
        return bool(found.fetchone())

    def _restored(self, item: Restored) -> Entry:
        first, current = item.versions[0], item.versions[-1]
        self._target(current).check(current)
        origin = hashed(f"{first.id} {first.saved_at} {first.fingerprint().hex()}")
        digest = hashed(export_jsonl.line(export_jsonl.memory_record(item.versions)))
        known_by = marks.of_restored(item.versions)
        entry = Entry(current, digest, origin, current.id, item.place, known_by)
        entry.versions = item.versions
        beginning = hashed(f"{first.saved_at} {first.fingerprint().hex()}")
        twins = self._database.execute(
            f"SELECT digest FROM beginnings WHERE beginning = ? LIMIT {BATCH}", [beginning]
        )
        entry.twins = [twin for (twin,) in twins]
        self._database.execute("INSERT INTO beginnings VALUES (?, ?)", [beginning, digest])
        return entry

    def _keep(self, entry: Entry, file: bytes | None = None) -> None:
        if not all(map(self._is_first, {entry.digest, *entry.fingerprints[:1]})):
            self._report.skipped.add("It repeats an earlier record of the source.", entry.place)
            return
        if entry.origin and not self._is_first(entry.origin):
            entry.origin = entry.former_origin = None
        self.has_former_origins |= bool(entry.former_origin)
        owns_id = bool(entry.id) and self._is_first(f"id {entry.id}".encode())
        entry.wants_id = owns_id and self._id_suits(entry)
        for id in (entry.id, *entry.references) if entry.wants_id else entry.references:
            if isinstance(number := public_id(id), int) and number <= _HIGHEST_ID:
                self.highest_id = max(self.highest_id, number)
        self._database.execute(
            "INSERT INTO entries VALUES (?, ?, ?, ?)",
            [entry.id if owns_id else None, entry.digest, file, pickle.dumps(entry)],
        )
        self.count += 1

    def _id_suits(self, entry: Entry) -> bool:
        """Whether callers could name the memory by this id, and its target could keep it."""
        if len(entry.id) > fields.MAX_LABEL or entry.id.isspace():
            return False
        number = public_id(entry.id)
        if self._target(entry.draft).new_id(1) == "1":
            return isinstance(number, int) and number <= _HIGHEST_ID
        return not entry.id.isdecimal() and fields.parse_id(entry.id) == entry.id

    def _target(self, draft: Draft) -> Target:
        registry = self._memories.kernel.registry
        if draft.target not in registry.offers("targets"):
            raise InvalidInput(f"Enable the plugin that offers the target {draft.target[:80]!r}.")
        return registry.get(kinds.TARGETS, draft.target)

    def _is_first(self, token: bytes) -> bool:
        return bool(
            self._database.execute("INSERT OR IGNORE INTO seen VALUES (?)", [token]).rowcount
        )
