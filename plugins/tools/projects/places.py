"""The table that gives each known remote, repository and folder its project."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from hipocampo import Sql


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
    found = select(sql.prepared, "place = ANY(%(places)s)", places=list(places))
    return {each.place: each for each in found}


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
