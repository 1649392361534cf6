"""The project that a folder belongs to, for plugins that capture, import or brief."""

from __future__ import annotations

from typing import Protocol

from hipocampo import Memories, Service, Sql

HOME_PROJECT = "home-folder"
"""The project of sessions in the home folder or the root, which may be about anything."""


class ProjectNamer(Protocol):
    def of_folder(
        self, memories: Memories, folder: str, remote: str = "", remember: bool = True
    ) -> str:
        """The project's name, which is the same in every worktree and clone of a repository.

        `remote` serves a folder that no longer exists. Without `remember`, nothing is written.
        The name is empty only if neither a folder nor a remote is given.
        """

    def current(self, memories: Memories, name: str) -> str:
        """The name that a project goes by today, after any renames and merges."""

    def signs_of_project(self, sql: Sql, name: str) -> set[str]:
        """Strings by which the project's folders can be recognised after it has been erased."""

    def signs_of_folder(self, memories: Memories, folder: str, remote: str = "") -> set[str]:
        """Strings of which one is among the signs of a project that this folder belonged to."""


PROJECTS = Service[ProjectNamer]("projects")
