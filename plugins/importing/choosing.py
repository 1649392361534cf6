"""Decides how a source is read: by one importer, or as transcripts."""

from __future__ import annotations

from pathlib import Path

from hipocampo import InvalidInput, Kernel, Kind, suggest
from hipocampo.plugins.importing.api import Importer, Match, Source
from hipocampo.plugins.importing.finding import Found, find
from hipocampo.plugins.importing.formats.rules import holds_rules
from hipocampo.services.transcripts import TRANSCRIPTS

IMPORTERS = Kind[Importer]("importers")
NOTES = "markdown"

_RECORDS = "json"
_BINARY = {
    b"PK\3\4": "It is a zip archive, with no readable export of ChatGPT or claude.ai. Unpack it.",
    b"SQLite format 3": "It is an SQLite database that no importer can read.",
    b"\x28\xb5\x2f\xfd": "It is packed with Zstandard, and holds no readable transcript.",
    b"\x1f\x8b": "It is packed with gzip. Unpack it.",
}


def choose(kernel: Kernel, source: Source, form: str | None) -> tuple[str | None, Found]:
    """Return the importer's name, or None for transcripts, and the transcripts that were found."""
    importers, formats = kernel.registry.offers(IMPORTERS), kernel.registry.offers(TRANSCRIPTS)
    path = source.path
    # An emptied file of rules is read, so that its rules are retired.
    if path and path.is_file() and not source.head and not holds_rules(path):
        raise InvalidInput("The file is empty.")
    if not form:
        return _detect(kernel, source)
    if form in importers:
        # Read as plain records, an export would lose its messages and turn summaries into facts.
        if form == _RECORDS and path and path.is_file():
            for each in _find(kernel, path).transcripts:
                raise InvalidInput(f"It is in the format {each.form}, and not {form}.")
        return form, Found()
    if form not in formats:
        raise InvalidInput(
            f"No importer is named {form!r}. {suggest(form, [*importers, *formats])}"
        )
    if path is None:
        raise InvalidInput("There is no such file or folder.")
    found = find(path, {form: kernel.registry.get(TRANSCRIPTS, form)})
    if not found.transcripts:
        raise InvalidInput(f"It holds nothing in the format {form}.")
    left_out = dict.fromkeys(found.notes, f"It is not in the format {form}.")
    return None, Found(found.transcripts, others=found.others | left_out)


def _find(kernel: Kernel, path: Path) -> Found:
    return find(path, kernel.registry.all(TRANSCRIPTS))


def _detect(kernel: Kernel, source: Source) -> tuple[str | None, Found]:
    importers = kernel.registry.all(IMPORTERS)
    matches = {name: importer.recognise(source) for name, importer in importers.items()}
    best = max(matches.values())
    surest = [name for name, match in matches.items() if match == best]
    found = _find(kernel, source.path) if source.path and best < Match.CERTAIN else Found()
    if found.is_history:
        return None, found
    if source.path and source.path.is_file() and best == Match.NO:
        _refuse_binary(source.path)
    if best > Match.NO and len(surest) == 1:
        return surest[0], found
    if source.path is None and best == Match.NO:
        raise InvalidInput("It is no file or folder, and no importer takes it for an address.")
    if source.head:
        next(source.pieces(len(source.head)))  # This raises if the encoding is wrong.
    raise InvalidInput(f"Its format is not clear. Name it with --format: {', '.join(surest)}.")


def _refuse_binary(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(16)
    for signature, problem in _BINARY.items():
        if start.startswith(signature):
            raise InvalidInput(problem)
