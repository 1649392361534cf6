"""Works out which project a briefing is for, and so which memories it may quote."""

from __future__ import annotations

from dataclasses import dataclass
from difflib import get_close_matches

from hipocampo import Memories, Memory, labels
from hipocampo.plugins.text.shortening import shorten
from hipocampo.plugins.tools.preload.projects import by_path
from hipocampo.plugins.tools.preload.wording import flat
from hipocampo.services.conversations import CONVERSATIONS, TARGET
from hipocampo.services.projects import HOME_PROJECT, PROJECTS

_IN_PROJECT = labels.same("project", "project")
_IN_NONE = "hipocampo.label_key(project) IS NULL"


@dataclass(frozen=True)
class Audience:
    project: str | None
    known: bool
    """False for a project that has no memories. It gets the profile and the global rules only."""
    everything: bool
    """True if the caller gave neither a project nor a path."""
    introduction: str

    @property
    def own(self) -> str:
        """The SQL condition for the notes of this work."""
        if self.everything or self.project == HOME_PROJECT:
            return self.applicable
        return _IN_PROJECT if self.known else "false"

    @property
    def applicable(self) -> str:
        """The same, with the memories that have no project."""
        return "true" if self.everything else f"({_IN_PROJECT} OR {_IN_NONE})"

    def covers(self, memory: Memory) -> bool:
        """Whether a memory meets the condition `applicable`."""
        projects = ("", labels.key(self.project or ""))
        return self.everything or labels.key(memory.project or "") in projects

    def may_quote(self, memory: Memory) -> bool:
        """An exchange with no project may be a private chat that was imported."""
        return self.covers(memory) and bool(memory.project or memory.target != TARGET)


def find(memories: Memories, path: str, name: str) -> Audience:
    if not name and not path:
        listed = shorten(flat(", ".join(_stored(memories)[:30])), 160)
        return Audience(None, True, True, f"All projects: {listed}." if listed else "")
    wanted = _by_name(memories, name) if name else _by_path(memories, path)
    if not wanted:
        return Audience(None, False, False, "No project matches that path.")
    stored = labels.project_name(memories.sql, wanted)
    project = stored or wanted
    if project == HOME_PROJECT:
        return Audience(project, True, False, "This folder is no project, so save without one.")
    advice = f'Save its notes with project="{flat(project)}".'
    if stored:
        return Audience(project, True, False, f"Project {flat(project)}. {advice}")
    if name and (close := get_close_matches(name, _stored(memories))):
        advice += f" Similar projects: {shorten(flat(', '.join(close)), 100)}."
    return Audience(project, False, False, f"Project {flat(project)} has no memories yet. {advice}")


def _stored(memories: Memories) -> list[str]:
    return [project.name for project in labels.projects(memories.sql)]


def _by_name(memories: Memories, name: str) -> str:
    namer = memories.kernel.registry.service(PROJECTS)
    return namer.current(memories, name) if namer else name


def _by_path(memories: Memories, path: str) -> str | None:
    registry = memories.kernel.registry
    if not (namer := registry.service(PROJECTS)):
        return by_path(path, _stored(memories))
    # The agent will save under this name, so it is reserved, unless the folder is kept out.
    conversations = registry.service(CONVERSATIONS)
    allowed = not conversations or conversations.allows(memories, "", path)
    return namer.of_folder(memories, path, remember=allowed)
