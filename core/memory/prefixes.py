"""Lets the start of a UUID stand for the whole id."""

from __future__ import annotations

import re
from collections.abc import Iterable

from hipocampo.core.db.sql import Sql
from hipocampo.core.errors import InvalidInput

_SHORTEST = 8
_MOST_NAMED = 5
_UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_PREFIX = re.compile(r"(?:id=|#)*([0-9a-f]{8}[0-9a-f-]{0,27})")


def expand(sql: Sql, text: str) -> str | None:
    """The one UUID that starts with this text, or None. Several fits are an error."""
    prefix = _PREFIX.fullmatch(text.lower())
    if not prefix or prefix[1].isdecimal():
        return None
    fits = [id for id in _starting_with(sql, [prefix[1]]) if re.fullmatch(_UUID, id)]
    if len(fits) > 1:
        listed = ", ".join(fits[:_MOST_NAMED]) + " and more" * (len(fits) > _MOST_NAMED)
        raise InvalidInput(f"id={prefix[1]} fits several memories: {listed}. Give more of it.")
    return fits[0] if fits else None


def shorten(sql: Sql, ids: Iterable[str]) -> dict[str, str]:
    """The shortest text that names each memory. Only UUIDs get shorter."""
    short = {id: id for id in ids}
    uuids = [id for id in short if re.fullmatch(_UUID, id)]
    stored = _starting_with(sql, {id[:_SHORTEST] for id in uuids}) if uuids else []
    for id in uuids:
        rivals = [other for other in stored if other != id and other.startswith(id[:_SHORTEST])]
        for prefix in (id[:length] for length in range(_SHORTEST, len(id))):
            readable = not prefix.isdecimal() and not prefix.endswith("-")
            if readable and not any(other.startswith(prefix) for other in rivals):
                short[id] = prefix
                break
    return short


def _starting_with(sql: Sql, prefixes: Iterable[str]) -> list[str]:
    return sql.column(
        """SELECT m.id FROM unnest(%(prefixes)s::text[]) AS given (prefix)
           JOIN hipocampo.memories m ON m.id >= prefix AND m.id < prefix || '~'
           WHERE m.namespace = %(namespace)s ORDER BY m.id""",
        prefixes=list(prefixes),
    )
