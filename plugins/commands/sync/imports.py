"""Tells an import what became of the records that other machines imported."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from hipocampo import Catalogue, Draft, Sql
from hipocampo.plugins.commands.sync.erasures import erased_here
from hipocampo.plugins.commands.sync.links import Link, current, record_name
from hipocampo.services.rows import Resource

_OF_KEYS = "key = ANY(%(keys)s)"


class LinkedRecords:
    def of_keys(self, sql: Sql, catalogue: Catalogue, keys: Collection[int]) -> dict[int, Link]:
        links = current(sql, catalogue, _OF_KEYS, keys=list(keys)) if keys else []
        return {each.memory.key: _host(sql, catalogue, each) for each in links}

    def begun_as(
        self, sql: Sql, catalogue: Catalogue, drafts: Mapping[bytes, Draft]
    ) -> dict[bytes, Link | None]:
        if not drafts or not _has_synced(sql):
            return {}
        names = {at: record_name(each) for at, each in drafts.items() if Resource.named_by(each)}
        links = current(sql, catalogue, "root = ANY(%(roots)s)", roots=list(names.values()))
        known: dict[str, Link | None] = dict.fromkeys(erased_here(sql, names.values()))
        known |= {each.name: _host(sql, catalogue, each) for each in links}
        return {at: known[name] for at, name in names.items() if name in known}


def _host(sql: Sql, catalogue: Catalogue, link: Link) -> Link:
    """Follow a duplicate to what absorbed it, and an earlier copy to what has left it behind."""
    passed = set[str]()
    while (memory := link.memory).replaced_by and memory.id not in passed:
        passed.add(memory.id)
        keys = [each.key for each in catalogue.where("id = %(id)s", id=memory.replaced_by)]
        host = next(iter(current(sql, catalogue, _OF_KEYS, keys=keys)), None)
        if not host or not (memory.status == "merged" or host.has_said(memory)):
            break
        link = host
    return link


def _has_synced(sql: Sql) -> bool:
    query = "SELECT true FROM hipocampo.sync_machines WHERE namespace = %(namespace)s"
    return bool(sql.value(query))
