"""Signs by which a folder is recognised as a project's once the project's places are erased.

Stores keep hashes of these signs for good, so the way in which one is made must never change.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from hipocampo import Sql, labels
from hipocampo.plugins.tools.projects import places
from hipocampo.plugins.tools.projects.names import endings


def of_project(sql: Sql, name: str) -> set[str]:
    """Its places, and those of its names, present or former, that a folder could still join."""
    own = places.select(sql, labels.same("project", "name"), name=name)
    signs = {places.hidden(each.place) for each in own} or {_of_name(name)}
    names = {labels.key(name)}
    for move in sql.all(
        """SELECT source, target, places FROM hipocampo.project_moves
           WHERE namespace = %(namespace)s AND NOT undone ORDER BY number DESC"""
    ):
        if labels.key(move.target) in names:
            names.add(labels.key(move.source))
            if not move.places:
                signs.add(_of_name(move.source))
    return signs


def of_places(deciding: Iterable[str], naming: Iterable[str]) -> set[str]:
    """The places that may decide a folder's project, and those that it may be named after."""
    names = {_of_name(name) for place in naming if place for name in (place, *endings(place))}
    return names | {places.hidden(each) for each in deciding if each}


def _of_name(name: str) -> str:
    return f"named:{re.sub('[_ ]', '-', labels.key(name))}"
