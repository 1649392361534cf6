"""The tools that list sessions, and the exchanges of one session, a page at a time."""

from __future__ import annotations

from datetime import datetime
from typing import Annotated, Any

from pydantic import Field

from hipocampo import InvalidInput, Memories, Reply, fields, labels, times, tool
from hipocampo.plugins.targets.conversations import sightings
from hipocampo.plugins.text.shortening import counted, shorten
from hipocampo.services.conversations import ANSWER, TARGET

_OPENING = 200  # characters
_LIVE = f"namespace = %(namespace)s AND target = '{TARGET}' AND status = 'live'"

Limit = Annotated[int, Field(ge=1, le=200)]
Cursor = Annotated[fields.Label, Field(description="The value of `next` on the page before")]


@tool(command="capture sessions", for_agents=False, read_only=True)
def list_sessions(
    memories: Memories,
    project: fields.Label = "",
    client: fields.Label = "",
    limit: Limit = 50,
    cursor: Cursor = "",
) -> Reply:
    """List the captured sessions, the most recently active first."""
    chosen = f"""{_LIVE} AND session_id IS NOT NULL
        AND {labels.same("project", "project") if project else "true"}
        AND {"source = %(client)s" if client else "true"}"""
    # A session is listed at its last exchange, so that a page reads only its own sessions.
    rows = memories.sql.all(
        f"""SELECT page.*, totals.*,
                   (SELECT left(prompt, {2 * _OPENING}) FROM hipocampo.conversations
                    WHERE namespace = %(namespace)s AND key = totals.first_key) AS opening
            FROM (SELECT session_id, source, project, time, key FROM hipocampo.memories m
                  WHERE {chosen} AND {"(time, key) < (%(time)s, %(key)s)" if cursor else "true"}
                    AND key = (SELECT key FROM hipocampo.memories
                               WHERE {chosen} AND session_id = m.session_id
                               ORDER BY time DESC, key DESC LIMIT 1)
                  ORDER BY time DESC, key DESC LIMIT %(limit)s) page,
                 LATERAL (SELECT count(*) AS size, min(time) AS first,
                                 (array_agg(key ORDER BY time, key))[1] AS first_key
                          FROM hipocampo.memories
                          WHERE {_LIVE} AND session_id = page.session_id) totals
            ORDER BY page.time DESC, page.key DESC""",
        project=project,
        client=client,
        limit=limit + 1,
        **_position(cursor),
    )
    sessions = [
        {
            "session": row.session_id,
            "client": row.source,
            "project": row.project,
            "first": row.first,
            "last": row.time,
            "count": row.size,
            "opening": shorten(row.opening or "", _OPENING),
        }
        for row in rows[:limit]
    ]
    clients = memories.sql.column(
        f"SELECT DISTINCT source FROM hipocampo.memories WHERE {_LIVE} AND source <> '' ORDER BY 1"
    )
    lines = [_session_line(memories, each) for each in sessions] or ["No session is stored."]
    return _page(lines, {"sessions": sessions, "clients": clients}, rows, limit)


@tool(for_agents=False, read_only=True)
def list_exchanges(
    memories: Memories, session: fields.Label, limit: Limit = 50, cursor: Cursor = ""
) -> Reply:
    """List a session's exchanges, oldest first, with those that it shares with a fork."""
    condition = f"""{_LIVE} AND key = ANY(%(keys)s)
        AND {"(time, key) > (%(time)s, %(key)s)" if cursor else "true"}
        ORDER BY time, key LIMIT %(limit)s"""
    params = {"keys": sightings.keys_of_session(memories.sql, session), **_position(cursor)}
    found = memories.read(lambda catalogue: catalogue.where(condition, limit=limit + 1, **params))
    exchanges = [
        {
            "id": each.id,
            "version": each.version,
            "content": each.content,
            "answer": each.attachments.get(ANSWER, ""),
            "happened_at": each.time,
            "project": each.project,
            "client": each.source,
        }
        for each in found[:limit]
    ]
    lines = [f"id={each.id} {shorten(each.content, _OPENING)}" for each in found[:limit]]
    return _page(lines or ["It has no exchanges."], {"exchanges": exchanges}, found, limit)


def _session_line(memories: Memories, session: dict[str, Any]) -> str:
    parts = (
        times.show(session["last"], memories.zone),
        session["session"],
        session["client"],
        session["project"],
        counted(session["count"], "exchange"),
        shorten(session["opening"], 60),
    )
    return "  ".join(filter(None, parts))


def _page(lines: list[str], data: dict[str, Any], rows: list[Any], limit: int) -> Reply:
    """`rows` has one more than the page if another page follows."""
    following = None
    if len(rows) > limit:
        following = f"{rows[limit - 1].time.isoformat()}/{rows[limit - 1].key}"
        lines = [*lines, f"More with the cursor {following}"]
    return Reply("\n".join(lines), data | {"next": following})


def _position(cursor: str) -> dict[str, Any]:
    if not cursor:
        return {}
    time, _, key = cursor.partition("/")
    try:
        return {"time": datetime.fromisoformat(time), "key": int(key)}
    except ValueError:
        raise InvalidInput("cursor: pass the value of `next` from the page before.") from None
