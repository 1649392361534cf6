"""What a sync leaves for the user to decide."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

from hipocampo import Catalogue, InvalidInput, Memory, Sql, Writer
from hipocampo.plugins.commands.sync import states
from hipocampo.plugins.commands.sync.links import Link, Links, stored
from hipocampo.plugins.commands.sync.records import root_of

_CHOICES = {
    "edit": ("keep", "both", "delete"),
    "delete": ("keep", "delete"),
    "pin": ("pin", "no-pin"),
}
_LIVE_DOUBTS = """root IN (
    SELECT l.root FROM hipocampo.sync_links l JOIN hipocampo.memories m USING (namespace, key)
    WHERE l.namespace = %(namespace)s AND l.doubtful AND m.status = 'live')"""


@dataclass(frozen=True)
class Question:
    kind: Literal["edit", "delete", "pin"]
    memories: list[Memory]

    @property
    def choices(self) -> tuple[str, ...]:
        return _CHOICES[self.kind]


def waiting(sql: Sql, catalogue: Catalogue) -> list[Question]:
    """The open questions. One that an ordinary correction has settled is not among them."""
    links = [e for e in stored(sql, catalogue, f"{_LIVE_DOUBTS} ORDER BY key") if _is_live(e)]
    families, pairs, questions = defaultdict(list), list[tuple[Memory, Memory]](), []
    wanted = [root_of(name) for e in links if e.standing_waits and (name := _rival(e))]
    found = stored(sql, catalogue, "root = ANY(%(roots)s)", roots=wanted) if wanted else []
    rivals = {each.name: each.memory for each in found if _is_live(each)}
    for link in links:
        families[root_of(link.name)].append(link.memory)
        if link.standing_waits and (rival := rivals.get(_rival(link))):
            pairs.append((link.memory, rival))
        elif link.standing_waits and states.is_overruled(link.marks, link.edits):
            questions.append(Question("delete", [link.memory]))
        if link.pin_waits:
            questions.append(Question("pin", [link.memory]))
    # Further versions come up as the first ones are settled.
    pairs += [pair for family in families.values() for pair in combinations(family[:10], 2)]
    open_pairs = {
        frozenset((one.key, other.key)): [one, other]
        for one, other in pairs
        if one.key != other.key and not one.is_distinct_from(other)
    }
    return [*(Question("edit", each) for each in open_pairs.values()), *questions]


def decide(writer: Writer, memory_id: str, choice: str, other_id: str | None) -> Memory:
    memory = writer.catalogue.get(memory_id)
    asked = [
        each
        for each in waiting(writer.sql, writer.catalogue)
        if {memory.id, other_id or memory.id} <= {one.id for one in each.memories}
    ]
    if not asked:
        raise InvalidInput(
            f"Nothing waits for memory {memory.id}. `hipocampo review` lists what does."
        )
    if not (fitting := [each for each in asked if choice in each.choices]):
        choices = dict.fromkeys(one for each in asked for one in each.choices)
        raise InvalidInput(f"For memory {memory.id}, choose one of: {', '.join(choices)}.")
    rivals = [one for each in fitting for one in each.memories if one.key != memory.key]
    if choice == "delete":
        return writer.revise(memory, status="deleted")
    if choice == "pin":
        return writer.revise(memory, pinned=True)
    [link] = Links(writer).of_keys([memory.key])
    if choice == "no-pin":
        Links(writer).mark(link, "declined", states.question(link.marks, "team_pin", link.edits))
        return memory
    if link.standing_waits:
        Links(writer).mark(link, "settled", states.question(link.marks, "standing", link.edits))
    if choice == "both":
        return writer.keep_apart(memory, rivals)
    for rival in rivals:
        writer.supersede(rival.id, memory)
    return writer.revise(memory, pinned=any(each.pinned for each in (memory, *rivals)))


def revert(writer: Writer, change: Any) -> None:
    for link in Links(writer).where("key = %(key)s", key=change["key"]):
        Links(writer).mark(link, change["mark"], change["before"])


def _is_live(link: Link) -> bool:
    return link.memory.status == "live" and bool(link.edits)


def _rival(link: Link) -> str:
    return str(states.value(link.marks, "standing", states.LIVE)["replaced_by"] or "")
