"""The export of a chat service: JSON files, which may be in a zip archive."""

from __future__ import annotations

import re
import zipfile
import zlib
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, ClassVar

from hipocampo import InvalidInput
from hipocampo.plugins.transcripts.base import UNREADABLE, Format, may_be_json
from hipocampo.plugins.transcripts.streaming import Object, Text, check_packing, document, opened
from hipocampo.services.transcripts import Detail, LeftOut

Opener = Callable[[], AbstractContextManager[Text]]

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)
_PLAIN_PACKING = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # `zipfile` unpacks others unbounded.
_ENCRYPTED = 1
_CHATS = re.compile(r"conversations(-\d+)?\.json")
_OTHER = "It is not one of the export's conversations or memories."
_INNER_ZIP = "It is an archive inside an archive. Unpack the outer one, and import this."


class Export(Format):
    fields: ClassVar[tuple[str, ...]]
    """A file belongs to the export if its first object has one of these fields."""

    @abstractmethod
    def convert(self, record: Object, place: str, files: dict[str, Opener]) -> Iterator[Detail]:
        """Read one object. `files` are the export's JSON files, by their paths within it."""

    def fits(self, record: Object) -> bool:
        return any(name in record for name in self.fields)

    def recognise(self, path: Path) -> bool:
        if not _is_zip(path):
            return may_be_json(path) and self._is_own(partial(opened, path))
        with path.open("rb") as file:
            try:
                return any(map(self._is_own, _members(file, path)[0].values()))
            except InvalidInput:  # It is too large to look into, which `details` will report.
                return any(map(_CHATS.search, zipfile.ZipFile(file).namelist()))
            except _DAMAGE:
                return False

    def details(self, path: Path, start: int = 0) -> Iterator[Detail]:
        if not _is_zip(path):
            yield from self._read(partial(opened, path), _neighbours(path))
            return
        with path.open("rb") as file:
            try:
                files, others = _members(file, path)
            except _DAMAGE as error:
                raise InvalidInput(f"The archive is damaged: {error}.") from None
            yield from others
            for name, opener in files.items():
                if _CHATS.fullmatch(PurePosixPath(name).name) or self._is_own(opener):
                    yield from (_within(name, each) for each in self._read(opener, files))
                else:
                    yield LeftOut(_OTHER, name)

    def _is_own(self, opener: Opener) -> bool:
        with suppress(*UNREADABLE, *_DAMAGE):
            with opener() as source:
                start = next(source.chunks(), "")
            if any(f'"{name}"' in start for name in self.fields):
                with opener() as source:
                    records = document(source, "conversations")
                    return self.fits(next(records, {})) or self.fits(next(records, {}))
        return False

    def _read(self, opener: Opener, files: dict[str, Opener]) -> Iterator[Detail]:
        number = 1
        try:
            with opener() as source:
                for record in document(source, "conversations"):
                    if record:
                        yield from self.convert(record, f"item {number}", files)
                        yield source.position()
                        number += 1
        except (InvalidInput, UnicodeError) as error:
            yield LeftOut(str(error), f"item {number}", damaged=True)
        except _DAMAGE as error:
            yield LeftOut(f"The archive is damaged: {error}.", f"item {number}", damaged=True)


def _within(name: str, detail: Detail) -> Detail:
    return (
        replace(detail, place=f"{name} {detail.place}") if isinstance(detail, LeftOut) else detail
    )


def _is_zip(path: Path) -> bool:
    if path.suffix.lower() not in ("", ".zip", ".dms"):  # Safari may save a download as .dms.
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PK\3\4"


def _members(file: IO[bytes], path: Path) -> tuple[dict[str, Opener], list[LeftOut]]:
    """The archive's JSON files, and the reason for leaving out each of the others."""
    archive = zipfile.ZipFile(file)

    @contextmanager
    def open_member(member: zipfile.ZipInfo) -> Iterator[Text]:
        with archive.open(member) as stream:
            yield Text(stream, file, path.stat().st_size)

    files: dict[str, Opener] = {}
    others, unpacked = [], 0
    for member in archive.infolist():
        name = member.filename
        if member.is_dir() or name.startswith("__MACOSX/"):
            continue
        if not name.lower().endswith(".json"):
            others.append(LeftOut(_INNER_ZIP if name.lower().endswith(".zip") else _OTHER, name))
        elif member.flag_bits & _ENCRYPTED or member.compress_type not in _PLAIN_PACKING:
            others.append(LeftOut("It is encrypted or unusually packed.", name, damaged=True))
        else:
            unpacked += member.file_size  # `zipfile` never yields more than this.
            files[name] = partial(open_member, member)
    check_packing(unpacked, path.stat().st_size)
    return files, others


def _neighbours(path: Path) -> dict[str, Opener]:
    """The files of an unpacked export in which claude.ai names its projects."""
    folder = path.parent.parent if path.parent.name == "memories" else path.parent
    found = [*folder.glob("projects.json"), *folder.glob("projects/*.json")]
    return {each.relative_to(folder).as_posix(): partial(opened, each) for each in found}
