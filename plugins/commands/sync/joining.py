"""Works out what a root's memories become when records arrive. It touches no database."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime

from hipocampo.plugins.commands.sync import states
from hipocampo.plugins.commands.sync.links import Link
from hipocampo.plugins.commands.sync.records import Marks, Record, Version

# When an edit turns out to be concurrent, these go to both of its versions.
_SHARED = ("project", "pinned", "team_pin")


@dataclass
class Change:
    """The state that one memory is to have."""

    name: str
    link: Link | None
    edits: list[str]
    marks: Marks
    records: list[Record] = field(default_factory=list)
    keeps_earlier: bool = True

    @property
    def is_known(self) -> bool:
        link = self.link
        state = self.name, self.edits, self.marks
        return link is not None and (link.name, link.edits, link.marks) == state

    @property
    def mentioned_at(self) -> datetime:
        """The latest mention, among those that know of every time that it was set back."""
        sides = [(each.marks, each.mentioned_at) for each in self.records]
        sides += [(self.link.marks, self.link.memory.mentioned_at)] if self.link else []
        return max((states.count(marks, "rewound"), at) for marks, at in sides)[1]

    @property
    def versions(self) -> dict[str, Version]:
        """The statements that are new to this store, oldest first."""
        known = {edit: each for record in self.records for edit, each in record.versions.items()}
        new = self.edits[len(self.link.edits) :] if self.link else self.edits
        wanted = new if self.keeps_earlier else new[-1:]
        return {edit: known[edit] for edit in wanted if edit in known}


def join(links: list[Link], records: list[Record], erased: Collection[str]) -> list[Change]:
    """The state of each memory with this root. A link may get a new name, and keeps its text."""
    target = (links[0].memory if links else records[0]).target
    records = [each for each in records if each.target == target]
    sides = [(e.name, e.edits) for e in links]
    sides += [(e.memory, e.edits) for e in records]
    forks = states.forks([*(name for name, _ in sides), *erased], [edits for _, edits in sides])
    changes: dict[str, Change] = {}
    for link in links:
        name = states.name_among(link.name, link.edits, forks)
        changes.setdefault(name, Change(name, link, link.edits, link.marks))
    for record in records:
        name = states.name_among(record.memory, record.edits, forks)
        change = changes.setdefault(name, Change(name, None, record.edits, {}))
        if record.edits[: len(change.edits)] == change.edits:
            change.edits = record.edits
        change.marks = states.joined([change.marks, record.marks])
        change.records.append(record)
    known = {link.name for link in links}
    for former, edits in sides:
        if (name := states.name_among(former, edits, forks)) != former and name not in known:
            known.add(name)
            both = [changes[each] for each in (name, former) if each in changes]
            shared = [{k: v for k, v in e.marks.items() if k in _SHARED} for e in both]
            for each in both:
                each.marks = states.joined([each.marks, *shared])
    return list(changes.values())
