"""Sightings: the forms in which each exchange has arrived, without their text."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from hipocampo import Draft, Memory, Sql
from hipocampo.services.conversations import ANSWER

_TABLE = "hipocampo.conversation_sightings"
_SLOT_SECONDS = 10


class Sighting(NamedTuple):
    client: str
    session: str
    live: bool
    prompt: bytes
    answer: bytes
    """A hash of the answer, which is empty if there was none."""
    message: str
    at: datetime | None
    repeat: int
    """How often the transcript had the same prompt before."""
    final: bool
    """Whether the turn was over. The last exchange of a transcript may still be under way."""

    @classmethod
    def of(cls, draft: Draft) -> Sighting:
        """The sighting that a draft or a memory stands for by itself."""
        live, answer = draft.metadata.get("live") is True, draft.attachments.get(ANSWER, "")
        return cls(
            draft.source or "",
            draft.session_id or "",
            live,
            digest(draft.content),
            digest(answer),
            str(draft.metadata.get("message", "")),
            draft.happened_at,
            repeat=0,
            final=live and bool(answer),
        )

    @property
    def witness(self) -> tuple[str, str, bool]:
        """Who reported it. One witness gives each exchange its own id and its own time."""
        return self.client, self.session, self.live

    def slots(self) -> list[int]:
        """Its stretch of ten seconds, between the stretches before and after it."""
        if self.at is None:
            return []
        slot = int(self.at.timestamp() // _SLOT_SECONDS)
        return [slot - 1, slot, slot + 1]


_COLUMNS = ", ".join(Sighting._fields)


def digest(text: str) -> bytes:
    """A hash that ignores spacing. Stores keep these hashes, so the recipe must never change."""
    words = "".join(text.split())
    return hashlib.sha256(words.encode()).digest()[:16] if words else b""


def store(sql: Sql, seen: Iterable[tuple[int, Sighting]]) -> None:
    rows = ({"key": key, "id": _id(each), **each._asdict()} for key, each in seen)
    sql.insert(_TABLE, rows, "ON CONFLICT DO NOTHING")


def store_first(sql: Sql, memories: Sequence[Memory]) -> None:
    """Give a sighting to the memories that have none, as when they come from an export."""
    known = of_keys(sql, [each.key for each in memories])
    store(sql, ((each.key, Sighting.of(each)) for each in memories if each.key not in known))


def replace(sql: Sql, seen: Sequence[tuple[int, Sighting]]) -> None:
    """Store these sightings in place of all that their memories had."""
    if seen:
        sql.run(
            f"DELETE FROM {_TABLE} WHERE namespace = %(namespace)s AND key = ANY(%(keys)s)",
            keys=list({key for key, _ in seen}),
        )
        store(sql, seen)


def of_keys(sql: Sql, keys: Sequence[int]) -> dict[int, list[Sighting]]:
    found = defaultdict(list)
    for key, *values in sql.all(
        f"""SELECT key, {_COLUMNS} FROM {_TABLE}
            WHERE namespace = %(namespace)s AND key = ANY(%(keys)s) ORDER BY key""",
        keys=list(keys),
    ):
        found[key].append(Sighting(*values))
    return dict(found)


def related_keys(sql: Sql, arrivals: Sequence[Sighting]) -> list[int]:
    """The memories that share a prompt with these, and also a session, id, time or answer."""
    return sql.column(
        f"""SELECT DISTINCT key FROM {_TABLE}
            WHERE namespace = %(namespace)s AND prompt = ANY(%(prompts)s)
              AND (session = ANY(%(sessions)s::text[]) OR message = ANY(%(messages)s::text[])
                   OR floor(extract(epoch FROM at) / {_SLOT_SECONDS})::bigint
                      = ANY(%(slots)s::bigint[])
                   OR answer = ANY(%(loose)s::bytea[])
                   OR (answer = ANY(%(answers)s::bytea[]) AND (live OR message = '' OR at IS NULL)))
        """,
        prompts=list({each.prompt for each in arrivals}),
        sessions=list({each.session for each in arrivals}),
        messages=list({each.message for each in arrivals} - {""}),
        slots=list({slot for each in arrivals for slot in each.slots()}),
        answers=list({each.answer for each in arrivals if not each.live}),
        # An answer alone cannot tie two sightings that both have a transcript's id and time.
        loose=list({each.answer for each in arrivals if not (each.message and each.at)}),
    )


def keys_of_session(sql: Sql, session: str) -> list[int]:
    return sql.column(
        f"""SELECT DISTINCT key FROM {_TABLE}
            WHERE namespace = %(namespace)s AND session = %(session)s""",
        session=session,
    )


def _id(sighting: Sighting) -> bytes:
    plain = (*sighting._replace(at=None), sighting.at and sighting.at.timestamp())
    return hashlib.sha256(repr(plain).encode()).digest()[:16]
