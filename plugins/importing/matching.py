"""Decides what becomes of each entry, given what the store and earlier imports hold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from hipocampo import Catalogue, Memory, Sql
from hipocampo.plugins.importing.elsewhere import Elsewhere, is_copy, is_untouched
from hipocampo.plugins.importing.entries import Batch, Entry
from hipocampo.plugins.importing.histories import Histories, state
from hipocampo.plugins.importing.keeping_out import Erased
from hipocampo.plugins.importing.ledger import ERASED, ledger


@dataclass
class Plan:
    entry: Entry
    outcome: Literal["added", "updated", "present", "erased"]
    memory: Memory | None = None
    """The stored memory that the entry matches or updates."""
    id: str | None = None
    """Its id in this store. It is None until a new id is drawn."""
    noted: bool = False
    """True when the table `imported` needs no new row for it."""
    shared_versions: int = -1
    """How many of a restored memory's versions to pass over; by default, all but the last."""
    keeps_relations: bool = False
    """Whether the stored memory's duplicates and distinctions are added to those versions."""
    rival: Memory | None = None
    """The stored memory that began as this one did, and was then changed in another way."""


class Matcher:
    """Plans the entries of a batch, after looking up all that it needs in a few statements."""

    def __init__(self, sql: Sql, catalogue: Catalogue, batch: Batch) -> None:
        entries = [*batch.entries, *batch.referenced]
        ids = [id for each in entries for id in (each.id, *each.references) if id]
        digests = {name for each in entries for name in (each.digest, each.former_digest) if name}
        digests.update(twin for each in entries for twin in each.twins)
        rows = ledger(sql, "digest", list(digests))
        self._by_digest = {row.digest: row for row in rows}
        self._erased = Erased(sql, entries)
        for entry in entries:
            if entry.versions:
                entry.versions = self._erased.without_copies(entry.versions)
                entry.draft = entry.versions[-1]
        self._entries = {each.id: each for each in entries if each.id}
        self._same_source = batch.same_source
        self.renamed = [
            entry
            for entry in batch.entries
            if (row := self._by_digest.get(entry.digest))
            and (entry.former_origin or row.origin is None)
            and entry.origin
            and row.version != ERASED
            and row.origin != entry.origin
        ]
        """Unchanged entries that were imported under another origin."""
        fresh = [each for each in entries if each.digest not in self._by_digest]
        origins = [name for each in fresh for name in (each.origin, each.former_origin) if name]
        self._by_origin = {row.origin: row for row in ledger(sql, "origin", origins)}
        known = [*ids, *(row.id for row in (*rows, *self._by_origin.values()))]
        known += [each.former_id for each in entries if each.former_id]
        found = catalogue.where("id = ANY(%(ids)s)", ids=known) if known else []
        self._by_id = {memory.id: memory for memory in found}
        self.taken = {*self._by_id, *(row.id for row in ledger(sql, "id", ids))}
        changed = [memory.key for memory in found if memory.version > 1]
        self._undone = catalogue.left_by_an_undone_import(changed)
        self._histories = Histories(sql, catalogue, fresh, self._erased)
        prints = [each for entry in entries for each in entry.fingerprints]
        repeated = catalogue.where(
            "(fingerprint = ANY(%(all)s) OR own_fingerprint = ANY(%(all)s)) AND status = 'live'",
            all=prints,
        )
        self._by_fingerprint = {
            known: memory
            for memory in repeated
            for known in (memory.own_fingerprint(), memory.fingerprint())
            if known
        }
        self._elsewhere = Elsewhere(sql, catalogue, batch, fresh, found)
        store = batch.conversations
        exported = [each.versions[-1] for each in entries if each.versions]
        self._captured = store.recognise(sql, catalogue, exported) if store else {}

    def plan(self, entry: Entry) -> Plan:
        plan = self._unless_erased(entry)
        if plan.outcome == "added" and not plan.memory and entry.id in self._captured:
            # This store captured the same exchange by itself, or must not keep it.
            if memory := self._captured[entry.id]:
                return Plan(entry, "present", memory, memory.id)
            return Plan(entry, "erased", noted=True)
        if plan.outcome == "added" and entry.status == "merged":
            # A duplicate goes with the memory that absorbed it, as in an erase.
            host = self._entries.get(entry.versions[-1].replaced_by or "")
            if host and self._unless_erased(host).outcome == "erased":
                return Plan(entry, "erased", noted=True)
        return plan

    def knows(self, entry: Entry) -> bool:
        """Whether it was imported before, just as it is now."""
        return entry.digest in self._by_digest

    def earlier(self, entry: Entry) -> Memory | None:
        """The memory that an earlier state of the record became."""
        row = (
            self._by_digest.get(entry.former_digest)
            or self._by_origin.get(entry.origin)
            or self._under_former_origin(entry)
        )
        return self._by_id.get(row.id if row else entry.former_id)

    def _unless_erased(self, entry: Entry) -> Plan:
        row = self._by_digest.get(entry.digest) or self._by_digest.get(entry.former_digest)
        # Version 0 only reserves an id. With any other, a missing memory has been erased, even
        # if this plugin was switched off then and could not mark the row.
        if row is None or row.version == 0 or (row.version != ERASED and row.id in self._by_id):
            plan = self._match(entry)
            if plan.outcome == "present" or not self._erased.covers(entry, plan.memory):
                return plan
        return Plan(entry, "erased", noted=True)

    def _match(self, entry: Entry) -> Plan:
        if not entry.is_overtaken and (row := self._by_digest.get(entry.digest)):
            memory = self._by_id.get(row.id)
            if memory is None:
                return Plan(entry, "added", id=row.id)
            if entry.is_part:
                memory = self._elsewhere.host(memory)
            # A part that an import retired comes back when its file has it again.
            if self._elsewhere.is_back(entry, memory) or memory.key in self._undone:
                return _change(entry, self._elsewhere.copies.get(entry.digest, memory))
            return Plan(entry, "present", memory, memory.id, noted=True)
        if plan := self._under_former_digest(entry):
            return plan
        if former := self._by_id.get(entry.former_id):
            if former.version == entry.replaces_version:
                return _change(entry, former)
            return Plan(entry, "present", former, former.id, noted=True)
        row = self._by_origin.get(entry.origin) or self._under_former_origin(entry)
        earlier = self._by_id.get(row.id) if row else None
        if earlier and earlier.key in self._undone:
            return _change(entry, earlier)
        if entry.versions:
            if plan := self._compare_histories(entry, earlier or self._by_id.get(entry.id)):
                return plan
        elif row and earlier and earlier.version == row.version:
            return _change(entry, earlier)
        elif earlier and entry.is_part:  # A part's origin holds its text, so it is unchanged.
            return Plan(entry, "present", earlier, earlier.id, noted=True)
        elif earlier and (synced := self._elsewhere.successor(entry, earlier)):
            if synced.has_said(entry.draft):  # This copy of the source is behind, or level.
                return Plan(entry, "present", synced.memory, synced.memory.id)
            return _change(entry, synced.memory)
        for fingerprint in entry.fingerprints:
            if memory := self._by_fingerprint.get(fingerprint):
                return Plan(entry, "present", memory, memory.id)
        if plan := self._imported_elsewhere(entry):
            return plan
        free = entry.wants_id and entry.id not in self.taken
        rival = self._histories.rival(entry) if entry.versions else None
        return Plan(entry, "added", id=entry.id if free else None, rival=rival)

    def _imported_elsewhere(self, entry: Entry) -> Plan | None:
        if memory := self._elsewhere.copies.get(entry.digest):
            return Plan(entry, "present", memory, memory.id)
        if entry.digest not in self._elsewhere.begun_as:
            return None
        if (synced := self._elsewhere.begun_as[entry.digest]) is None:
            return Plan(entry, "erased", noted=True)
        memory, untouched = synced.memory, is_untouched(synced)
        # The parts of a file are as its latest import found them, on whichever machine.
        if self._elsewhere.is_back(entry, memory):
            return _change(entry, memory)
        if entry.is_part and untouched:
            return None
        return Plan(entry, "present", memory, memory.id, noted=not untouched)

    def _under_former_digest(self, entry: Entry) -> Plan | None:
        row = self._by_digest.get(entry.former_digest)
        memory = self._by_id.get(row.id) if row else None
        if row is None or memory is None:
            return None
        untouched = memory.version in (row.version, entry.replaces_version)
        if not untouched and memory.key not in self._undone:
            return Plan(entry, "present", memory, memory.id, noted=True)
        # No single part takes over the memory of its whole file.
        return _change(entry, memory) if entry.replaces_version or not entry.is_part else None

    def _under_former_origin(self, entry: Entry) -> Any:
        row = self._by_origin.get(entry.former_origin) if self._same_source else None
        stored = self._by_id.get(row.id) if row else None
        return row if stored and entry.saved_at in (None, stored.saved_at) else None

    def _compare_histories(self, entry: Entry, likely: Memory | None) -> Plan | None:
        """Plan for an exported copy of a stored memory. Return None if their histories diverge."""
        claimed = {row.id for twin in entry.twins if (row := self._by_digest.get(twin))}
        if not (overlap := self._histories.overlap(entry, likely, claimed)):
            return None
        stored, shared, keeps_relations = overlap
        if shared == len(entry.versions):
            return Plan(entry, "present", stored, stored.id, noted=True)
        return Plan(entry, "updated", stored, stored.id, False, shared, keeps_relations)


def _change(entry: Entry, memory: Memory) -> Plan:
    if state(memory) == (entry.draft.fingerprint(), entry.status):
        return Plan(entry, "present", memory, memory.id, noted=True)
    if is_copy(entry, memory):
        return Plan(entry, "present", memory, memory.id)
    return Plan(entry, "added" if memory.status == "deleted" else "updated", memory, memory.id)
