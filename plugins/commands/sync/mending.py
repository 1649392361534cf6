"""Mends what changes from several machines add up to, though each was right by itself.

Every machine mends in the same way, and what it mends travels like any other change.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial

from hipocampo import Memory, Writer, labels
from hipocampo.plugins.commands.sync import states
from hipocampo.plugins.commands.sync.links import Link, Links, record_name, stored
from hipocampo.plugins.commands.sync.receiving import Outcome
from hipocampo.plugins.commands.sync.records import OWNER
from hipocampo.services.conversations import TARGET

_IMPORTS = """SELECT key FROM hipocampo.memories
              WHERE namespace = %(namespace)s AND status = 'live' AND metadata ? 'resource_id'"""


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
    """Two machines may reach one version of a record by different routes, and so by two names."""
    sql, catalogue = writer.sql, writer.catalogue
    keys = sql.column(f"{_IMPORTS} AND key = ANY(%(keys)s)", keys=list(changed))
    if not (arrived := stored(sql, catalogue, "key = ANY(%(keys)s)", keys=keys) if keys else []):
        return
    roots = [record_name(each.memory) for each in arrived]
    others = stored(sql, catalogue, "root = ANY(%(roots)s)", roots=roots)
    filed = [each for each in arrived if "file" in each.memory.metadata]
    edited = [each for each in filed if len(each.edits) > 1]
    rules = [each for each in filed if "part" in each.memory.metadata]
    if files := list({str(each.memory.metadata["file"]) for each in (*edited, *rules)}):
        condition = f"key IN ({_IMPORTS} AND metadata ->> 'file' = ANY(%(files)s))"
        others += stored(sql, catalogue, condition, files=files)
    same: dict[str, dict[int, Link]] = defaultdict(dict)
    for link in (each for each in (*arrived, *others) if each.memory.status == "live"):
        same[record_name(link.memory)][link.memory.key] = link
    for name in dict.fromkeys(roots):
        if len(same[name]) > 1:
            _merge(writer, list(same[name]))
    by_file = defaultdict(list)
    for link in (each for each in others if len(each.edits) == 1):
        by_file[str(link.memory.metadata.get("file"))].append(link)
    for link in edited:
        _retire_earlier_copies(writer, link, by_file[str(link.memory.metadata["file"])])


def _retire_earlier_copies(writer: Writer, link: Link, others: Sequence[Link]) -> None:
    """Another machine began with a version of the file that this memory has left behind."""
    for copy in (each for each in others if link.has_said(each.memory)):
        now = writer.catalogue.by_keys([copy.memory.key, link.memory.key])
        old, new = now[copy.memory.key], now[link.memory.key]
        one_project = labels.key(old.project or "") == labels.key(new.project or "")
        if one_project and old.status == new.status == "live" and not old.is_distinct_from(new):
            writer.revise(old, status="retired", replaced_by=new.id)


def _merge(writer: Writer, keys: Sequence[int]) -> None:
    links = sorted(Links(writer).of_keys(keys), key=lambda e: (e.memory.saved_at, e.name))
    first, *others = (each.memory for each in links)
    if repeats := [each for each in others if not first.is_distinct_from(each)]:
        writer.merge(first, repeats)
