"""Lists the folders that a namespace has synced with, and forgets one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from hipocampo import Memories, NotFound, Reply, Writer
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
    for row in rows:
        Ledger.of_row(memories.sql, row).forget()
    text = f"Forgot {path}. Its files stay, and an erase no longer reaches them."
    return Reply(text, {"folder": str(path)})


def reach_of_erase(memories: Memories, keys: Sequence[int]) -> Iterator[str]:
    """Who else would lose these memories. Someone who only tidies one machine must hear of it."""
    for row in known_folders(memories.sql):
        if held := Ledger.of_row(memories.sql, row).count_held(keys):
            losers = f"the team of {row.project!r}" if row.project else "your other machines"
            warning = f"This also takes {counted(held, 'memory', 'memories')} from {losers}."
            advice = f" To spare them, first run `hipocampo sync {row.path} --forget`."
            yield warning + advice * memories.operator


def warn_of_copies(writer: Writer) -> None:
    if known_folders(writer.sql):
        writer.notices.append(
            "Its sync folders and other machines still hold the text. Delete the folders, and "
            f"erase the namespace on each machine. {OLD_VERSIONS}"
        )
