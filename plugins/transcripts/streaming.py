"""Reads JSON Lines and JSON documents of any size in bounded memory."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from hipocampo import InvalidInput
from hipocampo.services.transcripts import LeftOut, Position

MAX_STRING = 2**20
"""A longer string is cut soon after this many characters, far more than an exchange keeps."""
MAX_RECORD = 2**25
"""The most characters in one line or conversation, once its long strings have been cut."""
MAX_PACKING = 200
"""A compressed file may unpack to this many times its size, or to `ALWAYS_UNPACKED` bytes."""
ALWAYS_UNPACKED = 2**28

_CHUNK = 2**16
_LINE_START = 1024
TOO_LARGE = f"A record has over {MAX_RECORD:,} characters, the limit."
_NOT_UTF8 = "The text is not UTF-8, which is what the client writes."
_UNDECODED = re.compile("[\udc80-\udcff]")
_LIST = re.compile(r"\s*\[\s*\{")
_NOT_SPACE = re.compile(r"\S")

Object = dict[str, Any]


class _BadRecord(InvalidInput):
    """A fault of one record, after which a file of lines can be read on."""


def check_packing(unpacked: int, packed: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED, MAX_PACKING * packed):
        raise InvalidInput(f"It unpacks to over {MAX_PACKING} times its size, the limit.")


class Text:
    """The text of a file, or of a member of an archive."""

    def __init__(self, stream: IO[bytes], file: IO[bytes], size: int) -> None:
        """`stream` gives the unpacked bytes of `file`, which takes `size` bytes on disk."""
        buffered: Any = io.BufferedReader(stream, _CHUNK)
        encoding = json.detect_encoding(buffered.peek(4))
        errors = "surrogateescape" if encoding.startswith("utf-8") else "strict"
        self._text = io.TextIOWrapper(buffered, encoding, errors)
        self._file, self._size = file, size
        self._unpacked = 0

    def position(self) -> Position:
        return Position(self._file.tell())

    def chunks(self) -> Iterator[str]:
        return map(self._counted, iter(partial(self._text.read, _CHUNK), ""))

    def rest_of_line(self) -> Iterator[str]:
        while piece := self._counted(self._text.readline(_CHUNK)):
            yield piece
            if piece.endswith("\n"):
                return

    def _counted(self, piece: str) -> str:
        self._unpacked += len(piece)
        check_packing(self._unpacked, self._size)
        return piece


@contextmanager
def opened(path: Path, offset: int = 0) -> Iterator[Text]:
    """Open a file at an offset, or at its start if it is compressed with Zstandard."""
    size = path.stat().st_size
    with path.open("rb") as file:
        if not file.peek(4).startswith(b"\x28\xb5\x2f\xfd"):
            file.seek(offset if offset <= size else 0)  # A shorter file has been rewritten.
            yield Text(file, file, size)
            return
        import zstandard

        try:
            stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            yield Text(stream, file, size)
        except zstandard.ZstdError as error:
            raise InvalidInput(f"It cannot be unpacked: {error}.") from None


def lines(
    path: Path, unwanted: re.Pattern[str] | None = None, offset: int = 0
) -> Iterator[Object | LeftOut | Position]:
    """Yield each line's object. A long line is not parsed if `unwanted` is found near its start.

    With an `offset`, only the first line and those from that byte on need be read.
    """
    try:
        with opened(path) as text:
            is_list = _LIST.match(next(text.chunks(), ""))
        if is_list:  # `jq --slurp` turns the lines into this.
            yield from objects(path)
            return
        if offset:
            yield from islice(_lines(path, None, 0), 1)
        yield from _lines(path, unwanted, offset)
    except (InvalidInput, UnicodeError) as error:
        yield LeftOut(str(error), damaged=True)


def _lines(
    path: Path, unwanted: re.Pattern[str] | None, offset: int
) -> Iterator[Object | LeftOut | Position]:
    with opened(path, offset) as text:
        number = 0
        while start := next(pieces := text.rest_of_line(), ""):
            number += 1
            if number % 256 == 0:
                yield text.position()
            if unwanted and len(start) > _LINE_START and unwanted.search(start, 0, _LINE_START):
                _drain(pieces)
            elif not start.isspace() or len(start) == _CHUNK:
                try:
                    value = _parse_line(start, pieces)
                except _BadRecord as error:
                    yield LeftOut(str(error), f"line {number}", damaged=True)
                    _drain(pieces)
                else:
                    if isinstance(value, dict):
                        yield value


def objects(path: Path, inner: str = "") -> Iterator[Object | LeftOut]:
    """Yield a file's `document`, and then the damage at which it ends, if any."""
    try:
        with opened(path) as text:
            yield from document(text, inner)
    except (InvalidInput, UnicodeError) as error:
        yield LeftOut(str(error), damaged=True)


def _drain(pieces: Iterator[str]) -> None:
    for _ in pieces:
        pass


def _parse_line(start: str, rest: Iterator[str]) -> Any:
    line = start if start.endswith("\n") else _take(_cut_strings(chain([start], rest)), MAX_RECORD)
    if len(line) >= MAX_RECORD:
        raise _BadRecord(TOO_LARGE)
    try:
        value = json.loads(line.lstrip("\ufeff"))
    except (ValueError, RecursionError):
        raise _BadRecord("The line is not JSON. It may be only half written.") from None
    _check_decoded(line)
    return value


def _check_decoded(text: str) -> None:
    if not text.isascii() and _UNDECODED.search(text):
        raise _BadRecord(_NOT_UTF8)


def _take(pieces: Iterator[str], length: int) -> str:
    """Join pieces until there are at least `length` characters, or no more pieces."""
    taken = []
    for piece in pieces:
        taken.append(piece)
        if (length := length - len(piece)) <= 0:
            break
    return "".join(taken)


def _cut_strings(chunks: Iterable[str]) -> Iterator[str]:
    """Pass JSON through, without the ends of strings longer than `MAX_STRING`.

    Images and tool output can fill gigabytes, and they share their records with text that we want.
    """
    held, in_string, length = "", False, 0
    for chunk in chunks:
        # With these two escapes spelled another way, every quote opens or closes a string.
        chunk = (held + chunk).replace("\\\\", "\\u005c").replace('\\"', "\\u0022")
        escape = chunk.rfind("\\", -5)  # It may continue in the next chunk.
        chunk, held = (chunk, "") if escape < 0 else (chunk[:escape], chunk[escape:])
        quotes = chunk.count('"')
        if in_string and length > MAX_STRING:
            chunk = chunk[chunk.index('"') :] if quotes else ""
        length = len(chunk) - chunk.rindex('"') if quotes else length + len(chunk)
        in_string ^= quotes % 2 == 1
        yield chunk
    yield held


def document(text: Text, inner: str = "") -> Iterator[Object]:
    """Yield the objects in a top-level list, or else each top-level object.

    If a top-level object has a list named `inner`, three things are yielded in turn: the fields
    before that list, each of its objects, and the fields after it.
    """
    return (each for each in _Parser(text).values(inner) if isinstance(each, dict))


class _Parser:
    """Walks the outermost lists and objects, and leaves each value in them to `json`.

    Unlike ijson, `json` accepts the half surrogate pairs that JavaScript clients write.
    """

    def __init__(self, text: Text) -> None:
        self._chunks = _cut_strings(text.chunks())
        self._buffer, self._at = "", 0
        self._decode: Callable[[str, int], tuple[Any, int]] = json.JSONDecoder().raw_decode

    def values(self, inner: str) -> Iterator[Any]:
        while self._peek():
            if self._accept("["):
                yield from (self._value() for _ in self._members("]"))
            elif inner and self._accept("{"):
                yield from self._object(inner)
            else:
                yield self._value()

    def _object(self, inner: str) -> Iterator[Any]:
        found: Object = {}
        size = 0
        for _ in self._members("}"):
            name = str(self._value())
            self._expect(":")
            if name == inner and self._accept("["):
                yield found
                yield from (self._value() for _ in self._members("]"))
                found = {}
            else:
                found[name], length = self._sized_value()
                if (size := size + len(name) + length) > MAX_RECORD:
                    raise InvalidInput(TOO_LARGE)
        yield found

    def _members(self, end: str) -> Iterator[None]:
        """Stop before each member of a list or an object, for the caller to read it."""
        if not self._accept(end):
            yield
            while not self._accept(end):
                self._expect(",")
                yield

    def _value(self) -> Any:
        return self._sized_value()[0]

    def _sized_value(self) -> tuple[Any, int]:
        self._peek()
        while True:
            try:
                value, end = self._decode(self._buffer, self._at)
            except (ValueError, RecursionError):
                if not self._read_more():
                    raise _broken() from None
                continue
            # A number at the end of the buffer may have more digits, a fraction or an exponent.
            if end + 2 < len(self._buffer) or not self._read_more():
                source, self._at = self._buffer[self._at : end], end
                _check_decoded(source)
                return value, len(source)

    def _read_more(self) -> bool:
        """Double what is buffered, so that a large value is parsed only a few times."""
        unread = self._buffer[self._at :]
        if len(unread) >= MAX_RECORD:
            raise InvalidInput(f"{TOO_LARGE} It may be damaged. The rest cannot be read.")
        if more := _take(self._chunks, max(1, min(len(unread), MAX_RECORD - len(unread)))):
            self._buffer, self._at = unread + more, 0
        return bool(more)

    def _peek(self) -> str:
        while not (found := _NOT_SPACE.search(self._buffer, self._at)):
            self._at = len(self._buffer)
            if not self._read_more():
                return ""
        self._at = found.start()
        return found[0]

    def _accept(self, sign: str) -> bool:
        found = self._peek() == sign
        self._at += found
        return found

    def _expect(self, sign: str) -> None:
        if not self._accept(sign):
            raise _broken()


def _broken() -> InvalidInput:
    return InvalidInput("Its JSON is damaged or cut short, so the rest of it cannot be read.")
