"""Lets an erase reach an exchange that another machine captured or imported under its own name."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from hipocampo import Memory, Sql, Tombstones, Writer
from hipocampo.plugins.commands.sync import folder
from hipocampo.plugins.commands.sync.records import Record, hashed, root_of, statement
from hipocampo.plugins.commands.sync.sending import BATCH
from hipocampo.services.conversations import ANSWER, TARGET

_KIND = "sync-exchange"


def note_erased(writer: Writer, erased: Sequence[Memory]) -> None:
    if exchanges := [each for each in erased if each.target == TARGET]:
        history = writer.catalogue.history([each.key for each in exchanges])
        versions = [*exchanges, *(version for each in history.values() for version in each)]
        signs = {sign for each in versions for sign in _signs(statement(each))}
        Tombstones(writer.sql, _KIND).add(signs)


def erased_among(sql: Sql, records: Iterable[Record]) -> set[str]:
    """The roots of the records that are twins of an exchange that was erased here."""
    signed = [
        (sign, root_of(record.memory))
        for record in records
        if record.target == TARGET
        for version in record.versions.values()
        for sign in _signs(version.says)
    ]
    found = Tombstones(sql, _KIND).among({sign for sign, _ in signed}) if signed else set()
    if not (roots := {root for sign, root in signed if sign in found}):
        return roots
    staying = sql.column(
        "SELECT root FROM hipocampo.sync_links "
        "WHERE namespace = %(namespace)s AND root = ANY(%(roots)s)",
        roots=list(roots),
    )
    return roots - set(staying)


def erased_in(sql: Sql, path: Path) -> set[str]:
    """The same for a whole folder, which is only read if an exchange was ever erased here."""
    roots, records = set[str](), _exchanges(path)
    if sql.value(
        "SELECT true FROM hipocampo.tombstones "
        "WHERE namespace = %(namespace)s AND kind = %(kind)s LIMIT 1",
        kind=_KIND,
    ):
        while batch := list(islice(records, BATCH)):
            roots |= erased_among(sql, batch)
    return roots


def _exchanges(path: Path) -> Iterator[Record]:
    for file in folder.listing(path):
        with suppress(OSError):  # The scrub names a file that cannot be read.
            lines = folder.read(file, holding=f'"{TARGET}"'.encode())
            yield from (record for _, record in lines if isinstance(record, Record))


def _signs(says: dict[str, Any]) -> Iterator[bytes]:
    """Two copies share the session and the prompt, and either the answer or the id and time."""
    prompt = says.get("session_id"), _unspaced(says.get("content"))
    answer = _unspaced(_part(says, "attachments", ANSWER))
    message = _part(says, "metadata", "message")
    if answer:
        yield hashed(*prompt, answer, length=64).encode()
    if message or not answer:
        yield hashed(*prompt, message, says.get("happened_at"), length=64).encode()


def _part(says: dict[str, Any], field: str, name: str) -> Any:
    return values.get(name) if isinstance(values := says.get(field), dict) else None


def _unspaced(text: Any) -> str:
    return "".join(str(text or "").split())
