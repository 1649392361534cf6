"""JSON and JSON Lines with the fields of `save_hipocampo`."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from hipocampo.plugins.importing.api import Invalid, Item, Match, Source
from hipocampo.plugins.importing.formats import columns, mem0
from hipocampo.plugins.importing.formats.dates import Dates
from hipocampo.plugins.importing.formats.json_text import Found, document_values, line_values, start

_BY_LINE = (".jsonl", ".ndjson")
_LISTS = ("results", "records", "items", "data", "notes", "entries")


class JsonRecords:
    def recognise(self, source: Source) -> Match:
        looks_so = start(source)[:1] in ("[", "{") and source.suffix in ("", ".txt")
        return Match(looks_so or source.suffix in (".json", *_BY_LINE))

    def read(self, source: Source) -> Iterator[Item]:
        def objects() -> Iterator[dict[str, object]]:
            values = (each[1] for each in _values(source) if isinstance(each, tuple))
            return (value for value in values if isinstance(value, dict))

        dates = Dates(source.date_order, lambda: columns.dates_in(objects()))
        for found in _values(source):
            match found:
                case (place, dict() as row):
                    yield from mem0.amended(columns.records(place, row, dates), row)
                case (place, str() as text):
                    yield from columns.records(place, {"content": text}, dates)
                case (place, _):
                    yield Invalid(place, "It is neither an object nor a text.")
                case _:
                    yield found


def _values(source: Source) -> Iterator[Found]:
    by_line = source.suffix in _BY_LINE and not start(source).startswith(("[", "{\n"))
    return line_values(source) if by_line else document_values(source, _holds_records)


def _holds_records(name: str, first: Any, earlier: Collection[str]) -> bool:
    """A record can have a field such as `results` too, so those must hold records, in no record."""
    if name == "memories":
        return True
    if columns.plain(name) not in _LISTS or "content" in columns.recognised(tuple(earlier)):
        return False
    if first is None:
        return name in ("results", "records")
    return isinstance(first, dict) and "content" in columns.recognised(tuple(first))
