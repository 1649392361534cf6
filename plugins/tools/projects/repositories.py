"""Finds a folder's repository by reading git's files.

Git itself is never run: that would be slow, and a repository's settings can make git run programs.
"""

# `os.path` answers for any path, where `pathlib` raises on one that is forbidden or too long.
# ruff: noqa: PTH113, PTH116, PTH118, PTH123
from __future__ import annotations

import os
import re
from typing import NamedTuple

from hipocampo.plugins.tools.projects import folders, remotes

_MOST_READ = 2**18
_MOST_HOPS = 3
_SECTION = re.compile(r'\s*\[\s*(?:remote(?:\s+"(.*?)"|\.([\w.-]+))|[^\]]*)\s*\]', re.IGNORECASE)
_URL = re.compile(r'\s*url\s*=\s*(?:"([^"]*)"|([^#;]*))', re.IGNORECASE)
_PREFERRED = {"origin": 0, "upstream": 1}


class Repository(NamedTuple):
    top: str
    """The top folder of this worktree."""
    main: str
    """The top folder of the main worktree, or of the local repository that this is a clone of."""
    remotes: list[str]
    """Its remotes in normal form, the one that names it first."""
    stamp: str
    """This stays the same when the repository is moved, and differs for one made in its place."""


def containing(folder: str) -> Repository | None:
    """The repository that holds a folder. One that spans the home folder holds only settings."""
    return next(filter(None, map(at, folders.upwards(folder))), None)


def at(top: str, hops: int = 0) -> Repository | None:
    """The repository whose top folder this is, if any."""
    git = f"{top}/.git"
    if os.path.isfile(git):  # A worktree or a submodule points to its git folder.
        pointer = _read(git)
        if not pointer.startswith("gitdir:"):
            return None
        git = _resolve(top, pointer.removeprefix("gitdir:"))
    elif not (os.path.isfile(f"{git}/HEAD") or os.path.isfile(f"{git}/config")):
        return None
    main = top
    if shared := _read(f"{git}/commondir"):
        git = _resolve(git, shared)
        parent, _, name = git.rpartition("/")
        main = parent if name.startswith(".") else git
    elif "/.git/worktrees/" in git:  # The main worktree is gone, or has pruned this one.
        main = git.partition("/.git/worktrees/")[0]
        git = f"{main}/.git"
    addresses = _addresses(_read(f"{git}/config"))
    found = [remote for address in addresses if (remote := remotes.normalise(address))]
    if addresses and not found and hops < _MOST_HOPS and (path := remotes.local_path(addresses[0])):
        path = _resolve(main, path).removesuffix("/.git")
        if origin := at(path, hops + 1):
            return origin._replace(top=top)
        found = [path]  # A bare repository on this machine.
    return Repository(top, main, found, _stamp(git))


def _resolve(base: str, path: str) -> str:
    return folders.real(os.path.join(base, folders.clean(path.strip())))


def _read(path: str) -> str:
    """The start of an ordinary file. Anything else, such as a pipe, could block for ever."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(_MOST_READ)
    except OSError:
        return ""


def _addresses(config: str) -> list[str]:
    """The address of each remote in a git configuration, with that of `origin` first."""
    found: dict[str, str] = {}
    remote = None
    for line in config.splitlines():
        if section := _SECTION.match(line):
            remote = section[1] or section[2]
        if remote and (url := _URL.match(line, section.end() if section else 0)):
            found.setdefault(remote, (url[1] or url[2] or "").strip())
    return [found[name] for name in sorted(found, key=lambda name: _PREFERRED.get(name, 2))]


def _stamp(git: str) -> str:
    # Git writes this file once, when it creates the repository.
    try:
        status = os.stat(f"{git}/description")
    except OSError:
        return ""
    return f"{status.st_ino}:{status.st_mtime_ns}"
