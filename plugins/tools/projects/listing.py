"""Lists the projects, with their sizes and the places that lead to them."""

from __future__ import annotations

from typing import Any

from hipocampo import Memories, Reply, labels, times
from hipocampo.plugins.text.shortening import counted, one_line
from hipocampo.plugins.tools.projects import places
from hipocampo.services.conversations import TARGET

_PLACES_SHOWN = 3


def listing(memories: Memories, limit: int, offset: int) -> Reply:
    projects = list(_projects(memories).values())
    shown = projects[offset : offset + limit]
    next_offset = offset + limit if offset + limit < len(projects) else None
    lines = [_line(each, memories) for each in shown]
    if next_offset:
        lines.append(f"More follow at offset {next_offset}.")
    data = {"projects": shown, "total": len(projects), "next_offset": next_offset}
    return Reply("\n".join(lines) or "There are no projects.", data)


def _projects(memories: Memories) -> dict[str, dict[str, Any]]:
    """Each project by its key, the most recently active first."""
    projects: dict[str, dict[str, Any]] = {}

    def entry(name: str, last: Any = None) -> dict[str, Any]:
        empty = {"memories": 0, "conversations": 0, "last": last, "remotes": [], "folders": []}
        return projects.setdefault(labels.key(name), {"name": name, **empty})

    rows = memories.sql.all(
        """SELECT project, count(*) AS size, count(*) FILTER (WHERE target = %(target)s) AS talk,
                  min(time) AS first, max(least(time, saved_at)) AS last
           FROM hipocampo.memories
           WHERE namespace = %(namespace)s AND status = 'live' AND project IS NOT NULL
           GROUP BY project ORDER BY last DESC, project""",
        target=TARGET,
    )
    for row in rows:
        project = entry(row.project, row.last)
        project["memories"] += row.size - row.talk
        project["conversations"] += row.talk
    # A project goes by the spelling of its oldest memory.
    for row in sorted(rows, key=lambda row: (row.first, row.project), reverse=True):
        entry(row.project)["name"] = row.project
    for place in places.select(memories.sql, "true ORDER BY place"):
        project = entry(place.project)
        if memories.operator:  # The holder of a token learns nothing of the server's folders.
            project["remotes" if place.kind == "remote" else "folders"].append(place.place)
    return projects


def _line(project: dict[str, Any], memories: Memories) -> str:
    facts = [counted(project["memories"], "memory", "memories")]
    if project["conversations"]:
        facts.append(counted(project["conversations"], "exchange"))
    if project["last"]:
        facts.append(f"last on {times.day_of(project['last'], memories.zone)}")
    where = [*project["remotes"], *project["folders"]]
    lines = [f"{project['name']}: {', '.join(facts)}", *where[:_PLACES_SHOWN]]
    if where[_PLACES_SHOWN:]:
        lines.append(f"and {len(where) - _PLACES_SHOWN} more")
    return "\n  ".join(map(one_line, lines))
