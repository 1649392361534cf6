"""The table that gives each known remote, repository and folder its project."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

from hipocampo import Sql

_LONGEST = 2000  # In bytes. PostgreSQL cannot index much more.


class Place(NamedTuple):
    place: str
    kind: Literal["remote", "repository", "folder"]
    project: str
    remote: str = ""
    stamp: str = ""


def select(sql: Sql, condition: str = "true", **params: Any) -> list[Place]:
    rows = sql.all(
        f"SELECT {', '.join(Place._fields)} FROM hipocampo.project_places "
        f"WHERE namespace = %(namespace)s AND {condition}",
        **params,
    )
    return [Place(*row) for row in rows]


def among(sql: Sql, places: Sequence[str]) -> dict[str, Place]:
    """The rows of these places, whether they are stored as they are or concealed."""
    meant = {form: place for place in places for form in (place, _digest(place))}
    rows = [
        row._replace(place=meant[row.place], remote=meant.get(row.remote, row.remote))
        for row in select(sql.prepared, "place = ANY(%(places)s)", places=list(meant))
    ]
    return {row.place: row for row in rows}


def concealed(row: Place, mask: Callable[[str], str]) -> Place:
    """A path or a remote that holds a secret, or is too long to index, is stored as a hash."""

    def safe(text: str) -> str:
        return text if len(text.encode()) <= _LONGEST and mask(text) == text else _digest(text)

    return row._replace(place=safe(row.place), remote=row.remote and safe(row.remote))


def hidden(place: str) -> str:
    """The hash of a place, which is the same whether or not it was stored concealed."""
    return place if place.startswith("hidden:") else _digest(place)


def _digest(place: str) -> str:
    return f"hidden:{hashlib.sha256(place.encode()).hexdigest()[:32]}"


def store(sql: Sql, places: Iterable[Place]) -> None:
    sql.insert(
        "hipocampo.project_places",
        (each._asdict() for each in places),
        """ON CONFLICT (namespace, place) DO UPDATE SET kind = excluded.kind,
           project = excluded.project, remote = excluded.remote, stamp = excluded.stamp""",
    )


def lock(sql: Sql) -> None:
    """Make changes to the table take turns, so that two repositories cannot take one name.

    This is not the namespace's lock, because a hook must not wait for an import.
    """
    sql.run("SELECT pg_advisory_xact_lock(hashtext('hipocampo.projects'), hashtext(%(namespace)s))")
