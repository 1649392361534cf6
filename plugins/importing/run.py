"""An import from end to end: find the source and its importer, check it all, then store it."""

from __future__ import annotations

import codecs
import hashlib
import io
import os
import re
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import lru_cache, partial
from pathlib import Path

from hipocampo import Draft, InvalidInput, Memories, fields, parse
from hipocampo.plugins.importing import elsewhere
from hipocampo.plugins.importing.api import Item, Skipped, Source
from hipocampo.plugins.importing.choosing import IMPORTERS, NOTES, choose
from hipocampo.plugins.importing.conversations import Conversations
from hipocampo.plugins.importing.finding import Found, Transcript
from hipocampo.plugins.importing.history import notes_among
from hipocampo.plugins.importing.ledger import is_same_source
from hipocampo.plugins.importing.loading import Load, rehearse
from hipocampo.plugins.importing.report import Report, Tally
from hipocampo.plugins.importing.screening import screened_text
from hipocampo.plugins.importing.staging import Stage
from hipocampo.services.rows import Resource


def import_source(
    memories: Memories,
    location: str | Path,
    *,
    form: str | None = None,
    dry_run: bool = False,
    project: str | None = None,
    encoding: str = "utf-8",
    date_order: str | None = None,
    skip_invalid: bool = False,
) -> Report:
    """What `hipocampo import` does."""
    _check_operator(memories)
    project = parse(Draft, {"target": "", "content": "-", "project": project}).project
    screen = lru_cache(partial(screened_text, memories.kernel))
    with ExitStack() as cleanup:
        try:
            path, name, url = _locate(str(location), cleanup)
        except InvalidInput as error:
            raise InvalidInput(screen(str(error))) from None
        source = Source(str(location), path, _codec(encoding), date_order)
        try:
            form, found = choose(memories.kernel, source, form)
            report = Report(name, form or _form_of(found), dry_run, Tally(screen), Tally(screen))
            own = Resource(
                id=str(uuid.uuid5(uuid.NAMESPACE_URL, url)),
                name=name,
                description=f"Imported as {report.form}",
                url=url.partition("#")[0],
                extra={"format": report.form},
            )
            stage = cleanup.enter_context(closing(Stage(memories, report, own)))
            if form:
                importer = memories.kernel.registry.get(IMPORTERS, form)
                stage.fill(importer.read(source), project, skip_invalid)
        except (InvalidInput, UnicodeError) as error:
            raise InvalidInput(
                f"Nothing was imported from {screen(name)}.\n{screen(str(error))}"
            ) from None
        resource = stage.resource or own
        report.source = screen(resource.name)
        load = Load(memories, stage, report, f"{resource.id} {stage.instance}".strip())
        if form:
            _mention_strays(found, report)
        else:
            conversations = _converse(memories, found, load, report, project)
            # The conversations are stored by now, so one bad note must not refuse the import.
            stage.fill(_records(memories, source, found, conversations), project, skip_invalid=True)
        if stage.has_former_origins:
            stage.same_source = is_same_source(memories.sql, stage.batches())
        if stage.count:  # Transcripts alone need no scan of the namespace.
            stage.other_sources = elsewhere.resources(memories.sql)
        if dry_run:
            rehearse(memories, stage, report)
        else:
            load.run()
    return report


def import_history(memories: Memories, transcripts: list[Transcript], dry_run: bool) -> Report:
    """Import the conversations of some transcripts, wherever they lie."""
    _check_operator(memories)
    screen = lru_cache(partial(screened_text, memories.kernel))
    found = Found(transcripts)
    report = Report("History", _form_of(found), dry_run, Tally(screen), Tally(screen))
    resource = Resource(id=f"history of {report.form}", name=report.source)
    with closing(Stage(memories, report, resource)) as stage:
        load = Load(memories, stage, report, resource.id)
        _converse(memories, found, load, report, None)
        if not dry_run:
            load.run()
    return report


def _check_operator(memories: Memories) -> None:
    if memories.read_only or not memories.operator:
        raise InvalidInput("Only the operator can import, since it reads the server's files.")


def _form_of(found: Found) -> str:
    return ", ".join(sorted({each.form for each in found.transcripts}))


def _mention_strays(found: Found, report: Report) -> None:
    for each in found.transcripts:
        advice = f"To import the transcripts in this folder, add --format {each.form}."
        report.notices.add(advice, each.place)


def _converse(
    memories: Memories, found: Found, load: Load, report: Report, project: str | None
) -> Conversations:
    conversations = Conversations(memories, found.transcripts, report, project)
    if report.dry_run:
        conversations.rehearse()
    else:
        load.converse(conversations)
    return conversations


def _records(
    memories: Memories, source: Source, found: Found, conversations: Conversations
) -> Iterator[Item]:
    """All that a source of transcripts holds besides its conversations."""
    yield from conversations.facts
    yield from (Skipped(place, reason) for place, reason in found.others.items())
    if found.notes and source.path:
        items = memories.kernel.registry.get(IMPORTERS, NOTES).read(source)
        yield from notes_among(items, source.path, found, conversations.folders)


def _locate(location: str, cleanup: ExitStack) -> tuple[Path | None, str, str]:
    """The source's path, and a name and a URL for it that hold no password."""
    if scheme := re.match(r"([a-z][a-z0-9+.-]+)://", location):
        return None, f"the {scheme[1]} URL", scheme[0]
    path = Path(location)
    if location != "-" and not os.access(location, os.F_OK):
        if re.search("[=@]", location):
            return None, "the source", ""
        raise InvalidInput(f"There is no file or folder named {fields.storable(location)!r}.")
    if location != "-" and (path.is_file() or path.is_dir()):
        path = path.absolute()
        return path, fields.storable(path.resolve().name), path.resolve().as_uri()
    copy = Path(cleanup.enter_context(tempfile.TemporaryDirectory())) / "input"
    stream = sys.stdin.buffer if location == "-" else cleanup.enter_context(path.open("rb"))
    with copy.open("wb") as file:
        shutil.copyfileobj(stream, file)
    with copy.open("rb") as written:  # A stream has no name, so its contents identify it.
        digest = hashlib.file_digest(written, "sha256").hexdigest()
    return copy, "standard input", f"stdin:#{digest}"


def _codec(encoding: str) -> str:
    try:
        name = codecs.lookup(io.TextIOWrapper(io.BytesIO(), encoding).encoding).name
    except LookupError:
        raise InvalidInput(f"--encoding: {encoding!r} is unknown. Try cp1252 or utf-16.") from None
    return "utf-8-sig" if name == "utf-8" else name
