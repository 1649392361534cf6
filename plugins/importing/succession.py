"""Finds the memory of a note that was renamed, or of a part of a file that was edited.

Such a record has neither the digest nor the origin under which it was imported, so it is compared
with the records that have left the source.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from hipocampo import Memories
from hipocampo.plugins.importing import marks, resemblance
from hipocampo.plugins.importing.departures import Departed, Departures, SplitFile, pages
from hipocampo.plugins.importing.entries import Earlier, Entry
from hipocampo.plugins.importing.ledger import ledger
from hipocampo.plugins.importing.report import Tally

MOST_COMPARED = 500
"""The most new records, and the most departed ones, that are compared word by word."""
_SAME_PART = 0.5
# A wrong guess hides another note's text in the history, so notes must be more alike, and clearly.
_SAME_NOTE, _LEAD = 0.6, 0.1


class Succession:
    def __init__(
        self, memories: Memories, is_staged: Callable[[bytes | None], bool], notices: Tally
    ) -> None:
        self._memories, self._notices = memories, notices
        self._departures = Departures(memories, is_staged)
        self._taken: set[str] = set()
        self.leaving: list[Earlier] = []

    def of_parts(self, file: SplitFile, parts: Sequence[Entry]) -> list[Entry]:
        """Return the parts whose memory has to be looked for. Other earlier ones join `leaving`."""
        departed = self._departures.of_file(file, parts)
        departed += self._renamed(file, parts, {each.earlier.id for each in departed})
        overtaken = [each for each in parts if each.is_overtaken]
        whole = [each for each in departed if not each.imported.metadata.get("part")]
        earlier = [each for each in departed if each.imported.metadata.get("part")]
        fresh = [*overtaken, *self._fresh(parts)] if earlier or file.includers else []
        heirs = list(self._unchanged(fresh, earlier))
        for includer in map(file.beside, file.includers):
            moved = self._departures.of_file(includer)
            heirs += self._unchanged((each for each in fresh if not each.replaces_version), moved)
        # After a sync, a memory may say what the file does although no import here wrote it.
        said = {(each.draft.content, each.draft.metadata.get("part")) for each in parts}
        self._taken.update(
            each.earlier.id
            for each in earlier
            if each.is_synced and (each.imported.content, each.imported.metadata["part"]) in said
        )
        heirs += self._edited(fresh, earlier, Counter(), _SAME_PART, lead=0)
        for each in (*whole, *earlier):
            if each.is_live and each.is_untouched and each.earlier.id not in self._taken:
                self._taken.add(each.earlier.id)
                self.leaving.append(each.earlier)
                place = f"{file.place}: memory {each.earlier.id}"
                self._notices.add("What the file no longer says in that form is retired.", place)
        return [*overtaken, *heirs]

    def of_notes(self, vault: Path, notes: Callable[[], Iterator[Entry]]) -> list[Entry]:
        """Return the notes that were imported under another name."""
        if next(self._fresh(notes()), None) is None:
            return []
        departed = self._departures.of_vault(vault)
        if not departed:
            return []
        heirs = list(self._unchanged(self._fresh(notes()), departed))
        moved = {each.digest for each in heirs}
        others = (each for each in self._fresh(notes()) if each.digest not in moved)
        fresh = list(islice(others, MOST_COMPARED + 1))
        # Words that the other notes have too, as from a template, say little about a rename.
        wanted = {word for each in fresh for word in resemblance.words(_text(each))}
        wanted |= {word for each in departed for word in resemblance.words(each.imported.content)}
        new = {each.digest for each in fresh}
        common = Counter[str]()
        for each in (note for note in notes() if note.digest not in new):
            common.update(resemblance.words(_text(each)) & wanted)
        edited = self._edited(fresh, departed, common, _SAME_NOTE, _LEAD)
        for each in edited:
            self._notices.add(
                "A new note resembles one that is gone, so it counts as that note, renamed.",
                each.place,
            )
        return heirs + edited

    def _renamed(self, file: SplitFile, parts: Sequence[Entry], known: set[str]) -> list[Departed]:
        """The parts that other clones imported under a name which a new file seems to have had.

        Another clone may have a file of its own by that name, so half of them must still be there.
        """
        if not (file.project and parts and self._departures.is_new(file)):
            return []
        texts, found = [_text(each) for each in parts], list[Departed]()
        for former in map(file.beside, file.former_origins):
            departed = self._departures.of_file(former)
            live = [each.texts for each in departed if each.is_live]
            if live and max(len(live), len(texts)) <= MOST_COMPARED:
                kept = resemblance.pairs(texts, live, Counter(), _SAME_PART, lead=0)
                found += departed if 2 * len(kept) >= len(live) else []
        return [each for each in found if each.earlier.id not in known]

    def _fresh(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """The entries that no earlier import knows."""
        sql = self._memories.sql
        for page in pages(entries):
            digests = [name for each in page for name in _digests(each)]
            origins = [each.origin for each in page if each.origin]
            known = {row.digest for row in ledger(sql, "digest", digests)}
            known |= {row.origin for row in ledger(sql, "origin", origins)}
            yield from (e for e in page if known.isdisjoint([e.origin, *_digests(e)]))

    def _unchanged(self, fresh: Iterable[Entry], departed: Sequence[Departed]) -> Iterator[Entry]:
        by_text = defaultdict[str, list[Departed]](list)
        for each in departed:
            for text in each.texts:
                by_text[text].append(each)
        for entry in fresh:
            for each in sorted(by_text.get(_text(entry), []), key=partial(_distance, entry)):
                if each.earlier.id not in self._taken and _same_day(entry, each):
                    yield self._inherit(entry, each)
                    break

    def _edited(
        self,
        fresh: Sequence[Entry],
        departed: Sequence[Departed],
        common: Counter[str],
        least: float,
        lead: float,
    ) -> list[Entry]:
        new = [each for each in fresh if not each.replaces_version]
        old = [
            d for d in departed if d.is_live and d.is_untouched and d.earlier.id not in self._taken
        ]
        if not new or not old:
            return []
        if max(len(new), len(old)) > MOST_COMPARED:
            self._notices.add(
                f"Over {MOST_COMPARED} records are new or gone, so edited ones were not paired."
            )
            return []
        pairs = resemblance.pairs(
            [_text(each) for each in new], [each.texts for each in old], common, least, lead
        )
        return [self._inherit(new[i], old[j]) for i, j in pairs if _same_day(new[i], old[j])]

    def _inherit(self, entry: Entry, departed: Departed) -> Entry:
        self._taken.add(departed.earlier.id)
        entry.former_digest = departed.earlier.digest
        entry.former_id = "" if departed.earlier.digest else departed.earlier.id
        entry.replaces_version = departed.earlier.version if departed.is_untouched else -1
        return entry


def _digests(entry: Entry) -> list[bytes]:
    """The former digest of a part is its whole file's, and says nothing about the part."""
    former = entry.former_digest
    return [entry.digest, former] if former and not entry.is_part else [entry.digest]


def _text(entry: Entry) -> str:
    return marks.body_of(entry.draft) if entry.has_title else entry.draft.content


def _distance(entry: Entry, departed: Departed) -> tuple[bool, bool]:
    """Of those with the entry's text, a live one comes first, and then one with its title too."""
    return not departed.is_live, departed.imported.content != entry.draft.content


def _same_day(entry: Entry, departed: Departed) -> bool:
    """Notes with different dates are different notes, however alike their words are."""
    dates = {entry.draft.happened_at, departed.imported.happened_at}
    return len(dates - {None}) <= 1
