"""Installs the skill, which teaches an agent when to search and save."""

from __future__ import annotations

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from hipocampo import replacing
from hipocampo.services.clients import SERVER_NAME

SKILL = Path(__file__).with_name("SKILL.md")


class Skill:
    question = "Install the skill that teaches the agent when to search and save?"

    def __init__(self, skills: Path) -> None:
        self.path = skills.absolute() / SERVER_NAME / SKILL.name
        # This hash of what was installed shows whether the user has edited the skill since.
        self._receipt = self.path.with_name(".installed-sha256")

    def present(self) -> bool:
        return self.path.exists()

    def add(self) -> str:
        if self._edited():
            return "kept"
        text, present = SKILL.read_bytes(), self.present()
        if present and self.path.read_bytes() == text:
            return "unchanged"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        for path, data in ((self.path, text), (self._receipt, sha256(text).hexdigest().encode())):
            with replacing(path) as file:
                file.write(data)
        return "updated" if present else "added"

    def remove(self) -> str:
        if not self.present() or self._edited():
            return "kept" if self.present() else "absent"
        self.path.unlink()
        self._receipt.unlink(missing_ok=True)
        with suppress(OSError):  # The folder may hold the user's own files.
            self.path.parent.rmdir()
        return "removed"

    def _edited(self) -> bool:
        if self.path.is_symlink() or self.path.parent.is_symlink():
            return self.present()
        if not self.present() or (text := self.path.read_bytes()) == SKILL.read_bytes():
            return False
        receipt = self._receipt.read_bytes() if self._receipt.exists() else b""
        return receipt != sha256(text).hexdigest().encode()
