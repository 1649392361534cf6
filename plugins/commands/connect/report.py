"""Collects what one run of the command did."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hipocampo import Reply
from hipocampo.plugins.commands.connect.files import LeftAlone

_NOUNS = {"auto": "set of hooks"}
_OUTCOMES = {
    "added": "Added the {part} to {path}.",
    "updated": "Updated the {part} in {path}.",
    "unchanged": "The {part} in {path} is up to date.",
    "removed": "Removed the {part} from {path}.",
    "kept": "Kept the {part} in {path}, which is your own version.",
}


@dataclass
class Report:
    data: dict[str, Any] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def attempt(self, part: str, path: Path, change: Callable[[], str], by_hand: str = "") -> bool:
        """Make one change. If it fails, that is reported, and the other changes go ahead."""
        try:
            self.data[part] = outcome = change()
        except (LeftAlone, OSError) as error:
            self.data[part] = "failed"
            self.data.setdefault("error", str(error))
            self.lines.append(f"{error} {by_hand}".strip())
            return False
        if outcome in _OUTCOMES:
            self.lines.append(_OUTCOMES[outcome].format(part=_NOUNS.get(part, part), path=path))
        return True

    def reply(self) -> Reply:
        return Reply("\n".join(self.lines), self.data, self.notices, "error" not in self.data)
