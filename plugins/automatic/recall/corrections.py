"""Finds the notes that have taken the place of captured exchanges.

A correction changes a note, and never the conversation in which the old fact was said.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence

from hipocampo import Catalogue, Memory
from hipocampo.plugins.text.terms import terms

_SAME_STATEMENT = 0.6  # the share of a note's former words that the exchange must have
_LONGEST_NOTE = 1000  # characters
_LONGEST_CHAIN = 20


def corrections(
    catalogue: Catalogue, exchanges: Sequence[Memory], notes_found: Collection[int]
) -> dict[int, list[Memory]]:
    """For each exchange's key, the live notes that were drawn from it or that correct its words.

    `notes_found` has the keys of the notes that the same search found.
    """
    found: dict[int, list[Memory]] = defaultdict(list)
    if not exchanges:
        return found
    notes = list(catalogue.by_keys(notes_found).values()) if notes_found else []
    retired = catalogue.where(
        "status = 'retired' AND (derived_from && %(sources)s OR replaced_by = ANY(%(notes)s))",
        sources=[each.id for each in exchanges],
        notes=[each.id for each in notes],
    )
    edited = [each.key for each in notes if each.version > 1]
    history = catalogue.history(edited) if edited else {}
    # Each pair is a statement that no longer holds, and the note that stands in its place.
    changes = [(old, note) for note in notes for old in history.get(note.key, [])]
    by_id = {each.id: each for each in notes}
    for old in retired:
        if successor := by_id.get(old.replaced_by or "") or _live_successor(catalogue, old):
            changes.append((old, successor))
    for exchange in exchanges:
        found[exchange.key] += [note for note in notes if exchange.id in note.derived_from]
        said = set(terms("\n".join(exchange.texts.values()))) if changes else set()
        for old, note in changes:
            if exchange.id in old.derived_from or _repeats(said, old, note):
                found[exchange.key].append(note)
    return found


def _repeats(said: set[str], old: Memory, note: Memory) -> bool:
    """Whether an exchange has most of a former statement, and some of what has changed in it."""
    former, present = (set(terms(each.content[:_LONGEST_NOTE])) for each in (old, note))
    if former == present or len(former & said) < _SAME_STATEMENT * len(former):
        return False
    dropped = former - present
    return not dropped or not dropped.isdisjoint(said)


def _live_successor(catalogue: Catalogue, memory: Memory) -> Memory | None:
    for _ in range(_LONGEST_CHAIN):
        following = catalogue.where("id = %(id)s", id=memory.replaced_by)
        if not following or (memory := following[0]).status == "live":
            return memory if following else None
    return None
