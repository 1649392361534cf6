"""Search and save times at each size, against the floor, and HNSW's recall against exact search.

The floor is one query embedding, one bare HNSW query and one empty MCP call. Searches within a
project that holds a tenth of the store take turns with those in all of it.
"""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import anyio
import click
import numpy as np
from corpus import Corpus
from driving import (
    BARE_SERVER,
    WARM_UP,
    Session,
    connected,
    hipocampo,
    p50,
    p95,
    table,
    turns,
    work_argument,
)
from pgvector import HalfVector
from pgvector.psycopg import register_vector
from stores import FILTERS, NEIGHBOUR, TENTH, loaded

from hipocampo import Filters, Kernel, Memories, Scope, labels
from hipocampo.plugins.search.vector.store import Vectors

_FLOOR = ("embedding", "HNSW", "MCP")
_RECALL_QUERIES = 100
_DEPTH = 100  # what the vector phase asks for
_IN_TENTH = "10% (a project)"
_CASES = {"none": {}, _IN_TENTH: {"project": TENTH}, **FILTERS}
_BESIDE = "a namespace of 1%"


@dataclass
class Store:
    size: int
    kernel: Kernel
    session: Session
    neighbour: Session
    in_tenth: Session
    """A second server, so that the same queries can be timed without their vectors being cached."""
    times: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def timed(self, what: str) -> list[float]:
        return self.times[what][WARM_UP:]

    async def search(self, case: str, queries: Sequence[str]) -> None:
        session = {_BESIDE: self.neighbour, _IN_TENTH: self.in_tenth}.get(case, self.session)
        for query in queries:
            answer = await session.call("search_hipocampo", query=query, **_CASES.get(case, {}))
            self.times[case].append(answer.milliseconds)

    async def floor(self, bare: Session, queries: Sequence[str]) -> None:
        vectors, embedder = Vectors(self.kernel.memories()), self.kernel.embeddings.embedder
        with self.kernel.database.connect() as connection:
            register_vector(connection)
            connection.execute("SET hnsw.ef_search = 100")
            for query in queries:
                started = time.perf_counter()
                [vector] = embedder.embed([query], "query")
                embedded = time.perf_counter()
                connection.execute(
                    f"""SELECT key FROM hipocampo.vectors WHERE model = {vectors.model}
                        ORDER BY embedding::halfvec({len(vector)}) <#> %b LIMIT 20""",
                    [HalfVector(vector)],
                    prepare=True,
                ).fetchall()
                self.times["HNSW"].append((time.perf_counter() - embedded) * 1000)
                self.times["embedding"].append((embedded - started) * 1000)
                self.times["MCP"].append((await bare.call("nothing")).milliseconds)

    async def save(self, corpus: Corpus, count: int) -> None:
        """The store keeps these, so each run goes on with the next texts."""
        first = self.kernel.memories().catalogue.counters().last_key
        for number in range(first, first + count):
            answer = await self.session.call("save_hipocampo", content=corpus.text(number))
            self.times["save"].append(answer.milliseconds)


def recall(memories: Memories, filters: dict[str, Any], queries: Sequence[str]) -> str:
    """The share of the exact 10 and 100 nearest that the vector phase's own lookup returns."""
    vectors, passages = Vectors(memories), memories.catalogue.counters().live_passages
    scope = Scope(memories.sql, Filters(**filters), passages)
    asked = memories.kernel.embeddings.embed(queries, "query")
    best = np.empty((len(queries), 0), np.float32)
    for matrix in _every_vector(memories, scope):
        best = np.sort(np.hstack([best, asked @ matrix.T]))[:, -_DEPTH:]
    shares = defaultdict(list)
    for vector, exact in zip(asked, best[:, ::-1], strict=True):
        found = np.array([each.cosine for each in vectors.nearest(vector, _DEPTH, passages, scope)])
        for depth in (10, _DEPTH):
            # By cosine, since equal vectors make the exact set ambiguous.
            shares[depth].append(
                (found[:depth] >= exact[:depth][-1] - 1e-5).sum() / len(exact[:depth])
            )
    return " / ".join(f"{np.mean(each):.3f}" for each in shares.values())


def _every_vector(memories: Memories, scope: Scope) -> Iterator[Any]:
    for after in range(0, memories.catalogue.counters().last_passage, 50_000):
        joined = memories.sql.value(
            f"""SELECT string_agg(halfvec_send(embedding), '') FROM hipocampo.vectors v
                WHERE {Vectors(memories).rows} AND {scope.condition("v.key")}
                  AND passage > {after} AND passage <= {after + 50_000}""",
            **scope.params,
        )
        if joined:
            width = int.from_bytes(joined[:2])
            yield np.frombuffer(joined, ">f2").reshape(-1, width + 2)[:, 2:].astype(np.float32)


async def measure(work: Path, sizes: Sequence[int], calls: int, filters: bool) -> None:
    corpus, homes = Corpus(work), {size: loaded(work, size) for size in sizes}
    async with AsyncExitStack() as stack:
        bare, stores = await stack.enter_async_context(connected(BARE_SERVER)), []
        for size, home in homes.items():
            _warm_file_cache(home)
            kernel = stack.enter_context(Kernel(home=home))
            session = await stack.enter_async_context(connected(hipocampo(home)))
            beside = await stack.enter_async_context(connected(hipocampo(home, NEIGHBOUR)))
            in_tenth = await stack.enter_async_context(connected(hipocampo(home)))
            if labels.project_name(kernel.memories().sql, TENTH) is None:
                raise click.ClickException(f"{home} lacks the project {TENTH}. Delete it.")
            stores.append(Store(size, kernel, session, beside, in_tenth))
        # Each case has queries of its own, or the server would have their vectors cached.
        unused = iter(corpus.queries)
        for case in ("none", *FILTERS, _BESIDE) if filters else ("none",):
            count = WARM_UP + (calls if case == "none" else calls // 4)
            for queries in turns([next(unused) for _ in range(count)]):
                for store in stores:
                    await store.search(case, queries)
                    if case == "none":
                        await store.search(_IN_TENTH, queries)
                        await store.floor(bare, queries)
        for turn in turns(range(WARM_UP + calls // 4)):
            for store in stores:
                await store.save(corpus, len(turn))
        rows = [_summary(store) for store in stores]
        table(rows)
        if filters:
            table(_filtered(stores, corpus.queries[:_RECALL_QUERIES]))


def _warm_file_cache(home: Path) -> None:
    for file in home.glob("postgres/data/base/*/*"):
        file.read_bytes()


def _summary(store: Store) -> dict[str, object]:
    searches, parts = store.timed("none"), [p50(store.timed(part)) for part in _FLOOR]
    return {
        "Memories": store.size,
        "Search p50": p50(searches),
        "Search p95": p95(searches),
        "Floor": sum(parts),
        " + ".join(_FLOOR): " + ".join(f"{part:.1f}" for part in parts),
        "p50 / floor": f"{p50(searches) / sum(parts):.2f}",
        "p95 / p50": f"{p95(searches) / p50(searches):.2f}",
        "In a tenth, p50": p50(store.timed(_IN_TENTH)),
        "Tenth / all": f"{p50(store.timed(_IN_TENTH)) / p50(searches):.2f}",
        "Save p50": p50(store.timed("save")),
    }


def _filtered(stores: Sequence[Store], queries: Sequence[str]) -> Iterator[dict[str, object]]:
    for case in (*_CASES, _BESIDE):
        row: dict[str, object] = {"Filter": case}
        for store in stores:
            memories = store.kernel.memories(NEIGHBOUR if case == _BESIDE else None)
            row[f"{store.size:,}: p50"] = p50(store.timed(case))
            row[f"{store.size:,}: recall"] = recall(memories, _CASES.get(case, {}), queries)
        yield row


@click.command(help=__doc__)
@work_argument
@click.argument("sizes", nargs=-1, type=int)
@click.option("--calls", default=360, type=click.IntRange(4, 360), help="Searches at each size.")
@click.option("--filters/--no-filters", default=True, help="Filtered searches and recall too.")
def main(work: Path, sizes: Sequence[int], calls: int, filters: bool) -> None:
    anyio.run(measure, work, sizes or (10_000, 100_000, 1_000_000), calls, filters)


if __name__ == "__main__":
    main()
