"""Keeps from a team the notes that were erased there, or that correct a personal one."""

from __future__ import annotations

from collections.abc import Sequence

from hipocampo import Memory, Writer
from hipocampo.plugins.commands.sync import states
from hipocampo.plugins.commands.sync.ledger import Ledger
from hipocampo.plugins.commands.sync.links import Link, Links, stored
from hipocampo.plugins.commands.sync.report import Report
from hipocampo.plugins.commands.sync.scope import is_personal
from hipocampo.services.rows import Resource


def withhold_corrections(writer: Writer, unsent: Sequence[Link]) -> None:
    """Mark those that supersede a personal note. The mark outlasts an erase of that note."""
    own = [
        each
        for each in unsent
        if not states.value(each.marks, "withdrawn") and not Resource.named_by(each.memory)
    ]
    corrections = _after_personal(writer, {each.memory.id for each in own})
    withheld = [each for each in own if each.memory.id in corrections]
    for link in withheld:
        states.put(link.marks, "withdrawn", True)
    Links(writer).save(withheld)


def _after_personal(writer: Writer, ids: set[str]) -> set[str]:
    """The ids in any chain of supersessions that leads from a personal note to one of these."""
    catalogue, earlier = writer.catalogue, dict[str, Memory]()
    while ids:
        found = catalogue.where("replaced_by = ANY(%(ids)s) AND status = 'retired'", ids=list(ids))
        ids = {each.id for each in found} - earlier.keys()
        earlier |= {each.id: each for each in found}
    keys = [each.key for each in earlier.values()]
    links = stored(writer.sql, catalogue, "key = ANY(%(keys)s)", keys=keys) if keys else []
    withheld = [each.memory for each in links if states.value(each.marks, "withdrawn")]
    later = set[str]()
    for memory in (*filter(is_personal, earlier.values()), *withheld):
        id = memory.replaced_by
        while id and id not in later:
            later.add(id)
            id = earlier[id].replaced_by if id in earlier else None
    return later


def mention_withheld(ledger: Ledger, report: Report, since: int) -> None:
    """Say so if such a note has been saved, restored or changed here."""
    if ledger.scope.project and ledger.sql.value(
        f"""SELECT true FROM hipocampo.sync_links JOIN hipocampo.memories USING (namespace, key)
            WHERE namespace = %(namespace)s AND serial > %(since)s AND status = 'live'
              AND state -> 'marks' ? 'withdrawn' AND {ledger.scope.condition} LIMIT 1""",
        since=since,
        kinds=list(ledger.scope.kinds),
        project=ledger.scope.project,
    ):
        report.say(
            "A note that the team erased, or that supersedes a personal one, stays here alone. "
            "To share it, save a new note."
        )
