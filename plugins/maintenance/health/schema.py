"""Compares the database with the expected schema, and restores what can be made again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

from pluggy import HookImpl

from hipocampo import Finding, Kernel, Memories, Sql, kinds
from hipocampo.plugins.maintenance.health.blueprint import (
    Blueprint,
    Rule,
    Table,
    draw_blueprint,
    read_tables,
)
from hipocampo.plugins.maintenance.health.catalogue import recut_passages
from hipocampo.services.health import REPAIR, RESTORE, Loss, first_few

_LOCK = 0x7265706169720000
_INVALID = """SELECT i.relname FROM pg_index x JOIN pg_class i ON i.oid = x.indexrelid
    WHERE i.relnamespace = to_regnamespace('hipocampo') AND NOT x.indisvalid
      AND i.oid NOT IN (SELECT index_relid FROM pg_stat_progress_create_index
                        WHERE index_relid IS NOT NULL) ORDER BY 1"""


class SchemaCheck:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._blueprint: Blueprint | None = None
        self._extensions: list[object] = []

    def run(self, memories: Memories) -> Iterator[Finding]:
        if not memories.operator:
            return
        # The blueprint names the schemas of the extensions, which can move.
        extensions = memories.sql.all("SELECT extname, extnamespace FROM pg_extension ORDER BY 1")
        if self._blueprint is None or self._blueprint.unknown or extensions != self._extensions:
            self._blueprint, self._extensions = draw_blueprint(self._kernel), extensions
        yield from Schema(memories, self._blueprint).findings()


class Schema:
    def __init__(self, memories: Memories, blueprint: Blueprint) -> None:
        self._memories = memories
        self._kernel = memories.kernel
        self._blueprint = blueprint

    def findings(self) -> Iterator[Finding]:
        blueprint, actual = self._blueprint, read_tables(self._memories.sql)
        for owner, reason in blueprint.unknown.items():
            detail = f"could not be checked, since its migrations fail in rehearsal: {reason}"
            advice = "Mend any other fault first. The role needs the TEMPORARY privilege."
            yield Finding(f"tables of {owner}", "warning", detail, advice)
        broken = defaultdict(list)
        for table in blueprint.tables.values():
            if _absences(table, actual):
                broken[table.owner].append(table)
        for owner, tables in broken.items():
            yield from self._broken_tables(owner, tables, actual)
        if not broken:
            yield Finding("tables", "ok", f"all {len(blueprint.tables)} are there")
        faults = []
        for rule in self._missing_rules(actual):
            name = f"{'constraint' if rule.add_constraint else 'index'} {rule.name}"
            restore = partial(self._restore_rule, rule)
            faults.append(Finding(name, "error", f"is missing from {rule.table}", REPAIR, restore))
        for name in self._memories.sql.column(_INVALID):
            rebuild = partial(self._mend_index, name)
            faults.append(Finding(f"index {name}", "error", "is invalid", REPAIR, rebuild))
        count = sum(len(table.rules) for table in actual.values())
        yield from faults or [Finding("indexes", "ok", f"{count} indexes and constraints, valid")]

    def _broken_tables(
        self, owner: str, tables: Sequence[Table], actual: dict[str, Table]
    ) -> Iterator[Finding]:
        def missing(some: Sequence[Table]) -> str:
            names = [name for table in some for name in _absences(table, actual)]
            return f"{first_few(names)} {'is' if len(names) == 1 else 'are'} missing"

        if mendable := [each for each in tables if self._can_remake(each, actual)]:
            detail, repair = missing(mendable), partial(self._restore_tables, mendable)
            if not self._is_derived(mendable[0]) and not self._holds_text(mendable[0]):
                detail += "; a new table starts empty, and fills again with use"
            yield Finding(f"tables of {owner}", "error", detail, REPAIR, repair)
        if lost := [each for each in tables if each not in mendable]:
            detail = f"{missing(lost)}, and cannot be made again from anything else"
            accept = partial(self._restore_tables, [t for t in lost if t.name not in actual])
            yield Loss(f"data of {owner}", "error", detail, RESTORE, accept=accept)

    def _offers(self, kind: str, table: Table) -> list[str]:
        """The names of the parts of one kind that the table's plugin offers."""
        offered_by = self._kernel.registry.offered_by.items()
        return [name for (of, name), plugin in offered_by if (of, plugin) == (kind, table.owner)]

    def _holds_text(self, table: Table) -> bool:
        if table.owner == "kernel":
            return table.name != "passages"
        return bool(self._offers("targets", table))

    def _reindex_hook(self, table: Table) -> HookImpl | None:
        hooks = self._kernel.registry.hook.hipocampo_reindex.get_hookimpls()
        return {each.plugin_name: each for each in hooks}.get(table.owner)

    def _is_derived(self, table: Table) -> bool:
        return not self._holds_text(table) and (
            table.name == "passages"
            or self._reindex_hook(table) is not None
            or bool(self._offers("indexers", table))
        )

    def _can_remake(self, table: Table, actual: dict[str, Table]) -> bool:
        if table.name in actual:  # It lacks a column, and remaking it would empty the others.
            return self._is_derived(table)
        if not self._holds_text(table):
            return True
        targets = self._offers("targets", table)
        never_used = "SELECT NOT EXISTS (SELECT FROM hipocampo.memories WHERE target = ANY(%(t)s))"
        return bool(
            targets and "memories" in actual and self._memories.sql.value(never_used, t=targets)
        )

    def _missing_rules(self, actual: dict[str, Table]) -> list[Rule]:
        """The indexes and constraints that intact tables lack, with foreign keys last."""
        tables = self._blueprint.tables
        intact = {name for name, table in tables.items() if not _absences(table, actual)}
        rules = [
            rule
            for name in sorted(intact)
            for rule in tables[name].rules.values()
            if not _has(actual[name], rule) and (rule.parent or name) in intact
        ]
        return sorted(rules, key=lambda rule: rule.parent is not None)

    def _mend_index(self, name: str) -> None:
        with self._kernel.database.indexes.builder(self._memories.progress) as builder:
            builder.mend(name)

    def _restore_rule(self, rule: Rule) -> None:
        def add_constraint(sql: Sql) -> None:
            if rule.add_constraint and rule in self._missing_rules(_lock(sql)):
                if rule.delete_orphans and self._is_derived(self._blueprint.tables[rule.table]):
                    sql.script(rule.delete_orphans)
                sql.script(rule.add_constraint)

        if rule.create_index:
            with self._kernel.database.indexes.builder(self._memories.progress) as builder:
                builder.create(rule.name, rule.create_index)
        self._kernel.database.transact(add_constraint)

    def _restore_tables(self, tables: Sequence[Table]) -> None:
        kernel = self._kernel
        indexers = sorted({name for table in tables for name in self._offers("indexers", table)})

        def restore(sql: Sql) -> None:
            actual = _lock(sql)
            if not (remade := {t.name: t for t in tables if _absences(t, actual)}):
                return
            # Marking the indexers as behind now means that a crash cannot hide an empty index.
            reset = "UPDATE hipocampo.namespaces SET indexed = indexed - %(names)s::text[]"
            cleared = sql.column(f"{reset} RETURNING namespace", names=indexers) if indexers else []
            for name, table in remade.items():
                quoted = name.replace('"', '""')
                sql.script(f'DROP TABLE IF EXISTS hipocampo."{quoted}" CASCADE; {table.create}')
            for rule in self._missing_rules(read_tables(sql)):
                if rule.table in remade:
                    sql.script(f"{rule.create_index or ''}; {rule.add_constraint or ''}")
            kernel.registry.hook.hipocampo_after_migration(kernel=kernel, sql=sql)
            for namespace, name in product(cleared, indexers):
                kernel.registry.get(kinds.INDEXERS, name).clear(Sql(namespace, sql.with_connection))

        kernel.database.transact(restore)
        for namespace in kernel.namespaces():
            memories = kernel.memories(namespace, progress=self._memories.progress)
            if any(table.name == "passages" for table in tables):
                recut_passages(memories)
                memories.reindex(everything=False)
            for indexer in indexers:
                memories.rebuild_index(indexer)
            if refill := self._reindex_hook(tables[0]):  # Only this plugin has lost data.
                given = {"memories": memories, "rebuild": True, "everything": False}
                refill.function(*(given[name] for name in refill.argnames))


def _lock(sql: Sql) -> dict[str, Table]:
    """Wait for any other repair of the schema, then read the tables as they now are."""
    sql.run("SELECT pg_advisory_xact_lock(%(lock)s)", lock=_LOCK)
    # Citus shards a new table only in a transaction that ran nothing in parallel.
    sql.script("SET LOCAL citus.multi_shard_modify_mode = sequential")
    return read_tables(sql)


def _has(table: Table, rule: Rule) -> bool:
    """An interrupted repair of a key leaves an index of the same name, which does not count."""
    found = table.rules.get(rule.name)
    return found is not None and bool(found.add_constraint) == bool(rule.add_constraint)


def _absences(table: Table, actual: dict[str, Table]) -> list[str]:
    if table.name not in actual:
        return [table.name]
    return [f"{table.name}.{c}" for c in table.columns if c not in actual[table.name].columns]
