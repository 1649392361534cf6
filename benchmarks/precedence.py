"""Whether saved notes keep their rank among ten times as much captured text.

NOTES and TURNS are two labelled sets with the same spaces and questions, such as locomo-facts and
locomo-turns. For each space, its notes are searched alone, and then beside captured turns: all of
its own, which are on the same subjects, and others until there are ten for each note. The notes
that answer some of the questions are never stored, so that only a conversation holds the answer.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import click
from quality import table

from hipocampo import Kernel, Memories
from hipocampo.plugins.commands.evaluation.labelled import Entry, LabelledSet, Question, read_set
from hipocampo.plugins.commands.evaluation.scratch import scratch_kernel, stoppable
from hipocampo.services.conversations import CONVERSATIONS, Exchange

TIMES = 10
_WITHHELD = 5  # The notes of one question in so many are not stored.
_CONFIDENT = 70


def save_notes(memories: Memories, notes: Sequence[Entry]) -> dict[str, str]:
    """Returns the id of the memory for each id of the set."""
    fields = {"content", "session_id", "happened_at"}
    drafts = [{"target": "memoria_vectorial", **each.model_dump(include=fields)} for each in notes]
    return {each.id: saved.id for each, saved in zip(notes, memories.save_all(drafts), strict=True)}


def capture(memories: Memories, turns: Sequence[Entry]) -> dict[str, str]:
    exchanges = [
        Exchange("benchmark", f"chat {e.session_id}", e.content, at=e.happened_at, message=e.id)
        for e in turns
    ]
    memories.kernel.registry.service(CONVERSATIONS).keep(memories, exchanges)
    memories.reindex()
    stored = memories.catalogue.where("target = 'conversations'")
    return {each.metadata["message"]: each.id for each in stored}


def ask(
    memories: Memories, questions: Sequence[Question], ids: dict[str, str]
) -> list[tuple[float, bool, bool]]:
    """For each question: recall@10, whether the first hit is right, and right and confident."""
    outcomes = []
    for question in questions:
        hits = memories.search(question.query, k=10, probe=True).hits
        wanted = {ids.get(each) for each in question.relevant}
        first = hits[0].id in wanted
        found = len(wanted.intersection(hit.id for hit in hits)) / len(wanted)
        outcomes.append((found, first, first and hits[0].score >= _CONFIDENT))
    return outcomes


def stores(kernel: Kernel, notes: LabelledSet, turns: LabelledSet, space: str | None):
    """Yields what to measure in one space: a name, a store, its questions and the stored ids."""
    asked = [each for each in notes.questions if each.space == space and each.relevant]
    withheld = {id for each in asked[::_WITHHELD] for id in each.relevant}
    kept = [each for each in notes.spaces[space].values() if each.id not in withheld]
    for_notes = [each for each in asked if withheld.isdisjoint(each.relevant)]
    unnoted = {each.query for each in asked if withheld.issuperset(each.relevant)}
    for_turns = [e for e in turns.questions if e.space == space and e.query in unnoted]
    own = list(turns.spaces[space].values())
    others = [e for name in turns.spaces if name != space for e in turns.spaces[name].values()]
    alone, mixed, chat = (kernel.memories(f"{name}-{space}") for name in ("notes", "mixed", "chat"))
    chatter = own + others[: max(TIMES * len(kept) - len(own), 0)]
    ids = save_notes(mixed, kept), capture(mixed, chatter)
    yield "Notes, alone", alone, for_notes, save_notes(alone, kept)
    yield "Notes, beside the chatter", mixed, for_notes, ids[0]
    yield "Conversations, alone", chat, for_turns, capture(chat, chatter)
    yield "Conversations, beside notes that lack the answer", mixed, for_turns, ids[1]


@click.command(help=__doc__)
@click.argument("notes", type=click.Path(exists=True, file_okay=False))
@click.argument("turns", type=click.Path(exists=True, file_okay=False))
@click.option("--store", type=click.Path(path_type=Path), help="Keep the loaded sets here.")
@click.option("--only", multiple=True, help="Measure only the space of this name.")
def main(notes: str, turns: str, store: Path | None, only: Sequence[str]) -> None:
    sets, outcomes = (read_set(notes), read_set(turns)), defaultdict(list)
    with stoppable(), Kernel() as user, scratch_kernel(user, store) as kernel:
        for space in only or sets[0].spaces:
            for name, memories, questions, ids in stores(kernel, *sets, space):
                outcomes[name] += ask(memories, questions, ids)
    table(
        ["Sought", "Questions", "Recall@10", "First", "First and confident"],
        (
            [name, str(len(rows)), *(f"{fmean(each):.3f}" for each in zip(*rows, strict=True))]
            for name, rows in outcomes.items()
        ),
    )


if __name__ == "__main__":
    main()
