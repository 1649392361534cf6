"""Lists the folders that a namespace has synced with, and forgets one."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from hipocampo import Memories, NotFound, Reply, Writer
from hipocampo.plugins.commands.sync import sparing
from hipocampo.plugins.commands.sync.erasing import OLD_VERSIONS
from hipocampo.plugins.commands.sync.ledger import Ledger, known_folders
from hipocampo.plugins.commands.sync.scope import Scope
from hipocampo.plugins.text.shortening import counted


def listing(memories: Memories) -> Reply:
    rows, lines = known_folders(memories.sql), []
    for row in rows:
        at = row.synced_at and f"synced {row.synced_at.astimezone(memories.zone):%Y-%m-%d %H:%M}"
        details = [
            f"project {row.project}" if row.project else "all projects",
            " and ".join(row.kinds),
            at or "never synced",
            row.automatic and f"a server syncs {' and '.join(row.automatic)}",
            row.failure,
        ]
        lines.append(f"{row.path}: {', '.join(filter(None, details))}")
    shown = ("path", "project", "kinds", "automatic", "synced_at", "failure")
    return Reply(
        "\n".join(lines) or "No folder yet. Start with `hipocampo sync FOLDER`.",
        {"folders": [{name: getattr(row, name) for name in shown} for row in rows]},
    )


def forget(memories: Memories, path: Path, project: str | None) -> Reply:
    path, chosen = path.expanduser().resolve(), Scope.of(project)
    rows = known_folders(memories.sql)
    if not (rows := [e for e in rows if e.path == str(path) and chosen.has_project(e.project)]):
        raise NotFound(f"No sync has used {path}. `hipocampo sync` lists the folders.")
    sparing.note_leaving(memories.sql)
    for row in rows:
        Ledger.of_row(memories.sql, row).forget()
    text = f"Forgot {path}. Its files stay, and an erase no longer reaches them."
    if any(each.path == str(path) for each in known_folders(memories.sql)):
        text = f"Forgot {path} for {project!r}. It is still in use under another project's name."
    return Reply(text, {"folder": str(path)})


def reach_of_erase(memories: Memories, keys: Sequence[int]) -> Iterator[str]:
    """Who else would lose these memories. Someone who only tidies one machine must hear of it."""
    for row in known_folders(memories.sql):
        ledger, said = Ledger.of_row(memories.sql, row), []
        losers = f"the team of {row.project!r}" if row.project else "your other machines"
        if held := ledger.held_among(keys):
            said.append(
                f"This also takes {counted(len(held), 'memory', 'memories')} from {losers}."
            )
        if _has_imported(ledger, set(keys).difference(held)):
            said.append(f"If {losers} imported the same records, those copies go too.")
        if said and memories.operator:
            said.append(f"To spare them, first run `{command_for(row.path)} --forget`.")
        if said:
            yield " ".join(said)


def command_for(path: str) -> str:
    return f"hipocampo sync {shlex.quote(path)}"


def _has_imported(ledger: Ledger, keys: set[int]) -> bool:
    """An imported record has one name everywhere, even before it has travelled."""
    found = ledger.sql.value(
        f"""SELECT true FROM hipocampo.memories
            WHERE namespace = %(namespace)s AND key = ANY(%(keys)s) AND metadata ? 'resource_id'
              AND {ledger.scope.condition} LIMIT 1""",
        keys=list(keys),
        kinds=list(ledger.scope.kinds),
        project=ledger.scope.project,
    )
    return bool(found)


def warn_of_copies(writer: Writer) -> None:
    if known_folders(writer.sql):
        writer.notices.append(
            "Its sync folders and other machines still hold the text. Delete the folders, and "
            f"erase the namespace on each machine. {OLD_VERSIONS}"
        )
