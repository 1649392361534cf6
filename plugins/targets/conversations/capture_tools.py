"""The tools with which the user controls capture: pauses, excluded folders and the retention."""

from __future__ import annotations

import os
import shlex
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from hipocampo import InvalidInput, Memories, Operation, Reply, Writer, fields, times, tool
from hipocampo.plugins.targets.conversations import controls, folders, retention
from hipocampo.plugins.targets.conversations.controls import Controls
from hipocampo.plugins.text.shortening import counted
from hipocampo.services.conversations import TARGET

_HERE = "namespace = %(namespace)s"
_LONGEST_PATH = 4096
_MOST_NAMED = 10

Folder = Annotated[fields.FilledText, Field(max_length=_LONGEST_PATH)]
Days = Annotated[
    int,
    Field(ge=0, le=36_500),
    BeforeValidator(lambda value: 0 if str(value).lower() in ("none", "off") else str(value)),
]


@tool(command="capture status", for_agents=False, read_only=True)
def capture_status(memories: Memories) -> Reply:
    """Show whether capture is paused, the excluded folders and the retention."""
    state, excluded = Controls.read(memories.sql), _excluded(memories)
    exchanges = memories.sql.value(
        f"""SELECT count(*) FROM hipocampo.memories
            WHERE {_HERE} AND target = '{TARGET}' AND status = 'live'"""
    )
    since, days = state.paused_since, state.retention_days
    lines = [
        f"Capture has been paused since {times.show(since, memories.zone)}."
        if since
        else "Capture is not paused. It runs in the clients connected with --auto.",
        f"Stored: {counted(exchanges, 'exchange')}.",
        f"Retention: {counted(days, 'day') if days else 'none'}.",
        "Excluded folders:" if excluded else "No folder is excluded.",
        *(f"  {each}" for each in excluded),
    ]
    data = {"paused_since": since, "excluded": excluded, "retention_days": days}
    return Reply("\n".join(lines), data | {"exchanges": exchanges})


@tool(command="capture pause", for_agents=False, idempotent=True)
def pause_capture(memories: Memories) -> Reply:
    """Stop capturing. What is said until you resume is never captured, nor imported later."""

    def pause(writer: Writer) -> datetime:
        since = Controls.read(writer.sql).paused_since or writer.now
        controls.change(writer.sql, "paused_since", since)
        return since

    since = memories.write(pause, Operation("control"))
    text = "Capture is paused in every client. `hipocampo capture resume` ends the pause."
    return Reply(text, {"paused_since": since})


@tool(command="capture resume", for_agents=False, idempotent=True)
def resume_capture(memories: Memories) -> Reply:
    """End a pause."""

    def resume(writer: Writer) -> datetime | None:
        if since := Controls.read(writer.sql).paused_since:
            controls.end_pause(writer.sql, since, datetime.now(UTC))
        return since

    text = "Capture was not paused."
    if since := memories.write(resume, Operation("control")):
        text = f"Capture goes on. What was said since {times.show(since, memories.zone)} stays out."
    return Reply(text, {"paused_since": None})


@tool(command="capture exclude", for_agents=False, idempotent=True)
def exclude_folder(memories: Memories, folder: Folder) -> Reply:
    """Never capture or import what is said in FOLDER, its subfolders and its worktrees."""
    path = _absolute(folder)
    shown = _shown(memories, path)
    hashes = {folders.path_hash(each) for each in folders.with_worktrees(path)}
    rows = [{"path": each, "folder": shown} for each in hashes]
    memories.write(
        lambda writer: writer.sql.insert(
            "hipocampo.capture_exclusions", rows, "ON CONFLICT DO NOTHING"
        ),
        Operation("control"),
    )
    stored = _stored_under(memories, hashes)
    lines = [f"{shown} is excluded, with its subfolders and worktrees."]
    if memories.operator and not os.path.isdir(path):  # noqa: PTH112 - It never raises.
        lines.append("There is no such folder now, so check the spelling.")
    if stored:
        lines.append("What was said there is still stored. These erase a project, with its notes:")
        lines += [
            f"  hipocampo erase --project {shlex.quote(name)}  # {counted(count, 'exchange')} there"
            for name, count in list(stored.items())[:_MOST_NAMED]
        ]
        lines += [f"  and {len(stored) - _MOST_NAMED:,} more"] * (len(stored) > _MOST_NAMED)
    else:
        lines.append("No stored exchange is known to come from there.")
    lines.append("`hipocampo erase --session ID` erases one session.")
    return Reply("\n".join(lines), {"excluded": _excluded(memories), "stored": stored})


@tool(command="capture include", for_agents=False, idempotent=True)
def include_folder(memories: Memories, folder: Folder) -> Reply:
    """Capture in FOLDER again. An import can then also bring in its history."""
    path = _absolute(folder)
    shown = _shown(memories, path)

    def include(writer: Writer) -> None:
        removed = writer.sql.run(
            f"""DELETE FROM hipocampo.capture_exclusions WHERE {_HERE} AND folder IN (
                    SELECT folder FROM hipocampo.capture_exclusions
                    WHERE {_HERE} AND (folder = %(shown)s OR path = %(real)s))""",
            shown=shown,
            real=folders.path_hash(Path(os.path.realpath(path))),
        )
        covering = writer.sql.value(
            f"""SELECT folder FROM hipocampo.capture_exclusions
                WHERE {_HERE} AND path = ANY(%(paths)s)""",
            paths=list(folders.enclosing(path)),
        )
        if covering and not removed:
            raise InvalidInput(f"{shown} is excluded as part of {covering}. Include that instead.")
        if covering:
            writer.notices.append(f"It is still excluded as part of {covering}.")
        elif not removed:
            writer.notices.append("It was not on that list before either.")

    notices: list[str] = []
    memories.write(include, Operation("control"), notices)
    text = f"{shown} is off the list of excluded folders."
    return Reply(text, {"excluded": _excluded(memories)}, notices)


@tool(command="capture retention", for_agents=False, destructive=True, idempotent=True)
def set_retention(memories: Memories, days: Days) -> Reply:
    """Have maintenance erase conversations after DAYS days. With 0 or none, they are kept."""
    memories.write(
        lambda writer: controls.change(writer.sql, "retention_days", days or None),
        Operation("control"),
    )
    due = len(retention.expired(memories.sql, Controls.read(memories.sql).oldest))
    text = "Conversations are kept until you erase them."
    if days:
        text = f"Conversations are kept for {counted(days, 'day')}. Notes are not affected."
    if due:
        text += f" The next maintenance erases {counted(due, 'older exchange')} for good."
    return Reply(text, {"retention_days": days or None, "due": due})


TOOLS = [
    *(capture_status, pause_capture, resume_capture),
    *(exclude_folder, include_folder, set_retention),
]


def _absolute(folder: str) -> str:
    return os.path.abspath(os.path.expanduser(folder))  # noqa: PTH100, PTH111 - Links must stay.


def _shown(memories: Memories, path: str) -> str:
    from hipocampo.plugins.targets.conversations.drafting import masked  # It compiles patterns.

    return masked(memories, path)


def _excluded(memories: Memories) -> list[str]:
    return memories.sql.column(
        f"SELECT DISTINCT folder FROM hipocampo.capture_exclusions WHERE {_HERE} ORDER BY folder"
    )


def _stored_under(memories: Memories, hashes: set[bytes]) -> dict[str, int]:
    """How many exchanges of each project were said in the folders with these hashes."""
    is_inside = cache(lambda folder: not hashes.isdisjoint(folders.enclosing(folder)))
    stored: dict[str, int] = {}
    for project, folder, count in memories.sql.all(
        f"""SELECT project, metadata ->> 'folder' AS folder, count(*) FROM hipocampo.memories
            WHERE {_HERE} AND target = '{TARGET}' AND project IS NOT NULL
            GROUP BY 1, 2 ORDER BY 3 DESC, 1"""
    ):
        if folder and is_inside(folder):
            stored[project] = stored.get(project, 0) + count
    return stored
