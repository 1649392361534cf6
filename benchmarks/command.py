"""The time of `hipocampo search` beside a server, against a Python that does next to nothing."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from pathlib import Path

import anyio
import click
from corpus import Corpus
from driving import HIPOCAMPO, WARM_UP, connected, hipocampo, p50, table, work_argument
from stores import copy_of, loaded

_BARE = [sys.executable, "-c", "import json, socket"]
_ALONE = 3


def timed(command: list[str], home: Path) -> float:
    environment, started = os.environ | {"HIPOCAMPO_HOME": str(home)}, time.perf_counter()
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return (time.perf_counter() - started) * 1000


async def measure(home: Path, queries: list[str]) -> None:
    """No query is asked twice, so the server has to embed each."""
    searches = [[HIPOCAMPO, "search", "--", query] for query in queries[WARM_UP:]]
    alone = [timed(search, home) for search in searches[:_ALONE]]
    async with connected(hipocampo(home)) as session:
        for query in queries[:WARM_UP]:
            await session.call("search_hipocampo", query=query)
        pairs = [(timed(_BARE, home), timed(search, home)) for search in searches[_ALONE:]]
    bare, served = map(p50, zip(*pairs, strict=True))
    row = {
        "Python with json and socket, ms": bare,
        "With a server, ms": served,
        "Ratio": f"{served / bare:.1f}",
        "With none, ms": round(p50(alone)),
    }
    table([row])


@click.command(help=__doc__)
@work_argument
@click.option("--size", default=10_000, help="How many memories the store has.")
@click.option("--runs", default=40, help="How many searches are timed.")
def main(work: Path, size: int, runs: int) -> None:
    with copy_of(loaded(work, size)) as home:
        anyio.run(measure, home, Corpus(work).queries[: WARM_UP + _ALONE + runs])


if __name__ == "__main__":
    main()
