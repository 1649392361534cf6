"""Keeps removed exchanges from being captured again, by hashes that outlive them and a restore.

Stores keep these hashes for good, so the way in which one is made must never change.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Sequence

from hipocampo import Sql, Tombstones
from hipocampo.plugins.targets.conversations.sightings import Sighting

_KIND = "conversation"


def note_removed(sql: Sql, exchanges: Iterable[Sequence[Sighting]], erased: bool) -> None:
    """Remember each of these exchanges, which is given as all of its sightings."""
    marks = set[bytes]()
    for seen in exchanges:
        answered = any(each.answer for each in seen)
        # The broadest mark also keeps out the same words said again in that session. An erase
        # takes no chances, and nothing narrower is sure to fit what only hooks have seen.
        is_broad = erased or all(each.live for each in seen)
        for each in seen:
            if is_broad:
                marks.add(_in_session(each))
            if each.message:
                marks.add(_with_message(each))
            if each.answer or not answered:
                marks.add(_with_answer(each))
            marks.update(_at_times(each)[1:2])
    Tombstones(sql, _KIND).add(marks)


def note_session_erased(sql: Sql, session: str) -> None:
    Tombstones(sql, _KIND).add([_of_session(session)])


def note_paused(sql: Sql, seen: Iterable[Sighting]) -> None:
    """Remember prompts that hooks reported in a pause, whatever time a transcript gives them."""
    Tombstones(sql, _KIND).add(map(_in_pause, seen))


def is_session_erased(sql: Sql, session: str) -> bool:
    return bool(Tombstones(sql, _KIND).among([_of_session(session)]))


def reasons(sql: Sql, arrivals: Iterable[Sighting]) -> dict[Sighting, str]:
    """The outcome, "erased" or "paused", for each arrival that must stay out."""
    marks = {each: _marks(each) for each in arrivals}
    found = Tombstones(sql, _KIND).among({mark for own in marks.values() for mark in own})
    return {
        each: "paused" if hits == {_in_pause(each)} else "erased"
        for each, own in marks.items()
        if (hits := found.intersection(own))
    }


def _marks(arrival: Sighting) -> list[bytes]:
    marks = [_of_session(arrival.session), _in_session(arrival)]
    if arrival.live:  # It is being said now, so it is no copy from another session.
        return marks
    copied = [_with_message(arrival), _with_answer(arrival), *_at_times(arrival)]
    return [*marks, *copied, _in_pause(arrival)]


def _of_session(session: str) -> bytes:
    return _hash(b"", "session", session)


def _in_session(seen: Sighting) -> bytes:
    return _hash(seen.prompt, "session", seen.session)


def _in_pause(seen: Sighting) -> bytes:
    return _hash(seen.prompt, "pause", seen.session)


def _with_message(seen: Sighting) -> bytes:
    return _hash(seen.prompt, "message", seen.message)


def _with_answer(seen: Sighting) -> bytes:
    return _hash(seen.prompt, "answer", seen.answer.hex())


def _at_times(seen: Sighting) -> list[bytes]:
    return [_hash(seen.prompt, "time", slot) for slot in seen.slots()]


def _hash(prompt: bytes, *details: str | int) -> bytes:
    return hashlib.sha256(prompt + json.dumps(details).encode()).digest()
