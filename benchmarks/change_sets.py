"""Reads the pairs of notes in `changes/` as labelled sets."""

from __future__ import annotations

import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hipocampo.plugins.commands.evaluation.labelled import Entry, LabelledSet, Question

FOLDER = Path(__file__).with_name("changes")
_START = datetime(2025, 1, 1, tzinfo=UTC)


def read_pairs(path: Path) -> LabelledSet:
    """One store. Each later note comes one to six months after its earlier one."""
    entries, questions, chance = [], [], random.Random(0)
    for number, line in enumerate(path.read_text("utf-8").splitlines()):
        kind, query, earlier, later = line.split("\t")
        old, new = f"{number}a", f"{number}b"
        first = _START + timedelta(days=chance.randrange(90))
        second = first + timedelta(days=chance.randrange(30, 180))
        entries.append(Entry(id=old, content=earlier, happened_at=first))
        entries.append(Entry(id=new, content=later, happened_at=second))
        relevant, outdated = ([new], [old]) if kind == "changed" else ([old], [])
        questions.append(Question(query=query, relevant=relevant, outdated=outdated, kind=kind))
    entries.sort(key=lambda each: each.happened_at or _START)
    return LabelledSet(path.stem, {None: {each.id: each for each in entries}}, questions, [])


def labelled_pairs(labelled: LabelledSet) -> dict[tuple[str, str], bool]:
    """For each pair of ids, earlier first, whether the later one replaces the earlier."""
    pairs = {}
    for question in labelled.questions:
        pairs |= {(old, new): True for old in question.outdated for new in question.relevant}
        if question.kind == "sibling":  # Its ids differ only in the last letter.
            pairs[question.relevant[0], question.relevant[0][:-1] + "b"] = False
    return pairs
