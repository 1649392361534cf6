"""Recognises erased memories in a source, so that an import does not bring them back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hipocampo import Memories, Memory, Sql, Tombstones
from hipocampo.plugins.importing import marks
from hipocampo.services import export_markdown

if TYPE_CHECKING:
    from hipocampo.plugins.importing.entries import Entry


class Erased:
    """The tombstones that match a batch of entries."""

    def __init__(self, sql: Sql, entries: Sequence[Entry]) -> None:
        wanted = {mark for each in entries for mark in each.all_marks}
        wanted |= {marks.of_attachment(text) for each in entries for text in _gained(each.versions)}
        self._marks = marks.tombstones(sql).among(wanted)
        identities = [each.versions[-1].identity() for each in entries if each.versions]
        self._identities = Tombstones(sql, Tombstones.MEMORY).among(identities)

    def covers(self, entry: Entry, stored: Memory | None) -> bool:
        """Whether the entry would bring back an erased memory, as a new one or in `stored`."""
        if not stored and entry.versions and entry.versions[-1].identity() in self._identities:
            return True
        found = self._marks & entry.all_marks
        # A stored memory that has the same marks is a separate one, and may still be updated.
        return bool(found) and not (stored and found & marks.of_erased([stored]))

    def without_copies(self, versions: Sequence[Memory]) -> Sequence[Memory]:
        """The versions without the attachments that came from a duplicate that is now erased."""
        erased = {text for text in _gained(versions) if marks.of_attachment(text) in self._marks}
        if not erased:
            return versions
        return [
            each.replace(attachments={k: v for k, v in each.attachments.items() if v not in erased})
            for each in versions
        ]


def _gained(versions: Sequence[Memory]) -> set[str]:
    """The attachments that merges may have given a memory."""
    if not any(each.merged for each in versions):
        return set()
    texts = {text for each in versions for text in each.attachments.values()}
    return texts - set(versions[0].attachments.values())


def without_erased_sections(memories: Memories, text: str) -> tuple[str, list[str]]:
    """A Markdown export without its erased memories, and their ids. Other text stays as it is."""
    sections = [
        (each, marks.of_section(each.day, each.content)) for each in export_markdown.sections(text)
    ]
    erased = sections and marks.tombstones(memories.sql).among(mark for _, mark in sections)
    if not erased:
        return text, []
    suspects = [(each, mark) for each, mark in sections if mark in erased]
    # The same words on the same day may also be another memory, or one that was saved anew.
    stored = memories.catalogue.where("id = ANY(%(ids)s)", ids=[each.id for each, _ in suspects])
    known = {each.id: marks.of_erased([each]) for each in stored}
    gone = [each for each, mark in suspects if mark not in known.get(each.id, ())]
    for each in reversed(gone):
        text = text[: each.start] + text[each.end :]
    is_all = len(gone) == len(sections) and text.strip().endswith(export_markdown.TITLE.strip())
    return "" if is_all else text.strip(), [each.id for each in gone]
