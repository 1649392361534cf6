import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import pytest
from lexical import NO_MODEL

from hipocampo import InvalidInput, Offer, Reply, hookimpl
from hipocampo.plugins.maintenance.cycle import lease

STUCK_RUN = """
import datetime, sys, types
from hipocampo import Kernel, Offer, hookimpl
from hipocampo.plugins.maintenance.cycle import lease

lease.TERM, lease._RENEW_SECONDS = datetime.timedelta(seconds=2), 0.05
task = types.SimpleNamespace(run=lambda *_: (print("in", flush=True), sys.stdin.read()))
plugin = types.SimpleNamespace(hipocampo_tasks=hookimpl(lambda: [Offer("stuck", lambda *_: task)]))
Kernel(extra_plugins={"x": plugin}).memories().call("hipocampo_maintenance", {"tasks": "stuck"})
"""


@pytest.fixture
def assemble(make_kernel):
    """Makes a kernel with these functions as tasks, which its cycle runs unless told otherwise."""

    def assemble(functions, settings={}, **options):  # noqa: B006
        offers = [
            Offer(name, lambda kernel, options, run=run: SimpleNamespace(run=run))
            for name, run in functions.items()
        ]
        return make_kernel(
            plugins=NO_MODEL,
            extra_plugins={"extra": SimpleNamespace(hipocampo_tasks=hookimpl(lambda: offers))},
            jobs={"maintenance": {"tasks": list(functions), **options}},
            **settings,
        )

    return assemble


def saving(text):
    def task(memories, operation):
        memories.save_all([{"target": "memoria_vectorial", "content": text}], operation)
        return Reply("Saved.")

    return task


def statuses(reply):
    return [(each["task"], each["status"]) for each in reply.data["tasks"]]


def test_the_default_cycle_on_a_small_store_is_no_error_and_reports_progress(kernel, memories):
    memories.save("memoria_vectorial", "The only note")
    steps = []
    watched = kernel.memories(memories.namespace, progress=lambda step, *_: steps.append(step))
    reply = watched.call("hipocampo_maintenance")
    names = ["repair", "retention", "dedup", "checkpoint", "tune", "backup", "purge"]
    assert statuses(reply) == [(name, "ok") for name in names]
    assert {f"Maintenance: {name}" for name in names} <= set(steps)
    assert reply.data["operation"] is None
    assert "ok maintenance: last ran" in memories.call("hipocampo_health").text
    chosen = memories.call("hipocampo_maintenance", {"tasks": "stats, health"})
    assert statuses(chosen) == [("stats", "ok"), ("health", "ok")]


def test_tasks_run_in_order_as_one_operation_whatever_fails(assemble):
    tasks = {"first": saving("one"), "crash": lambda *_: 1 / 0, "last": saving("two")}
    memories = assemble(tasks, tasks=["first", "crash", "dedup", "tuen", "last"]).memories()
    reply = memories.call("hipocampo_maintenance")
    assert [status for _, status in statuses(reply)] == ["ok", "failed", "skipped", "failed", "ok"]
    assert not reply.ok
    assert "No task is named 'tuen'. Did you mean 'tune'?" in reply.text
    assert "crash, tuen failed" in memories.call("hipocampo_health").text
    [entry] = memories.log()
    assert (entry.kind, entry.changed) == ("maintenance", 2)
    assert f"operation={entry.id}" in reply.text
    memories.undo(entry.id)
    assert memories.catalogue.counters().live_memories == 0


def test_a_task_that_names_its_place_joins_the_default_cycle_only(make_kernel):
    offers = [Offer("mine", lambda *_: SimpleNamespace(run=saving("one")), after="repair")]
    extra = {"extra": SimpleNamespace(hipocampo_tasks=hookimpl(lambda: offers))}

    def cycle(**options):
        kernel = make_kernel(plugins=NO_MODEL, extra_plugins=extra, jobs={"maintenance": options})
        return [task for task, _ in statuses(kernel.memories().call("hipocampo_maintenance"))]

    assert cycle()[:4] == ["repair", "mine", "retention", "dedup"]
    assert cycle(tasks=["repair"]) == ["repair"]


def test_a_misspelt_argument_runs_nothing(assemble):
    memories = assemble({"first": saving("one")}).memories()
    with pytest.raises(InvalidInput, match="Did you mean 'repair'"):
        memories.call("hipocampo_maintenance", {"tasks": ["first", "repiar"]})
    assert memories.log() == []


def test_runs_started_together_never_overlap(assemble):
    busy = threading.Lock()

    def alone(memories, operation):
        assert busy.acquire(blocking=False)
        memories.sql.run("SELECT pg_sleep(0.1)")
        busy.release()
        return Reply("Done.")

    kernels = [assemble({"alone": alone}) for _ in range(3)]
    with ThreadPoolExecutor(3) as threads:
        replies = list(threads.map(lambda k: k.memories().call("hipocampo_maintenance"), kernels))
    assert all(reply.ok for reply in replies)
    assert any(reply.data["tasks"] for reply in replies)


def test_another_process_is_respected_until_it_is_killed(environment, memories):
    def stats(memories):
        return memories.call("hipocampo_maintenance", {"tasks": "stats"})

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", STUCK_RUN], env=environment, **pipes) as holder:
        try:
            assert holder.stdout.readline() == f"in{os.linesep}".encode()
            reply = stats(memories)
            assert (reply.ok, reply.data["already_running"]) == (True, True)
            assert stats(memories.kernel.memories(f"{memories.namespace}-other")).data["tasks"]
        finally:
            holder.kill()
    assert statuses(stats(memories)) == [("stats", "ok")]


def test_a_run_that_lost_its_lease_stops(assemble, monkeypatch):
    monkeypatch.setattr(lease, "TERM", timedelta())
    monkeypatch.setattr(lease, "_RENEW_SECONDS", 600)

    def stall(memories, operation):
        return Reply("Overtaken.", ok=lease.Lease(memories.sql).take())

    reply = (
        assemble({"stall": stall, "last": saving("one")}).memories().call("hipocampo_maintenance")
    )
    assert statuses(reply) == [("stall", "ok")]
    assert "interrupted" in reply.text


def test_servers_do_the_cycle_daily_in_every_namespace_that_is_old_enough(assemble, new_database):
    settings, visited, visit = {"database_url": new_database()}, [], threading.Semaphore(0)

    def note(memories, operation):
        visited.append(memories.namespace)
        visit.release()
        return Reply("Noted.")

    def start(**options):
        """One round of a new server's job, which returns how long it then sleeps."""
        kernel = assemble({"note": note}, settings, **{"settle_minutes": 0} | options)
        return kernel.registry.get("jobs", "maintenance").run()

    kernel = assemble({}, settings)
    sql = kernel.database.autocommit()
    for namespace in ("a", "b", "young"):
        kernel.memories(namespace).save("memoria_vectorial", "A note")
    sql.run("UPDATE operations SET at = at - interval '2 hours' WHERE namespace <> 'young'")
    assert 200 < start(settle_minutes=5) <= 300
    assert start(automatic=False) > 86400
    assert visited == []
    assert start() > 3000
    assert sorted(visited) == ["a", "b"]
    start()
    assert len(visited) == 2

    sql.run(
        "UPDATE maintenance SET finished_at = now() - interval '25 hours' WHERE namespace = 'b'"
    )
    assemble({"note": note}, settings, settle_minutes=0).start_background()
    assert all(visit.acquire(timeout=60) for _ in range(3))
    assert visited[2:] == ["b"]


@pytest.fixture
def server(assemble, new_database):
    """Makes servers of one store, and lists the tasks that each ran in one round of its job."""
    settings = {"database_url": new_database()}
    memories = assemble({}, settings).memories()
    memories.save("memoria_vectorial", "A note")
    memories.sql.run("UPDATE operations SET at = at - interval '2 hours'")

    def run(by_request=False, **tasks):
        ran = []

        def noted(name):
            def task(memories, operation):
                ran.append(name)
                return Reply("Done.", ok=tasks.get(name, lambda _: True)(memories) is not False)

            return task

        kernel = assemble({name: noted(name) for name in ("first", "second", "last")}, settings)
        if by_request:
            kernel.memories(operator=False).call("hipocampo_maintenance")
        else:
            kernel.registry.get("jobs", "maintenance").run()
        return ran

    def pass_time(interval):
        memories.sql.run(
            "UPDATE maintenance SET began_at = began_at - %(t)s::interval, "
            "finished_at = finished_at - %(t)s::interval",
            t=interval,
        )

    return SimpleNamespace(run=run, pass_time=pass_time, sql=memories.sql)


WHOLE = ["first", "second", "last"]


def test_cycles_go_on_after_a_clock_that_was_a_year_ahead(server):
    server.sql.run("UPDATE operations SET at = now() + interval '1 year'")
    assert server.run() == WHOLE
    server.pass_time("-1 year")
    server.sql.run(
        "UPDATE maintenance SET holder = gen_random_uuid(), leased_until = now() + '1 year'"
    )
    assert server.run() == WHOLE
    assert server.run() == []
    server.pass_time("24 hours")
    assert server.run() == WHOLE


def test_a_failed_task_alone_is_tried_again_each_hour_and_the_next_day_comes_on_time(server):
    assert server.run(second=lambda _: False) == WHOLE
    assert server.run() == []
    server.pass_time("1 hour")
    assert server.run(second=lambda _: 1 / 0) == ["second"]
    server.pass_time("20 hours")
    assert server.run() == ["second"]
    server.pass_time("2 hours")
    assert server.run() == []
    server.pass_time("1 hour")
    assert server.run() == WHOLE


def test_a_requested_cycle_is_the_days_but_an_extra_one_does_not_put_off_the_next(server):
    assert server.run(by_request=True) == WHOLE
    assert server.run() == []
    server.pass_time("19 hours")
    assert server.run(by_request=True) == WHOLE
    server.pass_time("5 hours")
    assert server.run() == WHOLE


def test_short_lived_servers_share_the_cycle_and_a_long_task_starves_no_other(server):
    def client_leaves(memories):
        memories.kernel.jobs.stop()

    assert server.run(second=client_leaves) == ["first", "second"]
    assert server.run(second=client_leaves) == ["last", "second"]
    server.pass_time("24 hours")
    assert server.run(second=client_leaves) == ["first", "last", "second"]
    assert server.run() == ["second"]
    assert server.run() == []
    server.pass_time("24 hours")
    assert server.run() == WHOLE


def test_a_task_may_follow_one_that_joins_the_cycle_after_it(make_kernel):
    places = {"third": "second", "second": "repair", "stray": "absent"}
    offers = [Offer(name, lambda *_: None, after=after) for name, after in places.items()]
    extra = {"extra": SimpleNamespace(hipocampo_tasks=hookimpl(lambda: offers))}
    tasks = make_kernel(extra_plugins=extra).registry.get("jobs", "maintenance").tasks
    ours = [name for name in tasks if name in {*places, "repair", "backup"}]
    assert ours == ["repair", "second", "third", "backup", "stray"]


def test_a_tokens_cycle_mends_the_server_without_showing_it(make_kernel, new_database):
    kernel = make_kernel(database_url=new_database(), plugins=NO_MODEL)
    holder = kernel.memories(operator=False)
    holder.save("memoria_vectorial", "A note")
    holder.sql.script("DROP INDEX memories_time")
    reply = holder.call("hipocampo_maintenance")
    assert reply.ok
    assert "memories_time" not in reply.text + reply.render(as_json=True)
    assert holder.sql.value("SELECT to_regclass('hipocampo.memories_time')")

    holder.sql.script("DROP TABLE plugin_changes")
    reply = holder.call("hipocampo_maintenance", {"tasks": "repair"})
    assert statuses(reply) == [("repair", "failed")]
    assert "plugin_changes" not in reply.text + reply.render(as_json=True)
