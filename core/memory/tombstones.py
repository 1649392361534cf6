"""Hashes of what was removed for good, so that nothing brings it back."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from hipocampo.core.db.sql import Sql


class Tombstone(NamedTuple):
    namespace: str
    kind: str
    digest: bytes


@dataclass(frozen=True)
class Tombstones:
    """One namespace's tombstones of one kind. A restore keeps them, whatever the backup's age.

    The kernel adds the identity and the fingerprints of each erased memory under the kind
    `MEMORY`, and the identity of each memory that `Writer.redact` rewrote under `REDACTED`.
    An erased namespace leaves some of the kind `NAMESPACE`. A plugin chooses a kind of its own.
    """

    MEMORY: ClassVar[str] = "memory"
    REDACTED: ClassVar[str] = "redacted"
    NAMESPACE: ClassVar[str] = "namespace"

    sql: Sql
    kind: str

    @staticmethod
    def everywhere(sql: Sql) -> set[Tombstone]:
        """The tombstones of every namespace and kind."""
        rows = sql.all("SELECT namespace, kind, digest FROM hipocampo.tombstones")
        return {Tombstone(*row) for row in rows}

    def add(self, digests: Iterable[bytes]) -> None:
        rows = ({"kind": self.kind, "digest": digest} for digest in digests)
        self.sql.insert("hipocampo.tombstones", rows, "ON CONFLICT DO NOTHING")

    def among(self, digests: Iterable[bytes]) -> set[bytes]:
        """Return the given digests that have a tombstone."""
        found = self.sql.column(
            """SELECT digest FROM hipocampo.tombstones
               WHERE namespace = %(namespace)s AND kind = %(kind)s AND digest = ANY(%(digests)s)""",
            kind=self.kind,
            digests=list(digests),
        )
        return set(found)
