"""The interface of an importer: the `Source` that it reads, and the items that it yields."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, TextIO, TypeAlias

from hipocampo import InvalidInput, Memory
from hipocampo.services.rows import Resource, Row

MAX_RECORD = 2**24
"""The most characters in one line or record."""
_HEAD = 2**16
_UNDECODED = re.compile("[\udc80-\udcff]")


class WrongEncoding(InvalidInput):
    """The file's bytes are not text in the encoding that was named."""


class Match(IntEnum):
    """How sure an importer is that it can read a source. The surest importer is chosen."""

    NO = 0
    POSSIBLE = 1
    CERTAIN = 2


@dataclass(frozen=True)
class Source:
    """What the user asked to import."""

    location: str = field(repr=False)
    """The argument as the user typed it. It may hold a password, so never show or store it."""
    path: Path | None = None
    """The file or folder, if the location names one."""
    encoding: str = "utf-8-sig"
    date_order: str | None = None

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower() if self.path else ""

    @cached_property
    def head(self) -> str:
        """The start of the file, for recognising its format. It is empty if there is no file."""
        if not self.path or not self.path.is_file():
            return ""
        with self._open() as file:
            return file.read(_HEAD).lstrip()

    def pieces(self, size: int) -> Iterator[str]:
        """Yield the lines, with newlines normalised. One longer than `size` comes in pieces."""
        number = 1
        with self._open() as file:
            while piece := file.readline(size):
                if not piece.isascii() and _UNDECODED.search(piece):
                    name = self.encoding.removesuffix("-sig").upper()
                    raise WrongEncoding(
                        f"line {number}: the text is not {name}. Name its encoding, as in "
                        "--encoding cp1252 (Western Windows) or --encoding utf-16."
                    )
                # UTF-16 without a byte-order mark decodes as UTF-8 with a NUL beside each letter.
                if "\0" in piece:
                    raise InvalidInput(
                        f"line {number}: has a NUL character, which is not text. Remove it, or "
                        "if the file is UTF-16, pass --encoding utf-16-le."
                    )
                yield piece
                number += piece.endswith("\n")

    def lines(self, limit: int = MAX_RECORD) -> Iterator[str]:
        for number, line in enumerate(self.pieces(limit + 1), 1):
            if len(line) > limit:
                raise InvalidInput(f"line {number}: has over {limit:,} characters, the limit.")
            yield line

    def _open(self) -> TextIO:
        if self.path is None or self.path.is_dir():
            raise InvalidInput("This format is read from a file, and the source is none.")
        return self.path.open(encoding=self.encoding, errors="surrogateescape")


@dataclass(frozen=True)
class Record:
    """Something to remember. It passes the checks and enrichers of any save."""

    place: str
    """Its position in the source, such as `line 7`, for messages."""
    draft: Mapping[str, Any]
    """The fields of a `Draft`. As in a save, `derived_from` names stored memories."""
    _: KW_ONLY
    origin: str = ""
    """A name for the record that survives edits and is unique among all sources, such as a path.
    If it is set, importing an edited record updates its memory instead of adding another."""
    former_origin: str = ""
    """An origin that an earlier release gave the record, and that other sources may share. It is
    trusted only if at least half of the records already known by such a name are unchanged."""
    former: Record | None = None
    """The same record as an earlier release of the importer read it. A memory that was
    imported so is updated instead of doubled, and one that was erased stays out."""
    shown: Sequence[str] = ()
    """The keys of its metadata that are added to its text, so that search finds their values."""
    folder: str = ""
    """A folder whose project it takes, unless the draft or `--project` names one."""
    body: str = ""
    """A note's text without the title from its file name. It identifies an erased note."""
    id: str = ""
    """Its id in the source, which it keeps if that is free and suits the target."""
    replaced_by: str = ""
    """The id in the source of the record that has superseded it."""
    saved_at: datetime | None = None
    supersedes: Sequence[str] = ()
    """Ids of stored memories that it retires."""
    heading: str = ""
    """For a part that is only a heading, the first line that a part under it would have. If its
    file once had such a part, this one is an emptied section, and is skipped."""


@dataclass(frozen=True)
class Parts:
    """All the records that one file is split into, such as the rules of an `AGENTS.md`.

    When the file is imported again, an edited part updates its memory, and the memory of a part
    that is gone is retired.
    """

    place: str
    origin: str
    """The file's name among all sources. A part's own origin need only be unique within it."""
    records: Sequence[Record]
    _: KW_ONLY
    former_origins: Sequence[str] = ()
    """Names that the file may have had, and that no file has now."""
    former: Record | None = None
    """The whole file as an earlier release read it. Its memory gives way to the parts."""
    repository: str = ""
    """The repository that holds the file."""
    path: str = ""
    """Its path there, which is `file` in each part's metadata. It is the same in every clone."""
    includers: Sequence[str] = ()
    """The files beside it that include it. A part that moved from one of them keeps its memory."""


@dataclass(frozen=True)
class Vault:
    """The folder of a source's notes, each of which has its path in it as `file` in its metadata.

    A new note that resembles one which has left the folder is taken for that note, renamed.
    """

    path: Path


@dataclass(frozen=True)
class Restored:
    """A memory to store exactly as it was, with no enrichers."""

    place: str
    versions: Sequence[Memory]
    """Every version, oldest first. `Memory.key` is ignored."""


@dataclass(frozen=True)
class Skipped:
    """Records that hold nothing to remember. The report counts them by reason."""

    place: str
    reason: str
    count: int = 1


@dataclass(frozen=True)
class Invalid:
    """A record that cannot be read. It refuses the import, unless `--skip-invalid` is given."""

    place: str
    reason: str


@dataclass(frozen=True)
class Notice:
    """Something for the user to know. The report shows each text once."""

    place: str
    text: str


@dataclass(frozen=True)
class Provenance:
    """Yield this first to record another resource than the file as the source, or none."""

    resource: Resource | None
    instance: str = ""
    """Distinguishes this source from others at the same address."""


Item: TypeAlias = Record | Parts | Vault | Restored | Skipped | Invalid | Notice | Provenance | Row
"""A `Row` is a `Resource` or a `Category` from `hipocampo.services.rows`."""


class Importer(Protocol):
    def recognise(self, source: Source) -> Match:
        """Judge by the source's name or `head`. Every importer is asked, so be quick."""

    def read(self, source: Source) -> Iterable[Item]:
        """Yield an item for everything in the source. Raising `InvalidInput` refuses it whole."""
