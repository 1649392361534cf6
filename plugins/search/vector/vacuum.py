"""Takes deleted vectors out of the table's indexes, which no other vacuum is allowed to touch.

Before 0.8.4, pgvector can corrupt an HNSW index when an insert overlaps its vacuum. There the
HNSW indexes are dropped first and built again afterwards. No insert then has to wait, and none
can overlap, even if this process is killed while the server goes on with the vacuum.
"""

from __future__ import annotations

from hipocampo import Memories, Sql
from hipocampo.plugins.search.vector.hnsw import Hnsw

FIXED_IN = (0, 8, 4)
FEWEST = 500  # deleted vectors
_SHARE = 0.2  # of the stored ones, as for autovacuum

_HNSW_INDEXES = """
    SELECT c.relname FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
    WHERE i.indrelid = 'hipocampo.vectors'::regclass
      AND c.relam = (SELECT oid FROM pg_am WHERE amname = 'hnsw')"""
# Live passages stand in for stored vectors, so that health need not count those.
_TOTALS = """
    SELECT coalesce(sum(greatest(s.indexed - n.live_passages, 0)), 0)::bigint AS deleted,
           coalesce(sum(least(s.indexed, n.live_passages)), 0)::bigint AS stored
    FROM hipocampo.vector_sets s JOIN hipocampo.namespaces n USING (namespace)"""
_SETS = """
    SELECT s.namespace, s.model, s.dimensions, s.indexed, coalesce(v.stored, 0) AS stored
    FROM hipocampo.vector_sets s
    LEFT JOIN (SELECT namespace, model, count(*) AS stored FROM hipocampo.vectors
               GROUP BY namespace, model) v USING (namespace, model)"""
_RECOUNT = """
    UPDATE hipocampo.vector_sets SET indexed = indexed - %(deleted)s
    WHERE namespace = %(namespace)s AND model = %(model)s"""


def overdue(sql: Sql) -> int:
    """How many deleted vectors the indexes hold, or 0 if those are too few for a vacuum."""
    deleted, stored = sql.one(_TOTALS)
    return int(deleted) if deleted >= FEWEST + _SHARE * stored else 0


def hand_over_counts(sql: Sql) -> None:
    """Have another namespace count this one's vectors, which stay in the index when it goes."""
    for model, indexed in sql.all(
        "SELECT model, indexed FROM hipocampo.vector_sets WHERE namespace = %(namespace)s"
    ):
        heir = sql.value(
            """SELECT min(namespace) FROM hipocampo.vector_sets
               WHERE namespace <> %(namespace)s AND model = %(model)s""",
            model=model,
        )
        if heir is not None:
            Sql(heir, sql.with_connection).run(_RECOUNT, model=model, deleted=-indexed)


def vacuum(memories: Memories) -> None:
    memories.progress("Vacuuming the vectors")
    with memories.kernel.database.indexes.builder(memories.progress) as builder:
        sql = builder.sql
        if not overdue(sql):  # Another process did it while this one waited.
            return
        sets = sql.all(_SETS)
        version = sql.value("SELECT extversion FROM pg_extension WHERE extname = 'vector'")
        is_fixed = tuple(map(int, version.split(".")[:3])) >= FIXED_IN
        dropped = [] if is_fixed else sql.column(_HNSW_INDEXES)
        for name in dropped:
            builder.drop(name)
        sql.script("VACUUM (INDEX_CLEANUP ON, TRUNCATE OFF) hipocampo.vectors")
        for each in sets:
            Sql(each.namespace, sql.with_connection).run(
                _RECOUNT, model=each.model, deleted=each.indexed - each.stored
            )
    for model, dimensions in {each.model: each.dimensions for each in sets}.items():
        if (index := Hnsw(memories, model)).name in dropped:
            index.build(dimensions)
