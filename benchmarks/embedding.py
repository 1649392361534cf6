"""How fast the local model embeds, against another installation such as the release."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import click
import numpy as np
from corpus import Corpus
from driving import p50, table, work_argument

_BYTES = 600
_PASSAGES, _QUERIES = 32, 40  # in each turn
# Each installation runs this. It reads a job from a line, and writes the seconds that it took.
_WORKER = """
import json, sys, time
import numpy as np
from hipocampo import Kernel

embedder = Kernel(home=sys.argv[1]).embeddings.embedder
embedder.load()
clock = getattr(time, sys.argv[2])
for line in sys.stdin:
    purpose, calls = json.loads(line)
    started = clock()
    rows = [embedder.embed(texts, purpose) for texts in calls]
    print(json.dumps([clock() - started, np.concatenate(rows).tolist()]), flush=True)
"""


def passages(corpus: Corpus, count: int) -> list[str]:
    joined = " ".join(corpus.text(number) for number in range(20 * count)).encode()
    starts = range(0, count * _BYTES, _BYTES)
    return [joined[start : start + _BYTES].decode(errors="ignore") for start in starts]


def compare(
    workers: list[subprocess.Popen[str]], purpose: str, turns: list[list[list[str]]]
) -> dict[str, object]:
    """The two take turns, so that both meet the same noise. The first turn is not timed."""
    rates, cosines = [], []
    for calls in turns:
        answers = []
        for worker in workers:
            assert worker.stdin and worker.stdout
            print(json.dumps([purpose, calls]), file=worker.stdin, flush=True)
            answers.append(json.loads(worker.stdout.readline()))
        rates.append([len(rows) / seconds for seconds, rows in answers])
        cosines.append(np.multiply(*(rows for _, rows in answers)).sum(axis=1).min())
    theirs, ours = np.array(rates[1:]).T
    return {
        "Text": f"{_BYTES}-byte passages" if purpose == "passage" else "Queries, one at a time",
        "The other, a second": p50(theirs),
        "This, a second": p50(ours),
        "Times as fast": f"{p50(ours / theirs):.2f}",
        "Lowest cosine between them": f"{min(cosines):.4f}",
    }


@click.command(help=__doc__)
@work_argument
@click.argument("other_python", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--turns", default=9, help="How many turns each installation has.")
@click.option("--cpu-time", is_flag=True, help="Count processor time, as on a busy machine.")
def main(work: Path, other_python: Path, turns: int, cpu_time: bool) -> None:
    corpus, each_turn = Corpus(work), range(turns + 1)
    texts = passages(corpus, len(each_turn) * _PASSAGES)
    queries = [[query] for query in corpus.queries[: len(each_turn) * _QUERIES]]
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory())
        script = ["-P", "-c", _WORKER, home, "process_time" if cpu_time else "perf_counter"]
        workers = [
            stack.enter_context(
                subprocess.Popen(
                    [python, *script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
                )
            )
            for python in (str(other_python), sys.executable)
        ]
        jobs = {
            "passage": [[texts[turn :: turns + 1]] for turn in each_turn],
            "query": [queries[turn :: turns + 1] for turn in each_turn],
        }
        table([compare(workers, purpose, each) for purpose, each in jobs.items()])


if __name__ == "__main__":
    main()
