"""Checks a record, and works out the hashes by which this and later imports know it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from hipocampo import Draft, InvalidInput, Memories, fields, parse
from hipocampo.plugins.importing import marks
from hipocampo.plugins.importing.api import Record
from hipocampo.plugins.importing.entries import Entry, hashed
from hipocampo.plugins.importing.keeping_out import without_erased_sections
from hipocampo.plugins.importing.report import ERASED, Report
from hipocampo.services.projects import HOME_PROJECT, PROJECTS
from hipocampo.services.rows import Row


class Preparer:
    def __init__(self, memories: Memories, report: Report, project: str | None) -> None:
        self._memories, self._report, self._project = memories, report, project
        self.project_of = lru_cache(self._project_of)

    def entry(self, record: Record, resource: Row | None) -> Entry | None:
        """The record's entry, or None if all of it was erased here."""
        notices: list[str] = []
        erased: list[str] = []
        entry = self._entry(self._with_details(record), resource, notices, erased)
        for memory_id in erased:
            self._report.skipped.add(ERASED, f"{record.place}: memory {memory_id}")
        for notice in notices:
            self._report.notices.add(notice, record.place)
        if entry and record.former:
            entry.follow(self.former_entry(record.former))
        return entry

    def former_entry(self, record: Record | None) -> Entry | None:
        """The entry for an earlier release's reading, unless that release refused it."""
        with suppress(InvalidInput):
            return self._entry(record, None, [], []) if record else None
        return None

    def repository_project(self, repository: str, entries: Sequence[Entry]) -> str | None:
        """The repository's project, unless these parts of one of its files go to another."""
        project = self.project_of(repository)
        named = entries[0].draft.project if entries else self._project or project
        return project if named == project else None

    def _project_of(self, folder: str) -> str | None:
        namer = self._memories.kernel.registry.service(PROJECTS)
        if not folder or namer is None:
            return None
        name = namer.of_folder(self._memories, folder, remember=not self._report.dry_run)
        return None if name == HOME_PROJECT else name  # The home folder is above every project.

    def _with_details(self, record: Record) -> Record:
        if not record.shown:
            return record
        # Secrets are masked first, since metadata shows best where a value starts and ends.
        known = {"target": record.draft["target"], "metadata": record.draft["metadata"]}
        masked = self._memories.prepare(known | {"content": "-"}, []).metadata
        lines = [line for name in record.shown for line in _lines(name, masked.get(name, ""))]
        details = "\n".join(lines)
        content = f"{record.draft['content']}\n\n{details}".strip()
        body = f"{record.body}\n\n{details}".strip()
        return replace(record, draft={**record.draft, "content": content}, body=body)

    def _entry(
        self, record: Record, resource: Row | None, notices: list[str], erased: list[str]
    ) -> Entry | None:
        # A record is recognised by its times as read in UTC, whatever zone it was imported in.
        given = parse(Draft, record.draft)
        happened_at = given.happened_at
        if happened_at:
            happened_at = parse(Draft, record.draft, self._memories.zone).happened_at
        content, gone = without_erased_sections(self._memories, given.content)
        erased += gone
        if not content:
            return None
        project = given.project or self._project or self.project_of(record.folder)
        said = given.replace(content=content, project=project)
        draft = plain = self._memories.prepare(said, notices)
        if resource:
            draft = plain.replace(metadata={"resource_id": resource.id, **plain.metadata})
        # The stored text is the masked one, and the rules of masking may have changed since.
        body = record.body
        masked_body = body and marks.body_of(plain) if body != given.content else plain.content
        masked = plain if given.project else plain.replace(project=None)
        local, plain_local, masked_local, given_local = (
            each.replace(happened_at=happened_at) if happened_at != given.happened_at else each
            for each in (draft, plain, masked, given)
        )
        known_by = marks.of_record(given, body) | marks.of_record(masked, masked_body)
        prints = [local.fingerprint(), plain_local.fingerprint()]
        if happened_at != given.happened_at:
            known_by |= marks.of_record(given_local, body)
            known_by |= marks.of_record(masked_local, masked_body)
            prints += [draft.fingerprint(), plain.fingerprint()]
        superseded = [fields.parse_id(each) for each in record.supersedes]
        predecessors = self._memories.catalogue.get_all(superseded, survivors=True)
        return Entry(
            self._memories.inherit(local, predecessors),
            hashed(f"{said.fingerprint().hex()} {record.replaced_by}"),
            hashed(record.origin) if record.origin else None,
            fields.storable(record.id),
            record.place,
            known_by,
            former_origin=hashed(record.former_origin) if record.former_origin else None,
            has_title=body not in ("", given.content),
            replaced_by=fields.storable(record.replaced_by),
            saved_at=record.saved_at,
            supersedes=[each.id for each in predecessors],
            fingerprints=prints,
        )


def _lines(name: str, value: Any) -> Iterator[str]:
    """A property as lines of text, such as `director: Marta Quiroga`."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _lines(f"{name}.{key}", inner)
    elif text := _in_line(value):
        yield f"{name}: {text}"


def _in_line(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(line for name, inner in value.items() for line in _lines(name, inner))
    if isinstance(value, list):
        return ", ".join(filter(None, map(_in_line, value)))
    return " ".join(str(value).split())
