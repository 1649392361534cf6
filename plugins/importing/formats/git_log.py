"""A git repository's log: each commit's message is one dated memory."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import IO

from hipocampo import InvalidInput, fields
from hipocampo.plugins.importing.api import Invalid, Item, Match, Record, Skipped, Source

# Unlike `git log`, `rev-list` never starts a pager, a diff tool or a checker of signatures.
_ARGUMENTS = ("-c", "core.fsmonitor=false", "rev-list", "--reverse", "--encoding=UTF-8")
_FIELDS = ("%H", "%P", "%at", "%an", "%B")
_FORMAT = "--format=%x00" + "".join(f"{each}%x00" for each in _FIELDS)
# A partial clone would fetch what it lacks, through whichever program its configuration names.
_NO_FETCHING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
_OWN_CONFIGURATION = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
_SIGN_OFF = re.compile(r"\n(Signed-off-by|Co-authored-by|Change-Id):.*", re.IGNORECASE)
_LONGEST_FIELD = 4 * (fields.MAX_TEXT + 1)  # bytes


class GitLog:
    def recognise(self, source: Source) -> Match:
        """A repository is also a folder of notes, so its log is read only on request."""
        return Match.NO

    def read(self, source: Source) -> Iterator[Item]:
        if source.path is None or not source.path.is_dir():
            raise InvalidInput("The format git is read from a repository's folder.")
        folder = source.path.resolve()
        folder = folder.parent if folder.name == ".git" else folder
        for commit, parents, seconds, author, message in _commits(folder):
            place = f"commit {commit[:12]}"
            if " " in parents:
                yield Skipped(place, "It is a merge.")
            elif not message.strip():
                yield Skipped(place, "Its message is empty.")
            elif not seconds.isdecimal() or len(seconds) > 11:
                yield Invalid(place, "Its date cannot be read.")
            else:
                # A rebase changes only the hash, and repeats are detected without `source`.
                draft = {
                    "target": "memoria_vectorial",
                    "content": _SIGN_OFF.sub("", message).strip(),
                    "code": "commit",
                    "happened_at": datetime.fromtimestamp(int(seconds), UTC),
                    "metadata": {"author": author},
                    "source": f"git {place}",
                }
                yield Record(place, draft, folder=str(folder))


def _commits(folder: Path) -> Iterator[list[str]]:
    """Yield the `_FIELDS` of each commit of the current branch, oldest first."""
    # Variables such as GIT_DIR, which git sets for its hooks, would name another repository.
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name in _OWN_CONFIGURATION
    }
    with tempfile.TemporaryFile() as errors:
        try:
            git = subprocess.Popen(
                ["git", "-C", str(folder), *_ARGUMENTS, _FORMAT, "HEAD", "--"],
                env=inherited | _NO_FETCHING,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
            )
        except FileNotFoundError:
            raise InvalidInput("Install git, which reads the log.") from None
        with git:
            assert git.stdout is not None
            values = _values(git.stdout)
            for _header, *commit in zip(*[values] * (len(_FIELDS) + 1), strict=False):
                yield commit
        if git.returncode:
            errors.seek(0)
            problem = errors.read(500).decode(errors="replace").strip().removeprefix("fatal: ")
            if "bad revision 'HEAD'" in problem:
                raise InvalidInput("The repository has no commits.")
            raise InvalidInput(f"git cannot read the log: {problem}")


def _values(output: IO[bytes]) -> Iterator[str]:
    """Split the output at each NUL. Of an overlong value, enough is kept for it to be refused."""
    held = b""
    for chunk in iter(partial(output.read, 2**16), b""):
        *complete, held = (held + chunk).split(b"\0")
        yield from (value.decode(errors="replace") for value in complete)
        held = held[:_LONGEST_FIELD]
