"""Mends what changes from several machines add up to, though each was right by itself.

Every machine mends in the same way, and what it mends travels like any other change.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial

from hipocampo import Memory, Writer, labels
from hipocampo.plugins.commands.sync import states
from hipocampo.plugins.commands.sync.links import Links, record_name, stored
from hipocampo.plugins.commands.sync.receiving import Outcome
from hipocampo.plugins.commands.sync.records import OWNER
from hipocampo.services.conversations import TARGET


def mend(writer: Writer, outcome: Outcome) -> None:
    cleared = set[str]()
    for memory in writer.catalogue.by_keys(outcome.moved).values():
        _break_circle(writer, memory, cleared, outcome.hosts)
    _list_duplicates(writer, outcome.hosts)
    _merge_repeats(writer, outcome.added)
    _join_imports(writer, [*outcome.added, *outcome.updated])
    if outcome.added:  # An undo meets this, and is refused.
        writer.record(OWNER, {"added": len(outcome.added)})


def _break_circle(writer: Writer, start: Memory, cleared: set[str], hosts: set[str]) -> None:
    """Memories that were each given up for the other come back, and Review asks which holds."""
    path: dict[str, Memory] = {}
    following: str | None = start.id if start.replaced_by else None
    while following and following not in path and following not in cleared:
        if not (found := writer.catalogue.where("id = %(id)s", id=following)):
            break
        path[following], following = found[0], found[0].replaced_by
    cleared.update(path)
    if start.status == "merged":
        hosts.add(start.id)  # The duplicates that it had absorbed go on to its own host.
    if following not in path:
        return
    circle = list(path.values())[list(path).index(following) :]
    writer.revise_all([(e, e.replace(status="live", replaced_by=None)) for e in circle])
    hosts.update(each.id for each in circle)
    links = Links(writer)
    revived = {link.memory.id: link for link in links.of_keys([each.key for each in circle])}
    for memory in circle:
        link, rival = revived[memory.id], revived[str(memory.replaced_by)]
        standing = {"replaced_by": rival.name, "seen": len(link.edits)}
        states.put(link.marks, "standing", states.LIVE | standing)
    links.save(list(revived.values()))


def _list_duplicates(writer: Writer, hosts: set[str]) -> None:
    """Make each memory list the duplicates that name it. A duplicate passes its own ones on."""
    catalogue, waiting = writer.catalogue, sorted(hosts)
    while waiting:
        for host in catalogue.where("id = %(id)s", id=waiting.pop()):
            own = catalogue.where("replaced_by = %(id)s AND status = 'merged'", id=host.id)
            if host.status == "merged" and host.replaced_by and own:
                writer.revise_all([(e, e.replace(replaced_by=host.replaced_by)) for e in own])
                waiting.append(host.replaced_by)
                own = []
            if (ids := {each.id for each in own}) != set(host.merged):
                writer.revise(host, merged=sorted(ids))


def _merge_repeats(writer: Writer, added: Sequence[int]) -> None:
    """The same save on two machines is one memory, as it would be on one machine."""
    spellings = cache(partial(labels.project_spellings, writer.sql))
    same_as: dict[bytes, bytes] = {}
    for memory in writer.catalogue.by_keys(added).values():
        if memory.status == "live" and memory.target != TARGET:
            projects: Sequence[str | None] = spellings(memory.project) if memory.project else [None]
            forms = [memory.replace(project=e, pinned=p) for e in projects for p in (False, True)]
            prints = [each.fingerprint() for each in forms]
            same_as |= dict.fromkeys(prints, min(prints))
    groups = defaultdict(list)
    for key, fingerprint in writer.sql.all(
        """SELECT key, fingerprint FROM hipocampo.memories
           WHERE namespace = %(namespace)s AND fingerprint = ANY(%(prints)s) AND status = 'live'""",
        prints=list(same_as),
    ):
        groups[same_as[fingerprint]].append(key)
    for keys in (each for each in groups.values() if len(each) > 1):
        _merge(writer, keys)


def _join_imports(writer: Writer, changed: Sequence[int]) -> None:
    """Two machines that first imported different versions of a record gave it different names."""
    catalogue = writer.catalogue
    arrived = catalogue.where(
        "key = ANY(%(keys)s) AND status = 'live' AND metadata ? 'resource_id'", keys=list(changed)
    )
    if not arrived:
        return
    history = catalogue.history([each.key for each in arrived if "file" in each.metadata])
    names = {
        record_name(version): memory.key
        for memory in arrived
        for version in (*history.get(memory.key, []), memory)
    }
    twins = stored(writer.sql, catalogue, "root = ANY(%(roots)s)", roots=list(names))
    for twin in (e for e in twins if names.get(e.name, e.memory.key) != e.memory.key):
        now = catalogue.by_keys([twin.memory.key, names[twin.name]])
        own, other = now[twin.memory.key], now[names[twin.name]]
        if {own.status, other.status} != {"live"} or own.is_distinct_from(other):
            continue
        if record_name(own) == record_name(other):
            _merge(writer, list(now))
        elif record_name(own) == twin.name:  # The other has moved on from this very text.
            writer.revise(own, status="retired", replaced_by=other.id)


def _merge(writer: Writer, keys: Sequence[int]) -> None:
    links = sorted(Links(writer).of_keys(keys), key=lambda e: (e.memory.saved_at, e.name))
    first, *others = (each.memory for each in links)
    if repeats := [each for each in others if not first.is_distinct_from(each)]:
        writer.merge(first, repeats)
