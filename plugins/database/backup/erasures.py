"""Keeps erased memories out of the backups that Hipocampo made by itself."""

from __future__ import annotations

from pathlib import Path

import psycopg
from psycopg.sql import Identifier, Literal

from hipocampo import HipocampoError, Kernel, Sql, Tombstone, Tombstones, search_path
from hipocampo.plugins.database.backup import archive, store
from hipocampo.plugins.database.backup.dump import write_backup
from hipocampo.plugins.database.backup.loading import Loader, migrations_at
from hipocampo.plugins.database.backup.shelf import Shelf

_ASIDE = "hipocampo_aside"
_FAILURE = "The database refused"


def record_tombstones(kernel: Kernel) -> set[Tombstone]:
    """Copy the store's tombstones to the home, and return all that the home now has."""
    stored = Tombstones.everywhere(kernel.database.autocommit())
    return Shelf(kernel.settings.home).add_tombstones(stored)


def rewrite_backups(kernel: Kernel) -> list[str]:
    """Rewrite each automatic backup that predates an erase. Returns a message for each failure."""
    shelf, tombstones, failures = Shelf(kernel.settings.home), record_tombstones(kernel), []
    shelf.remove_leftovers()
    kinds = Tombstones.MEMORY, Tombstones.NAMESPACE
    erased = {each.digest for each in tombstones if each.kind in kinds}
    paths = shelf.automatic() if erased else []
    for done, path in enumerate(paths):
        try:
            if erased - archive.tombstone_digests(path):
                kernel.progress("Rewriting backups", done, len(paths))
                _rewrite(kernel, path, tombstones)
        except FileNotFoundError:
            continue  # Rotation removed it meanwhile.
        except (HipocampoError, OSError) as error:
            failures.append(f"{path} may still hold erased text; delete it. {error}")
    return failures


def _rewrite(kernel: Kernel, path: Path, tombstones: set[Tombstone]) -> None:
    """Load a backup, erase from it, and save it again, in a transaction that is rolled back.

    The real erase runs on the backup's tables, so every plugin drops its own traces. Other
    sessions never see the renamed schema, and none of the store's rows is locked.
    """
    with store.connect(kernel.database.server.ensure(kernel.progress), _FAILURE) as connection:
        sql = Sql.on(connection)
        with connection.transaction():
            store.configure(sql, search_path(sql))
            store.lock_out_migrations(sql)  # This keeps out other rewrites too, so it comes first.
            with archive.reading(path) as (file, manifest):
                stored, keys = store.tables(sql), store.foreign_keys(sql)
                sql.script(f"ALTER SCHEMA hipocampo RENAME TO {_ASIDE}; CREATE SCHEMA hipocampo")
                loader = Loader(kernel, connection, file, manifest, scratch=True)
                loader.migrate(migrations_at(kernel, manifest))
                # The tables of plugins that are switched off get their shape from the store's.
                absent = manifest.tables.keys() - store.tables(sql).keys()
                for name in absent:
                    if name not in stored or stored[name].columns != manifest.tables[name].columns:
                        raise HipocampoError(f"No enabled plugin makes its table {name}.")
                    _copy_shape(sql, name)
                for key in keys:
                    if key.table_name in absent:
                        sql.script(key.add)
                loader.load(tombstones)
            write_backup(connection, path, kernel.progress, original=manifest)
            raise psycopg.Rollback


def _copy_shape(sql: Sql, name: str) -> None:
    source, copy = Identifier(_ASIDE, name).as_string(), store.qualified(name)
    comment = sql.value("SELECT obj_description(%(table)s::regclass, 'pg_class')", table=source)
    sql.script(f"CREATE TABLE {copy} (LIKE {source} INCLUDING ALL)")
    sql.script(f"COMMENT ON TABLE {copy} IS {Literal(comment).as_string()}")
