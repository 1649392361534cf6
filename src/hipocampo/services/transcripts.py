"""The formats in which clients keep their conversations, for importing and for catching up."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from hipocampo import Kind
from hipocampo.services.conversations import Exchange


class TranscriptFormat(Protocol):
    def history(self) -> list[Path]:
        """The existing files and folders where the client keeps this user's transcripts."""

    def recognise(self, path: Path) -> bool:
        """Whether this file is in the format. Every format is asked, so read only its start."""

    def read(self, path: Path) -> Iterator[Exchange]:
        """Yield the file's exchanges in order, without holding all of it in memory."""


TRANSCRIPTS = Kind[TranscriptFormat]("transcripts")
"""Offers are named as their clients are: claude-code, codex, gemini-cli and so on."""
