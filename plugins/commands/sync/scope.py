"""Which memories travel through a folder."""

from __future__ import annotations

from dataclasses import dataclass

from hipocampo import labels
from hipocampo.services.conversations import TARGET

NOTES, PROFILE, CONVERSATIONS = "notes", "profile", "conversations"
_PROFILE_TARGET = "memory_items"
_KIND = f"""CASE WHEN target = '{TARGET}' THEN '{CONVERSATIONS}'
                 WHEN target = '{_PROFILE_TARGET}' OR memory_type = '{PROFILE}' THEN '{PROFILE}'
                 ELSE '{NOTES}' END"""


def kind_of(target: str, memory_type: str) -> str:
    if target == TARGET:
        return CONVERSATIONS
    return PROFILE if target == _PROFILE_TARGET or memory_type == PROFILE else NOTES


@dataclass(frozen=True)
class Scope:
    kinds: frozenset[str]
    project: str | None = None
    """A folder for one project is a team's: others write to it, and they are trusted less."""

    @classmethod
    def of(
        cls, project: str | None = None, profile: bool = False, conversations: bool = False
    ) -> Scope:
        kinds = {NOTES, *[PROFILE] * profile, *[CONVERSATIONS] * conversations}
        return cls(frozenset(kinds), project)

    def has_project(self, project: str | None) -> bool:
        return not self.project or labels.key(project or "") == labels.key(self.project)

    def covers(self, target: str, memory_type: str, project: str | None) -> bool:
        return kind_of(target, memory_type) in self.kinds and self.has_project(project)

    @property
    def condition(self) -> str:
        """The same as `covers`, in SQL that takes the parameters `kinds` and `project`."""
        project = labels.same("project", "project") if self.project else "true"
        return f"{_KIND} = ANY(%(kinds)s::text[]) AND {project}"
