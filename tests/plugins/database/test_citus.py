"""Sharding. Most of this needs HIPOCAMPO_TEST_DATABASE_URL to name a Citus coordinator."""

import json
import re
import threading
import uuid
from functools import partial

import psycopg
import pytest
from psycopg.conninfo import make_conninfo
from schema_plugin import NOTES, with_migrations

from hipocampo import no_progress
from hipocampo.plugins.database.backup.dump import back_up_kernel
from hipocampo.plugins.database.backup.restore import restore
from hipocampo.plugins.database.citus.sharding import distribute

UNSHARDED = """
    SELECT relname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attname = 'namespace'
    WHERE relnamespace = 'hipocampo'::regnamespace AND relkind = 'r'
      AND c.oid NOT IN (SELECT logicalrelid FROM pg_dist_partition)"""


def execute(conninfo, statement, params=None):
    with psycopg.connect(conninfo, autocommit=True) as connection:
        cursor = connection.execute(statement, params)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture
def cluster(database_url):
    """A scratch database on the coordinator and on each of its workers; yields their addresses."""
    if not execute(database_url, "SELECT 1 FROM pg_extension WHERE extname = 'citus'"):
        pytest.skip("HIPOCAMPO_TEST_DATABASE_URL names no Citus coordinator")
    name = f"scratch_{uuid.uuid4().hex}"
    nodes = execute(database_url, "SELECT nodename, nodeport FROM pg_dist_node ORDER BY groupid")
    servers = [make_conninfo(database_url, host=host, port=port) for host, port in nodes]
    databases = [make_conninfo(server, dbname=name) for server in servers]
    for server, database in zip(servers, databases, strict=True):
        execute(server, f"CREATE DATABASE {name}")
        execute(database, "CREATE EXTENSION citus")
    execute(databases[0], "SELECT citus_set_coordinator_host(%s, %s)", nodes[0])
    for worker in nodes[1:]:
        execute(databases[0], "SELECT citus_add_node(%s, %s)", worker)
    yield databases
    for server in servers:
        execute(server, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def sharded(cluster, make_kernel):
    """Makes kernels on a store that is already distributed."""
    make = partial(make_kernel, database_url=cluster[0])
    make().database.transact(distribute)
    return make


def test_says_when_there_is_no_citus(cli, new_database):
    refused = cli("db", "distribute", check=False, HIPOCAMPO_DATABASE_URL=new_database())
    assert refused.returncode
    assert "no Citus" in refused.stderr


def test_moves_a_store_in_use_and_can_be_repeated(cluster, make_kernel, cli):
    kernel = make_kernel(database_url=cluster[0])
    saved = kernel.memories("ana").save("memory_items", "Mi esposa Lucía es enfermera").memory
    run = partial(cli, "db", "distribute", "--json", HIPOCAMPO_DATABASE_URL=cluster[0])

    first = json.loads(run("--shards", 6).stdout)
    assert (first["shards"], first["nodes"]) == (6, len(cluster) - 1)
    unsharded = {f"hipocampo.{name}" for (name,) in execute(cluster[0], UNSHARDED)}
    assert unsharded <= set(first["local"])
    assert {"hipocampo.memories", "hipocampo.memory_items", "hipocampo.vectors"} <= {
        *first["added"]
    }
    assert execute(cluster[0], "SELECT pg_relation_size('hipocampo.memory_items')") == [(0,)]
    assert json.loads(run().stdout)["added"] == []
    assert "already has 6" in run("--shards", 7, check=False).stderr
    assert kernel.memories("ana").search("my wife's job").hits[0].id == saved.id


def test_tables_of_later_migrations_are_sharded(sharded, cluster, tmp_path, monkeypatch):
    kernel = sharded(extra_plugins=with_migrations(tmp_path, monkeypatch, NOTES))
    memories = kernel.memories()
    memory = memories.save("memoria_vectorial", "to be erased").memory
    assert ("notes",) not in execute(cluster[0], UNSHARDED)
    memories.sql.run("INSERT INTO notes VALUES (%(namespace)s, %(key)s, 'x')", key=memory.key)
    memories.erase(memory.id)
    assert memories.sql.all("SELECT * FROM notes") == []


def test_backup_is_consistent_and_restore_keeps_the_shards(sharded, cluster, tmp_path, monkeypatch):
    kernel, stop = sharded(), threading.Event()
    kernel.memories("ana").save("memoria_vectorial", "the deploy runs on Fridays")

    def keep_saving():
        while not stop.is_set():
            kernel.memories(f"team-{uuid.uuid4().hex[0]}").save("memory_items", uuid.uuid4().hex)

    writer = threading.Thread(target=keep_saving)
    writer.start()
    try:
        manifest = back_up_kernel(kernel, tmp_path / "backup.zip", no_progress)
    finally:
        stop.set()
        writer.join()
    # First into the tables as they are; then, as a plugin has been added, into new ones.
    for plugins in ({}, with_migrations(tmp_path, monkeypatch, NOTES)):
        target = sharded(extra_plugins=plugins)
        target.database.open()
        before = execute(cluster[0], UNSHARDED)
        restore(target, tmp_path / "backup.zip", lambda manifest: None)
        assert execute(cluster[0], UNSHARDED) == before
        count = execute(cluster[0], "SELECT count(*) FROM hipocampo.memories")
        assert count == [(manifest.count("memories"),)]
        assert "Fridays" in target.memories("ana").search("release day").hits[0].content


def test_a_search_runs_on_one_shard_with_its_indexes_and_settings(sharded, monkeypatch):
    monkeypatch.setattr("hipocampo.plugins.search.vector.store.EXACT_UP_TO", 0)
    kernel = sharded()
    memories = kernel.memories("ana")
    memories.save_all(
        [
            {"target": "memoria_vectorial", "content": f"Ticket {n}: the disk of host {n} is full"}
            for n in range(300)
        ]
    )
    memories.reindex()
    memories.search("warm up")
    plans, run = [], psycopg.Cursor.execute

    def explained(cursor, query, params=None, **options):
        if "hipocampo." in query and query.split()[0] in ("SELECT", "WITH"):
            with cursor.connection.transaction(), cursor.connection.cursor() as own:
                if "halfvec(" in query:
                    # So few rows are quicker sorted; what matters is that the index can be used.
                    run(own, "SET LOCAL citus.propagate_set_commands = 'local'")
                    run(own, "SET LOCAL enable_sort = off")
                plan = run(own, f"EXPLAIN ANALYZE {query}", params)
                plans.append("\n".join(line for (line,) in plan))
        return run(cursor, query, params, **options)

    kernel.caches.clear()  # The first search then uses the index, and later ones fill the cache.
    results = []
    for query, project in [("no space left", None), ('"zxqv_absent" tikcet', "shop")] * 2:
        with monkeypatch.context() as patch:
            patch.setattr(psycopg.Cursor, "execute", explained)
            results.append(memories.search(query, project=project))
        memories.save("memoria_vectorial", f"Search number {len(results)} is over")
    assert [notice for result in results for notice in result.notices if "failed" in notice] == []
    assert "disk" in results[0].hits[0].content

    for plan in plans:
        assert set(re.findall(r"Task Count: (\d+)", plan)) == {"1"}, plan
    # With pgvector's default settings, the index would give up after 40 rows.
    assert any(re.search(r"Scan using vectors_hnsw_.*actual.* rows=100\b", plan) for plan in plans)
