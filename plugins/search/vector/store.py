"""The vectors of the configured model in one namespace: storing them and finding the nearest."""

from __future__ import annotations

import hashlib
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from pgvector import HalfVector
from pgvector.psycopg.halfvec import HalfVectorBinaryDumper
from psycopg import Connection

from hipocampo import DatabaseError, Kernel, Memories, Scope, Sql, Unavailable
from hipocampo.plugins.search.vector.calibration import calibration_of
from hipocampo.plugins.search.vector.hnsw import WIDEST, Hnsw, is_damage
from hipocampo.plugins.search.vector.rows import Rows, Vector
from hipocampo.services.vectors import Calibration, Neighbour

EXACT_UP_TO = 5000  # passages; a scan of this many is as quick as the index, and misses nothing
_BULK = 100  # passages
_LARGE = 100_000  # vectors
# The settings are part of the query, so that they apply where it runs, which on Citus is a worker.
_TUNED = """(SELECT set_config('hnsw.ef_search', '{effort:d}', true)
                 || set_config('hnsw.iterative_scan', 'relaxed_order', true)) IS NOT NULL"""
# One row of two long strings is many times quicker for Python to take than a row for each vector.
_READ = """
    SELECT string_agg(int8send(key) || int8send(passage) || int8send(coalesce(
               (SELECT octet_length(text) FROM hipocampo.passages
                WHERE namespace = %(namespace)s AND id = passage), 0)), '') AS numbers,
           string_agg(halfvec_send(embedding), '') AS vectors
    FROM (SELECT key, passage, embedding FROM hipocampo.vectors v WHERE {}) chosen"""


@dataclass(frozen=True)
class VectorSet:
    dimensions: int
    through: int
    unrelated: float | None
    related: float | None


@lru_cache(maxsize=1)
def _stored(kernel: Kernel, minute: float) -> float:
    """The planner's count of all vectors, read once a minute."""
    count: float = kernel.database.autocommit().value(
        "SELECT reltuples FROM pg_class WHERE oid = 'hipocampo.vectors'::regclass"
    )
    return count


def _effort(count: int, graph: float) -> int:
    """How many candidates HNSW keeps. A larger graph needs more for the same recall.

    With none to spare, one row of another namespace would start a second scan.
    """
    spare = max(1.1, (graph / _LARGE) ** 0.27)
    return min(max(round(count * spare), 40), 1000)


def send_vectors(sql: Sql) -> None:
    """Let this transaction take `HalfVector` parameters, written as `%(name)s::halfvec`."""
    sql.with_connection(
        lambda connection: connection.adapters.register_dumper(HalfVector, HalfVectorBinaryDumper)
    )


class Vectors:
    def __init__(self, memories: Memories) -> None:
        self.memories = memories
        self.name = memories.kernel.embeddings.model
        self.model = int.from_bytes(hashlib.sha256(self.name.encode()).digest()[:6])
        self.index = Hnsw(memories, self.model)
        self.index_name = self.index.name
        # The model is a literal, because the planner must see it to choose its partial index.
        self.rows = f"v.namespace = %(namespace)s AND v.model = {self.model}"

    def state(self) -> VectorSet | None:
        """The record of this model's vectors, or None if it has embedded nothing here yet."""
        row = self.memories.sql.prepared.one(
            f"""SELECT dimensions, through, unrelated, related FROM hipocampo.vector_sets v
                WHERE {self.rows}"""
        )
        return VectorSet(*row) if row else None

    def calibration(self) -> Calibration | None:
        state = self.state()
        return calibration_of(self, state) if state else None

    def nearest(
        self, vector: Vector, count: int, passages: int, scope: Scope | None = None
    ) -> list[Neighbour]:
        """The closest passages, best first. `passages` is how many the namespace has."""
        rows = self.nearest_vectors(vector, count, passages, scope)
        cosines = rows.cosines(vector).tolist()
        return list(map(Neighbour, rows.keys.tolist(), rows.passages.tolist(), cosines))

    def nearest_vectors(
        self, vector: Vector, count: int, passages: int, scope: Scope | None = None
    ) -> Rows:
        """The closest passages, best first, with their vectors and the lengths of their texts."""
        condition, params = (scope.condition("v.key"), scope.params) if scope else ("true", {})
        params = {**params, "vector": HalfVector(vector)}

        def scan(order: str, tuned: str = "true") -> Rows:
            return self.read(f"{condition} AND {tuned} ORDER BY {order} LIMIT {count:d}", **params)

        rows = None
        if passages > EXACT_UP_TO and (scope is None or scope.keys is None):
            graph = max(_stored(self.memories.kernel, time.monotonic() // 60), passages)
            # All namespaces share one index, so a small one is quicker to scan exactly.
            if passages > EXACT_UP_TO * math.sqrt(graph / _LARGE):
                tuned = _TUNED.format(effort=_effort(count, graph))
                try:
                    rows = scan(f"embedding::halfvec({len(vector)}) <#> %(vector)s::halfvec", tuned)
                except DatabaseError as error:
                    if not is_damage(error):
                        raise
                    self.index.give_up_after(error)
        # The index may have given up among other namespaces' rows.
        if rows is None or len(rows.keys) < count:
            rows = scan("embedding <#> %(vector)s::halfvec, passage DESC")
        return rows.nearest_first(vector)

    def of_passages(self, passages: Sequence[int]) -> Rows:
        """Those of these passages that have a vector."""
        return self.read("v.passage = ANY(%(ids)s::bigint[])", prepare=True, ids=list(passages))

    def read(self, condition: str, prepare: bool = False, **params: Any) -> Rows:
        """The vectors `v` that meet an SQL condition, which may end in ORDER BY and LIMIT."""
        query = _READ.format(f"{self.rows} AND embedding IS NOT NULL AND {condition}")
        params["namespace"] = self.memories.namespace

        def fetch(connection: Connection[Any]) -> tuple[bytes | None, bytes | None]:
            connection.adapters.register_dumper(HalfVector, HalfVectorBinaryDumper)
            return tuple(
                connection.execute(query, params, binary=True, prepare=prepare).fetchall()[0]
            )

        return Rows.unpacked(*self.memories.sql.with_connection(fetch))

    def check_width(self, state: VectorSet, width: int) -> None:
        if width != state.dimensions:
            self.memories.kernel.embeddings.retry_now()  # or its cache would repeat a bad reply
            raise Unavailable(
                f"{self.name} now gives {width} dimensions, and gave {state.dimensions} before. "
                "If it is another model, run `hipocampo reindex --rebuild`."
            )

    def forget_other_widths(self, width: int) -> None:
        """Drop the model's vectors in every namespace, since they share one index of one width."""
        if set(self.index.widths()) <= {width}:
            return
        with self.memories.kernel.database.indexes.builder(self.memories.progress) as builder:
            builder.drop(self.index_name)
            builder.sql.script(
                f"""DELETE FROM hipocampo.vectors WHERE model = {self.model};
                    DELETE FROM hipocampo.vector_sets WHERE model = {self.model}"""
            )

    def of_memories(self, keys: Sequence[int]) -> dict[int, Vector]:
        """For each memory that has vectors, their mean at unit length."""
        rows = self.memories.sql.prepared.all(
            f"""SELECT key, halfvec_send(l2_normalize(avg(embedding))) FROM hipocampo.vectors v
                WHERE {self.rows} AND key = ANY(%(keys)s) AND embedding IS NOT NULL GROUP BY key""",
            keys=list(keys),
        )
        return {key: HalfVector.from_binary(raw).to_numpy().astype(np.float32) for key, raw in rows}

    def store(self, vectors: Mapping[int, Vector | None], follows: int | None = None) -> None:
        """Keep the vector of each passage that still exists; None marks a refused one.

        `follows` says that no passage between that id and these lacks a vector.
        """
        widths = {len(vector) for vector in vectors.values() if vector is not None}
        state = self.state() or (self._create(min(widths)) if widths else None)
        if state:
            for width in widths:
                self.check_width(state, width)

        def insert(sql: Sql) -> None:
            send_vectors(sql)
            # The commit need not wait for the disk, since vectors lost in a crash are made again.
            alive = sql.prepared.all(
                """SELECT id, key, set_config('synchronous_commit', 'off', true)
                   FROM hipocampo.passages
                   WHERE namespace = %(namespace)s AND id = ANY(%(ids)s)
                   ORDER BY id FOR KEY SHARE""",
                ids=list(vectors),
            )
            sql.run_each(
                f"""INSERT INTO hipocampo.vectors
                    VALUES (%(namespace)s, %(id)s, {self.model}, %(key)s, %(vector)s::halfvec)
                    ON CONFLICT DO NOTHING""",
                (
                    {
                        "id": id,
                        "key": key,
                        "vector": None if (v := vectors[id]) is None else HalfVector(v),
                    }
                    for id, key, _ in alive
                ),
            )
            self.advance(sql, follows, max(vectors, default=0), len(alive))

        database = self.memories.kernel.database
        try:
            database.transact(insert, self.memories.namespace)
        except DatabaseError as error:
            if not self.index.give_up_after(error):
                raise
            database.transact(insert, self.memories.namespace)

    def advance(self, sql: Sql, follows: int | None, through: int, added: int = 0) -> None:
        """Record that no passage after `follows`, up to `through`, lacks a vector.

        `added` is how many vectors have just been stored.
        """
        sql.prepared.run(
            f"""UPDATE hipocampo.vector_sets v
                SET indexed = indexed + %(added)s,
                    through = CASE WHEN through >= %(follows)s::bigint
                                   THEN greatest(through, %(through)s) ELSE through END
                WHERE {self.rows}""",
            follows=follows,
            through=through,
            added=added,
        )

    def announce_rewrite(self) -> None:
        """Tell the processes that keep vectors in memory that old passages have other ones now."""
        self.memories.sql.run(
            "UPDATE hipocampo.namespaces SET epoch = epoch + 1 WHERE namespace = %(namespace)s"
        )

    def adopt(self) -> None:
        """Make the set's row again, if it was lost while its vectors were kept."""
        if self.state() is None and (
            width := self.memories.sql.value(
                f"""SELECT vector_dims(embedding) FROM hipocampo.vectors v
                    WHERE {self.rows} AND embedding IS NOT NULL LIMIT 1"""
            )
        ):
            self._create(width)

    def lacks_index(self) -> VectorSet | None:
        """The model's record if it could have an index and has none, and otherwise None."""
        state = None if self.index.exists() else self.state()
        return state if state and state.dimensions <= WIDEST else None

    def index_if_needed(self) -> None:
        if state := self.lacks_index():
            self.memories.progress("Building the vector index")
            self.create_index(state.dimensions)

    def create_index(self, dimensions: int) -> None:
        self.index.build(dimensions)

    def _create(self, dimensions: int) -> VectorSet | None:
        # A bulk load builds the index when it ends, which takes far less than growing it.
        if self.memories.catalogue.counters().live_passages < _BULK:
            self.index.start_empty(dimensions)
        self.memories.sql.run(
            f"""INSERT INTO hipocampo.vector_sets (namespace, model, name, dimensions)
                VALUES (%(namespace)s, {self.model}, %(name)s, %(dimensions)s)
                ON CONFLICT DO NOTHING""",
            name=self.name,
            dimensions=dimensions,
        )
        return self.state()
