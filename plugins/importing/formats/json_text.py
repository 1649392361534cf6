"""Streams the values of a JSON Lines file, or the items of a JSON document of any size."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import chain, islice
from typing import Any

import ijson

from hipocampo import InvalidInput, fields
from hipocampo.plugins.importing.api import MAX_RECORD, Invalid, Notice, Source

_DEEPEST = fields.MAX_METADATA_DEPTH
_TOO_DEEP = f"It is nested more than {_DEEPEST} levels deep."
_MOST_DIGITS = 4300
_TOO_LONG = "It has a number with too many digits. Put quotes around it."
_DIGITS = re.compile("[0-9]{20,}")
_TEXT_OR_NO_NUMBER = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*"?)|NaN|-?Infinity')
FENCE = re.compile(r"```[a-zA-Z]*[ \t]*(?:\n|\Z)")
"""A line that opens or closes a block of code, as around data that was copied from a chat."""

Found = tuple[str, Any] | Invalid | Notice
"""A pair of (place, value), or else a problem or a notice to report."""
HoldsRecords = Callable[[str, Any, Collection[str]], bool]
"""Judges a list by its key, its first item (None if it is empty) and the other keys so far."""


def start(source: Source) -> str:
    """The source's head, without a fence before it."""
    fence = FENCE.match(source.head)
    return source.head[fence.end() :].lstrip() if fence else source.head


def first_object(source: Source) -> dict[str, Any]:
    """The first line as a JSON object; empty if it is none."""
    try:
        value = json.loads(start(source).partition("\n")[0])
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def key_paths(text: str) -> set[str]:
    """The keys in the start of a JSON text, each as a path such as `entities.item.name`."""
    paths = set()
    with suppress(ijson.JSONError, ValueError):
        readable = _with_nulls(_DIGITS.sub("1", text)).encode(errors="replace")
        for prefix, event, name in ijson.parse(readable, multiple_values=True, buf_size=256):
            if event == "map_key":
                paths.add(f"{prefix}.{name}" if prefix else name)
            elif prefix.count(".") > _DEEPEST:
                break
    return paths


def line_values(source: Source, limit: int = MAX_RECORD) -> Iterator[Found]:
    for number, line in enumerate(source.lines(limit), 1):
        if line.strip() and not FENCE.fullmatch(line):
            place = f"line {number}"
            try:
                text = line.lstrip("\ufeff")
                yield place, json.loads(text, object_pairs_hook=_object, parse_int=_whole)
            except json.JSONDecodeError as error:
                yield Invalid(place, f"It is not JSON: {error.msg}, column {error.colno}.")
            except ValueError as error:
                yield Invalid(place, str(error))
            except RecursionError:
                yield Invalid(place, _TOO_DEEP)


def document_values(source: Source, holds_records: HoldsRecords) -> Iterator[Found]:
    """Yield the items of a top-level list, or of the lists of records in a top-level object.

    An object that has no such list is yielded itself.
    """
    document = _Document(source, holds_records)
    try:
        yield from document.values()
    except ijson.JSONError as error:
        problem = error.args[0]
        problem = problem.decode(errors="replace") if isinstance(problem, bytes) else str(problem)
        # The error's other lines quote the file, so they are left out.
        raise document.fault(f"It is not JSON: {problem.splitlines()[0].rstrip('.')}.") from None
    except UnicodeDecodeError:
        raise document.fault("It has a \\u escape that stands for no character.") from None
    except ArithmeticError:  # An exponent is out of range.
        raise document.fault(_TOO_LONG) from None


def _with_nulls(text: str) -> str:
    """Python writes a missing number as NaN, which is not JSON."""
    return _TEXT_OR_NO_NUMBER.sub(lambda found: found[1] or "null", text)


def _whole(digits: str) -> int:
    if len(digits) > _MOST_DIGITS:
        raise ValueError(_TOO_LONG)
    return int(digits)


def _object(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise ValueError(f"The key {name[:80]!r} stands twice in one object.")
        found[name] = value
    return found


class _Document:
    """Feeds the parser a line at a time, and so knows the line of each event."""

    def __init__(self, source: Source, holds_records: HoldsRecords) -> None:
        self._holds_records = holds_records
        self._pieces = source.pieces(2**18)
        self._line, self._line_ended = 0, True
        self._record_size = 0
        self._in_string, self._carried = False, ""
        self._events: Iterator[tuple[str, Any]] = ijson.basic_parse(self, multiple_values=True)

    def read(self, size: int) -> bytes:
        piece = next(self._pieces, "") if size else ""
        if self._line_ended and FENCE.fullmatch(piece):
            piece = "\n"
        if piece:
            self._line += self._line_ended
            self._line_ended = piece.endswith("\n")
        self._record_size += len(piece)
        if self._record_size > MAX_RECORD:
            raise self.fault(f"A record has over {MAX_RECORD:,} characters, the limit.")
        if "NaN" in piece or "Infinity" in piece:
            opening = f'"{self._carried}' if self._in_string else ""
            piece = _with_nulls(opening + piece)[len(opening) :]
        self._check_numbers(piece)
        return piece.encode()

    def _check_numbers(self, piece: str) -> None:
        """Refuse a number that Python will not convert, which the parser does not survive."""
        text = (self._carried + piece).replace("\\\\", "").replace('\\"', "")
        spans = text.split('"')
        outside = " ".join(spans[self._in_string :: 2])
        if any(len(digits) > _MOST_DIGITS for digits in _DIGITS.findall(outside)):
            raise self.fault(_TOO_LONG)
        self._in_string ^= len(spans) % 2 == 0
        # A piece may end inside an escape or inside a number.
        last = spans[-1]
        unfinished = last.removesuffix("\\") if self._in_string else last.rstrip("0123456789")
        self._carried = last[len(unfinished) :]

    def fault(self, problem: str) -> InvalidInput:
        return InvalidInput(f"line {self._line}: {problem}")

    def values(self) -> Iterator[Found]:
        for event, _ in self._events:
            self._record_size = 0
            if event == "start_array":
                for item in self._items():
                    yield item
                    self._record_size = 0
            elif event == "start_map":
                yield from self._outer_object()
            else:
                yield Invalid(f"line {self._line}", "It is neither an object nor a list.")

    def _outer_object(self) -> Iterator[Found]:
        place, pairs, lists = f"line {self._line}", list[tuple[str, Any]](), list[str]()
        for _, name in self._until("end_map"):
            event, value = next(self._events)
            if event != "start_array":
                pairs.append((name, self._value(event, value, 1)))
                continue
            items = self._items()
            first = list(islice(items, 1))
            if first and self._holds_records(name, first[0][1], dict(pairs)):
                lists.append(name)
                for item in chain(first, items):
                    yield item
                    self._record_size = 0
            else:
                pairs.append((name, [item for _, item in chain(first, items)]))
        others = dict(pairs)
        lists += [n for n, value in pairs if value == [] and self._holds_records(n, None, others)]
        if not lists:
            yield place, self._unique(pairs)
        elif unread := ", ".join(name for name, value in pairs if value not in (None, [], {})):
            yield Notice("", f"Only the list `{'`, `'.join(lists)}` was read, and not: {unread}.")

    def _items(self) -> Iterator[tuple[str, Any]]:
        for number, (event, value) in enumerate(self._until("end_array"), 1):
            yield f"line {self._line}, item {number}", self._value(event, value, 0)

    def _value(self, event: str, value: Any, depth: int) -> Any:
        if depth > _DEEPEST:
            raise self.fault(_TOO_DEEP)
        if event == "start_array":
            return [self._value(*each, depth + 1) for each in self._until("end_array")]
        if event == "start_map":
            names = (name for _, name in self._until("end_map"))
            return self._unique([(n, self._value(*next(self._events), depth + 1)) for n in names])
        return float(value) if isinstance(value, Decimal) else value

    def _unique(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        try:
            return _object(pairs)
        except ValueError as error:
            raise self.fault(str(error)) from None

    def _until(self, end: str) -> Iterator[tuple[str, Any]]:
        return iter(lambda: next(self._events), (end, None))
