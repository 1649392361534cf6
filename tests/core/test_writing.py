"""Writes whose commit is never acknowledged, and writes that wait for their namespace."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from hipocampo import NotFound, Operation, Unavailable

TARGET = "memoria_vectorial"


def test_a_commit_whose_answer_is_lost_is_reported_as_done(make_kernel, monkeypatch):
    memories = make_kernel(plugins={"local": False}).memories()
    database = memories.kernel.database
    persist, drops = database._with_retries, []

    def drop_after_a_write(work):
        def run(connection):
            result = work(connection)
            if isinstance(result, tuple) and getattr(result[-1], "operation_id", 0) not in drops:
                drops.append(getattr(result[-1], "operation_id", 0))
                connection.execute("SELECT pg_terminate_backend(pg_backend_pid())")
            return result

        return persist(run)

    monkeypatch.setattr(database, "_with_retries", drop_after_a_write)
    saved = memories.save(TARGET, "Once")
    assert (saved.operation, saved.repeated) == (1, False)
    assert memories.update(1, content="Twice").operation == 2
    assert memories.delete(1).operation == 3
    assert memories.undo(3)[0].id == 4
    memories.erase(1)
    with pytest.raises(NotFound):
        memories.get(1)
    assert {1, 2, 3, 4, 5} <= set(drops)
    assert len(memories.log()) == 5


def test_writes_that_wait_for_one_namespace_leave_connections_for_the_rest(
    make_kernel, monkeypatch
):
    kernel = make_kernel(plugins={"local": False}, pool_size=2)
    busy = kernel.memories()
    other = kernel.memories(f"{busy.namespace}-other")
    monkeypatch.setattr("hipocampo.core.memory.memories.TURN_PATIENCE", 0.1)

    def long_change(writer):
        with pytest.raises(Unavailable, match="still running"):
            threads.submit(busy.save, TARGET, "Has to wait").result(60)
        return threads.submit(other.save, TARGET, "Need not wait").result(60)

    with ThreadPoolExecutor(1) as threads:
        assert busy.write(long_change, Operation("save")).memory.id == "1"
    assert busy.save(TARGET, "Its turn has come").memory.id == "1"


def test_a_large_batch_does_not_use_the_plans_made_for_tiny_tables(make_kernel, new_database):
    # The shared database may be sharded, and Citus refuses the generic plans that are forced here.
    memories = make_kernel(plugins={"local": False}, database_url=new_database()).memories()
    first, *rest = (
        memories.prepare({"target": TARGET, "content": f"Note {n}"}, []) for n in range(201)
    )
    whole_scans = "SELECT pg_stat_get_xact_numscans('hipocampo.memories'::regclass)"

    def work(writer):
        # The planner is made to choose as it does once it has seen that the tables are tiny.
        writer.sql.script(
            "DISCARD PLANS; SET LOCAL plan_cache_mode = force_generic_plan; "
            "SET LOCAL enable_indexscan = off; SET LOCAL enable_bitmapscan = off"
        )
        writer.add([writer.new(first)])
        writer.sql.script("SET LOCAL enable_indexscan = on; SET LOCAL enable_seqscan = off")
        before = writer.sql.value(whole_scans)
        writer.add([writer.new(draft) for draft in rest])
        return writer.sql.value(whole_scans) - before

    assert memories.write(work, Operation("save")) == 0
