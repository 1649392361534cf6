"""The paths under which a folder is known: as given, through links, and in other worktrees."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path


def enclosing(folder: str) -> set[bytes]:
    """The hashes of a folder and of every folder that holds it, by any of its paths."""
    paths = spellings(folder)
    paths |= {twin for path in paths if (twin := _in_main_worktree(path))}
    return {path_hash(each) for path in paths for each in (path, *path.parents)}


def with_worktrees(folder: str) -> set[Path]:
    """A folder's paths, and its linked worktrees, which stay excluded once they are removed."""
    paths = spellings(folder)
    records = [each for path in paths for each in path.glob(".git/worktrees/*/gitdir")]
    return paths | {
        _resolved(each.parent, named).parent for each in records if (named := _line(each))
    }


def spellings(folder: str) -> set[Path]:
    absolute = Path(folder.replace("\0", "")).absolute()
    return {Path(os.path.normpath(absolute)), Path(os.path.realpath(absolute))}


def path_hash(path: Path) -> bytes:
    return hashlib.sha256(os.path.normcase(path).encode(errors="replace")).digest()


def _in_main_worktree(path: Path) -> Path | None:
    """The same place in the main worktree, for a path inside a linked one."""
    for root in (path, *path.parents):
        if (pointer := _line(root / ".git")).startswith("gitdir: "):
            own = _resolved(root, pointer.removeprefix("gitdir: "))
            if shared := _line(own / "commondir"):
                common = _resolved(own, shared)
                main = common.parent if common.name == ".git" else common
                return main / path.relative_to(root)
    return None


def _resolved(base: Path, named: str) -> Path:
    return Path(os.path.realpath(base / named))


def _line(path: Path) -> str:
    """The first line of a small file, or an empty string if there is no such file."""
    try:
        if not path.is_file():
            return ""
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.readline(4096).replace("\0", "").strip()
    except (OSError, ValueError):
        return ""
