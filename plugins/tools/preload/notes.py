"""Ranks a project's notes by their openings, without loading them whole."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hipocampo import Sql
from hipocampo.plugins.text.salience import Salience, saliences, states_convention
from hipocampo.plugins.text.terms import terms

_OPENING = 400
_FEWEST_TERMS = 3  # A shorter note says too little to count in full.
_RARE = 3  # A term that this few notes have names a subject.
_WORTH = {
    Salience.DECISION: 1.0,
    Salience.CONVENTION: 0.8,
    Salience.FIX: 0.6,
    Salience.PLAIN: 0.35,
    Salience.ROUTINE: 0.02,
}
# Factors for a note that states a convention, was saved again, is quoted by a summary, or is new.
_STANDING, _RESTATED, _FAVOURED, _NEWEST = 1.4, 1.2, 1.3, 1.2


@dataclass(frozen=True)
class Note:
    key: int
    memory_type: str
    code: str
    time: datetime
    restated: bool
    text: str
    salience: Salience


def openings(sql: Sql, condition: str, most: int, **params: Any) -> list[Note]:
    """The latest memories that meet a condition, each with the start of its text."""
    # `+ 0` keeps the planner from walking all passages in the order of their ids.
    rows = sql.all(
        f"""SELECT m.*, left(p.text, {_OPENING}) AS text
            FROM (SELECT key, memory_type, code, time, mentioned_at > saved_at AS restated
                  FROM hipocampo.memories WHERE namespace = %(namespace)s AND {condition}
                  ORDER BY time DESC, key DESC LIMIT {most:d}) m,
                 LATERAL (SELECT text FROM hipocampo.passages
                          WHERE namespace = %(namespace)s AND key = m.key
                          ORDER BY id + 0 LIMIT 1) p
            ORDER BY m.time DESC, m.key DESC""",
        **params,
    )
    ratings = saliences([(row.text, row.memory_type) for row in rows])
    return [Note(**row._asdict(), salience=each) for row, each in zip(rows, ratings, strict=True)]


def by_worth(notes: Sequence[Note], favoured: Iterable[int] = ()) -> list[Note]:
    """Sort notes, which come latest first, so that the worthiest leads.

    Age counts for little. A note counts for less the more of its words other notes share, since
    what is written again and again is routine, whatever it is called.
    """
    said = [set(terms(note.text[:120])) for note in notes]
    frequency = Counter(term for each in said for term in each if not term.isdigit())
    favourites, worth = set(favoured), {}
    for age, (note, own) in enumerate(zip(notes, said, strict=True)):
        rarities = [min(_RARE / frequency[term], 1) ** 0.5 for term in own if term in frequency]
        value = _WORTH[note.salience] * sum(rarities) / max(len(rarities), _FEWEST_TERMS)
        value *= _STANDING if states_convention(note.text) else 1
        value *= _RESTATED if note.restated else 1
        value *= _FAVOURED if note.key in favourites else 1
        worth[note.key] = value * _NEWEST ** (1 - age / len(notes))
    # A later decision on a subject goes before an earlier one, which it may have changed.
    earlier: dict[str, list[int]] = defaultdict(list)
    for number in reversed(range(len(notes))):
        if notes[number].salience >= Salience.CONVENTION:
            rare = [term for term in said[number] if frequency[term] <= _RARE]
            for other, shared in Counter(each for term in rare for each in earlier[term]).items():
                if shared >= len(said[other]) / 3:
                    key = notes[number].key
                    worth[key] = max(worth[key], worth[notes[other].key])
            for term in rare:
                earlier[term].append(number)
    return sorted(notes, key=lambda note: -worth[note.key])
