"""A Markdown note, or a folder of them: each note is one memory, and so is each rule for agents."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hipocampo import MEMORY_TYPES, InvalidInput, fields
from hipocampo.plugins.importing.api import (
    Invalid,
    Item,
    Match,
    Notice,
    Record,
    Skipped,
    Source,
    Vault,
    WrongEncoding,
)
from hipocampo.plugins.importing.formats import columns, front_matter, note_details, rules
from hipocampo.plugins.importing.formats.dates import Dates, UnreadableDate
from hipocampo.services.synced import PERSONAL

_SUFFIXES = (".md", ".markdown")
_UNTITLED = ("claude", "claude.local", "agents", "readme", "input")
_AGENTS_INDEX = "MEMORY.md"  # It sums up every note of an agent, also those about its user.


class Notes:
    def recognise(self, source: Source) -> Match:
        return Match(source.suffix in _SUFFIXES or bool(source.path and source.path.is_dir()))

    def read(self, source: Source) -> Iterator[Item]:
        root = source.path
        if root is None:
            raise InvalidInput("There is no such file or folder.")

        def headers() -> Iterator[dict[str, Any]]:
            for each in _walk(root):
                if isinstance(each, Path):
                    with suppress(InvalidInput, OSError):
                        yield front_matter.split(_text(replace(source, path=each)))[0]

        dates = Dates(source.date_order, lambda: columns.dates_in(headers()))
        yield Vault((root if root.is_dir() else root.parent).resolve())
        for each in _walk(root):
            if not isinstance(each, Path):
                yield each
                continue
            place = each.name if each == root else each.relative_to(root).as_posix()
            try:
                yield from _note(replace(source, path=each), each, place, dates)
            except WrongEncoding as error:
                advice = " That applies to every note, so import this one alone if others differ."
                yield Invalid(place, f"{error}{advice * (each != root)}")
            except (InvalidInput, UnicodeError) as error:
                yield Invalid(place, str(error))
            except OSError as error:
                yield Invalid(place, f"It cannot be read: {error.strerror}.")


def _walk(root: Path) -> Iterator[Path | Skipped | Invalid]:
    waiting = [root]
    while waiting:
        path = waiting.pop()
        place = path.relative_to(root).as_posix()
        if path == root and not root.is_dir():
            yield path
        elif path != root and (path.name.startswith(".") or path.name == "node_modules"):
            yield Skipped(place, "It is hidden, or holds packages. Import it by name if wanted.")
        elif path != root and path.is_symlink():
            yield Skipped(place, "It is a link, which may lead out of the folder.")
        elif not path.is_dir():
            is_note = path.suffix.lower() in _SUFFIXES and path.is_file()
            yield path if is_note else Skipped(place, "It is not a Markdown file.")
        elif os.access(path, os.R_OK | os.X_OK):
            waiting += sorted(path.iterdir(), reverse=True)
        else:
            yield Invalid(place, "The folder cannot be read.")


def _note(source: Source, path: Path, place: str, dates: Dates) -> Iterator[Item]:
    text = _text(source)
    try:
        header, body = front_matter.split(text)
    except InvalidInput as error:
        yield Notice(place, f"Front matter that {error} was kept as part of the text.")
        header, body = {}, text.strip()
    if not body and not header:
        yield Skipped(place, "The note is empty.")
        if rules.holds_rules(path):  # Any rules that it had are retired.
            yield from rules.parts(path, Record(place, {}), "")
        return
    tags = columns.written_tags(header) + (front_matter.unquoted_hashtags(text))
    unfit = {name: header.pop(name) for name in list(header) if not _fits(name, header[name])}
    tags_fit = columns.fits(columns.with_bare_labels({"categories": tags}))
    for key in (each for each in unfit if not (tags_fit and columns.names_tags(each))):
        yield Notice(place, f"A value of {key[:80]!r} that fits no field was kept as metadata.")
    draft = columns.take_labels(header)
    header |= unfit
    if name := columns.recognised(tuple(header)).get("happened_at"):
        try:
            draft["happened_at"] = dates.read(header[name])
            del header[name]
        except UnreadableDate:  # as in a template
            yield Notice(place, f"A value of {name[:80]!r} that is no date was kept as metadata.")
    title = header.get("title")
    if not isinstance(title, str):
        title = "" if body and path.stem.lower() in _UNTITLED else columns.composed(path.stem)
    is_titled = title.casefold() in body.partition("\n")[0].casefold()
    content = body if is_titled else f"{title}\n\n{body}".strip()
    draft |= {
        "target": columns.TECHNICAL,
        "content": content,
        "metadata": {"file": place, **header},
    }
    modified = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    # Stores know the notes of the first release by this plain reading, so it must not change.
    plain = Record(
        place, draft, origin=str(path.resolve()), body=body or content, saved_at=modified
    )
    is_personal = path.name == _AGENTS_INDEX or front_matter.is_one_persons(text)
    if rules.holds_rules(path):
        yield from rules.parts(path, plain, body, is_personal)
        return
    for item in note_details.read(plain, path.stem, title, body, tags if tags_fit else [], dates):
        if is_personal and isinstance(item, Record):
            metadata = item.draft["metadata"] | {PERSONAL: True}
            item = replace(item, draft={**item.draft, "metadata": metadata}, former=plain)
        yield item


def _fits(name: str, value: Any) -> bool:
    """Whether a value suits the field of that name. In a vault, `project: [[Shop]]` does not."""
    labels = columns.take_labels({name: value})
    if labels and not columns.fits(labels):
        return False
    return str(labels.get("memory_type", "event")).strip().lower() in MEMORY_TYPES


def _text(source: Source) -> str:
    pieces, size = [], 0
    for piece in source.pieces(fields.MAX_TEXT):
        pieces.append(piece)
        if (size := size + len(piece)) > fields.MAX_TEXT:
            raise InvalidInput(f"It has over {fields.MAX_TEXT:,} characters, the limit. Split it.")
    return str(columns.composed("".join(pieces)))
