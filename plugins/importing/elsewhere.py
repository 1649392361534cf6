"""Recognises a record that another machine has imported, and that a sync has brought here."""

from __future__ import annotations

from collections.abc import Sequence

from hipocampo import Catalogue, Memory, Sql
from hipocampo.plugins.importing.entries import Entry
from hipocampo.services.rows import placeless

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


def copies(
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
