"""What a note says beside its text: its title, tags, date and properties."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from hipocampo import InvalidInput
from hipocampo.plugins.importing.api import Item, Notice, Record
from hipocampo.plugins.importing.formats import columns
from hipocampo.plugins.importing.formats.dates import Dates, UnreadableDate

_NOTION_ID = re.compile(r"(?<=\S) [0-9a-f]{32}$")
_DAY = r"((?:19|20)[0-9]{2})[-_.]?([0-9]{2})[-_.]?([0-9]{2})"
_DATED_NAME = re.compile(rf"^{_DAY}(?:[0-9]{{4}}|[0-9]{{6}})?(?![^\W_])|(?<![^\W_]){_DAY}$")
_DATE_LINE = re.compile(
    r"^(?:[-*] +)?[*_]*(?:date|fecha|created|created time)[*_]*:[*_]* +(.+)",
    re.IGNORECASE | re.MULTILINE,
)
_SECTION = re.compile(r"^(?:##+ |```)", re.MULTILINE)
_OPENING_LINES = 12
# These properties tell an editor how to file or draw a note, and are not worth finding.
_BOOKKEEPING = frozenset(
    {"file", "title", "aliases", "permalink", "resourceid", "id", "uid", "uuid", "originsessionid"}
    | {"modified", "datemodified", "updated", "lastmod"}
    | {"cssclass", "cssclasses", "layout", "publish", "draft", "icon", "banner"}
)


def read(
    plain: Record, name: str, title: str, body: str, tags: list[Any], dates: Dates
) -> Iterator[Item]:
    """Yield the note's record, given its `plain` reading and its file's `name`."""
    draft = dict(plain.draft)
    header = draft["metadata"]
    title, name = _NOTION_ID.sub("", title), _NOTION_ID.sub("", name)
    if aliases := ", ".join(
        each for each in _listed(header.get("aliases")) if isinstance(each, str)
    ):
        title = f"{title} ({' '.join(aliases.split())})".strip()
    is_titled = title.casefold() in body.partition("\n")[0].casefold()
    draft["content"] = body if is_titled else f"{title}\n\n{body}".strip()
    draft["categories"] = tags or draft.get("categories", [])
    draft = columns.with_bare_labels(draft)
    if "happened_at" not in draft:
        try:
            draft["happened_at"] = _stated_date(body, dates) or _date_in(name)
        except InvalidInput as error:
            yield Notice(plain.place, f"Its date line was not used: {error}")
            draft["happened_at"] = _date_in(name)
    shown = [key for key in header if columns.plain(key) not in _BOOKKEEPING]
    shown = [key for key in shown if not (tags and columns.names_tags(key))]
    own_text = body if body or shown else draft["content"]
    record = replace(plain, draft=draft, shown=shown, body=own_text)
    is_plain = not shown and all(v == plain.draft.get(k) for k, v in draft.items() if v)
    yield record if is_plain else replace(record, former=plain)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _stated_date(body: str, dates: Dates) -> datetime | None:
    """The date in a line such as `Date: 2016-02-12`, as decision records have under their title."""
    opening = "\n".join(body.split("\n", _OPENING_LINES)[:_OPENING_LINES])
    lines = _DATE_LINE.findall(_SECTION.split(opening)[0])
    if len(lines) == 1:  # Several such lines date the entries of a log, and not the note.
        with suppress(UnreadableDate):
            return dates.read(lines[0].strip(" *_[]"))
    return None


def _date_in(name: str) -> datetime | None:
    """The day that starts or ends a file's name, as in `2025-03-14` or `202503141430 Plan`."""
    if found := _DATED_NAME.search(name):
        with suppress(ValueError):
            return datetime.fromisoformat("-".join(filter(None, found.groups())) + "T00:00Z")
    return None
