"""Where the time of one search and one save goes, inside the server's process.

The figures are means, so that the steps add up. The embedder and some statements run beside the
steps, on other threads, and are listed apart.
"""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import click
import psycopg
from corpus import Corpus
from driving import WARM_UP, table, work_argument
from stores import copy_of, loaded

from hipocampo import Kernel, Memories

_EMBEDDING, _STATEMENTS = "Beside them: the embedder", "Within and beside them: SQL"
_EVENTS = ("after_write", "after_save", "after_search")


class Stopwatch:
    def __init__(self) -> None:
        self.milliseconds: Counter[str] = Counter()
        self.calls: Counter[str] = Counter()

    @contextmanager
    def watching(self, owner: Any, method: str, name: Callable[..., str]) -> Iterator[None]:
        """Add the time of each call of a method to the row that `name` gives its arguments."""
        original = getattr(owner, method)

        def timed(*args: Any, **kwargs: Any) -> Any:
            started = time.perf_counter()
            outcome = original(*args, **kwargs)
            row = name(*args)
            self.milliseconds[row] += (time.perf_counter() - started) * 1000
            self.calls[row] += 1
            for step in kwargs["result"].steps if row == "after_search" else ():
                self.milliseconds[f"phase {step.phase}"] += step.milliseconds
            return outcome

        with patch.object(owner, method, timed):
            yield


def report(memories: Memories, tool: str, calls: Sequence[dict[str, Any]]) -> None:
    kernel, watch, timed = memories.kernel, Stopwatch(), calls[WARM_UP:]
    for arguments in calls[:WARM_UP]:
        memories.call(tool, arguments)
    with (
        watch.watching(kernel.registry, "announce", lambda event: event),
        watch.watching(kernel.embeddings.embedder, "embed", lambda *_: _EMBEDDING),
        watch.watching(psycopg.Cursor, "execute", lambda *_: _STATEMENTS),
    ):
        started = time.perf_counter()
        for arguments in timed:
            memories.call(tool, arguments).render()
        total = (time.perf_counter() - started) * 1000
    spent = watch.milliseconds
    rows = {name: each for name, each in spent.items() if name.startswith(("phase", *_EVENTS))}
    rows |= {"The rest": total - sum(rows.values()), "In all": total}
    rows |= {name: spent[name] for name in (_EMBEDDING, _STATEMENTS)}
    table({tool: name, "ms": each / len(timed)} for name, each in rows.items())
    click.echo(f"\nA call made {watch.calls[_STATEMENTS] / len(timed):.1f} statements.")


@click.command(help=__doc__)
@work_argument
@click.option("--size", default=10_000, help="How many memories the store has.")
@click.option("--calls", default=300, help="How many searches, and saves, are timed.")
def main(work: Path, size: int, calls: int) -> None:
    corpus, count = Corpus(work), WARM_UP + calls
    with copy_of(loaded(work, size)) as home, Kernel(home=home) as kernel:
        memories = kernel.memories()
        searches = [{"query": query, "k": 5} for query in corpus.queries[:count]]
        report(memories, "search_hipocampo", searches)
        first = memories.catalogue.counters().last_key
        saves = [{"content": corpus.text(first + number)} for number in range(count)]
        report(memories, "save_hipocampo", saves)


if __name__ == "__main__":
    main()
