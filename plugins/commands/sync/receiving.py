"""Joins a batch of records with the memories here, inside one transaction."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from hipocampo import Memory, Writer
from hipocampo.plugins.commands.sync import states
from hipocampo.plugins.commands.sync.joining import Change, join
from hipocampo.plugins.commands.sync.links import Link, Links
from hipocampo.plugins.commands.sync.records import Record, root_of
from hipocampo.plugins.commands.sync.scope import Scope
from hipocampo.plugins.commands.sync.screening import draft_of, with_statement
from hipocampo.services.conversations import CONVERSATIONS, TARGET


@dataclass
class Outcome:
    counts: Counter[str] = field(default_factory=Counter)
    passed: list[str] = field(default_factory=list)
    """The roots that were left alone, because the memory here is outside what travels."""
    added: list[int] = field(default_factory=list)
    updated: list[int] = field(default_factory=list)
    moved: list[int] = field(default_factory=list)
    """The keys of the memories that are superseded or merged in a new way."""
    hosts: set[str] = field(default_factory=set)
    """The ids of the memories that have gained or lost a merged duplicate."""


class Receiver:
    def __init__(self, writer: Writer, scope: Scope) -> None:
        self._writer, self._scope, self._links = writer, scope, Links(writer)
        self.outcome = Outcome()

    def take(self, records: Sequence[Record], erased: Collection[str]) -> None:
        families, local = defaultdict(list), defaultdict(list)
        for record in records:
            families[root_of(record.memory)].append(record)
        for link in self._links.of_roots(families):
            local[root_of(link.name)].append(link)
        changes = [
            change
            for root, family in families.items()
            for change in self._join(local[root], family, erased)
        ]
        if self._scope.project:
            self._distrust(changes)
        # A reference may have arrived before the memory that it names.
        arrived = [each.name for each in changes if not each.link or each.link.name != each.name]
        changing = {each.link.memory.key for each in changes if each.link}
        referring = [e for e in self._links.referring_to(arrived) if e.memory.key not in changing]
        self._store([*changes, *map(_unchanged, referring)])

    def resolve_again(self, names: Sequence[str]) -> None:
        """Bring back the duplicates that were merged into these memories, which are now erased."""
        links = self._links.referring_to(names)
        self._store([_unchanged(each) for each in links if each.memory.status == "merged"])

    def _join(
        self, links: list[Link], records: list[Record], erased: Collection[str]
    ) -> list[Change]:
        for link in links if self._scope.project else ():
            _drop_unseen_edits(link, records)
        changes = join(links, records, erased)
        touched = [each for each in changes if each.records or not each.is_known]
        # A concurrent version of a memory that no longer travels stays out with it.
        rivals = links if any(each.link is None for each in touched) else []
        in_scope = all(self._scope.covers(each.memory) for each in rivals)
        if not in_scope or not all(map(self._is_within_reach, touched)):
            self.outcome.passed.append(root_of(records[0].memory))
            return []
        return [each for each in touched if each.name not in erased]

    def _is_within_reach(self, change: Change) -> bool:
        """A concurrent version takes its rival's project, which may be another by now."""
        if change.link and not self._scope.covers(change.link.memory):
            return False
        return self._scope.has_project(states.value(change.marks, "project"))

    def _distrust(self, changes: Sequence[Change]) -> None:
        """Let nobody else put words behind the user's pin, or reach outside the project."""
        standings = [states.value(each.marks, "standing", states.LIVE) for each in changes]
        named = self._links.named(filter(None, (each["replaced_by"] for each in standings)))
        for change, standing in zip(changes, standings, strict=True):
            before, marks = change.link.marks if change.link else {}, dict(change.marks)
            successor = named.get(standing["replaced_by"])
            moved = marks.get("standing") != before.get("standing")
            if moved and successor and not self._scope.covers(successor):
                marks["standing"] = [marks["standing"][0], standing | {"replaced_by": None}]
            is_back = moved and change.link and change.link.memory.status != "live"
            unpinned = states.value(before, "team_pin") and not states.value(marks, "team_pin")
            if states.value(marks, "pinned") and (change.versions or is_back or unpinned):
                states.put(marks, "pinned", False)
            change.marks = marks
            change.keeps_earlier = False

    def _store(self, changes: Sequence[Change]) -> None:
        writer = self._writer
        new = self._new_memories([each for each in changes if not each.link])
        changes = [each for each in changes if each.link or each.name in new]
        named = self._links.named(name for e in changes for name in states.references(e.marks))
        for former in (each.link.name for each in changes if each.link):
            named.pop(former, None)
        named |= new | {each.name: each.link.memory for each in changes if each.link}
        ids = {name: memory.id for name, memory in named.items()}
        links, added, history = list[Link](), list[Memory](), list[Memory]()
        steps: list[tuple[Link, list[tuple[str, Memory]]]] = []
        for change in changes:
            if change.link:
                self._redact(change, change.link)
            memory = change.link.memory if change.link else new[change.name]
            link = Link(memory, change.name, change.edits, change.marks)
            *earlier, (last, final) = _statements(memory, change) or [("", memory)]
            final = _marked(final, change, ids)
            if change.link:
                link.numbers = change.link.numbers
                # A team that never had a memory is not told of its end, so now it may need that.
                if final == memory and change.is_known and memory.status == "live":
                    continue
                steps.append((link, [*earlier, (last, final)]))
                self._note(memory, final)
            else:
                times = change.versions
                for number, (edit, version) in enumerate([*earlier, (last, final)], 1):
                    link.numbers[edit] = number
                    link.memory = version.replace(version=number, changed_at=times[edit].at)
                    (added if edit == last else history).append(link.memory)
                self._note(None, final)
            links.append(link)
        writer.add(added, history)
        self._revise(steps)
        for link in links:
            link.catch_up()
        self._links.save(links)

    def _new_memories(self, changes: Sequence[Change]) -> dict[str, Memory]:
        new = {}
        for change in changes:
            first = change.records[0]
            draft = draft_of(first.target, change.versions[change.edits[-1]].says)
            draft = draft.replace(project=states.value(change.marks, "project"))
            new[change.name] = self._writer.new(draft, saved_at=first.saved_at)
        # This store may have captured an exchange by itself, or may be told not to keep it.
        exchanges = [each for each in new.values() if each.target == TARGET]
        if exchanges and (store := self._writer.registry.service(CONVERSATIONS)):
            unwanted = store.recognise(self._writer.sql, self._writer.catalogue, exchanges)
            return {name: memory for name, memory in new.items() if memory.id not in unwanted}
        return new

    def _revise(self, steps: list[tuple[Link, list[tuple[str, Memory]]]]) -> None:
        """Apply the versions in rounds of one for each memory."""
        while steps:
            revised = self._writer.revise_all([(link.memory, todo[0][1]) for link, todo in steps])
            for (link, todo), memory in zip(steps, revised, strict=True):
                link.memory = memory
                if edit := todo[0][0]:
                    link.numbers[edit] = memory.version
            steps = [(link, todo[1:]) for link, todo in steps if todo[1:]]

    def _redact(self, change: Change, link: Link) -> None:
        """Another machine has taken text out of every version, so the same text goes here."""
        masked = states.count(link.marks, "redacted")
        says = {
            edit: version.says
            for record in change.records
            if states.count(record.marks, "redacted") > masked and not self._scope.project
            for edit, version in record.versions.items()
        }
        if says:
            edits = sorted((number, edit) for edit, number in link.numbers.items())
            link.memory = self._writer.redact(link.memory, partial(_restated, edits, says))
            self.outcome.counts["masked"] += 1

    def _note(self, old: Memory | None, new: Memory) -> None:
        outcome = self.outcome
        if old is None:
            outcome.added.append(new.key)
            outcome.counts["added"] += 1
        elif not old.same_state(new):
            outcome.updated.append(new.key)
            is_deleted = new.status == "deleted" != old.status
            outcome.counts["deleted" if is_deleted else "updated"] += 1
        if (new.status, new.replaced_by) != (
            (old.status, old.replaced_by) if old else ("live", None)
        ):
            outcome.moved.append(new.key)
            merged = [each for each in (old, new) if each and each.status == "merged"]
            outcome.hosts.update(each.replaced_by for each in merged if each.replaced_by)


def _drop_unseen_edits(link: Link, records: Sequence[Record]) -> None:
    """If a note lives on in a team, the team's text returns, and not one removed here unseen."""
    for record in (each for each in records if each.memory == link.name == root_of(link.name)):
        is_live = states.value(record.marks, "standing", states.LIVE)["status"] == "live"
        is_later = states.count(record.marks, "standing") > states.count(link.marks, "standing")
        is_back = (is_live and is_later) or states.is_overruled(record.marks, record.edits)
        is_behind = record.edits == link.edits[:-1][: len(record.edits)]
        if link.memory.status != "live" and is_back and is_behind:
            link.edits = record.edits[:-1]  # The last one then arrives as news.
            link.marks.pop("standing", None)


def _unchanged(link: Link) -> Change:
    return Change(link.name, link, link.edits, link.marks)


def _statements(memory: Memory, change: Change) -> list[tuple[str, Memory]]:
    return [
        (edit, with_statement(memory, draft_of(memory.target, version.says)))
        for edit, version in change.versions.items()
    ]


def _restated(
    edits: list[tuple[int, str]], says: dict[str, dict[str, object]], old: Memory
) -> Memory:
    edit = next((edit for number, edit in reversed(edits) if number <= old.version), "")
    return with_statement(old, draft_of(old.target, says[edit])) if edit in says else old


def _marked(memory: Memory, change: Change, ids: dict[str, str]) -> Memory:
    """The memory with the fields that its marks give it, under the ids that others have here."""
    marks = change.marks
    standing = states.value(marks, "standing", states.LIVE)
    successor = ids.get(standing["replaced_by"])
    # A duplicate stays in search until the memory that absorbed it is here.
    is_alone = standing["status"] == "merged" and not successor
    if standing["status"] == "live" or is_alone or states.is_overruled(marks, change.edits):
        standing, successor = states.LIVE, None
    apart = [ids[name] for name in states.distinct(marks) if name in ids and name != change.name]
    return memory.replace(
        project=states.value(marks, "project"),
        pinned=states.value(marks, "pinned", False),
        inherited=states.value(marks, "inherited", {}),
        status=standing["status"],
        replaced_by=successor,
        ended_at=standing["ended_at"] and datetime.fromisoformat(standing["ended_at"]),
        derived_from=[ids[name] for name in states.value(marks, "derived_from", []) if name in ids],
        distinct_from=memory.distinct_from if {*apart} == {*memory.distinct_from} else apart,
        mentioned_at=change.mentioned_at,
    )
