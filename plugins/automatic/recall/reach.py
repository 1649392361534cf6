"""The memories that may be injected in a project: its own, and the notes that have none.

A conversation with no project may be a private chat, so it is never among them.
"""

from __future__ import annotations

from hipocampo import Filters, Search, labels
from hipocampo.services.conversations import TARGET

_HAS_PROJECT = "hipocampo.label_key(f.project) IS NOT NULL"
_IS_NOTE = f"f.target <> '{TARGET}'"
IN_REACH = f"""(CASE WHEN {_HAS_PROJECT} THEN {labels.same("f.project", "project")}
                     ELSE {_IS_NOTE} END) IS TRUE"""
"""SQL for a memory `f`, with the parameter `project`."""

LARGE = 5000  # memories; a smaller namespace is quick to filter
_SAMPLE = 100  # memories
_MOST = 0.5


def narrow(search: Search) -> float:
    """Set the search's scope, and return about how many memories are in reach.

    Filters slow a large search down most when they leave the most. If they would leave half of
    the memories, none are set. So the caller must apply `IN_REACH` to whatever is found.
    """
    request, size = search.request, search.counters.live_memories
    share = _sampled_share(search) if size > LARGE else 0.0
    if share >= _MOST:
        search.scope = search.scope_of(Filters())
        return share * size
    rest = (
        f"{_IS_NOTE} OR {_HAS_PROJECT}" if request.project else f"{_IS_NOTE} AND NOT {_HAS_PROJECT}"
    )
    search.scope = search.scope_of(request, rest)
    members = search.scope.members
    return max(share * size, LARGE) if members is None else len(members)


def _sampled_share(search: Search) -> float:
    # The golden ratio spreads the keys evenly, and in step with no pattern of saving.
    share: float | None = search.sql.prepared.value(
        f"""SELECT avg(({IN_REACH})::int)::float8
            FROM generate_series(1, {_SAMPLE}) AS n,
            LATERAL (SELECT project, target FROM hipocampo.memories
                     WHERE namespace = %(namespace)s AND status = 'live'
                       AND key = ceil(mod(n * 0.618034, 1) * %(last)s::bigint)::bigint
                     LIMIT 1) f""",
        project=search.request.project or "",
        last=search.counters.last_key,
    )
    return share or 0.0
