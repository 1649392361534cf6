"""Loads a store of each size into the work folder, or finishes one that was interrupted."""

from __future__ import annotations

import math
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import click
from corpus import Corpus
from driving import work_argument

from hipocampo import Kernel, Memories
from hipocampo.plugins.saving.credentials import scan
from hipocampo.plugins.search.later.scanning import scan_queue
from hipocampo.plugins.search.vector.backfill import Backfill
from hipocampo.plugins.search.vector.store import Vectors

NEIGHBOUR = "neighbour"  # a second namespace, a hundredth of the size
TENTH = "large-project"  # It holds a tenth of the memories.
FILTERS: dict[str, dict[str, str]] = {
    "one session": {"session_id": "session-0"},
    "1% (a project)": {"project": "project-7"},
    "10% (a code)": {"code": "area-3"},
    "67% (a type)": {"memory_type": "event"},
}
_OFF_IN_LOAD = ("vector", "conflicts", "credentials")  # masking would part texts from vectors
_BATCH = 1000
_COMPARED = 10_000
_SPAN = timedelta(days=1000)


def loaded(work: Path, size: int) -> Path:
    """The home of a store with this many memories. Its two slowest indexes are built last."""
    home = work / f"hipocampo-{size}"
    if not (home / "loaded").exists():
        corpus, sizes = Corpus(work), {"default": size, NEIGHBOUR: size // 100}
        home.mkdir(mode=0o700, exist_ok=True)
        (home / "plugins.toml").write_text("[jobs.maintenance]\nautomatic = false\n")
        with Kernel(home=home) as kernel:
            kernel.database.open()
            with (
                _trigrams_deferred(kernel),
                Kernel(home=home, plugins=dict.fromkeys(_OFF_IN_LOAD, False)) as lexical,
            ):
                for name, count in sizes.items():
                    with _step(f"{count:,} texts"):
                        _save_texts(lexical.memories(name), corpus, count, name != "default")
            for name, count in sizes.items():
                with _step(f"{count:,} vectors"):
                    _store_vectors(kernel.memories(name), corpus, name != "default")
            with _step("HNSW index"):
                Vectors(kernel.memories()).create_index(corpus.vectors(range(1)).shape[1])
            for name in sizes:
                with _step("Later statements"):
                    _compare_newest(kernel.memories(name))
                with _step("Scan for secrets"):  # Otherwise each server does it while it is timed.
                    scan.finish(kernel.memories(name))
            with _step("VACUUM ANALYZE"), kernel.database.connect() as connection:
                connection.execute("VACUUM ANALYZE")
        (home / "loaded").touch()
    return home


@contextmanager
def copy_of(folder: Path) -> Iterator[Path]:
    """A copy of a store at rest, for a benchmark that changes it."""
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix="copy-") as scratch:
        copy = shutil.copytree(folder, Path(scratch, "store"), symlinks=True)
        os.sync()
        yield copy


def draft(text: str, number: int, happened_at: datetime) -> dict[str, Any]:
    """A quarter of the memories come in sessions of 50."""
    return {
        "target": "memoria_vectorial",
        "content": text,
        "memory_type": "event" if number % 3 else "decision",
        "project": TENTH if number % 10 == 3 else f"project-{number % 100}",
        "code": f"area-{number // 7 % 10}",
        "session_id": f"session-{number // 200}" if number % 200 < 50 else None,
        "happened_at": happened_at,
    }


def _save_texts(memories: Memories, corpus: Corpus, size: int, beside: bool) -> None:
    now = datetime.now(UTC)
    for start in range(memories.catalogue.counters().last_key, size, _BATCH):
        memories.save_all(
            [
                draft(corpus.text(_source(n, beside)), n, now - _SPAN * (1 - n / size))
                for n in range(start, min(start + _BATCH, size))
            ]
        )


def _source(number: int, beside: bool) -> int:
    return number + 20_000 * beside


def _store_vectors(memories: Memories, corpus: Corpus, beside: bool) -> None:
    backfill, counters = Backfill(memories), memories.catalogue.counters()
    if counters.last_passage != counters.last_key:
        raise click.ClickException("A text was cut into several passages.")
    missing = backfill.unchecked()
    for passages in (missing[at : at + _BATCH] for at in range(0, len(missing), _BATCH)):
        rows = corpus.vectors(
            range(_source(passages.start - 1, beside), _source(passages.stop - 1, beside))
        )
        backfill.vectors.store(dict(zip(passages, rows, strict=True)), passages.start - 1)
        memories.sql.script(f"DROP INDEX IF EXISTS hipocampo.{backfill.vectors.index_name}")


def _compare_newest(memories: Memories) -> None:
    """Pair the newest memories with their neighbours, and leave a server no backlog of the rest."""
    memories.sql.run(
        "DELETE FROM hipocampo.later_queue WHERE namespace = %(namespace)s AND passage <= %(last)s",
        last=memories.catalogue.counters().last_passage - _COMPARED,
    )
    scan_queue(memories, math.inf)


@contextmanager
def _trigrams_deferred(kernel: Kernel) -> Iterator[None]:
    sql = kernel.database.autocommit()
    sql.script("DROP INDEX IF EXISTS hipocampo.passages_trigrams")
    yield
    with _step("Trigram index"):
        sql.script(kernel.database.migrations["ilike"].scripts()[1].read_text())


@contextmanager
def _step(name: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    click.echo(f"{name}: {time.perf_counter() - started:.0f} s", err=True)


@click.command(help=__doc__)
@work_argument
@click.argument("sizes", nargs=-1, type=int, required=True)
def main(work: Path, sizes: tuple[int, ...]) -> None:
    for size in sizes:
        loaded(work, size)


if __name__ == "__main__":
    main()
