"""The project that a folder belongs to, for plugins that capture, import or brief."""

from __future__ import annotations

from typing import Protocol

from hipocampo import Memories, Service


class ProjectNamer(Protocol):
    def of_folder(
        self, memories: Memories, folder: str, remote: str = "", remember: bool = True
    ) -> str:
        """The project's name, which is the same in every worktree and clone of a repository.

        `remote` serves a folder that no longer exists. Without `remember`, nothing is written.
        """


PROJECTS = Service[ProjectNamer]("projects")
