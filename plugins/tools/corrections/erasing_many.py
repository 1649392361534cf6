"""The tools that erase a whole session or a whole project."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from hipocampo import (
    BulkErasure,
    InvalidInput,
    Memories,
    Operation,
    Reply,
    fields,
    labels,
    tool,
)
from hipocampo.plugins.text.shortening import counted
from hipocampo.plugins.tools.corrections.previews import DERIVED, summary, warnings
from hipocampo.services.conversations import CONVERSATIONS, TARGET

_SHOWN = 10
_MOST_NAMED = 200
_UNKNOWN = "Nothing of this session is stored. `hipocampo capture sessions` lists the ids."
_KEYS = "SELECT key FROM hipocampo.memories WHERE namespace = %(namespace)s"


@tool(for_agents=False, read_only=True)
def preview_erasure_of(
    memories: Memories, session: fields.Label = "", project: fields.Label = ""
) -> Reply:
    """Show all that erasing a session or a project would remove, and what would stay."""
    _check_choice(session, project)
    erasure = _plan(memories, session, project)
    notes = memories.sql.column(
        f"{_KEYS} AND key = ANY(%(keys)s) AND target <> '{TARGET}' ORDER BY key", keys=erasure.going
    )
    count, exchanges = len(erasure.going), len(erasure.going) - len(notes)
    # The notes come first, since the user is less likely to expect them.
    going = list(dict.fromkeys([*notes, *erasure.going]))
    groups = {
        "going": (
            f"{counted(exchanges, 'exchange')} and {counted(len(notes), 'note')} will be erased, "
            "with every earlier version:",
            going,
            _SHOWN,
        ),
        "superseded": (
            "They superseded these, which may hold the same text:",
            erasure.superseded,
            _MOST_NAMED,
        ),
        "derived": (DERIVED, erasure.derived, _MOST_NAMED),
    }
    lines = [] if count else [_nothing_stored(memories, project)]
    data: dict[str, Any] = {"count": count, "conversations": exchanges, "notes": len(notes)}
    for name, (heading, keys, most) in groups.items():
        found = memories.catalogue.by_keys(keys[:most])
        data[name] = [summary(found[key], memories.zone) for key in keys[:most] if key in found]
        if keys:
            lines += [heading, *(f"  id={each['id']} {each['label']}" for each in data[name])]
            lines += [f"  and {len(keys) - most:,} more"] * (len(keys) > most)
    data["warnings"] = warnings(memories, erasure.going)
    return Reply("\n".join(lines + data["warnings"]), data | {"digest": erasure.digest})


@tool(for_agents=False, destructive=True)
def erase_memories_of(
    memories: Memories,
    session: fields.Label = "",
    project: fields.Label = "",
    superseded: bool = False,
    digest: fields.Label = "",
) -> Reply:
    """Remove the memories of a session or a project for good. This cannot be undone."""
    _check_choice(session, project)
    what = "session" if session else "project"
    erasure = _plan(memories, session, project) if digest else None
    if erasure and digest != erasure.digest:
        raise InvalidInput(f"The {what} has changed since it was shown. Look at it again.")
    operation, notices = Operation("erase", f"a {what}"), list[str]()
    # This comes first, so that no hook adds to a session while it is being erased.
    if store := memories.kernel.registry.service(CONVERSATIONS):
        memories.write(lambda w: store.forget(w, session or None, project or None), operation)
        if session:
            notices.append("Nothing more of this session will be captured.")
        else:
            notices.append("Nothing that was said in it until now will be captured or imported.")
    erasure = erasure or _plan(memories, session, project)
    left = {
        "superseded": _ids(memories, [] if superseded else erasure.superseded),
        "derived": _ids(memories, erasure.derived),
    }
    notices += erasure.carry_out(memories, operation, superseded)
    for ids, sentence in [
        (left["superseded"], "What they superseded is still stored, and may hold the same text"),
        (left["derived"], "Notes were drawn from them, and are still stored"),
    ]:
        if ids:
            more = f" and {len(ids) - _MOST_NAMED:,} more" * (len(ids) > _MOST_NAMED)
            notices.append(f"{sentence}: {', '.join(ids[:_MOST_NAMED])}{more}.")
    count = len(erasure.going) + len(erasure.superseded) * superseded
    text = f"Erased {counted(count, 'memory', 'memories')} of the {what}."
    text = text if count else _nothing_stored(memories, project)
    return Reply(text, {"erased": count, **left}, notices)


def _nothing_stored(memories: Memories, project: str) -> str:
    """It can still be erased, since its conversations may be waiting in transcripts."""
    return " ".join(labels.unknown(memories.sql, "project", [project])) if project else _UNKNOWN


def _check_choice(session: str, project: str) -> None:
    if bool(session) == bool(project):
        raise InvalidInput("Name either a session or a project.")


def _plan(memories: Memories, session: str, project: str) -> BulkErasure:
    sql, store = memories.sql, memories.kernel.registry.service(CONVERSATIONS)
    if session:
        keys = sql.column(f"{_KEYS} AND session_id = %(session)s", session=session)
        keys += store.keys_of_session(sql, session) if store else []
    else:
        keys = sql.column(f"{_KEYS} AND {labels.same('project', 'name')}", name=project)
    return memories.read(lambda catalogue: BulkErasure.plan(catalogue, keys))


def _ids(memories: Memories, keys: Sequence[int]) -> list[str]:
    return memories.sql.column(
        """SELECT id FROM hipocampo.memories
           WHERE namespace = %(namespace)s AND key = ANY(%(keys)s) ORDER BY key""",
        keys=list(keys),
    )
