"""The files of a sync folder. Others write there, so no link is followed and no line is trusted."""

from __future__ import annotations

import codecs
import json
import os
import re
import stat
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any, Literal

from hipocampo import InvalidInput, parse, replacing
from hipocampo.plugins.commands.sync import records
from hipocampo.plugins.commands.sync.records import LONGEST_LINE, Dropped, Erased, Record

_EDGE = 4096  # The header and the end record lie within so many bytes of a file's edges.
_OPENING = f'{{"format": "{records.FORMAT}"'.encode()
# These also fit lines that another program has spaced or ordered in its own way.
_HEADER = re.compile(rf'"format":\s*"{records.FORMAT}"'.encode())
_END = re.compile(rb'\{\s*"end":\s*true\s*\}')
_NAMED = re.compile(rb'"memory":\s*"([0-9a-f]{32}(?:-[0-9a-f]{16})?)"')
_OWN_NAME = re.compile(r"\d{8}-\d{6}-[0-9a-f]{12}")
_CONFLICT_MARK = re.compile(rb"(<{7}|={7}|>{7}|\|{7})(\s|$)")


@dataclass(frozen=True)
class Heading:
    state: Literal["whole", "unfinished", "damaged", "newer", "foreign"]
    project: str | None = None


def listing(folder: Path) -> dict[Path, str]:
    """The files to read, with their stamps. A drive's conflicted copies are among them."""
    visible = [each for each in os.scandir(folder) if not each.name.startswith(".")]
    found = {}
    for entry in visible:
        for each in os.scandir(entry) if entry.is_dir(follow_symlinks=False) else [entry]:
            is_ours = each.name.endswith(".jsonl") and not each.name.startswith(".")
            if is_ours and (stamped := stamp(Path(each))):
                found[Path(each)] = stamped
    return dict(sorted(found.items()))


def stamp(path: Path) -> str | None:
    """A text that changes whenever the file does, or None if it is no regular file."""
    try:
        about = path.lstat()
    except FileNotFoundError:
        return None
    regular = stat.S_ISREG(about.st_mode)
    return f"{about.st_size} {about.st_mtime_ns} {about.st_ctime_ns}" if regular else None


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    flags = sum(getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))
    with os.fdopen(os.open(path, os.O_RDONLY | flags), "rb") as file:
        yield file


def heading(path: Path) -> Heading:
    with _opened(path) as file:
        start = file.read(_EDGE).removeprefix(codecs.BOM_UTF8)
        file.seek(max(file.seek(0, os.SEEK_END) - _EDGE, 0))
        ended = any(_END.fullmatch(each.strip()) for each in file.read().splitlines())
    if not (first := next(filter(_HEADER.search, start.splitlines()), None)):
        is_begun = _OWN_NAME.match(path.name) and _OPENING.startswith(start.rstrip(b"\0"))
        return Heading("unfinished" if is_begun else "foreign")
    try:
        header = _object(first)
    except InvalidInput:
        return Heading("damaged" if ended else "unfinished")
    project = str(header["project"]) if header.get("project") else None
    if header.get("version") != records.VERSION:
        return Heading("newer", project)
    return Heading("whole" if ended else "unfinished", project)


def read(path: Path, holding: bytes = b"") -> Iterator[tuple[int, Record | Erased | InvalidInput]]:
    """Each record, or its fault, with its line number. Both sides of a git conflict are read."""
    with _opened(path) as file:
        for number, (start, rest) in enumerate(_lines(file), 1):
            text = start.removeprefix(codecs.BOM_UTF8).strip()
            if sum(1 for _ in rest):
                yield number, InvalidInput(f"The line is longer than {LONGEST_LINE:,} bytes.")
            elif text and holding in text and not _CONFLICT_MARK.match(text):
                try:
                    if isinstance(record := parsed(text), Record | Erased):
                        yield number, record
                except InvalidInput as error:
                    yield number, error


def parsed(text: bytes) -> Record | Erased | Dropped | None:
    """The record on a line, or None for the header and the end."""
    values = _object(text)
    if values.get("format") == records.FORMAT or values == records.END:
        return None
    if "erased" in values:
        return parse(Erased, values)
    return parse(Dropped, values) if "dropped" in values else parse(Record, values)


def _object(text: bytes) -> dict[str, Any]:
    try:
        values = json.loads(text.decode())
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, dict):
        raise InvalidInput("The line is not a JSON object.")
    return values


def add(folder: Path, machine: str, project: str | None, lines: Iterable[bytes]) -> Path:
    """Write a new file. No two get the same name, even if a copied home shares the subfolder."""
    own = folder / machine
    if own.is_symlink():
        raise InvalidInput(f"{own} is a link, and nothing is written through one. Remove it.")
    own.mkdir(exist_ok=True)
    path = own / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:12]}.jsonl"
    end = records.line(records.END)
    with replacing(path) as file:
        # Git merges changes to two lines only if an unchanged line stands between them.
        file.write(b"\n".join([records.line(records.header(project)), *lines, end]))
    path.chmod(folder.stat().st_mode & 0o666)  # Whoever may read the folder is meant to read this.
    return path


def every_copy(folder: Path) -> Iterator[Path]:
    """Every file below the folder, whatever its name, but not those that git keeps for itself."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        yield from (path for name in names if stamp(path := Path(parent, name)))


def rewrite(path: Path, replacement: Callable[[str, bytes], bytes | None]) -> bool:
    """Replace some records of a sync file, given each one's name and line. The rest stays as is."""

    def replaced(start: bytes) -> bytes | None:
        named = _NAMED.search(start)
        return replacement(named[1].decode(), start) if named else None

    with _opened(path) as file:
        if not (_HEADER.search(start := file.read(_EDGE)) or _NAMED.search(start)):
            return False
        file.seek(0)
        if not any(replaced(start) for start, _ in _lines(file)):
            return False
    with replacing(path) as output, _opened(path) as file:
        for start, rest in _lines(file):
            if new := replaced(start):
                output.write(new[:-1] + b"\r\n" if start.endswith(b"\r\n") else new)
            else:
                output.write(start)
                output.writelines(rest)
    return True


def _lines(file: IO[bytes]) -> Iterator[tuple[bytes, Iterator[bytes]]]:
    """Each line up to the limit, with the pieces that follow if it is longer."""

    def rest(piece: bytes) -> Iterator[bytes]:
        while not piece.endswith(b"\n") and (piece := file.readline(2**20)):
            yield piece

    while start := file.readline(LONGEST_LINE):
        yield start, (pieces := rest(start))
        for _ in pieces:
            pass
