"""Keeps from a team the notes that were erased there, or that correct a personal one."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial

from hipocampo import Catalogue, Memories, Memory, Operation, Sql, Writer
from hipocampo.plugins.commands.sync import states
from hipocampo.plugins.commands.sync.ledger import Ledger, known_folders
from hipocampo.plugins.commands.sync.links import Link, Links, machine, stored
from hipocampo.plugins.commands.sync.report import Report
from hipocampo.services.synced import is_personal

_CORRECTS, _SHARED = "corrects_personal", "shared"
_MOST_NAMED = 10  # ids in a notice


def is_withheld(link: Link) -> bool:
    return _is_correction(link) or bool(states.value(link.marks, "withdrawn"))


def _is_correction(link: Link) -> bool:
    return bool(states.value(link.marks, _CORRECTS) and not states.value(link.marks, _SHARED))


def note_retired(memories: Memories, retired: Sequence[Memory]) -> None:
    """Mark corrections at once, since an erase or a concurrent correction cuts their tie."""

    def mark(ids: Collection[str], writer: Writer) -> None:
        machine(writer.sql)  # No link can be saved before the store has its name.
        retirement = writer.sql.value(
            """SELECT max(operation) FROM hipocampo.changes
               WHERE namespace = %(namespace)s AND key = ANY(%(keys)s)""",
            keys=[each.key for each in retired],
        )
        writer.join_operation(retirement)
        keys = [each.key for each in writer.catalogue.where("id = ANY(%(ids)s)", ids=list(ids))]
        mark_corrections(writer, Links(writer).of_keys(keys), undoably=True)

    successors = {each.replaced_by for each in retired if each.replaced_by}
    if ids := successors & _after_personal(memories.sql, memories.catalogue, successors):
        memories.write(partial(mark, ids), Operation("sync"))


def note_late_correction(writer: Writer, old: Memory, successor: Memory) -> None:
    """A note that names a personal one corrects it, even if that one has ended and gets no tie."""
    if old.status != "live" and _staying_here(writer, [old]):
        machine(writer.sql)
        _mark(writer, _may_be_withheld(Links(writer).of_keys([successor.key])), undoably=True)


def superseded_for_one(writer: Writer, links: Sequence[Link]) -> set[int]:
    """The keys of those whose successor no team will get. A team goes on using them."""
    retired = [each.memory for each in links if each.memory.status == "retired"]
    if not (ids := [each.replaced_by for each in retired if each.replaced_by]):
        return set()
    staying = _staying_here(writer, writer.catalogue.where("id = ANY(%(ids)s)", ids=ids))
    return {each.key for each in retired if each.replaced_by in staying}


def _staying_here(writer: Writer, found: Sequence[Memory]) -> set[str]:
    """The ids of those that are personal, or are marked as correcting a personal note."""
    keys = [each.key for each in found]
    links = stored(writer.sql, writer.catalogue, "key = ANY(%(keys)s)", keys=keys)
    corrections = {each.memory.id for each in links if _is_correction(each)}
    return corrections | {each.id for each in found if is_personal(each.metadata)}


def mark_corrections(writer: Writer, links: Sequence[Link], undoably: bool = False) -> None:
    """Mark those that supersede a personal note. The marks travel to the user's other machines."""
    own = _may_be_withheld(links)
    ids = _after_personal(writer.sql, writer.catalogue, {each.memory.id for each in own})
    corrections = [e for e in own if e.memory.id in ids or states.value(e.marks, _CORRECTS)]
    _mark(writer, corrections, undoably)


def _may_be_withheld(links: Sequence[Link]) -> list[Link]:
    return [e for e in links if not states.value(e.marks, _SHARED) and not _is_rule(e.memory)]


def _is_rule(memory: Memory) -> bool:
    """A rule of a shared file is there for all to read, whatever it has superseded."""
    return memory.metadata.get("part") == "rule"


def _mark(writer: Writer, corrections: Sequence[Link], undoably: bool) -> None:
    """One that a team already has is marked as shared instead, and goes on travelling."""
    held = _held_by_teams(writer.sql, [each.memory.key for each in corrections])
    for link in corrections:
        name = _SHARED if link.memory.key in held else _CORRECTS
        if states.value(link.marks, name):
            continue
        if undoably and name == _CORRECTS:
            Links(writer).mark(link, name, True)
        else:
            states.put(link.marks, name, True)
            Links(writer).save([link])


def _held_by_teams(sql: Sql, keys: Sequence[int]) -> set[int]:
    teams = [Ledger.of_row(sql, row) for row in known_folders(sql) if row.project] if keys else []
    return {key for team in teams for key in team.held_among(keys)}


def _after_personal(sql: Sql, catalogue: Catalogue, ids: set[str]) -> set[str]:
    """The ids to which supersessions lead from a personal note, on the way to one of these.

    A note that a team has ends such a chain, and so does a rule of a shared file.
    """
    earlier = dict[str, Memory]()
    while ids:
        found = catalogue.where("replaced_by = ANY(%(ids)s) AND status = 'retired'", ids=list(ids))
        ids = {each.id for each in found} - earlier.keys()
        earlier |= {each.id: each for each in found}
    if not (keys := [each.key for each in earlier.values()]):
        return set()
    links = stored(sql, catalogue, "key = ANY(%(keys)s)", keys=keys)
    shared = _held_by_teams(sql, keys)
    shared |= {each.memory.key for each in links if states.value(each.marks, _SHARED)}
    shared |= {each.key for each in earlier.values() if _is_rule(each)}
    passing = {id: each.replaced_by for id, each in earlier.items() if each.key not in shared}
    withheld = [each.memory for each in links if is_withheld(each)]
    later = set[str]()
    for memory in (*(e for e in earlier.values() if is_personal(e.metadata)), *withheld):
        id = memory.replaced_by
        while id and id not in later:
            later.add(id)
            id = passing.get(id)
    return later


def mention_withheld(ledger: Ledger, catalogue: Catalogue, report: Report, since: int) -> None:
    """Say so if such a note has been saved, restored or changed here."""
    if not ledger.scope.project:
        return
    marked = f"state -> 'marks' ?| ARRAY['withdrawn', '{_CORRECTS}'] AND serial > %(since)s"
    links = stored(ledger.sql, catalogue, f"{marked} ORDER BY key", since=since)
    withheld = [each.memory for each in links if is_withheld(each)]
    if ids := [e.id for e in withheld if e.status == "live" and ledger.scope.covers(e)]:
        report.say(
            "A note that the team erased, or that supersedes a personal one, stays here alone: "
            f"{', '.join(ids[:_MOST_NAMED])}. To share it, delete it and save it anew."
        )
