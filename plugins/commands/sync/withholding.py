"""Keeps from a team the notes that were erased there, or that correct a personal one."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial

from hipocampo import Catalogue, Memories, Memory, Operation, Sql, Writer
from hipocampo.plugins.commands.sync import states
from hipocampo.plugins.commands.sync.ledger import Ledger, known_folders
from hipocampo.plugins.commands.sync.links import Link, Links, machine, stored
from hipocampo.plugins.commands.sync.report import Report
from hipocampo.services.rows import Resource
from hipocampo.services.synced import is_personal

_CORRECTS = "corrects_personal"


def is_withheld(link: Link, is_held: bool) -> bool:
    """A note that the team already has goes on travelling, whatever it has superseded."""
    marks = link.marks
    return bool(
        states.value(marks, "withdrawn") or (states.value(marks, _CORRECTS) and not is_held)
    )


def note_retired(memories: Memories, retired: Sequence[Memory]) -> None:
    """Mark corrections at once, since an erase or a concurrent correction cuts their tie."""

    def mark(ids: Collection[str], writer: Writer) -> None:
        machine(writer.sql)  # No link can be saved before the store has its name.
        keys = [each.key for each in writer.catalogue.where("id = ANY(%(ids)s)", ids=list(ids))]
        mark_corrections(writer, Links(writer).of_keys(keys))

    successors = {each.replaced_by for each in retired if each.replaced_by}
    if ids := successors & _after_personal(memories.sql, memories.catalogue, successors):
        memories.write(partial(mark, ids), Operation("sync"))


def mark_corrections(writer: Writer, links: Sequence[Link]) -> None:
    """Mark those that supersede a personal note. The mark travels to the user's other machines."""
    own = [
        each
        for each in links
        if not is_withheld(each, is_held=False) and not Resource.named_by(each.memory)
    ]
    corrections = _after_personal(writer.sql, writer.catalogue, {each.memory.id for each in own})
    marked = [each for each in own if each.memory.id in corrections]
    for link in marked:
        states.put(link.marks, _CORRECTS, True)
    Links(writer).save(marked)


def _after_personal(sql: Sql, catalogue: Catalogue, ids: set[str]) -> set[str]:
    """The ids to which supersessions lead from a personal note, on the way to one of these.

    A note that a team has ends such a chain.
    """
    earlier = dict[str, Memory]()
    while ids:
        found = catalogue.where("replaced_by = ANY(%(ids)s) AND status = 'retired'", ids=list(ids))
        ids = {each.id for each in found} - earlier.keys()
        earlier |= {each.id: each for each in found}
    if not (keys := [each.key for each in earlier.values()]):
        return set()
    teams = (Ledger.of_row(sql, row) for row in known_folders(sql) if row.project)
    held = {key for team in teams for key in team.held_among(keys)}
    links = stored(sql, catalogue, "key = ANY(%(keys)s)", keys=keys)
    withheld = [each.memory for each in links if is_withheld(each, each.memory.key in held)]
    passing = {id: each.replaced_by for id, each in earlier.items() if each.key not in held}
    later = set[str]()
    for memory in (*(e for e in earlier.values() if is_personal(e.metadata)), *withheld):
        id = memory.replaced_by
        while id and id not in later:
            later.add(id)
            id = passing.get(id)
    return later


def mention_withheld(ledger: Ledger, report: Report, since: int) -> None:
    """Say so if such a note has been saved, restored or changed here."""
    if not ledger.scope.project:
        return
    rows = ledger.sql.all(
        f"""SELECT key, state -> 'marks' ? 'withdrawn' AS withdrawn
            FROM hipocampo.sync_links JOIN hipocampo.memories USING (namespace, key)
            WHERE namespace = %(namespace)s AND serial > %(since)s AND status = 'live'
              AND state -> 'marks' ?| ARRAY['withdrawn', '{_CORRECTS}']
              AND {ledger.scope.condition}""",
        since=since,
        kinds=list(ledger.scope.kinds),
        project=ledger.scope.project,
    )
    held = set(ledger.held_among([row.key for row in rows]))
    if any(row.withdrawn or row.key not in held for row in rows):
        report.say(
            "A note that the team erased, or that supersedes a personal one, stays here alone. "
            "To share it, save a new note."
        )
