"""Makes, renews and ends grants. Each step is one statement, so servers cannot race."""

from __future__ import annotations

import logging
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Literal, NamedTuple

from hipocampo import Kernel, Sql, Tombstones
from hipocampo.transports.http import Caller
from hipocampo.transports.tokens.store import digest, label_of, mint

CODE_LIFE = timedelta(minutes=5)
ACCESS_LIFE = timedelta(hours=1)
IDLE_LIFE = timedelta(days=90)
RACE = timedelta(seconds=30)
"""Two requests of one client may try the same refresh token this far apart."""
MAX_GRANTS = 100
MAX_CONSENTS_A_DAY = 200
"""Each ended grant leaves a tombstone for good, so one token may not make them without limit."""

_ENDED = "grant"
_ONE = "g.namespace = %(namespace)s AND g.id = %(id)s"
_RECENT = "created_at > now() - interval '24 hours'"
_HAS_TOKEN = "t.namespace = g.namespace AND t.sha256 = g.token_sha256"
_LIVE = f"hipocampo.grants g JOIN hipocampo.tokens t ON {_HAS_TOKEN} WHERE g.expires_at > now()"
_RECORD = """g.id, g.namespace, t.id AS token, t.read_only, g.client_name, g.redirect_uri,
             g.resource, g.created_at, g.renewed_at"""

Kind = Literal["code", "access", "refresh"]
_RECOGNISES: dict[Kind, str] = {
    "code": "code_sha256 = %(sha256)s",
    "access": "%(sha256)s IN (access_sha256, former_access_sha256)",
    "refresh": "family_sha256 = %(family)s",
}

log = logging.getLogger(__name__)


class TooManyConsents(Exception):
    """A token has reached `MAX_CONSENTS_A_DAY`."""


class Label(NamedTuple):
    """The readable start of a code, an access token or a refresh token. It names the grant."""

    kind: str
    namespace: str
    id: str
    nonce: str

    @classmethod
    def of(cls, secret: str) -> Label | None:
        parts = (label_of(secret) or "").split(" ")
        return cls(*parts) if len(parts) == len(cls._fields) else None

    def mint(self) -> str:
        return mint(" ".join(self))


@dataclass(frozen=True)
class Consent:
    """What a client asks the user to allow."""

    client_id: str
    client_name: str
    redirect_uri: str
    redirect_uri_given: bool
    resource: str
    code_challenge: str


@dataclass(frozen=True)
class GrantRecord:
    id: str
    namespace: str
    token: str
    """The id of the token whose rights it has."""
    read_only: bool
    client_name: str
    redirect_uri: str
    resource: str
    created_at: datetime
    renewed_at: datetime


class Pair(NamedTuple):
    access: str
    refresh: str


class Grants:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel

    def create(self, token: str, namespace: str, consent: Consent) -> str:
        """Record a consent that was given with this token, and return its code."""
        label, sql = Label("code", namespace, secrets.token_hex(8), ""), self._sql(namespace)
        code = label.mint()
        _drop_dead(sql)
        earlier = sql.all(
            f"""SELECT id, expires_at > now() AS live, {_RECENT} AS recent FROM hipocampo.grants
                WHERE namespace = %(namespace)s AND token_sha256 = %(token)s
                ORDER BY renewed_at DESC""",
            token=digest(token),
        )
        if sum(each.recent for each in earlier) >= MAX_CONSENTS_A_DAY:
            raise TooManyConsents(f"A token can allow {MAX_CONSENTS_A_DAY} sign-ins in 24 hours.")
        for least_used in [each.id for each in earlier if each.live][MAX_GRANTS - 1 :]:
            self.end(namespace, least_used)
        row = {"id": label.id, "token_sha256": digest(token), "code_sha256": digest(code)}
        expiry = sql.value("SELECT now()") + CODE_LIFE  # Servers' own clocks may differ.
        sql.insert("hipocampo.grants", [row | vars(consent) | {"expires_at": expiry}])
        return code

    def find(self, kind: Kind, secret: str) -> Any:
        """The row of the live grant that issued this secret, even if the secret has been spent."""
        if not (label := Label.of(secret)) or label.kind != kind:
            return None
        return self._sql(label.namespace).one(
            f"""SELECT g.namespace, g.id, client_id, redirect_uri, redirect_uri_given, resource,
                       code_challenge
                FROM {_LIVE} AND {_ONE} AND {_RECOGNISES[kind]}""",
            id=label.id,
            sha256=digest(secret),
            family=_family(secret),
        )

    def renew(self, secret: str) -> Pair | None:
        """Spend a code or a refresh token that `find` knows. Spending one twice ends the grant."""
        if not (label := Label.of(secret)):
            return None
        first, sql = label.kind == "code", self._sql(label.namespace)
        nonce = secrets.token_hex(16) if first else label.nonce
        pair = Pair(
            label._replace(kind="access", nonce="").mint(),
            label._replace(kind="refresh", nonce=nonce).mint(),
        )
        spent = {"id": label.id, "spent": digest(secret)}
        if sql.run(
            f"""UPDATE hipocampo.grants g
                SET former_access_sha256 = access_sha256, access_sha256 = %(access)s,
                    former_access_expires_at = access_expires_at,
                    access_expires_at = now() + %(access_life)s,
                    former_refresh_sha256 = refresh_sha256, refresh_sha256 = %(refresh)s,
                    family_sha256 = %(family)s, renewed_at = now(), expires_at = now() + %(life)s
                WHERE {_ONE} AND expires_at > now()
                  AND coalesce(refresh_sha256, code_sha256) = %(spent)s""",
            **spent,
            access=digest(pair.access),
            refresh=digest(pair.refresh),
            family=_family(pair.refresh),
            access_life=ACCESS_LIFE,
            life=IDLE_LIFE,
        ):
            return pair
        lost_a_race = sql.one(
            f"""SELECT 1 FROM hipocampo.grants g WHERE {_ONE}
                AND former_refresh_sha256 = %(spent)s AND renewed_at > now() - %(race)s""",
            **spent,
            race=RACE,
        )
        if not lost_a_race:
            log.warning("Grant %s was ended, since a spent code or token was sent again.", label.id)
            self.end(label.namespace, label.id)
        return None

    def identify(self, token: str) -> Caller | None:
        """The holder of an access token, who shares the rights and the limits of its parent."""
        if not (label := Label.of(token)) or label.kind != "access":
            return None
        row = self._sql(label.namespace).one(
            f"""SELECT t.id, t.read_only, resource FROM {_LIVE} AND {_ONE}
                AND now() < CASE %(sha256)s WHEN access_sha256 THEN access_expires_at
                            WHEN former_access_sha256 THEN former_access_expires_at END""",
            id=label.id,
            sha256=digest(token),
        )
        if row is None:
            return None
        return Caller(row.id, label.namespace, read_only=row.read_only, audience=row.resource)

    def all(self) -> list[GrantRecord]:
        rows = self._sql("").all(f"SELECT {_RECORD} FROM {_LIVE} ORDER BY namespace, created_at")
        return [GrantRecord(*row) for row in rows]

    def revoke(self, id_or_token: str) -> GrantRecord | None:
        """End the grant that has this id or issued this token, if there is one."""
        wanted = label.id if (label := Label.of(id_or_token)) else id_or_token
        for record in self.all():
            if record.id == wanted:
                self.end(record.namespace, record.id)
                return record
        return None

    def end(self, namespace: str, grant_id: str) -> None:
        self._kernel.database.transact(partial(_end, [grant_id]), namespace)
        self._kernel.registry.announce("after_revoke", kernel=self._kernel)

    def _sql(self, namespace: str) -> Sql:
        return self._kernel.database.autocommit(namespace)


def _drop_dead(sql: Sql) -> None:
    """Delete the grants that open nothing and no longer count towards a token's daily limit."""
    sql.run(
        f"""DELETE FROM hipocampo.grants WHERE namespace = %(namespace)s
            AND ((expires_at <= now() AND NOT {_RECENT}) OR token_sha256 NOT IN (
                SELECT sha256 FROM hipocampo.tokens WHERE namespace = %(namespace)s))"""
    )


def end_again(sql: Sql) -> None:
    """End once more the grants that a backup has brought back."""
    ids = sql.column("SELECT id FROM hipocampo.grants WHERE namespace = %(namespace)s")
    ended = Tombstones(sql, _ENDED).among(map(digest, ids))
    _end([each for each in ids if digest(each) in ended], sql)
    _drop_dead(sql)


def _end(ids: list[str], sql: Sql) -> None:
    sql.run(
        "UPDATE hipocampo.grants SET expires_at = 'epoch' "
        "WHERE namespace = %(namespace)s AND id = ANY(%(ids)s)",
        ids=ids,
    )
    Tombstones(sql, _ENDED).add(map(digest, ids))


def _family(refresh_token: str) -> bytes:
    return digest(refresh_token.partition(".")[0])
