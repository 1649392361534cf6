"""Keeps the erases that were meant for this machine alone from reaching a folder later.

Those are the ones made before it joined a team, or after it had forgotten a folder.
"""

from __future__ import annotations

from collections.abc import Iterable

from hipocampo import Sql, Tombstones
from hipocampo.plugins.commands.sync import erasures, twins
from hipocampo.plugins.commands.sync.ledger import Ledger

NOTICE = (
    "Some memories in the folder were erased here while this machine did not use it. They do not "
    "come back here, and the others keep them."
)
_HAS_LEFT = b"a folder"


def note_leaving(sql: Sql) -> None:
    _departures(sql).add([_HAS_LEFT])


def note_joining(ledger: Ledger) -> None:
    sql = ledger.sql
    if ledger.scope.project or _departures(sql).among([_HAS_LEFT]):
        names = erasures.erased_here(sql) | twins.erased_in(sql, ledger.path)
        _spared(ledger).add(name.encode() for name in names)


def spared_among(ledger: Ledger, names: Iterable[str]) -> set[str]:
    return {each.decode() for each in _spared(ledger).among(name.encode() for name in names)}


def _departures(sql: Sql) -> Tombstones:
    return Tombstones(sql, "sync-left")


def _spared(ledger: Ledger) -> Tombstones:
    return Tombstones(ledger.sql, f"sync-spared-{ledger.folder}")
