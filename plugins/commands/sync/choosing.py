"""Checks the folder that the user named. A slip must never send memories to the wrong readers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hipocampo import InvalidInput, Sql, fields, labels
from hipocampo.plugins.commands.sync import folder
from hipocampo.plugins.commands.sync.folders import command_for
from hipocampo.plugins.commands.sync.ledger import known_folders, other_user
from hipocampo.plugins.commands.sync.scope import Scope

_MACHINES_FILES = f"{'[0-9a-f]' * 12}/*.jsonl"
_NEW = "This folder is new: no other machine has written to it."
_MISSING = "The folder was missing, and has been made again. If it has moved, name its new place."
_NEW_AND_PRIVATE = f"{_NEW} It gets every project's notes. For a team, use --project instead."


def checked(sql: Sql, path: Path, scope: Scope, notices: list[str]) -> Scope:
    """The scope of this sync. A folder serves either one person, or one project's team."""
    _check_path(path)
    known = [row.project for row in known_folders(sql) if row.path == str(path)]
    if None in known and scope.project:
        raise InvalidInput(
            f"{path} has had every project's notes, from a sync without --project. Before a team "
            f"sees it, delete those files and run `{command_for(str(path))} --forget`."
        )
    if known and not path.exists():
        notices.append(_MISSING)
    if any(scope.has_project(each) if scope.project else each is None for each in known):
        return scope
    # A name that was once mistyped has no memories.
    used = [each for each in known if labels.project_spellings(sql, each)]
    if not scope.project and len(remembered := used or known) == 1:
        return replace(scope, project=remembered[0])
    written = _projects_of(files := folder.listing(path) if path.exists() else [])
    if scope.project:
        _check_for_team(path, scope, written or used)
    elif project := next(filter(None, [*written, *known]), None):
        raise teams_folder(path, project)
    elif not written and (shared := next(_shared_with(sql, path), None)):
        raise InvalidInput(
            f"{path} would get every project's notes, but the team of {shared} can read it. "
            "Name that folder with its --project, or choose one elsewhere."
        )
    if not written and all(folder.heading(each).state != "unfinished" for each in files):
        notices.append(_NEW if scope.project else _NEW_AND_PRIVATE)
    return scope


def check_namespace(sql: Sql, path: Path) -> None:
    """Two namespaces that shared a folder would get each other's memories, past any undo."""
    if other := other_user(sql, path := path.expanduser().resolve()):
        raise InvalidInput(
            f"The namespace {other!r} syncs through {path}, and would be mixed with "
            f"{sql.namespace!r}. Each namespace needs a folder of its own."
        )


def check_still_the_teams(path: Path, scope: Scope) -> None:
    """Another project may have taken the folder while this one had written nothing to it."""
    _check_for_team(path, scope, _projects_of(folder.listing(path)))


def teams_folder(path: Path, project: str) -> InvalidInput:
    return InvalidInput(
        f"{path} is a team's folder, for the project {project[:80]!r}. Pass that name as "
        "--project, or choose another folder for all your memories."
    )


def _check_path(path: Path) -> None:
    if fields.storable(str(path)) != str(path):
        raise InvalidInput(f"The path {str(path)!a} is not UTF-8. Rename the folder.")
    if path.exists() and not path.is_dir():
        raise InvalidInput(f"{path} is a file. Name a folder.")
    if not path.parent.is_dir():
        raise InvalidInput(
            f"There is no folder {path.parent}. Check the path, and that its drive is mounted."
        )


def _check_for_team(path: Path, scope: Scope, projects: list[str | None]) -> None:
    if not projects or any(map(scope.has_project, projects)):
        return
    if other := next(filter(None, projects), None):
        raise InvalidInput(
            f"{path} is the folder of the project {other[:80]!r}, not of {scope.project!r}. "
            "Each project needs a folder of its own, and a renamed one needs a new folder."
        )
    raise InvalidInput(
        f"{path} holds notes of every project, from a sync without --project. "
        "A team needs a folder of its own."
    )


def _projects_of(files: Iterable[Path]) -> list[str | None]:
    """The project that each sync file is for, or None if it is for all of them."""
    headings = (folder.heading(each) for each in files if folder.stamp(each))
    return [each.project for each in headings if each.project or each.state == "whole"]


def _shared_with(sql: Sql, path: Path) -> Iterator[Path]:
    """The teams' folders that hold this path, or that are in the same git repository."""
    root = _repository(path)
    for shared in (Path(row.path) for row in known_folders(sql) if row.project):
        if path.is_relative_to(shared) or (root and root == _repository(shared)):
            yield shared
    for shared in [path.parent, *([root, *root.iterdir()] if root else [])]:
        with suppress(OSError):
            if _repository(shared) == root and any(_projects_of(shared.glob(_MACHINES_FILES))):
                yield shared


def _repository(path: Path) -> Path | None:
    """A repository of the whole home folder holds its dotfiles, and is not shared as a whole."""
    root = next((each for each in (path, *path.parents) if (each / ".git").exists()), None)
    return None if root == Path.home() else root
