"""The formats in which clients keep their conversations, for importing and for catching up."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

from hipocampo import Kind, Memories, Reply, Service
from hipocampo.services.conversations import Exchange


class TranscriptFormat(Protocol):
    def history(self) -> list[Path]:
        """The existing files and folders where the client keeps this user's transcripts."""

    def recognise(self, path: Path) -> bool:
        """Whether this file is in the format. Every format is asked, so read only its start."""

    def read(self, path: Path, start: int = 0) -> Iterator[Exchange]:
        """Yield the file's exchanges in order, without holding all of it in memory.

        The caller has no need of prompts before the byte `start`, so a format may skip them.
        """


TRANSCRIPTS = Kind[TranscriptFormat]("transcripts")
"""Offers are named as their clients are: claude-code, codex, gemini-cli and so on."""


@dataclass(frozen=True)
class LeftOut:
    """A part of a file that is not read, and that the user should hear of."""

    reason: str
    place: str = ""
    """Its position in the file, such as `line 7`."""
    count: int = 1
    damaged: bool = False
    """True if it cannot be read, and False if it is left out on purpose."""


@dataclass(frozen=True)
class Position:
    """How many of the file's bytes have been read."""

    offset: int


@dataclass(frozen=True)
class Fact:
    """Something that the client itself remembered. It is stored like any imported record."""

    place: str
    draft: Mapping[str, Any]
    """The fields of a `Draft`."""


Detail: TypeAlias = Exchange | LeftOut | Position | Fact


@runtime_checkable
class DetailedFormat(Protocol):
    """A format may add this method. An import then calls it instead of `read`."""

    def details(self, path: Path) -> Iterator[Detail]:
        """Yield what `read` yields, and whatever else an import should store or show."""


@dataclass(frozen=True)
class History:
    """A client's transcripts on this machine."""

    client: str
    paths: Sequence[Path]
    files: int
    size: int
    """In bytes."""


class HistoryImporter(Protocol):
    def find(self, client: str) -> History | None:
        """Count a client's transcripts by reading only their starts. None if it has none."""

    def bring(
        self, memories: Memories, histories: Sequence[History], dry_run: bool = False
    ) -> Reply:
        """Import their conversations as one operation, and return the report of an import."""


HISTORY = Service[HistoryImporter]("history")
