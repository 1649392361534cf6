"""Erasing a whole namespace, from every table and from the backups."""

import zipfile
from contextlib import suppress

import pytest
from click.testing import CliRunner
from talking import keep, said

from hipocampo import DatabaseError, InvalidInput, kinds, no_progress
from hipocampo.plugins.database.backup.dump import back_up_kernel
from hipocampo.plugins.database.backup.restore import restore
from hipocampo.plugins.database.backup.shelf import Shelf
from hipocampo.plugins.search.vector.vacuum import _TOTALS
from hipocampo.transports.tokens import Tokens

_COLUMNS = """
    SELECT table_name, column_name FROM information_schema.columns
    WHERE table_schema = 'hipocampo' AND table_name <> 'migrations'"""
_PLACEHOLDERS = {"ARRAY": "{}", "jsonb": "{}", "timestamp": "2026-03-14", "uuid": "0" * 32}


def rows_by_table(memories):
    """The number of the namespace's rows in each table, whichever plugin made it."""
    columns = memories.sql.all(_COLUMNS)
    count = "SELECT count(*) FROM hipocampo.{} WHERE namespace = %(namespace)s"
    tables = [table for table, column in columns if column == "namespace"]
    return {table: memories.sql.value(count.format(table)) for table in tables}


def live_in(memories):
    old = memories.save("memoria_vectorial", "Quillon lives in Valencia.", happened_at="2024-01-05")
    new = memories.save("memory_items", "Quillon moved to Bilbao.", metadata={"sure": True})
    memories.update(new.memory.id, supersedes=[old.memory.id])
    for day in range(1, 7):
        memories.save("memoria_vectorial", f"Fixed fault {day}.", happened_at=f"2024-02-0{day}")
    keep(memories, said("Where does Quillon live?", "In Bilbao."))
    memories.call("hipocampo_checkpoint", {"dry_run": False})
    memories.search("Quillon")
    return Tokens(memories.kernel).create(memories.namespace)


def fill_the_other_tables(memories):
    """Give each table that is still empty a row of placeholders, if its constraints allow one."""
    for table in [table for table, count in rows_by_table(memories).items() if not count]:
        needed = memories.sql.all(
            """SELECT column_name, data_type FROM information_schema.columns
               WHERE table_schema = 'hipocampo' AND table_name = %(table)s
                 AND is_nullable = 'NO' AND column_default IS NULL""",
            table=table,
        )
        row = {name: _PLACEHOLDERS.get(kind.split()[0], "1") for name, kind in needed}
        with suppress(DatabaseError):
            memories.sql.insert(f"hipocampo.{table}", [row])


def test_every_table_but_the_ledger_has_a_namespace(memories):
    """A table without one would be out of the reach of an erase."""
    assert set(rows_by_table(memories)) == {table for table, _ in memories.sql.all(_COLUMNS)}


def test_no_table_keeps_a_row_and_a_neighbour_keeps_all(kernel, memories):
    neighbour = kernel.memories(f"{memories.namespace}/other")
    token = live_in(memories)
    live_in(neighbour)
    fill_the_other_tables(memories)
    own, others = rows_by_table(memories), rows_by_table(neighbour)
    wanted = ["operations", "versions", "checkpoints", "vectors", "conversations", "tokens"]
    wanted += ["grants", "langgraph_items", "query_log", "recalls", "tombstones"]
    assert [table for table in wanted if not own[table]] == []
    with pytest.raises(InvalidInput, match="read-only"):
        kernel.memories(memories.namespace, read_only=True).erase_namespace()
    deleted = memories.sql.one(_TOTALS).deleted

    assert memories.erase_namespace() == own["memories"]
    assert [table for table, count in rows_by_table(memories).items() if count] == []
    assert Tokens(kernel).identify(token) is None
    after = rows_by_table(neighbour)
    assert [table for table, count in others.items() if after[table] < count] == []
    assert memories.sql.one(_TOTALS).deleted > deleted  # So a vacuum will clear the index of them.

    assert memories.erase_namespace() == 0
    memories.save("memoria_vectorial", "Somebody else plays the cello.")
    [hit] = memories.search("musical instrument").hits
    assert (hit.id, hit.content) == ("1", "Somebody else plays the cello.")


def test_no_backup_brings_it_back_or_names_it(make_kernel, new_database, tmp_path):
    kernel = make_kernel(database_url=new_database(), plugins={"local": False}, namespace="quillon")
    memories, other = kernel.memories(), kernel.memories("other")
    other.save("memoria_vectorial", "It stays.", metadata={"n": 1})
    memories.erase(memories.save("memoria_vectorial", "Erased on its own.").memory.id)
    token, shelf, manual = live_in(memories), Shelf(kernel.settings.home), tmp_path / "mine.zip"
    back_up_kernel(kernel, daily := shelf.new_path("daily"), no_progress)
    manual.write_bytes(daily.read_bytes())

    command = kernel.registry.get(kinds.COMMANDS, "erase")
    assert CliRunner().invoke(command, ["--everything"], input="n\n").exit_code == 1
    assert "with 9 memories" in CliRunner().invoke(command, ["--everything"], input="y\n").output
    with zipfile.ZipFile(daily) as backup:
        assert [name for name in backup.namelist() if b"uillon" in backup.read(name)] == []
    assert "quillon" not in (shelf.folder / "tombstones.txt").read_text()

    restore(kernel, manual, lambda manifest: None, safety_backup=False)
    assert not any(rows_by_table(memories).values()) and Tokens(kernel).identify(token) is None
    assert [hit.content for hit in other.search(metadata={"n": 1}).hits] == ["It stays."]

    # The name is free again, and what is saved under it now is restored like anything else.
    memories.save("memoria_vectorial", "A new start.")
    back_up_kernel(kernel, manual, no_progress)
    restore(kernel, manual, lambda manifest: None, safety_backup=False)
    assert memories.get(1).content == "A new start."
