"""Tells an import what became of the records that other machines imported."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from hipocampo import Catalogue, Draft, Sql
from hipocampo.plugins.commands.sync.erasures import erased_here
from hipocampo.plugins.commands.sync.links import Link, record_name, stored
from hipocampo.services.rows import Resource

_OF_KEYS = "key = ANY(%(keys)s)"


class LinkedRecords:
    def of_keys(self, sql: Sql, catalogue: Catalogue, keys: Collection[int]) -> dict[int, Link]:
        links = stored(sql, catalogue, _OF_KEYS, keys=list(keys)) if keys else []
        return {each.memory.key: _host(sql, catalogue, each) for each in links}

    def begun_as(
        self, sql: Sql, catalogue: Catalogue, drafts: Mapping[bytes, Draft]
    ) -> dict[bytes, Link | None]:
        if not drafts or not _has_synced(sql):
            return {}
        names = {at: record_name(each) for at, each in drafts.items() if Resource.named_by(each)}
        links = stored(sql, catalogue, "root = ANY(%(roots)s)", roots=list(names.values()))
        known: dict[str, Link | None] = dict.fromkeys(erased_here(sql, names.values()))
        known |= {each.name: _host(sql, catalogue, each) for each in links}
        return {at: known[name] for at, name in names.items() if name in known}


def _host(sql: Sql, catalogue: Catalogue, link: Link) -> Link:
    if link.memory.status != "merged":
        return link
    hosts = catalogue.where("id = %(id)s", id=link.memory.replaced_by)
    return next(iter(stored(sql, catalogue, _OF_KEYS, keys=[each.key for each in hosts])), link)


def _has_synced(sql: Sql) -> bool:
    query = "SELECT true FROM hipocampo.sync_machines WHERE namespace = %(namespace)s"
    return bool(sql.value(query))
