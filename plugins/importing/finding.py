"""Finds the transcripts in a folder, and tells them from the notes and other files beside them."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from hipocampo.services.transcripts import TranscriptFormat

CLIENT_NOTES = "memory"
"""The folder beside a project's transcripts in which the agent keeps notes of its own."""

_NOTE_SUFFIXES = (".md", ".markdown")
_SESSION_FOLDERS = ("subagents", "tool-results", "session-memory")
_OTHER = "It is neither a transcript nor a Markdown note."
_SIDE_FILE = "It is tool output, or another working file of a session."


@dataclass(frozen=True)
class Transcript:
    path: Path
    place: str
    form: str
    size: int
    modified: float


@dataclass
class Found:
    """Accounts for every file. A place is a path relative to the folder that was searched."""

    transcripts: list[Transcript] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    others: dict[str, str] = field(default_factory=dict)
    """The reason for leaving out each of the other places."""

    @property
    def is_history(self) -> bool:
        """False for a folder of notes, into which a few transcripts may have strayed."""
        loose_notes = sum(CLIENT_NOTES not in Path(place).parts for place in self.notes)
        return len(self.transcripts) > loose_notes


def find(root: Path, formats: Mapping[str, TranscriptFormat]) -> Found:
    found = Found()
    for path, reason in _walk(root):
        place = path.name if path == root else path.relative_to(root).as_posix()
        try:
            if reason:
                found.others[place] = reason
            elif form := next((n for n, each in formats.items() if _fits(each, path)), None):
                found.transcripts.append(transcript(path, place, form))
            elif _is_side_file(root, path):
                found.others[place] = _SIDE_FILE
            elif path.suffix.lower() in _NOTE_SUFFIXES:
                found.notes.append(place)
            else:
                path.open("rb").close()
                found.others[place] = _OTHER
        except OSError as error:
            found.others[place] = f"It cannot be read: {error.strerror}."
    return found


def transcript(path: Path, place: str, form: str) -> Transcript:
    status = path.stat()
    return Transcript(path, place, form, status.st_size, status.st_mtime)


def _fits(form: TranscriptFormat, path: Path) -> bool:
    try:
        return form.recognise(path)
    except Exception:  # A reader may not expect every kind of file. The report lists this one.
        return False


def _is_side_file(root: Path, path: Path) -> bool:
    folders = [each for each in path.parents if each != root and each.is_relative_to(root)]
    return any(
        each.name in _SESSION_FOLDERS or each.with_name(f"{each.name}.jsonl").is_file()
        for each in folders
    )


def _walk(root: Path) -> Iterator[tuple[Path, str]]:
    """Yield each file with no reason, and whatever is not entered with the reason for that."""
    waiting = [root]
    while waiting:
        path = waiting.pop()
        if path != root and (path.name.startswith(".") or path.name == "node_modules"):
            yield path, "It is hidden, or holds packages. Import it by name if wanted."
        elif path != root and path.is_symlink():
            yield path, "It is a link, which may lead out of the folder."
        elif not path.is_dir():
            yield path, "" if path.is_file() else _OTHER
        elif os.access(path, os.R_OK | os.X_OK):
            waiting += sorted(path.iterdir(), reverse=True)
        else:
            yield path, "The folder cannot be read."
