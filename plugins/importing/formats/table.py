"""CSV with the fields of `save_hipocampo`, as spreadsheets and people write it."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from hipocampo import InvalidInput
from hipocampo.plugins.importing.api import (
    MAX_RECORD,
    Invalid,
    Item,
    Match,
    Notice,
    Skipped,
    Source,
)
from hipocampo.plugins.importing.formats import columns
from hipocampo.plugins.importing.formats.dates import Dates
from hipocampo.plugins.importing.formats.json_text import FENCE

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # a control character, since csv needs one
_HEADER_WITHIN = 30
_MOST_COLUMNS = 1000
_TOTAL = re.compile(
    r"(?:grand |sub-? ?)?(?:totals?|totale?s?|sum|suma|summe|gesamt)(?: general)?"
    r"[\s:]*(?:\(?(?P<count>[0-9]+)(?: \w+)?\)?)?",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"[-+($€£\s]*(?:[0-9][0-9.,'\s]*)?[%$€£)]?|=[A-Z]+\(.*\)")


@dataclass(frozen=True)
class _Header:
    line: int
    separator: str
    names: list[str]


class Table:
    def recognise(self, source: Source) -> Match:
        if source.suffix in ("", ".txt") and source.head[:1] not in "[{":
            return Match(_find_header(source.head.split("\n")) is not None)
        return Match(source.suffix in (".csv", ".tsv"))

    def read(self, source: Source) -> Iterator[Item]:
        csv.field_size_limit(MAX_RECORD)
        header = _find_header(source.lines())
        if header is None:
            raise InvalidInput(
                f"None of the first {_HEADER_WITHIN} lines is a header with a column named "
                "content. Add one, or give the column of texts that name."
            )
        _check(header)
        for number, line in enumerate(islice(source.lines(), header.line - 1), 1):
            if line.strip(f"{_SEPARATORS} \n"):
                yield Notice(f"line {number}", "What stands above the header was not imported.")

        def all_rows() -> Iterator[dict[str, str]]:
            return (row for _, row in _rows(source, header) if isinstance(row, dict))

        dates = Dates(source.date_order, lambda: columns.dates_in(all_rows()))
        for place, row in _rows(source, header):
            yield from columns.records(place, row, dates) if isinstance(row, dict) else [row]


def _find_header(lines: Iterable[str]) -> _Header | None:
    """Find the line and the separator that give the most recognised column names."""
    best, most = None, (0, False, 0)
    for number, line in enumerate(islice(lines, _HEADER_WITHIN), 1):
        for separator in _SEPARATORS:
            with suppress(csv.Error):
                [cells] = csv.reader([line], delimiter=separator, skipinitialspace=True)
                known = columns.recognised(tuple(cells[:_MOST_COLUMNS]))
                exact = columns.plain(known.get("content", "")) == "content"
                if "content" not in known or not (exact or number == 1 or len(known) > 1):
                    continue  # a lone `text` further down is more likely a value
                rank = (len(known), exact, len(cells) if not best or best.line == number else 0)
                if rank > most:
                    best, most = _Header(number, separator, [each.strip() for each in cells]), rank
    return best


def _check(header: _Header) -> None:
    if len(header.names) > _MOST_COLUMNS:
        raise InvalidInput(f"line {header.line}: has over {_MOST_COLUMNS:,} columns, the limit.")
    seen = set()
    for name in filter(None, header.names):
        if (spelling := columns.plain(name) or name) in seen:
            raise InvalidInput(f"line {header.line}: two columns are named {name!r}. Rename one.")
        seen.add(spelling)


def _rows(source: Source, header: _Header) -> Iterator[tuple[str, dict[str, str] | Item]]:
    lines = islice(source.lines(), header.line, None)
    # With one column the separator is unknown, and commas may be unquoted, so rows are not split.
    separator = header.separator if len(header.names) > 1 else _NO_SEPARATOR
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    names = [name or f"column {number}" for number, name in enumerate(header.names, 1)]
    needed = max(number for number, name in enumerate(header.names, 1) if name)
    known = columns.recognised(tuple(names))
    snippet, above = known.get("code_snippet"), 0
    while True:
        place = f"line {header.line + reader.line_num + 1}"
        try:
            cells = next(reader, None)
        except csv.Error as error:
            raise InvalidInput(
                f"{place}: a quote is not closed, or text follows it ({error}). "
                'Inside quotes, write a quote twice: "".'
            ) from None
        if cells is None:
            return
        bare = [cell.strip() for cell in cells]
        if not any(bare) or (len(cells) == 1 and FENCE.fullmatch(bare[0])):
            continue
        if bare == header.names:
            yield place, Notice(place, "A repeat of the header was not imported.")
        elif _is_total(bare, dict(zip(names, bare, strict=False)), known, above):
            yield place, Skipped(place, "It is a row of totals.")
        elif len(cells) < needed or any(bare[needed:]):
            problem = f"It has {len(cells)} of the header's {needed} cells."
            if len(cells) > needed:
                problem = f"It has more cells than the header's {needed}."
            advice = f"Put quotes around any text with {header.separator!r} or a line break."
            yield place, Invalid(place, f"{problem} {advice}")
        else:
            row = dict(zip(names[:needed], bare, strict=False))
            if snippet and row[snippet]:
                row[snippet] = cells[names.index(snippet)]  # its indentation matters
            above += 1
            yield place, row


def _is_total(cells: list[str], row: dict[str, str], known: dict[str, str], above: int) -> bool:
    """Whether a row has only a label such as "Total" and figures, under `above` other rows."""
    words = [cell for cell in cells if not _FIGURE.fullmatch(cell)]
    label = _TOTAL.fullmatch(words[0]) if above and len(words) == 1 else None
    if not label or label["count"] not in (None, str(above)):
        return False
    date = row.get(known.get("happened_at", ""), "")
    return sum(map(str.isdigit, date)) < 6  # A real note can have a date, such as 04.03.2025.
