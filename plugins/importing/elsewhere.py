"""Recognises a record that another machine has imported, and that a sync has brought here."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from hipocampo import Catalogue, Memory, Sql, labels
from hipocampo.plugins.importing.entries import Batch, Entry
from hipocampo.services.rows import placeless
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
        self.copies = _copies(catalogue, fresh, batch.other_sources)
        self.begun_as: Mapping[bytes, Synced | None] = {}
        """By an entry's digest, the memory that it once was, or None if that is erased."""
        self._synced: Mapping[int, Synced] = {}
        if batch.synced and (drafts := {e.digest: e.draft for e in fresh if not e.versions}):
            self.begun_as = batch.synced.begun_as(sql, catalogue, drafts)
            changed = [each.key for each in earlier if each.version > 1]
            self._synced = batch.synced.of_keys(sql, catalogue, changed)

    def successor(self, entry: Entry, earlier: Memory) -> Synced | None:
        """What became of an entry's earlier memory, if nothing but imports has changed it."""
        file, synced = entry.draft.metadata.get("file"), self._synced.get(earlier.key)
        # Only the name of its file shows that a duplicate was merged into a copy of itself.
        if not synced or (earlier.status == "merged" and not file):
            return None
        is_its_own = synced.memory.metadata.get("file") == file
        same_project = labels.key(synced.memory.project or "") == labels.key(earlier.project or "")
        return synced if is_its_own and same_project and is_untouched(synced) else None


def is_untouched(synced: Synced) -> bool:
    """Whether an import may overwrite it, because it holds nothing that a user did."""
    return synced.is_as_imported and synced.memory.status == "live" and not synced.memory.pinned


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
