"""Starting, sharing and stopping the embedded server, and what happens when things are killed."""

import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import psycopg
import pytest

from hipocampo import ConfigError, no_progress
from hipocampo.plugins.database.embedded import hipocampo_databases, keeper

as_root = pytest.mark.skipif(os.geteuid() != 0 or sys.platform != "linux", reason="needs root")


def one(server, query):
    with psycopg.connect(server.ensure(no_progress)) as connection:
        return connection.execute(query).fetchone()[0]


def read_until(client, start):
    lines = []
    for line in client.stdout:
        lines.append(line.strip())
        if line.startswith(start):
            return lines
    raise AssertionError(f"the client ended after {lines}")


def leave(client):
    client.stdin.close()
    client.stdin = None
    assert client.wait() == 0


def test_is_private_durable_and_deaf_to_the_environment(empty_site, monkeypatch):
    empty_site.home = empty_site.home / ("carpeta de José, 'la larga' " * 4).strip()
    for name, value in {
        "LC_ALL": "xx_XX.bad",
        "PGDATA": str(empty_site.home / "other"),
        "PGPORT": "1",
        "PGUSER": "someone",
        "PGOPTIONS": "-c jit=on",
        "PGSSLMODE": "require",
    }.items():
        monkeypatch.setenv(name, value)
    with psycopg.connect(empty_site.server().ensure(no_progress)) as connection:
        settings = dict(connection.execute("SELECT name, setting FROM pg_settings"))
        connection.execute("CREATE EXTENSION pg_trgm")
        assert connection.execute("SELECT similarity('Привет', 'привет')").fetchone() == (1,)
        sockets = Path(connection.info.host)
    assert (settings["fsync"], settings["jit"], settings["listen_addresses"]) == ("on", "off", "")
    for folder in (sockets, empty_site.data.parent):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700

    shutil.rmtree(sockets)  # as a cleaner of /tmp would
    assert one(empty_site.server(), "SELECT 1") == 1
    for server in empty_site.servers:
        server.release()
    assert not sockets.exists()


def test_the_last_to_leave_stops_it(site):
    first, second = site.server(), site.server()
    started = one(first, "SELECT pg_postmaster_start_time()")
    second.ensure(no_progress)
    first.release()
    first.release()
    assert one(second, "SELECT pg_postmaster_start_time()") == started
    second.release()
    assert not site.processes()
    assert one(first, "SELECT pg_postmaster_start_time()") > started


def test_stops_cleanly_when_its_last_client_is_killed(site):
    client = site.client()
    read_until(client, "ready")
    client.kill()
    site.wait_until(lambda: not site.processes())
    assert not (site.data / "postmaster.pid").exists()


def test_eight_start_at_once_and_lose_nothing_to_a_kill(empty_site):
    clients = [empty_site.client(saves=10) for _ in range(8)]
    lines = read_until(clients[0], "saved")
    empty_site.postmaster().kill()
    for client in clients:
        lines += read_until(client, "ready")
    with psycopg.connect(empty_site.server().ensure(no_progress)) as connection:
        stored = {f"saved {row}" for (row,) in connection.execute("SELECT id FROM saved")}
    assert len(stored) == 80
    assert stored == {line for line in lines if line.startswith("saved")}
    assert lines.count("Creating the database 0") == 1


def test_recovers_past_an_orphan_a_zombie_and_a_reused_pid(site):
    server = site.server()
    with psycopg.connect(server.ensure(no_progress), autocommit=True) as connection:
        connection.execute("CREATE TABLE kept AS SELECT 7 AS n")
        orphan = psutil.Process(connection.info.backend_pid)
        orphan.send_signal(signal.SIGSTOP)  # as deaf to its parent's death as a long query is
        postmaster = site.postmaster()
        postmaster.kill()
        site.wait_until(lambda: postmaster.status() == psutil.STATUS_ZOMBIE)
        assert one(server, "SELECT n FROM kept") == 7

    # After a power cut the pid in the leftover files can be anybody's.
    pid_file = site.data / "postmaster.pid"
    rest = pid_file.read_text().split("\n", 1)[1]
    server.release()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        pid_file.write_text(f"{bystander.pid}\n{rest}")
        sockets = Path(rest.split("\n")[3])
        sockets.mkdir(mode=0o700, exist_ok=True)  # One outside the home goes with its server.
        (sockets / ".s.PGSQL.5432.lock").write_text(f"{bystander.pid}\n{rest}")
        assert one(server, "SELECT n FROM kept") == 7
        assert bystander.poll() is None


@pytest.mark.parametrize("with_children", [False, True])
def test_survives_a_kill_during_initdb(empty_site, with_children):
    client = empty_site.client()
    empty_site.wait_until((empty_site.data.with_name("partial") / "base").exists)
    children = psutil.Process(client.pid).children() if with_children else []
    for process in [client, *children]:
        process.kill()
    assert one(empty_site.server(), "SELECT 1") == 1


def test_log_holds_no_memory_text(site):
    server = site.server()
    with psycopg.connect(server.ensure(no_progress), autocommit=True) as connection:
        connection.execute("CREATE TABLE t (body text PRIMARY KEY); INSERT INTO t VALUES ('Lucía')")
        for statement in ("INSERT INTO t VALUES (%s)", "SELECT %s::int"):
            with pytest.raises(psycopg.Error, match="Lucía"):
                connection.execute(statement, ["Lucía"])
        connection.pgconn.send_query("SELECT pg_sleep(60), 'Lucía'".encode())
        sleeping = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        site.wait_until(lambda: one(server, sleeping))
        os.kill(connection.info.backend_pid, signal.SIGKILL)
        connection.close()
    log = site.data.with_name("server.log")
    site.wait_until(lambda: "reinitializing" in log.read_text())
    assert "Lucía" not in log.read_text()


def test_log_is_bounded(site):
    server = site.server(parameters={"log_statement": "all", "log_min_messages": "warning"})
    with psycopg.connect(server.ensure(no_progress)) as connection:
        for _ in range(40):
            connection.execute(f"SELECT '{'x' * 100_000}'")
    server.release()
    sizes = [log.stat().st_size for log in site.data.parent.glob("*.log")]
    assert len(sizes) == 2
    assert max(sizes) <= keeper.LOG_LIMIT


def test_bad_parameters_are_named(site):
    with pytest.raises(ConfigError, match="cannot change fsync"):
        site.server(parameters={"FSYNC": False}).ensure(no_progress)
    with pytest.raises(ConfigError, match="shared_bufers"):
        site.server(parameters={"shared_bufers": "1GB"}).ensure(no_progress)


def test_a_damaged_data_folder_is_left_alone(empty_site):
    (empty_site.data / "base").mkdir(parents=True)
    with pytest.raises(ConfigError, match="PG_VERSION"):
        empty_site.server().ensure(no_progress)
    assert (empty_site.data / "base").exists()


@as_root
def test_root_where_user_namespaces_are_forbidden(site, tmp_path):
    tools = tmp_path / "tools"
    tools.mkdir()
    (tools / "unshare").symlink_to(shutil.which("false"))
    tmp_path.chmod(0o700)
    client = site.client(saves=1, env={"PATH": str(tools)})
    read_until(client, "ready")
    assert site.postmaster().username() == "nobody"
    leave(client)
    assert not site.processes()
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o700
    assert one(site.server(), "SELECT count(*) FROM saved") == 1


@as_root
def test_root_with_no_way_out_and_in_another_accounts_home(site, tmp_path, monkeypatch):
    for name in ("unshare", "setpriv"):
        (tmp_path / name).symlink_to(shutil.which("false"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ConfigError, match="ordinary user"):
        site.server().ensure(no_progress)
    os.chown(site.data.parent, 12345, 12345)
    with pytest.raises(ConfigError, match="belongs to another account"):
        site.server().ensure(no_progress)


def test_windows_is_told_what_to_set(monkeypatch):
    (offer,) = hipocampo_databases()
    options = offer.options()
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(ConfigError, match="HIPOCAMPO_DATABASE_URL"):
        offer.factory(None, options)
