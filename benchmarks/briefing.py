"""Times the briefing and the projects' operations on a store of one large project.

The store is made in HOME on the first run, with no embedder: 60% exchanges, 35% notes and 5%
profile facts, over three years. A tenth of the notes are decisions.
"""

from __future__ import annotations

import random
import statistics
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import click

from hipocampo import Kernel, Memories
from hipocampo.services.conversations import ANSWER, TARGET
from hipocampo.services.projects import PROJECTS

_BATCH = 1000
_SPAN = timedelta(days=1100)


def load(memories: Memories, size: int) -> None:
    dice, now = random.Random(1), datetime.now(UTC)
    words = ["".join(dice.choices("aeioubcdlmnprst", k=7)) for _ in range(20_000)]

    def draft(number: int) -> dict[str, object]:
        text = " ".join(dice.choices(words, k=12))
        common = {"content": text, "happened_at": now - _SPAN * (1 - number / size)}
        if number % 20 == 0:
            return common | {"target": "memory_items"}
        common["project"] = "small" if number % 100 == 1 else "shop"
        if number % 20 < 8:
            kind = "decision" if dice.random() < 0.1 else "event"
            return common | {"target": "memoria_vectorial", "memory_type": kind}
        return common | {"target": TARGET, "attachments": {ANSWER: "Done."}}

    for start in range(memories.catalogue.counters().last_key, size, _BATCH):
        memories.save_all([draft(number) for number in range(start, min(start + _BATCH, size))])
    memories.sql.script("ANALYZE")


def report(name: str, work: Callable[[], object], runs: int = 7) -> None:
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    click.echo(f"{name}: {statistics.median(times) * 1000:,.1f} ms")


@click.command(help=__doc__)
@click.argument("home", type=click.Path(path_type=Path))
@click.option("--size", default=100_000, show_default=True)
def main(home: Path, size: int) -> None:
    plugins = {"local": False, "credentials": False}
    with Kernel(home=home, plugins=plugins) as kernel, tempfile.TemporaryDirectory() as folder:
        memories = kernel.memories()
        load(memories, size)
        git = Path(folder, ".git")
        git.mkdir()
        (git / "config").write_text('[remote "origin"]\nurl = git@example.com:acme/shop.git\n')
        namer = kernel.registry.service(PROJECTS)
        report("a folder's project", partial(namer.of_folder, memories, f"{folder}/src"), 201)
        report("listing projects", partial(memories.call, "list_projects"))
        for project in ("shop", "small", "unknown"):
            brief = partial(memories.call, "preload_context", {"project": project})
            report(f"briefing, {project}", brief)
        report("where did we leave off", partial(memories.search, "where were we", project="shop"))
        renaming = {"project": "small", "to": "renamed"}
        report("renaming 1% of the store", partial(memories.call, "rename_project", renaming), 1)
        report("undoing that", partial(memories.undo, memories.log(1)[0].id), 1)


if __name__ == "__main__":
    main()
