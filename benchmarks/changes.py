"""How well outdated notes are tied to their successors, through real saves and searches.

It measures the pairs in changes/held-out, which no fit has seen, and any further SETS: folders
of labelled sets, or files of pairs.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import click
from change_sets import FOLDER, labelled_pairs, read_pairs
from quality import table

from hipocampo import GOOD_MATCH, Kernel, Memories
from hipocampo.plugins.commands.evaluation.labelled import LabelledSet, read_set
from hipocampo.plugins.commands.evaluation.scratch import scratch_kernel, stoppable

COLUMNS = [
    "Later one shown",
    "Later one first",
    "Outdated first, at 70 or more",
    "Sibling: right one first",
    "Sibling: tied to another",
    "Hint: changes",
    "Hint: siblings",
    "Hint: other saves",
]


def measure(memories: Memories, labelled: LabelledSet) -> list[str]:
    [entries] = labelled.spaces.values()
    ids, hints, outcomes = {}, {}, defaultdict(list)
    for entry in sorted(entries.values(), key=lambda each: str(each.happened_at)):
        fields = entry.model_dump(include={"content", "session_id", "happened_at"})
        receipt = memories.save("memoria_vectorial", **fields)
        ids[entry.id], hints[entry.id] = receipt.memory.id, "\n".join(receipt.notices)
    pairs = labelled_pairs(labelled)
    for (old, new), changed in pairs.items():
        column = "Hint: changes" if changed else "Hint: siblings"
        outcomes[column].append(f"- id={ids[old]}:" in hints[new])
    others = hints.keys() - {new for _, new in pairs}
    outcomes["Hint: other saves"] = ["- id=" in hints[each] for each in others]
    for question in labelled.questions:
        hits = memories.search(question.query).hits
        right, outdated = (
            {ids[e] for e in each} for each in (question.relevant, question.outdated)
        )
        if not outdated:
            outcomes["Sibling: right one first"].append(hits[0].id in right)
            outcomes["Sibling: tied to another"].append("later" in hits[0].related)
            continue
        shown = {hit.id for hit in hits if hit.score >= GOOD_MATCH}
        shown |= {e.id for hit in hits if hit.id in outdated for e in hit.related.get("later", ())}
        outcomes["Later one shown"].append(bool(shown & right))
        outcomes["Later one first"].append(hits[0].id in right)
        confident = hits[0].id in outdated and hits[0].score >= 70
        outcomes["Outdated first, at 70 or more"].append(confident)
    return [labelled.name, *(f"{fmean(outcomes[c]):.2f}" if outcomes[c] else "" for c in COLUMNS)]


@click.command(help=__doc__)
@click.argument("sets", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--held-out/--no-held-out", default=True)
def main(sets: Sequence[Path], held_out: bool) -> None:
    paths = [*sets, *(sorted((FOLDER / "held-out").glob("*.tsv")) if held_out else ())]
    labelled = [read_set(str(path)) if path.is_dir() else read_pairs(path) for path in paths]
    with stoppable(), Kernel() as user, scratch_kernel(user) as kernel:
        rows = (measure(kernel.memories(f"set-{at}"), each) for at, each in enumerate(labelled))
        table(["Set", *COLUMNS], rows)


if __name__ == "__main__":
    main()
