"""Renames and merges projects: their memories, and the folders that lead to them."""

from __future__ import annotations

from functools import partial
from typing import Any

from hipocampo import (
    InvalidInput,
    Memories,
    Memory,
    NotFound,
    Operation,
    Reply,
    Sql,
    Writer,
    labels,
)
from hipocampo.plugins.text.shortening import counted
from hipocampo.plugins.tools.projects import places

OWNER = "projects"
_BATCH = 500
_NAMED = labels.same("project", "name")


def move(memories: Memories, source: str, target: str, merge: bool) -> Reply:
    """Folders follow the new name at once. Memories follow in batches, so that saves can go on."""
    if not labels.key(target):
        raise InvalidInput("The new name is empty.")
    operation = Operation("merge projects" if merge else "rename project")
    begin = partial(_begin, source=source, target=target, merge=merge)
    source, target = memories.write(begin, operation)
    moved = 0
    while keys := _keys(memories.sql, source, target):
        for start in range(0, len(keys), _BATCH):
            memories.progress("Moving memories", start, len(keys))
            batch = keys[start : start + _BATCH]
            moved += memories.write(partial(_relabel, batch, source, target), operation)
    done = f"Merged {source!r} into" if merge else f"Renamed {source!r} to"
    return Reply(
        f"{done} {target!r}, with {counted(moved, 'memory', 'memories')} "
        f"(operation={operation.id}).",
        {"project": target, "former": source, "moved": moved, "operation": operation.id},
    )


def _begin(writer: Writer, source: str, target: str, merge: bool) -> tuple[str, str]:
    sql = writer.sql
    places.lock(sql)
    source, same = _require(sql, source), labels.key(source) == labels.key(target)
    if merge and same:
        raise InvalidInput("A project cannot be merged into itself.")
    if merge:
        target = _require(sql, target)
    elif source == target and not _keys(sql, source, target):
        raise InvalidInput(f"The project is already called {target!r}.")
    elif not same and _stored_name(sql, target):
        raise InvalidInput(f"There is already a project {target!r}. Merge the two instead.")
    number = writer.open_operation()
    sql.run(
        """INSERT INTO hipocampo.project_moves VALUES (%(namespace)s, %(number)s, %(source)s,
               %(target)s, %(merged)s, %(places)s::text[], %(last_key)s)""",
        number=number,
        source=source,
        target=target,
        merged=merge,
        places=_redirect(sql, source, target),
        last_key=writer.counters.last_key,
    )
    writer.record(OWNER, {"move": number})
    return source, target


def _stored_name(sql: Sql, name: str) -> str | None:
    """The spelling of a project that has any memory, of any status, or any place."""
    known = labels.project_spellings(sql, name)
    known += [each.project for each in places.select(sql, _NAMED, name=name)]
    return labels.project_name(sql, name) or next(iter(known), None)


def _require(sql: Sql, name: str) -> str:
    if found := _stored_name(sql, name):
        return found
    raise NotFound(f"There is no project {name!r}. `hipocampo projects` lists them.")


def _redirect(sql: Sql, source: str, target: str, only: list[str] | None = None) -> list[str]:
    """Give a project's places, or `only` some of them, to another. Returns those that changed."""
    return sql.column(
        f"""UPDATE hipocampo.project_places SET project = %(target)s
            WHERE namespace = %(namespace)s AND {_NAMED}
              AND {"true" if only is None else "place = ANY(%(only)s)"} RETURNING place""",
        name=source,
        target=target,
        only=only,
    )


def _keys(sql: Sql, source: str, target: str, after: int = 0) -> list[int]:
    return sql.column(
        f"""SELECT key FROM hipocampo.memories WHERE namespace = %(namespace)s
            AND {_NAMED} AND project <> %(target)s AND key > %(after)s ORDER BY key""",
        name=source,
        target=target,
        after=after,
    )


def _relabel(keys: list[int], source: str, target: str, writer: Writer) -> int:
    found = writer.catalogue.by_keys(keys).values()
    still = [each for each in found if labels.key(each.project or "") == labels.key(source)]
    return len(writer.revise_all([(each, each.replace(project=target)) for each in still]))


def revert(writer: Writer, change: Any) -> None:
    """Reverse a move, or repeat one that was reversed. The journal has moved its memories."""
    sql = writer.sql
    places.lock(sql)
    move = sql.one(
        """UPDATE hipocampo.project_moves SET undone = NOT undone
           WHERE namespace = %(namespace)s AND number = %(move)s RETURNING *""",
        **change,
    )
    if move is None:  # The project was erased.
        return
    _refuse_if_moved_again(sql, move)
    source, target = (move.target, move.source) if move.undone else (move.source, move.target)
    # After a merge, nothing tells which of the two projects a newer memory or place belongs to.
    splitting = move.merged and move.undone
    _redirect(sql, source, target, move.places if splitting else None)
    newer = [] if splitting else _keys(sql, source, target, move.last_key)
    for start in range(0, len(newer), _BATCH):
        _relabel(newer[start : start + _BATCH], source, target, writer)
    writer.record(OWNER, change)


def _refuse_if_moved_again(sql: Sql, move: Any) -> None:
    """Merges into one project can be undone in any order. Other moves of a name cannot."""
    later = sql.value(
        f"""SELECT max(number) FROM hipocampo.project_moves
            WHERE namespace = %(namespace)s AND number > %(number)s AND NOT undone
              AND {labels.any_of("ARRAY[source, target]", "names")}
              AND NOT (merged AND %(merged)s AND {labels.same("target", "target")})""",
        number=move.number,
        names=[move.source, move.target],
        merged=move.merged,
        target=move.target,
    )
    if later:
        raise InvalidInput(
            f"The project was renamed or merged again. Undo operation {later} first."
        )


def forget_if_last(sql: Sql, memory: Memory) -> None:
    """When a project's last memory is erased, its name and its folders go too."""
    if not memory.project or sql.one(
        f"""SELECT 1 FROM hipocampo.memories
            WHERE namespace = %(namespace)s AND {_NAMED} AND key <> %(key)s LIMIT 1""",
        name=memory.project,
        key=memory.key,
    ):
        return
    places.lock(sql)
    sql.run(
        f"DELETE FROM hipocampo.project_places WHERE namespace = %(namespace)s AND {_NAMED}",
        name=memory.project,
    )
    names = [memory.project]
    while names:
        names = sql.column(
            f"""DELETE FROM hipocampo.project_moves WHERE namespace = %(namespace)s
                AND {labels.any_of("ARRAY[CASE WHEN undone THEN source ELSE target END]", "names")}
                RETURNING CASE WHEN undone THEN NULL ELSE source END""",
            names=names,
        )
