"""Recognises a record that another machine has imported, and that a sync has brought here."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from hipocampo import Catalogue, Memory, Sql, labels
from hipocampo.plugins.importing.entries import Batch, Entry
from hipocampo.services.rows import Resource, placeless
from hipocampo.services.synced import Synced

_MOST_RESOURCES = 50


def resources(sql: Sql) -> list[str]:
    """The latest sources of the memories that no import here has left as they now are."""
    return sql.column(
        f"""SELECT metadata ->> 'resource_id' FROM hipocampo.memories m
            WHERE namespace = %(namespace)s AND status = 'live'
              AND metadata ->> 'resource_id' IS NOT NULL
              AND NOT EXISTS (SELECT FROM hipocampo.imported i WHERE i.namespace = m.namespace
                                AND i.id = m.id AND i.version = m.version)
            GROUP BY 1 ORDER BY max(key) DESC LIMIT {_MOST_RESOURCES}"""
    )


class Elsewhere:
    """What other machines have made of a batch's new records, and of their earlier versions."""

    def __init__(
        self,
        sql: Sql,
        catalogue: Catalogue,
        batch: Batch,
        fresh: Sequence[Entry],
        earlier: Iterable[Memory],
    ) -> None:
        parts = [each for each in batch.entries if each.is_part]
        self.copies = _copies(catalogue, [*fresh, *parts], batch.other_sources)
        self.begun_as: Mapping[bytes, Synced | None] = {}
        """By an entry's digest, the memory that it once was, or None if that is erased."""
        self._synced: Mapping[int, Synced] = {}
        if batch.synced:
            drafts = {each.digest: each.draft for each in fresh if not each.versions}
            self.begun_as = batch.synced.begun_as(sql, catalogue, drafts)
            changed = [each.key for each in earlier if each.version > 1]
            self._synced = batch.synced.of_keys(sql, catalogue, changed)
        known = (*self._synced.values(), *self.begun_as.values())
        self._superseded = {each.memory.key for each in known if each and each.is_superseded}
        self._undone = {each.memory.key for each in known if each and each.is_undone}

    def is_back(self, entry: Entry, memory: Memory) -> bool:
        """Whether an import, on any machine, had retired this part, or its undo had deleted it."""
        has_left = _has_left_its_file(memory) and memory.key not in self._superseded
        return (entry.is_part and has_left) or memory.key in self._undone

    def host(self, memory: Memory) -> Memory:
        """The memory itself, or else the copy from its own file that a sync merged it into."""
        synced, file = self._synced.get(memory.key), memory.metadata.get("file")
        return synced.memory if synced and synced.memory.metadata.get("file") == file else memory

    def successor(self, entry: Entry, earlier: Memory) -> Synced | None:
        """What became of an entry's earlier memory, if nothing but imports has changed it."""
        file, synced = entry.draft.metadata.get("file"), self._synced.get(earlier.key)
        # Only the name of its file shows that a duplicate was merged into a copy of itself.
        if not synced or (earlier.status == "merged" and not file):
            return None
        projects = {labels.key(each.project or "") for each in (synced.memory, entry.draft)}
        is_its_own = synced.memory.metadata.get("file") == file and len(projects) == 1
        return synced if is_its_own and is_untouched(synced) else None


def is_copy(entry: Entry, memory: Memory) -> bool:
    """Whether a live memory says the same, but came from another copy of the source."""
    return (
        memory.status == entry.status == "live"
        and Resource.named_by(memory) != Resource.named_by(entry.draft)
        and placeless(memory).fingerprint() == placeless(entry.draft).fingerprint()
    )


def is_untouched(synced: Synced) -> bool:
    """Whether an import may overwrite it, because it holds nothing that a user did."""
    memory = synced.memory
    has_left = synced.is_undone or (_has_left_its_file(memory) and not synced.is_superseded)
    return synced.is_as_imported and (memory.status == "live" or has_left) and not memory.pinned


def _has_left_its_file(memory: Memory) -> bool:
    """Only an import retires a memory that has no successor, and never had one."""
    return memory.status == "retired" and not memory.replaced_by and not memory.ended_at


def _copies(
    catalogue: Catalogue, entries: Sequence[Entry], sources: Sequence[str]
) -> dict[bytes, Memory]:
    """By an entry's digest, the live memory from one of these sources that says the same."""
    drafts = {each.digest: each.draft for each in entries if sources and not each.versions}
    if not drafts:
        return {}
    files = [str(each.metadata["file"]) for each in drafts.values() if "file" in each.metadata]
    prints = [
        each.replace(metadata={**each.metadata, "resource_id": source}).fingerprint()
        for each in drafts.values()
        if "file" not in each.metadata
        for source in sources
    ]
    found = catalogue.where("fingerprint = ANY(%(prints)s) AND status = 'live'", prints=prints)
    if files:  # A copy of a file has its own time, so no fingerprint finds it.
        found += catalogue.where(
            """status = 'live' AND metadata ->> 'resource_id' = ANY(%(sources)s)
               AND metadata ->> 'file' = ANY(%(files)s)""",
            sources=list(sources),
            files=files,
        )
    stored = {placeless(each).fingerprint(): each for each in found}
    wanted = {digest: placeless(each).fingerprint() for digest, each in drafts.items()}
    return {digest: stored[said] for digest, said in wanted.items() if said in stored}
