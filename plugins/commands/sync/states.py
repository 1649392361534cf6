"""Joins the states of a memory. The outcome depends on no clock, and on no order of arrival.

The statement of a memory has a list of edits. A list that continues another replaces it, and lists
that part become separate memories. Every other field has a mark, and the higher mark wins.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import Any

from hipocampo.plugins.commands.sync.records import HIGHEST_COUNT, Marks, fork_of, hashed, root_of

LIVE = {"status": "live", "replaced_by": None, "ended_at": None, "seen": 0}
_STATUSES = ["deleted", "merged", "retired", "live"]  # In a tie, the one that hides less wins.
_PRIVATE = ("pinned", "team_pin", "declined", "withdrawn", "corrects_personal", "shared")


def value(marks: Marks, name: str, default: Any = None) -> Any:
    return marks[name][1] if name in marks else default


def count(marks: Marks, name: str) -> int:
    return int(marks[name][0]) if name in marks else 0


def put(marks: Marks, name: str, new: Any) -> None:
    """Give a field a value that wins over all that these marks have seen."""
    marks[name] = [min(count(marks, name) + 1, HIGHEST_COUNT), new]


def joined(several: Iterable[Marks]) -> Marks:
    marks: Marks = {}
    for each in several:
        for name, mark in each.items():
            if name not in marks or _rank(name, mark) > _rank(name, marks[name]):
                marks[name] = mark
    return marks


def _rank(name: str, mark: list[Any]) -> tuple[Any, ...]:
    changes, held = mark
    spelt = json.dumps(held, sort_keys=True)
    if name != "standing":
        return changes, bool(held), spelt
    # An import that retires a rule gives way to what a user did, since another import revives it.
    # So does the undo of an import.
    by_a_user = bool(held["status"] != "retired" or held["replaced_by"] or held["ended_at"])
    by_a_user &= not held.get("undone")
    status = _STATUSES.index(held["status"])
    return held["seen"], changes, by_a_user, status, bool(held["replaced_by"]), spelt


def is_overruled(marks: Marks, edits: Sequence[str]) -> bool:
    """Whether it was taken out of search by a machine that had not seen its last edit."""
    standing = value(marks, "standing", LIVE)
    return bool(standing["status"] != "live" and standing["seen"] < len(edits))


def distinct(marks: Marks) -> list[str]:
    """The mark that says that another memory holds too goes by that memory's name."""
    return sorted(name for name in marks if len(root_of(name)) == 32 and value(marks, name))


def references(marks: Marks) -> list[str]:
    successor = value(marks, "standing", LIVE)["replaced_by"]
    return [*filter(None, [successor]), *value(marks, "derived_from", []), *distinct(marks)]


def question(marks: Marks, name: str, edits: Sequence[str]) -> str:
    """Names what Review asks about a mark, so that an answer holds only until that changes."""
    return hashed(marks.get(name), edits[-1] if name == "team_pin" else "")


def for_team(marks: Marks) -> Marks:
    """The marks as a team sees them: its own pin stands in place of the user's."""
    shared = {name: mark for name, mark in marks.items() if name not in _PRIVATE}
    return shared | ({"pinned": marks["team_pin"]} if "team_pin" in marks else {})


def from_team(marks: Marks) -> Marks:
    taken = {name: mark for name, mark in marks.items() if name not in _PRIVATE}
    return taken | ({"team_pin": marks["pinned"]} if "pinned" in marks else {})


def forks(names: Iterable[str], lists: Iterable[Sequence[str]]) -> set[str]:
    """The edits that begin a memory of their own: where lists part, all but the lowest."""
    following = defaultdict(set)
    for edits in lists:
        for earlier, later in pairwise(["", *edits]):
            following[earlier].add(later)
    parted = {edit for edits in following.values() for edit in edits - {min(edits)}}
    return parted | {fork_of(name) for name in names}


def name_among(name: str, edits: Sequence[str], known_forks: Collection[str]) -> str:
    """The memory to which a list of edits belongs."""
    fork = next((edit for edit in reversed(edits) if edit in known_forks), "")
    return f"{root_of(name)}-{fork}" if fork else root_of(name)


def branch_names(name: str, edits: Sequence[str]) -> list[str]:
    """Every name under which an erase may mean this one version, and spare its known rivals."""
    start = edits.index(fork_of(name)) if fork_of(name) else 0
    return [f"{root_of(name)}-{edit}" for edit in edits[start:]]


def erased_as(name: str, edits: Sequence[str], erased: Collection[str]) -> str | None:
    """The erase that covers a state. That of a bare root covers every concurrent version."""
    return next((e for e in (root_of(name), *branch_names(name, edits)) if e in erased), None)
