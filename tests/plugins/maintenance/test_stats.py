import json
from datetime import UTC, datetime, timedelta

from inspection import tables_holding

from hipocampo.plugins.maintenance.stats import log

PORT = "The staging database listens on port 5433"


def logged(memories):
    return memories.sql.column(
        "SELECT query FROM hipocampo.query_log WHERE namespace = %(namespace)s ORDER BY at"
    )


def test_an_empty_store_has_statistics_too(memories):
    reply = memories.call("hipocampo_stats")
    assert "Memories: 0 live" in reply.text
    assert "none logged yet" in reply.text
    assert json.loads(reply.render(as_json=True))["searches"]["p50_ms"] is None


def test_counts_and_where_real_searches_stop(memories):
    port = memories.save("memoria_vectorial", PORT, project="shop").memory
    memories.save("memory_items", "Mi color favorito es el verde")
    memories.delete(memories.save("memoria_vectorial", "Soon deleted").memory.id)
    results = [memories.search("staging database port", project=name) for name in ("shop", "no")]
    memories.search("a probe is left out", probe=True)
    data = memories.call("hipocampo_stats").data
    held, searches = data["memories"], data["searches"]
    assert (held["live"], held["deleted"], held["projects"]) == (2, 1, 1)
    assert held["by_table"] == {"memoria_vectorial": 1, "memory_items": 1}
    assert held["text_bytes"] == len(port.content) + len("Mi color favorito es el verde")
    assert data["server"]["table_bytes"]["memories"] > 0
    assert (searches["count"], searches["no_good_match"]) == (2, 0.5)
    # The phase `later` follows the gates and always runs, so no search counts as stopping there.
    assert {each["phase"] for each in searches["stops"]} == {r.phases[-2] for r in results}
    assert {each["phase"]: each["count"] for each in searches["phases"]}["vector"] == 2


def test_percentiles_by_phase_and_over_time(memories):
    start = datetime(2025, 3, 1, tzinfo=UTC)
    memories.sql.run_each(
        "INSERT INTO hipocampo.query_log VALUES "
        "(%(namespace)s, %(at)s, 'q', '{}', 'ssc', 90, %(ms)s, %(phases)s, false, '{}')",
        (
            {"at": start + timedelta(hours=2 * n), "ms": n + 1, "phases": json.dumps({"a": n / 10})}
            for n in range(100)
        ),
    )
    searches = memories.call("hipocampo_stats").data["searches"]
    assert (searches["p50_ms"], searches["p95_ms"], searches["bucket"]) == (50, 95, "day")
    assert searches["phases"] == [{"phase": "a", "count": 100, "p50_ms": 4.9, "p95_ms": 9.4}]
    assert searches["timeline"][0] == {"at": start, "count": 12, "p50_ms": 6, "p95_ms": 12}


def test_opening_a_hit_is_credited_to_the_search_that_returned_it(memories):
    memory = memories.save("memoria_vectorial", PORT).memory
    memories.search("staging port")
    memories.search("staging port", session_id="elsewhere")
    for _ in range(2):
        memories.call("get_hipocampo", {"id": memory.id})
    assert memories.sql.column(
        "SELECT opened FROM hipocampo.query_log WHERE namespace = %(namespace)s ORDER BY at"
    ) == [[memory.key], []]


def test_a_one_shot_search_is_logged_with_its_secret_masked(cli, memories):
    cli("search", "why is postgresql://app:s3cr3t-pw-99@db.example/shop refused")
    [query] = logged(memories)
    assert "refused" in query
    assert "s3cr3t" not in query


def test_the_log_is_bounded_in_rows_and_length_and_can_be_turned_off(make_kernel, monkeypatch):
    monkeypatch.setattr(log, "PRUNE_EVERY", 4)
    memories = make_kernel(tasks={"stats": {"keep": 3}}).memories()
    for number in range(9):
        memories.search(f"query {number} " + "long " * 200)
    assert [query[:7] for query in logged(memories)] == ["query 6", "query 7", "query 8"]
    assert {len(query) for query in logged(memories)} == {log.LONGEST_QUERY}
    make_kernel(tasks={"stats": {"keep": 0}}).memories().search("private")
    assert logged(memories) == []


def test_logging_never_fails_a_search_nor_makes_later_commits_asynchronous(
    make_kernel, new_database
):
    memories = make_kernel(database_url=new_database()).memories()
    memories.save("memoria_vectorial", PORT)
    memories.search("staging")
    assert {memories.sql.value("SHOW synchronous_commit") for _ in range(8)} == {"on"}
    memories.sql.script("DROP TABLE hipocampo.query_log, hipocampo.tuned_gates")
    memories.save("memoria_vectorial", "Something else")
    assert memories.search("staging").hits[0].content == PORT


def test_erasing_purges_every_query_that_returned_or_quotes_the_memory(memories):
    nowhere = {"session_id": "nowhere"}  # so these return nothing, and can only quote
    memories.search("is zq81x the code?")
    memory = memories.save(
        "memoria_vectorial",
        "Ramón hid the safe key under the fern",
        attachments={"code_snippet": "zq81x"},
    ).memory
    memories.update(memory.id, content="Ramón moved it to the attic. 金庫の鍵は屋根裏にある")
    memories.search("where do we store valuables")
    for quote in [
        "RAMON",
        "who said safe key under what",
        "鍵は屋根裏ですか",
        "to the attic, was it",
    ]:
        memories.search(quote, **nowhere)
    memories.search("how is the weather", **nowhere)
    memories.erase(memory.id)
    assert logged(memories) == ["how is the weather"]
    assert tables_holding(memories, "zq81x") == []
