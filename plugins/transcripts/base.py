"""What the built-in formats share."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from hipocampo import InvalidInput
from hipocampo.plugins.transcripts.streaming import TOO_LARGE, Object, lines, opened
from hipocampo.services.conversations import Exchange
from hipocampo.services.transcripts import Detail, LeftOut

SUBAGENT = LeftOut("It is a subagent's conversation, which is not kept.")
UNREADABLE = (InvalidInput, OSError, UnicodeError)
"""What reading a damaged or missing file raises."""

_SUFFIXES = ("", ".json", ".jsonl", ".ndjson", ".txt", ".zst")  # Standard input has none.
_FIRST_LINES = 100


class Format(ABC):
    @abstractmethod
    def details(self, path: Path, start: int = 0) -> Iterator[Detail]: ...

    def read(self, path: Path, start: int = 0) -> Iterator[Exchange]:
        """Yield the exchanges that can be read, and pass over any damage."""
        with suppress(InvalidInput, UnicodeError):
            yield from (each for each in self.details(path, start) if isinstance(each, Exchange))

    def history(self) -> list[Path]:
        return []


def may_be_json(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def start_of(path: Path) -> str:
    """The start of a file that may be JSON, and nothing for any other."""
    if may_be_json(path):
        with suppress(*UNREADABLE), opened(path) as source:
            return next(source.chunks(), "")
    return ""


def has_early_line(path: Path, fits: Callable[[Object], bool]) -> bool:
    """Whether one of the first lines of a JSON Lines file fits."""
    if not start_of(path):
        return False
    for each in islice(lines(path), _FIRST_LINES):
        if isinstance(each, dict) and fits(each):
            return True
        if isinstance(each, LeftOut) and each.reason == TOO_LARGE:
            break
    return False


def folder_from(variable: str, default: str = "") -> Path:
    """The folder that an environment variable names, or else `default` in the user's home."""
    return Path(os.environ.get(variable) or Path.home() / default).expanduser()


def existing(*paths: Path) -> list[Path]:
    return [path for path in paths if os.access(path, os.R_OK)]
