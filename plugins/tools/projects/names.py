"""Chooses a name for a place that is seen for the first time."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from hipocampo import Sql, labels
from hipocampo.plugins.tools.projects import places

_LONGEST = 100
_MOST_PARTS = 4


def endings(place: str) -> list[str]:
    """The names that a place could go by, shortest first: api, acme/api, github.com/acme/api."""
    text = "".join(sign if sign.isprintable() else " " for sign in place.removesuffix(".git"))
    parts = [" ".join(part.split()) for part in text.split("/") if part.strip("# ")]
    names = ["/".join(parts[-count:]) for count in range(1, min(len(parts), _MOST_PARTS) + 1)]
    return [name[-_LONGEST:].strip() for name in names] or ["unnamed"]


class Names:
    """The names that are in use. Without `exclusive`, several places may join one name."""

    def __init__(self, sql: Sql, exclusive: bool = True) -> None:
        self._sql, self._exclusive = sql, exclusive
        self.followed: int | None = None
        """The number of the rename or merge through which `join` found a project."""

    @cached_property
    def _moves(self) -> list[Any]:
        return self._sql.all(
            """SELECT number, source, target, places FROM hipocampo.project_moves
               WHERE namespace = %(namespace)s AND NOT undone ORDER BY number"""
        )

    @cached_property
    def _taken(self) -> set[str]:
        """The names that belong to some place, or did before they were changed."""
        names = [each.project for each in places.select(self._sql)]
        names += [move.source for move in self._moves if move.places]
        return set(map(labels.key, names))

    def current(self, name: str) -> str:
        """The name that a project goes by today, after any renames and merges."""
        if stored := labels.project_name(self._sql, name):
            return stored
        for move in self._moves:
            if labels.key(move.source) == labels.key(name):
                name = move.target
        return name

    def join(self, sources: Iterable[str]) -> str | None:
        """The project that is named like one of these places, unless another place has it."""
        wanted = {
            labels.key(spelling): None
            for source in sources
            for name in (source, *reversed(endings(source)))
            for spelling in (name, *(re.sub("[-_ ]", sign, name) for sign in "-_ "))
        }
        moved = {labels.key(move.source): move.number for move in self._moves}
        for key in wanted:
            if self._exclusive and key in self._taken:
                continue
            if stored := labels.project_name(self._sql, key):
                return stored
            if key in moved:
                self.followed = moved[key]
                return self.current(key)
        return None

    def fresh(self, place: str) -> str:
        """The shortest name for a place that no other place has."""
        names: Sequence[str] = endings(place)
        unique = f"{names[0]}-{hashlib.sha256(place.encode()).hexdigest()[:6]}"
        return next((name for name in names if labels.key(name) not in self._taken), unique)
