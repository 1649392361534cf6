"""Paths in one form, and the folders that are too general to be one project."""

# `os.path` answers for any path, where `pathlib` raises on one that is forbidden or too long.
# ruff: noqa: PTH111, PTH117
from __future__ import annotations

import os
import posixpath
import re

from hipocampo import fields

_DRIVE = re.compile(r"[A-Za-z]:(?:/|$)")
# A transcript may come from another machine or account, so any user's home counts.
_HOME = re.compile(r"(?:[A-Za-z]:|/mnt/[a-z])?(?:/|/root|/(?:home|Users)(?:/[^/]+)?)?")
_COLLECTIONS = frozenset(
    """clients code desktop dev developer development documents downloads git github mnt opt
    projects repos repositories sites src srv temp tmp var work workspace workspaces www
    clientes código descargas documentos escritorio proyectos trabajo""".split()  # noqa: SIM905
)


def clean(path: str) -> str:
    """A path with forward slashes, and without `..` or a closing slash."""
    path = fields.storable(path)
    if re.match(r"[A-Za-z]:\\|\\\\", path):
        path = path.replace("\\", "/")
    return re.sub("^//", "/", posixpath.normpath(path)) if path else ""


def is_absolute(path: str) -> bool:
    return path.startswith("/") or bool(_DRIVE.match(path))


def real(path: str) -> str:
    """A path without symbolic links. One from another kind of system stays as it is."""
    return clean(os.path.realpath(path)) if os.path.isabs(path) else path


def upwards(folder: str) -> list[str]:
    """A folder and its parents, as far as the home folder or the root, which are left out."""
    home, found = real(clean(os.path.expanduser("~"))), []
    while not (f"{home}/".startswith(f"{folder}/") or _HOME.fullmatch(folder)):
        found.append(folder)
        folder = folder.rpartition("/")[0]
    return found


def is_collection(folder: str) -> bool:
    """Whether a folder's name says that it holds unrelated things, as ~/code and /tmp do."""
    return folder.rpartition("/")[2].lower() in _COLLECTIONS
