"""Which memories travel through a folder."""

from __future__ import annotations

from dataclasses import dataclass

from hipocampo import Draft, labels
from hipocampo.services.conversations import TARGET
from hipocampo.services.synced import PERSONAL_IN_SQL, is_personal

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

    def covers(self, memory: Draft) -> bool:
        return (
            kind_of(memory.target, memory.memory_type) in self.kinds
            and self.has_project(memory.project)
            and not (self.project and is_personal(memory.metadata))
        )

    @property
    def condition(self) -> str:
        """The same as `covers`, in SQL that takes the parameters `kinds` and `project`."""
        teams = f"{labels.same('project', 'project')} AND NOT {PERSONAL_IN_SQL}"
        return f"{_KIND} = ANY(%(kinds)s::text[]) AND {teams if self.project else 'true'}"
