"""Makes, finds and revokes tokens. Nothing is cached, so every server sees a change at once."""

from __future__ import annotations

import hashlib
import re
import secrets
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from hipocampo import Kernel, NotFound, Sql, Tombstones, fields
from hipocampo.transports.http import Caller

OPERATOR = ""
"""The namespace under which operators' tokens are kept."""
_REVOKED = "token"

# A token's label holds its namespace, so that on Citus the look-up goes to one shard.
_TOKEN = re.compile(r"hipo_([A-Za-z0-9_-]{0,640})\.[A-Za-z0-9_-]{43}")


@dataclass(frozen=True)
class TokenRecord:
    """The stored details of a token. The token itself is never stored."""

    id: str
    namespace: str
    name: str
    read_only: bool
    created_at: datetime


def digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def mint(label: str) -> str:
    """A new secret of 256 bits, behind a label that anyone can read."""
    prefix = urlsafe_b64encode(label.encode()).decode().rstrip("=")
    return f"hipo_{prefix}.{secrets.token_urlsafe(32)}"


def label_of(token: str) -> str | None:
    """The label that `mint` was given, or None if this is none of its tokens."""
    found = _TOKEN.fullmatch(token)
    try:
        return fields.storable(urlsafe_b64decode(found[1] + "==").decode()) if found else None
    except ValueError:
        return None


def _id_of(token: str) -> str:
    return digest(token).hex()[:12]


def _revoke(token_id: str, sql: Sql) -> None:
    digests = sql.column(
        "DELETE FROM hipocampo.tokens WHERE namespace = %(namespace)s AND id = %(id)s "
        "RETURNING sha256",
        id=token_id,
    )
    Tombstones(sql, _REVOKED).add(digests)
    sql.run(
        "DELETE FROM hipocampo.grants "
        "WHERE namespace = %(namespace)s AND token_sha256 = ANY(%(digests)s)",
        digests=digests,
    )


def revoke_again(sql: Sql) -> None:
    """Remove the revoked tokens that a backup has brought back."""
    digests = sql.column("SELECT sha256 FROM hipocampo.tokens WHERE namespace = %(namespace)s")
    sql.run(
        "DELETE FROM hipocampo.tokens "
        "WHERE namespace = %(namespace)s AND sha256 = ANY(%(revoked)s)",
        revoked=list(Tombstones(sql, _REVOKED).among(digests)),
    )


class Tokens:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel

    def create(self, namespace: str, *, read_only: bool = False, name: str = "") -> str:
        """Create a token and return it. Only its hash is stored, so it cannot be shown again."""
        if namespace != OPERATOR:
            fields.check_namespace(namespace)
        token = mint(namespace)
        self._kernel.database.autocommit(namespace).run(
            """INSERT INTO hipocampo.tokens (namespace, sha256, id, name, read_only)
               VALUES (%(namespace)s, %(sha256)s, %(id)s, %(name)s, %(read_only)s)
               ON CONFLICT DO NOTHING""",
            sha256=digest(token),
            id=_id_of(token),
            name=fields.storable(name),
            read_only=read_only,
        )
        return token

    def identify(self, token: str) -> Caller | None:
        if (namespace := label_of(token)) is None:
            return None
        row = self._kernel.database.autocommit(namespace).one(
            "SELECT id, read_only FROM hipocampo.tokens "
            "WHERE namespace = %(namespace)s AND sha256 = %(sha256)s",
            sha256=digest(token),
        )
        if row is None:
            return None
        if namespace == OPERATOR:
            return Caller(row.id, None, operator=True)
        return Caller(row.id, namespace, read_only=row.read_only)

    def all(self) -> list[TokenRecord]:
        rows = self._kernel.database.autocommit().all(
            "SELECT id, namespace, name, read_only, created_at FROM hipocampo.tokens "
            "ORDER BY namespace, created_at"
        )
        return [TokenRecord(*row) for row in rows]

    def revoke(self, id_or_token: str) -> TokenRecord:
        wanted = _id_of(id_or_token) if _TOKEN.fullmatch(id_or_token) else id_or_token
        for record in self.all():
            if record.id == wanted:
                self._kernel.database.transact(partial(_revoke, record.id), record.namespace)
                self._kernel.registry.announce("after_revoke", kernel=self._kernel)
                return record
        raise NotFound(
            "There is no such token. `hipocampo token list` shows the ids, "
            "and `hipocampo token grants` those of grants."
        )
