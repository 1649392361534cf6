import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from hipocampo import (
    ConfigError,
    DatabaseError,
    HipocampoError,
    Migrations,
    Operation,
    Unavailable,
    hookimpl,
)

NO_MODEL = {"local": False}


def test_simultaneous_first_starts_migrate_once_and_put_only_extensions_in_public(
    make_kernel, new_database
):
    url = new_database()
    kernels = [make_kernel(database_url=url) for _ in range(4)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda kernel: kernel.database.open(), kernels))
    sql = kernels[0].database.autocommit()
    for catalogue, column in [("pg_class", "relnamespace"), ("pg_proc", "pronamespace")]:
        assert not sql.all(
            f"SELECT oid FROM {catalogue} WHERE {column} = 'public'::regnamespace "
            "EXCEPT SELECT objid FROM pg_depend WHERE deptype = 'e'"
        )
    applied = sql.column("SELECT number FROM hipocampo.migrations WHERE owner = 'kernel'")
    assert sorted(applied) == list(Migrations("hipocampo.core").scripts())


def test_it_shares_a_database_with_the_original(make_kernel, new_database):
    url = new_database()
    with psycopg.connect(url, autocommit=True) as original:
        original.execute("CREATE EXTENSION vector; CREATE EXTENSION pg_trgm")
        original.execute("CREATE TABLE memoria_vectorial (id bigserial, embedding vector(1024))")
        memories = make_kernel(database_url=url).memories()
        memories.save("memoria_vectorial", "El servidor usa nginx")
        assert memories.search("which web server?").hits[0].id == "1"
        assert original.execute("SELECT count(*) FROM public.memoria_vectorial").fetchone() == (0,)


def test_migrations_apply_in_order_and_a_newer_database_is_refused(
    make_kernel, new_database, tmp_path, monkeypatch
):
    schema = tmp_path / "notes_plugin" / "schema"
    schema.mkdir(parents=True)
    (schema.parent / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "notes_plugin", raising=False)
    notes = SimpleNamespace(hipocampo_migrations=hookimpl(lambda: Migrations("notes_plugin")))
    settings = {"database_url": new_database(), "extra_plugins": {"notes": notes}}

    (schema / "0001_notes.sql").write_text("CREATE TABLE hipocampo.notes (a int)")
    make_kernel(**settings).database.open()
    (schema / "0002_more.sql").write_text("ALTER TABLE hipocampo.notes ADD b int; SELECT 1 / 0")
    with pytest.raises(DatabaseError, match="division by zero"):
        make_kernel(**settings).database.open()
    (schema / "0002_more.sql").write_text("ALTER TABLE hipocampo.notes ADD b int")
    assert (
        make_kernel(**settings).database.autocommit().all("SELECT a, b FROM hipocampo.notes") == []
    )
    (schema / "0002_more.sql").unlink()
    with pytest.raises(ConfigError, match="newer release: 'notes' is at migration 2"):
        make_kernel(**settings).database.open()


def test_a_transaction_whose_connection_drops_runs_again(make_kernel):
    memories = make_kernel(plugins=NO_MODEL).memories()
    draft = memories.prepare({"target": "memoria_vectorial", "content": "Once"}, [])
    attempts = []

    def work(writer):
        writer.add([writer.new(draft)])
        attempts.append(writer.operation_id)
        if len(attempts) == 1:
            writer.sql.run("SELECT pg_terminate_backend(pg_backend_pid())")

    memories.write(work, Operation("save"))
    assert attempts == [1, 1]
    assert memories.catalogue.counters().live_memories == 1


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@127.0.0.1:1/memories",
        "postgresql://me:p@hunter2@127.0.0.1:1/memories",
        "postgresql://me:hunter2/x@127.0.0.1:1/memories",
        "postgresql://me:hunter2%zz@127.0.0.1:1/memories",
        "postgres//me:hunter2@127.0.0.1",
    ],
)
def test_no_error_shows_the_password(make_kernel, url, monkeypatch):
    monkeypatch.setattr("hipocampo.core.db.database.FIRST_CONTACT_PATIENCE", 0)
    with pytest.raises(HipocampoError, match="database") as raised:
        make_kernel(database_url=url).database.open()
    assert "hunter2" not in str(raised.value)


def test_a_database_that_does_not_exist_is_named_at_once(make_kernel, database_url):
    with pytest.raises(HipocampoError, match=r'refused us.*"absent" does not exist'):
        make_kernel(database_url=make_conninfo(database_url, dbname="absent")).database.open()


def test_a_refusal_is_told_from_an_outage_whatever_its_words(
    make_kernel, new_database, database_url, tmp_path, monkeypatch
):
    monkeypatch.setattr("hipocampo.core.db.database.FIRST_CONTACT_PATIENCE", 0)
    url = new_database()
    with psycopg.connect(database_url, autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {conninfo_to_dict(url)['dbname']} ALLOW_CONNECTIONS false")
    with pytest.raises(DatabaseError, match="refused us"):
        make_kernel(database_url=url).database.open()
    with pytest.raises(Unavailable, match="does not answer"):
        make_kernel(database_url=f"host={tmp_path}/password").database.open()


def test_an_ambient_date_style_changes_nothing(make_kernel, monkeypatch):
    monkeypatch.setenv("PGDATESTYLE", "SQL, DMY")
    assert make_kernel().database.autocommit().value("SELECT now()").tzinfo


def test_a_stalled_writer_gives_up_the_lock_and_goes_on_later(make_kernel, monkeypatch):
    monkeypatch.setattr("hipocampo.core.db.database._STALLED_MILLISECONDS", 2000)
    memories = make_kernel(plugins=NO_MODEL).memories()
    draft = memories.prepare({"target": "memoria_vectorial", "content": "Stalled"}, [])
    others = [make_kernel(plugins=NO_MODEL).memories()]

    def work(writer):
        writer.add([writer.new(draft)])
        if others:  # this save waits for the lock that we hold
            others.pop().save("memoria_vectorial", "Meanwhile")

    memories.write(work, Operation("save"))
    assert [memories.get(n).content for n in (1, 2)] == ["Meanwhile", "Stalled"]


def test_only_a_missing_extension_brings_the_advice_to_install_one(kernel):
    with pytest.raises(DatabaseError, match="Install the extension"):
        kernel.database.create_extension("not_on_this_server")
    with pytest.raises(DatabaseError) as refusal:
        kernel.database.autocommit().run("SELECT count(*) FROM pg_class FOR UPDATE")
    assert refusal.value.__cause__.sqlstate == "0A000"
    assert "Install" not in str(refusal.value)
