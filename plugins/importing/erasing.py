"""Removes erased memories' traces from the records of imports, and leaves only hashes."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from hipocampo import Memory, Sql, Writer
from hipocampo.plugins.importing import NAME, marks
from hipocampo.plugins.importing.ledger import note_erasure
from hipocampo.services.rows import ROW_STORE, ROWS, Resource


def forget_all(writer: Writer, memories: Sequence[Memory]) -> None:
    sql, keys = writer.sql, [each.key for each in memories]
    history = writer.catalogue.history(keys)
    lives = [[*history.get(each.key, []), each] for each in memories]
    versions = [each for life in lives for each in life]
    orphans = {kind: model.used_only_by(sql, versions) for kind, model in ROWS.items()}
    journal = sql.all(
        """SELECT operation, number, change FROM hipocampo.plugin_changes
           WHERE namespace = %(namespace)s AND owner = %(owner)s""",
        owner=NAME,
    )
    emptied = _clear_source_names(sql, keys)
    added = {
        row_id
        for entry in journal
        if entry.operation in emptied and entry.change["kind"] == Resource.kind
        for row_id in entry.change.get("added", [])
    }
    orphans[Resource.kind] |= _drop_sources(writer, journal, Resource.unused(sql, added, *keys))
    for entry in journal:
        _drop_from_journal(sql, entry, orphans)
    rows = [marks.of_row(kind, row_id) for kind in ROWS for row_id in orphans[kind]]
    records = [digest for each in memories for digest in note_erasure(sql, each.id)]
    own = [mark for life in lives for mark in marks.of_erased(life)]
    marks.tombstones(sql).add([*own, *records, *rows])


def _clear_source_names(sql: Sql, keys: list[int]) -> list[int]:
    """Clear the source's name in each import that has no other memory left; return their ids.

    This also covers imports whose memories were erased by a release that left such names.
    """
    changes = """SELECT 1 FROM hipocampo.changes c
                 WHERE c.namespace = %(namespace)s AND c.operation = o.id"""
    emptied = sql.column(
        f"""UPDATE hipocampo.operations o SET summary = ''
            WHERE namespace = %(namespace)s AND kind = 'import' AND summary <> ''
              AND (EXISTS ({changes} AND c.key = ANY(%(keys)s)) OR NOT EXISTS ({changes}))
              AND NOT EXISTS ({changes} AND c.key <> ALL(%(keys)s) AND c.version_before = 0)
            RETURNING id""",
        keys=keys,
    )
    sql.run(
        """DELETE FROM hipocampo.unfinished_imports
           WHERE namespace = %(namespace)s AND operation = ANY(%(emptied)s)""",
        emptied=emptied,
    )
    return emptied


def _drop_sources(writer: Writer, journal: list[Any], ids: set[str]) -> set[str]:
    """Remove those of these resources that describe an imported source, and return their ids.

    The memory may not name its source, because a record can bring its own `resource_id`.
    """
    undone = [
        Resource(**row)
        for entry in journal
        if entry.change["kind"] == Resource.kind
        for row in entry.change.get("removed", [])
        if row["id"] in ids
    ]
    sources = {each.id for each in undone if "format" in each.extra}
    if store := writer.registry.service(ROW_STORE):
        sources |= {e.id for e in store.find(writer.sql, Resource, ids) if "format" in e.extra}
        store.remove(writer.sql, Resource, sources)
    return sources


def _drop_from_journal(sql: Sql, entry: Any, orphans: Mapping[str, set[str]]) -> None:
    """Remove these rows from a journal entry, which lists ids `added` or whole rows `removed`."""
    change, gone = dict(entry.change), orphans[entry.change["kind"]]
    if "added" in change:
        left = change["added"] = [each for each in change["added"] if each not in gone]
    else:
        left = change["removed"] = [each for each in change["removed"] if each["id"] not in gone]
    if change == entry.change:
        return
    statement = (
        "UPDATE hipocampo.plugin_changes SET change = %(change)s"
        if left
        else "DELETE FROM hipocampo.plugin_changes"
    )
    sql.run(
        f"""{statement} WHERE namespace = %(namespace)s
            AND operation = %(operation)s AND number = %(number)s""",
        operation=entry.operation,
        number=entry.number,
        change=json.dumps(change),
    )
