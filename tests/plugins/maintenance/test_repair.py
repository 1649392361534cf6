"""Each fault is made for real: health sees it, repair mends it, and search works again."""

import sys
from types import SimpleNamespace

import pytest
from embedder_models import real_vectors
from embedder_servers import EmbeddingService, refusal

from hipocampo import Migrations, Offer, hookimpl

NURSE = "Mi esposa Lucía es enfermera"
KUBERNETES = "The kubernetes ingress needs a restart after each renewal"
HANDLER = "Renamed the handler to fetchInvoiceTotals"
# A query for each phase, which that phase alone must answer.
QUERIES = {
    "vector": ("what does my wife do for a living", NURSE),
    "keyword": ("ingress renewal", KUBERNETES),
    "trigram": ("kubernetis", KUBERNETES),
    "ilike": ("InvoiceTot", HANDLER),
}
SHAPE = """
    SELECT indexdef FROM pg_indexes WHERE schemaname = 'hipocampo'
    UNION ALL SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint
              WHERE connamespace = 'hipocampo'::regnamespace
    UNION ALL SELECT concat_ws(' ', relname, reloptions, attname, atttypid::regtype, attnotnull,
                               attcollation, attstorage, pg_get_expr(adbin, adrelid),
                               obj_description(c.oid, 'pg_class'))
              FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
              LEFT JOIN pg_attrdef ON adrelid = c.oid AND adnum = attnum
              WHERE relnamespace = 'hipocampo'::regnamespace AND relkind = 'r'
    ORDER BY 1"""
HERE = "WHERE namespace = %(namespace)s"


def fill(memories):
    memories.save("memory_items", NURSE)
    for text in (KUBERNETES, HANDLER, "A note that is deleted"):
        receipt = memories.save("memoria_vectorial", text)
    memories.delete(receipt.memory.id)
    return memories


@pytest.fixture
def open_store(make_kernel, new_database):
    url, pipelines = new_database(), {phase: [phase] for phase in QUERIES}
    return lambda **settings: make_kernel(database_url=url, pipelines=pipelines, **settings)


@pytest.fixture
def store(open_store):
    return fill(open_store().memories())


def assert_search_works(memories):
    for phase, (query, answer) in QUERIES.items():
        result = memories.search(query, pipeline=phase)
        assert (result.hits[0].content, result.notices) == (answer, []), phase


def assert_mended(memories, status="error"):
    assert memories.call("hipocampo_health").data["status"] == status
    reply = memories.call("hipocampo_auto_repair")
    assert reply.data["mended"], reply.text
    assert [each for each in reply.data["remaining"] if each["name"] != "disk"] == []
    assert_search_works(memories)
    return reply


def test_every_index_and_constraint_comes_back_as_it_was(store):
    shape = store.sql.column(SHAPE)
    for table, name in store.sql.all(
        "SELECT conrelid::regclass::text, conname FROM pg_constraint "
        "WHERE connamespace = 'hipocampo'::regnamespace AND contype <> 'n' "
        "AND conrelid <> 'hipocampo.migrations'::regclass"
    ):
        store.sql.script(f"ALTER TABLE {table} DROP CONSTRAINT IF EXISTS {name} CASCADE")
    for name in store.sql.column(
        "SELECT indexname FROM pg_indexes WHERE schemaname = 'hipocampo' "
        "AND tablename <> 'migrations'"
    ):
        store.sql.script(f"DROP INDEX hipocampo.{name}")
    assert_mended(store)
    assert store.sql.column(SHAPE) == shape


def test_invalid_indexes_are_rebuilt(store):
    store.sql.script(
        "UPDATE pg_index SET indisvalid = false "
        "WHERE indexrelid::regclass::text ~ 'vectors_hnsw|passages_trigrams'"
    )
    assert assert_mended(store).text.count("is invalid") == 2


@pytest.mark.parametrize(
    "damage",
    [
        "DROP TABLE vectors, keyword_postings",
        "DROP TABLE vector_sets, keyword_terms, query_log, tuned_gates, maintenance, checkpoints",
        "DROP TABLE passages CASCADE",
        "DROP EXTENSION vector, pg_trgm CASCADE",
    ],
)
def test_derived_tables_come_back_and_are_refilled_in_every_namespace(store, damage):
    neighbour, shape = fill(store.kernel.memories("neighbour")), store.sql.column(SHAPE)
    store.sql.script(damage)
    assert_mended(store)
    assert store.sql.column(SHAPE) == shape
    assert neighbour.call("hipocampo_health").ok
    assert_search_works(neighbour)


def test_a_tokens_holder_mends_its_own_rows_and_nothing_of_the_servers(store):
    holder, neighbour = store.kernel.memories(operator=False), fill(store.kernel.memories("other"))
    for damage in [
        "DELETE FROM vectors",
        "DELETE FROM keyword_postings",
        "DELETE FROM passages",
        "UPDATE namespaces SET live_memories = 1, live_passages = 9, last_key = 0",
        "INSERT INTO passages SELECT namespace, 99, key, 'content', 0, 'ingress renewal' "
        "FROM (SELECT * FROM memories WHERE status = 'deleted') deleted",
    ]:
        holder.sql.run(f"{damage} {HERE}")
        assert_mended(holder)
    assert holder.save("memoria_vectorial", "Saving still works").memory.id == "5"

    store.sql.script("DROP INDEX memories_time; DELETE FROM vectors")
    assert [each["name"] for each in holder.call("hipocampo_auto_repair").data["mended"]] == [
        "vectors"
    ]
    report = neighbour.call("hipocampo_health").text
    assert "ERROR index memories_time" in report
    assert "ERROR vectors" in report


def test_an_indexer_that_was_switched_off_catches_up(open_store):
    fill(open_store(plugins={"keyword": False}).memories())
    reply = open_store().memories().call("hipocampo_auto_repair")
    assert "mended indexer keyword" in reply.text
    assert_search_works(open_store().memories())


def test_health_does_not_warn_of_a_new_indexer_that_is_soon_filled(open_store):
    fill(open_store(plugins={"later": False}).memories())
    memories = open_store().memories()
    assert memories.stale_indexes() == ["later"]
    health = memories.call("hipocampo_health")
    assert health.data["status"] == "ok", health.text


def test_repair_runs_the_other_checks_when_health_is_replaced(open_store):
    offers = [Offer("health", lambda kernel, options: SimpleNamespace(run=None))]
    mine = SimpleNamespace(hipocampo_tasks=hookimpl(lambda: offers))
    memories = fill(open_store(plugins={"health": False}, extra_plugins={"mine": mine}).memories())
    memories.sql.script("DELETE FROM vectors")
    assert "mended vectors" in memories.call("hipocampo_auto_repair").text
    assert_search_works(memories)


def test_an_embedder_that_is_back_supplies_the_missing_vectors(open_store):
    with EmbeddingService("nim", {"model": real_vectors}) as service:
        nim = {"base_url": service.url, "model": "model"}
        memories = open_store(embedder="nim", embedders={"nim": nim}).memories()
        service.fault = refusal(401)
        fill(memories)
        refused = memories.call("hipocampo_auto_repair")
        assert not refused.ok
        assert "ERROR embedder" in refused.text
        assert not refused.data["mended"]
        service.fault = None
        assert_mended(memories)


@pytest.mark.parametrize(
    ("damage", "name"),
    [
        ("DROP TABLE memoria_vectorial", "data of memoria_vectorial"),
        ("DROP TABLE versions", "data of kernel"),
        ("DELETE FROM memoria_vectorial WHERE key = 2", "texts"),
        ("DELETE FROM memories WHERE key = 2", "memories"),
    ],
)
def test_lost_truth_is_reported_and_never_papered_over(store, damage, name):
    store.sql.script(damage)
    for _ in range(2):
        reply = store.call("hipocampo_auto_repair", {"accept_loss": True})
        [loss] = [each for each in reply.data["remaining"] if each["name"] == name]
        assert not reply.ok
        assert not loss["repairable"]
        assert "hipocampo restore" in loss["remedy"]


def test_only_a_person_can_decide_to_go_on_without_what_is_lost(store, cli):
    url = store.kernel.settings.database_url.get_secret_value()
    where = {"HIPOCAMPO_DATABASE_URL": url, "HIPOCAMPO_NAMESPACE": store.namespace}
    store.sql.script("DROP TABLE memoria_vectorial")
    done = cli("repair", "--accept-loss", input="y\nn\n", check=False, **where)
    assert done.returncode == 1
    assert "the text is gone of id=2, id=3, id=4" in done.stdout
    cli("repair", "--accept-loss", input="y\n", **where)
    store.save("memoria_vectorial", KUBERNETES)
    store.save("memoria_vectorial", HANDLER)
    assert_search_works(store)


def test_a_targets_tables_come_back_if_it_never_held_a_memory(open_store):
    memories = open_store().memories()
    for text in (KUBERNETES, HANDLER):
        memories.save("memoria_vectorial", text)
    memories.sql.script("DROP TABLE memory_items, memory_categories, category_items, resources")
    assert not memories.call("hipocampo_health").ok
    assert memories.call("hipocampo_auto_repair").ok
    memories.save("memory_items", NURSE)
    assert_search_works(memories)


def test_a_third_partys_migrations_are_followed_to_their_end(open_store, tmp_path, monkeypatch):
    schema = tmp_path / "stars_plugin" / "schema"
    schema.mkdir(parents=True)
    (schema.parent / "__init__.py").touch()
    (schema / "0001_stars.sql").write_text(
        "CREATE TABLE hipocampo.likes (id serial PRIMARY KEY, note text DEFAULT '100%');"
        "CREATE INDEX obsolete ON hipocampo.likes (note)"
    )
    (schema / "0002_rename.sql").write_text(
        "DROP INDEX hipocampo.obsolete; ALTER TABLE hipocampo.likes RENAME TO stars;"
        "ALTER TABLE stars ADD count int UNIQUE CHECK (count > 0)"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "stars_plugin", raising=False)
    stars = SimpleNamespace(hipocampo_migrations=hookimpl(lambda: Migrations("stars_plugin")))
    memories = fill(open_store(extra_plugins={"stars": stars}).memories())
    assert memories.call("hipocampo_health").ok

    memories.sql.script("DROP TABLE stars")
    assert "starts empty" in assert_mended(memories).text
    assert memories.sql.one("INSERT INTO stars (count) VALUES (3) RETURNING *") == (1, "100%", 3)

    memories.sql.script(
        "ALTER TABLE stars DROP CONSTRAINT stars_count_key; INSERT INTO stars (count) VALUES (3);"
        "DROP INDEX memories_time"
    )
    reply = memories.call("hipocampo_auto_repair")
    assert not reply.ok
    assert "mended index memories_time" in reply.text
    assert "The repair failed: The database refused: could not create unique index" in reply.text

    stars.hipocampo_reindex = hookimpl(lambda: 1 / 0)
    memories = open_store(extra_plugins={"stars": stars}).memories()
    memories.sql.script("DROP TABLE stars")
    reply = memories.call("hipocampo_auto_repair")
    assert (reply.ok, reply.data["mended"]) == (False, [])  # it is back, but was not refilled
