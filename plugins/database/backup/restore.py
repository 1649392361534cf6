"""Replaces the store with a backup, in one transaction."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from psycopg.errors import DeadlockDetected

from hipocampo import InvalidInput, Kernel, Sql, Tombstones, applied_migrations, search_path
from hipocampo.plugins.database.backup import archive, store
from hipocampo.plugins.database.backup.archive import Manifest
from hipocampo.plugins.database.backup.dump import write_backup
from hipocampo.plugins.database.backup.loading import Loader, migrations_at
from hipocampo.plugins.database.backup.shelf import Shelf

_RETRIES = 2
_SKIP_HINT = "or pass --skip-unknown to restore the rest. Nothing was changed."


@dataclass
class Outcome:
    manifest: Manifest
    safety_backup: Path | None
    skipped: list[str]


def restore(
    kernel: Kernel,
    path: Path,
    confirm: Callable[[Manifest], object],
    *,
    safety_backup: bool = True,
    skip_unknown: bool = False,
) -> Outcome:
    """Restore a backup. If the store holds anything, `confirm` is called and may raise."""
    with archive.reading(path) as (file, manifest):
        owners = migrations_at(kernel, manifest)
        if (absent := sorted(manifest.migrations.keys() - owners.keys())) and not skip_unknown:
            raise InvalidInput(
                f"This backup has tables of plugins that are not enabled: {', '.join(absent)}. "
                f"Enable them, {_SKIP_HINT}"
            )
        conninfo = kernel.database.server.ensure(kernel.progress)
        with store.connect(conninfo, "The restore failed and changed nothing") as connection:
            loader = Loader(kernel, connection, file, manifest)
            if loader.sql.value("SHOW server_encoding") != "UTF8":
                raise InvalidInput("The database must be created with ENCODING 'UTF8'.")
            if _is_in_use(loader.sql):
                confirm(manifest)
            outcome = _replace_patiently(loader, safety_backup, skip_unknown)
    for namespace in kernel.namespaces():  # The backup may be older than some indexer.
        kernel.memories(namespace, progress=kernel.progress).catch_up()
    return outcome


def _replace_patiently(loader: Loader, safety_backup: bool, skip_unknown: bool) -> Outcome:
    for _ in range(_RETRIES):
        # A running server's query can deadlock with the restore.
        with suppress(DeadlockDetected):
            return _replace(loader, safety_backup, skip_unknown)
    return _replace(loader, safety_backup, skip_unknown)


def _replace(loader: Loader, safety_backup: bool, skip_unknown: bool) -> Outcome:
    kernel, sql, manifest = loader.kernel, loader.sql, loader.manifest
    shelf = Shelf(kernel.settings.home)
    with loader.connection.transaction():
        store.configure(sql, search_path(sql))
        store.lock_out_migrations(sql)
        # Writers wait from here on, so no write falls between the safety backup and the restore.
        store.lock(sql, store.tables(sql), "EXCLUSIVE")
        safety = shelf.new_path("restore") if safety_backup and _is_in_use(sql) else None
        if safety:
            write_backup(loader.connection, safety, kernel.progress)
        stored = Tombstones.everywhere(sql) if "tombstones" in store.tables(sql) else set()
        tombstones = shelf.add_tombstones(stored)
        # Tables of the right shape are kept, and with them their owners and grants.
        if not _has_same_shape(sql, manifest):
            _drop_everything(sql)
            loader.migrate(migrations_at(kernel, manifest))
        skipped = sorted(manifest.tables.keys() - store.tables(sql).keys())
        if skipped and not skip_unknown:
            raise InvalidInput(
                f"No enabled plugin makes these tables of the backup: {', '.join(skipped)}. "
                f"Enable their plugins, {_SKIP_HINT}"
            )
        loader.load(tombstones)
        sql.script(f"ANALYZE {store.qualified(*store.tables(sql))}")
    return Outcome(manifest, safety, skipped)


def _is_in_use(sql: Sql) -> bool:
    tables = (store.qualified(name).replace("%", "%%") for name in store.tables(sql))
    return any(sql.one(f"SELECT 1 FROM {table} LIMIT 1") for table in tables)


def _has_same_shape(sql: Sql, manifest: Manifest) -> bool:
    now = {name: table.columns for name, table in store.tables(sql).items()}
    then = {name: table.columns for name, table in manifest.tables.items()}
    return now == then and applied_migrations(sql) == manifest.migrations


def _drop_everything(sql: Sql) -> None:
    """Drop all but extensions. There is no CASCADE, so others' dependent objects make it fail."""
    for kind in ("view", "materialized view", "table", "sequence", "function", "type"):
        if names := sql.column(
            """SELECT o.identity FROM pg_depend d, pg_identify_object(d.classid, d.objid, 0) o
               WHERE d.refclassid = 'pg_namespace'::regclass
                 AND d.refobjid = to_regnamespace('hipocampo') AND o.type = %(kind)s
                 AND NOT EXISTS (SELECT FROM pg_depend e WHERE e.deptype = 'e'
                                 AND e.classid = d.classid AND e.objid = d.objid)""",
            kind=kind,
        ):
            sql.script(f"DROP {kind} {', '.join(names)}")
