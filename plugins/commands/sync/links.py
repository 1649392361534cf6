"""Ties each memory here to its name on every machine, and notes what has changed here since."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC
from itertools import pairwise
from typing import Any

from hipocampo import Catalogue, Draft, Memory, Sql, Writer, labels
from hipocampo.plugins.commands.sync import states
from hipocampo.plugins.commands.sync.records import (
    OWNER,
    Marks,
    fork_of,
    hashed,
    root_of,
    statement,
)
from hipocampo.services.rows import Resource, placeless

_PLAIN: dict[str, Any] = {"project": None, "pinned": False, "inherited": {}}
_UNTOUCHED = _PLAIN | {"says": "", "standing": ["live", None, None], "from": [], "apart": []}
_STATE = ("edits", "marks", "view", "version", "numbers")


@dataclass
class Link:
    memory: Memory
    name: str
    edits: list[str] = field(default_factory=list)
    marks: Marks = field(default_factory=dict)
    view: dict[str, Any] = field(default_factory=_UNTOUCHED.copy)
    """The memory as it last stood here. Whatever differs from this was changed on this machine."""
    version: int = 0
    numbers: dict[str, int] = field(default_factory=dict)
    """For each edit whose text this store has, the version that holds it."""

    def catch_up(self) -> None:
        """Take the memory as it now stands for what the edits and the marks say."""
        self.view, self.version = view(self.memory), self.memory.version

    @property
    def is_as_imported(self) -> bool:
        by_an_import = self.edits[-1:] in (self.edits[:1], [states.value(self.marks, "imported")])
        return bool(Resource.named_by(self.memory)) and by_an_import

    @property
    def is_superseded(self) -> bool:
        standing = states.value(self.marks, "standing", states.LIVE)
        return bool(standing["status"] == "retired" and standing["replaced_by"])

    @property
    def is_undone(self) -> bool:
        standing = states.value(self.marks, "standing", states.LIVE)
        return self.memory.status == "deleted" and bool(standing.get("undone"))

    def has_said(self, draft: Draft) -> bool:
        said = hashed(statement(placeless(draft)))
        chain = pairwise([root_of(self.name), *self.edits])
        return any(edit == hashed(before, said) for before, edit in chain)

    @property
    def pin_waits(self) -> bool:
        asked = states.question(self.marks, "team_pin", self.edits)
        pinned = states.value(self.marks, "team_pin") and not self.memory.pinned
        return bool(pinned and states.value(self.marks, "declined") != asked)

    @property
    def standing_waits(self) -> bool:
        standing = states.value(self.marks, "standing", states.LIVE)
        revived = standing["status"] == "live" and standing["replaced_by"]
        asked = states.question(self.marks, "standing", self.edits)
        unsettled = states.value(self.marks, "settled") != asked
        return bool((revived or states.is_overruled(self.marks, self.edits)) and unsettled)


def view(memory: Memory) -> dict[str, Any]:
    ended_at = memory.ended_at and memory.ended_at.astimezone(UTC).isoformat()
    return {name: getattr(memory, name) for name in _PLAIN} | {
        "says": hashed(statement(memory)),
        "standing": [memory.status, memory.replaced_by, ended_at and f"{ended_at[:-6]}Z"],
        "from": memory.derived_from,
        "apart": memory.distinct_from,
        "mentioned": memory.mentioned_at.timestamp(),
    }


def first_name(first: Memory) -> str:
    """A name that a copy of the memory gets too, whatever id an import has given that copy."""
    return record_name(first) if Resource.named_by(first) else _own_name(first)


def record_name(draft: Draft) -> str:
    """Two machines that import the same record, each from its own file, agree on this name."""
    project = labels.key(draft.project or "")
    return hashed(draft.target, project, statement(placeless(draft)), length=32)


def _own_name(first: Memory) -> str:
    saved_at = first.saved_at.astimezone(UTC).isoformat()
    return hashed(first.target, saved_at, statement(first), length=32)


def stored(sql: Sql, catalogue: Catalogue, condition: str, **params: Any) -> list[Link]:
    rows = sql.all(
        f"""SELECT key, name, state FROM hipocampo.sync_links
            WHERE namespace = %(namespace)s AND {condition}""",
        **params,
    )
    found = catalogue.by_keys(row.key for row in rows) if rows else {}
    return [Link(found[row.key], row.name, **row.state) for row in rows if row.key in found]


def current(sql: Sql, catalogue: Catalogue, condition: str, **params: Any) -> list[Link]:
    """Links with the edits made here since the last sync. They name no others, so save none."""
    links = stored(sql, catalogue, condition, **params)
    _note_all(catalogue, _unseen(catalogue, _stale(links)), names={})
    return links


def machine(sql: Sql) -> str:
    sql.run(
        """INSERT INTO hipocampo.sync_machines VALUES (%(namespace)s, %(new)s)
           ON CONFLICT DO NOTHING""",
        new=uuid.uuid4().hex[:12],
    )
    return str(
        sql.value("SELECT machine FROM hipocampo.sync_machines WHERE namespace = %(namespace)s")
    )


class Links:
    """The links of one transaction. Each that it hands out includes every change made here."""

    def __init__(self, writer: Writer) -> None:
        self._writer, self._sql, self._catalogue = writer, writer.sql, writer.catalogue

    def where(self, condition: str, **params: Any) -> list[Link]:
        return self._refreshed(stored(self._sql, self._catalogue, condition, **params))

    def of_roots(self, roots: Iterable[str]) -> list[Link]:
        return self.where("root = ANY(%(roots)s) ORDER BY key", roots=list(roots))

    def of_keys(self, keys: Sequence[int]) -> list[Link]:
        """The links of these memories. Those that have none yet get one."""
        return self._refreshed(self._found_or_made(keys))

    def referring_to(self, names: Sequence[str]) -> list[Link]:
        return self.where("refers <> '{}' AND refers && %(names)s::text[]", names=names)

    def named(self, names: Iterable[str]) -> dict[str, Memory]:
        if not (roots := [root_of(name) for name in names]):
            return {}
        found = stored(self._sql, self._catalogue, "root = ANY(%(roots)s)", roots=roots)
        return {link.name: link.memory for link in found}

    def mark(self, link: Link, name: str, value: str | bool | None) -> None:
        """Set a mark, in such a way that an undo of the writer's operation sets it back."""
        before = states.value(link.marks, name)
        self._writer.record(OWNER, {"key": link.memory.key, "mark": name, "before": before})
        states.put(link.marks, name, value)
        self.save([link])

    def save(self, links: Sequence[Link]) -> None:
        if not links:
            return
        last = self._sql.value(
            """UPDATE hipocampo.sync_machines SET last_serial = last_serial + %(count)s
               WHERE namespace = %(namespace)s RETURNING last_serial""",
            count=len(links),
        )
        self._sql.insert(
            "hipocampo.sync_links",
            (
                {
                    "key": link.memory.key,
                    "name": link.name,
                    "root": root_of(link.name),
                    "state": {name: getattr(link, name) for name in _STATE},
                    "refers": states.references(link.marks),
                    "doubtful": bool(link.edits)
                    and bool(fork_of(link.name) or link.pin_waits or link.standing_waits),
                    "serial": serial,
                }
                for serial, link in enumerate(links, last - len(links) + 1)
            ),
            """ON CONFLICT (namespace, key) DO UPDATE
               SET name = excluded.name, state = excluded.state, refers = excluded.refers,
                   doubtful = excluded.doubtful, serial = excluded.serial""",
        )

    def _found_or_made(self, keys: Sequence[int]) -> list[Link]:
        links = stored(self._sql, self._catalogue, "key = ANY(%(keys)s)", keys=list(keys))
        if not (lacking := set(keys) - {each.memory.key for each in links}):
            return links
        history = self._catalogue.history(lacking)
        made = []
        for key, memory in sorted(self._catalogue.by_keys(lacking).items()):
            # An import that was deleted before it travelled must not delete the others' copies.
            name_of = _own_name if memory.status == "deleted" else first_name
            made.append(Link(memory, name_of(history.get(key, [memory])[0])))
        taken = set(
            self._sql.column(
                """SELECT root FROM hipocampo.sync_links
                   WHERE namespace = %(namespace)s AND root = ANY(%(roots)s)""",
                roots=[each.name for each in made],
            )
        )
        for link in made:
            if link.name in taken:  # An import has left two memories with the same beginning.
                link.name = hashed(link.name, link.memory.id, length=32)
            taken.add(link.name)
        self.save(made)
        return links + made

    def _refreshed(self, links: list[Link]) -> list[Link]:
        stale = _stale(links)
        unseen = _unseen(self._catalogue, stale)
        names = self._names_of(
            {
                id
                for _, v in unseen
                for id in (v.replaced_by, *v.derived_from, *v.distinct_from)
                if id
            }
            | {id for link in stale for id in link.view["apart"]}
        )
        _note_all(self._catalogue, unseen, names)
        self.save(stale)
        return links

    def _names_of(self, ids: set[str]) -> dict[str, str]:
        if not ids:
            return {}
        keys = self._sql.column(
            """SELECT key FROM hipocampo.memories
               WHERE namespace = %(namespace)s AND id = ANY(%(ids)s)""",
            ids=list(ids),
        )
        return {link.memory.id: link.name for link in self._found_or_made(keys)}


def _stale(links: Sequence[Link]) -> list[Link]:
    return [e for e in links if (e.version, e.view) != (e.memory.version, view(e.memory))]


def _unseen(catalogue: Catalogue, stale: Sequence[Link]) -> list[tuple[Link, Memory]]:
    keys = [each.memory.key for each in stale if each.memory.version > each.version + 1]
    history = catalogue.history(keys) if keys else {}
    return [
        (link, version)
        for link in stale
        for version in (*history.get(link.memory.key, [])[link.version :], link.memory)
    ]


def _note_all(
    catalogue: Catalogue, unseen: Sequence[tuple[Link, Memory]], names: dict[str, str]
) -> None:
    revised = [v.key for _, v in unseen if v.version > 1 and Resource.named_by(v)]
    imported = catalogue.versions_by_imports(revised)
    for link, version in unseen:
        place = version.key, version.version
        _note(link, version, names, place in imported, imported.get(place, False))


def _note(
    link: Link, version: Memory, names: dict[str, str], is_imported: bool, is_undo: bool
) -> None:
    """Turn what one version changed into an edit and marks."""
    before, now, marks = link.view, view(version), link.marks
    changed = {name for name in _UNTOUCHED if before[name] != now[name]}
    if "says" in changed:
        # The same edit of the same text gets the same hash, wherever it is made.
        said = hashed(statement(placeless(version)))
        # An import that only marks a user's edit as personal does not make that edit its own.
        is_imported &= link.is_as_imported
        link.edits.append(hashed(link.edits[-1] if link.edits else link.name, said))
        link.numbers[link.edits[-1]] = version.version
        if is_imported and len(link.edits) > 1:
            states.put(marks, "imported", link.edits[-1])
    for name in changed & _PLAIN.keys():
        states.put(marks, name, now[name])
    if "pinned" in changed and states.value(marks, "team_pin", False) != version.pinned:
        states.put(marks, "team_pin", version.pinned)
    if "standing" in changed or ("says" in changed and version.status != "live"):
        status, successor, ended_at = now["standing"]
        standing = {"status": status, "replaced_by": names.get(successor), "ended_at": ended_at}
        standing |= {"undone": True} if is_undo and status == "deleted" else {}
        states.put(marks, "standing", standing | {"seen": len(link.edits)})
    if now["mentioned"] < before.get("mentioned", now["mentioned"]):  # as after an undo
        states.put(marks, "rewound", True)
    if "from" in changed:
        states.put(marks, "derived_from", [names[id] for id in now["from"] if id in names])
    for id in (set(before["apart"]) ^ set(now["apart"])) & names.keys():
        states.put(marks, names[id], id in now["apart"])
    link.view, link.version = now, version.version
