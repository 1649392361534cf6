"""Ranks a project's notes by their openings, without loading them whole."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import chain
from typing import Any, NamedTuple

from hipocampo import Sql
from hipocampo.plugins.text.salience import Salience, salience, saliences, states_convention
from hipocampo.plugins.text.terms import fold
from hipocampo.plugins.text.wordlists import STOP_WORDS

_OPENING = 400
_WORD = re.compile(r"[\u0e00-\ud7ff]{2}|[^\W_]+")  # Scripts without spaces are read in pairs.
_STEM = 5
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


class Note(NamedTuple):
    key: int
    memory_type: str
    code: str
    time: datetime
    restated: bool
    text: str
    salience: Salience


def openings(sql: Sql, condition: str, most: int, **params: Any) -> list[Note]:
    """The latest notes that meet a condition, each with the start of its text."""
    rows = _rows(sql, condition, most, "0", params)
    ratings = saliences([(row.text, row.memory_type) for row in rows])
    return [Note._make((*row[1:], each)) for row, each in zip(rows, ratings, strict=True)]


def of_type(
    sql: Sql, memory_type: str, condition: str, most: int, **params: Any
) -> tuple[list[Note], int]:
    """The same for a type that needs no rating by its words, and the number of all that match."""
    condition = f"{condition} AND memory_type = %(type)s"
    rows = _rows(sql, condition, most, "count(*) OVER ()", params | {"type": memory_type})
    rating = salience("", memory_type)
    return [Note._make((*row[1:], rating)) for row in rows], rows[0].total if rows else 0


def _rows(sql: Sql, condition: str, most: int, total: str, params: dict[str, Any]) -> list[Any]:
    # `+ 0` keeps the planner from walking all passages in the order of their ids.
    return sql.all(
        f"""SELECT m.*, left(p.text, {_OPENING}) AS text
            FROM (SELECT {total} AS total, key, memory_type, code, time,
                         mentioned_at > saved_at AS restated
                  FROM hipocampo.memories WHERE namespace = %(namespace)s AND {condition}
                  ORDER BY time DESC, key DESC LIMIT {most:d}) m,
                 LATERAL (SELECT text FROM hipocampo.passages
                          WHERE namespace = %(namespace)s AND key = m.key
                          ORDER BY id + 0 LIMIT 1) p
            ORDER BY m.time DESC, m.key DESC""",
        **params,
    )


def _terms(text: str) -> set[str]:
    """The starts of the words. That is enough to judge rarity, and far quicker than stemming."""
    words = _WORD.findall(fold(text[:120]))
    return {word.removesuffix("s")[:_STEM] for word in words if word not in STOP_WORDS}


def by_worth(notes: Sequence[Note], favoured: Iterable[int] = ()) -> list[Note]:
    """Sort notes, which come latest first, so that the worthiest leads.

    Age counts for little. A note counts for less the more of its words other notes share, since
    what is written again and again is routine, whatever it is called.
    """
    said = [_terms(note.text) for note in notes]
    frequency = Counter(chain.from_iterable(said))
    rarity = {
        term: (_RARE / count) ** 0.5 if count > _RARE else 1
        for term, count in frequency.items()
        if not term.isdigit()
    }
    favourites, worth = set(favoured), {}
    for age, (note, own) in enumerate(zip(notes, said, strict=True)):
        rarities = [rarity[term] for term in own if term in rarity]
        value = _WORTH[note.salience] * sum(rarities) / max(len(rarities), _FEWEST_TERMS)
        value *= _STANDING if note.salience > Salience.PLAIN and states_convention(note.text) else 1
        value *= _RESTATED if note.restated else 1
        value *= _FAVOURED if note.key in favourites else 1
        worth[note.key] = value * _NEWEST ** (1 - age / len(notes))
    # A later decision on a subject goes before an earlier one, which it may have changed.
    earlier: dict[str, list[int]] = defaultdict(list)
    for number in reversed(range(len(notes))):
        if notes[number].salience >= Salience.CONVENTION:
            rare = [term for term in said[number] if frequency[term] <= _RARE]
            sharing = [other for term in rare for other in earlier.get(term, ())]
            for other in set(sharing):
                if sharing.count(other) >= len(said[other]) / 3:
                    key = notes[number].key
                    worth[key] = max(worth[key], worth[notes[other].key])
            for term in rare:
                earlier[term].append(number)
    return sorted(notes, key=lambda note: -worth[note.key])
