"""Errors whose text is written for the user: it names the cause and what to do."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

from pydantic import ValidationError

if TYPE_CHECKING:
    from hipocampo.core.memory.model import Memory


class HipocampoError(Exception):
    """The base of all errors whose text can be shown to the user as it is."""


class ConfigError(HipocampoError):
    """The settings or the set of plugins are wrong."""


class InvalidInput(HipocampoError, ValueError):
    """The caller asked for something that cannot be done as asked."""


class NotFound(InvalidInput):
    """An id names nothing in this namespace."""


class VersionConflict(InvalidInput):
    """A memory has changed since the caller saw it. `memory` is its current state."""

    def __init__(self, memory: Memory, expected: int) -> None:
        super().__init__(
            f"Memory {memory.id} is at version {memory.version}, not {expected}, so nothing was "
            "changed. Read it again first."
        )
        self.memory = memory


class Unavailable(HipocampoError):
    """A service is down or still loading; the same call may work later."""


class DatabaseDown(Unavailable):
    """The database did not come back in time. Nothing can be done without it."""


class DatabaseError(HipocampoError):
    """PostgreSQL refused a statement, and the transaction was rolled back."""


class TextRejected(HipocampoError):
    """An embedder refuses one of the texts it was given, and will do so again."""


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests the known name closest to a misspelt one."""
    choices = sorted(known)
    if close := get_close_matches(name, choices, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Known: {', '.join(choices)}." if choices else "There are none."


def describe_invalid(error: ValidationError, known: Iterable[str] = ()) -> str:
    """Name each bad field, without echoing values, which may be long or secret."""
    problems = []
    for problem in error.errors()[:5]:
        field = ".".join(map(str, problem["loc"]))[:80]
        if problem["type"] == "extra_forbidden":
            hint = suggest(field, known) if len(problem["loc"]) == 1 else ""
            problems.append(f"{field!r} is unknown. {hint}".strip())
        else:
            message = problem["msg"].removeprefix("Value error, ").rstrip(".")
            problems.append(f"{field}: {message}." if field else f"{message}.")
    return " ".join(problems)
