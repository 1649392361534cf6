"""What a session already has in its context. It is in the database, so all servers share it."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Protocol

from hipocampo import Sql

_KEPT_FOR = timedelta(days=90)
_ROW = "namespace = %(namespace)s AND session = %(session)s"


class Dated(Protocol):
    @property
    def session_id(self) -> str | None: ...

    @property
    def time(self) -> datetime: ...


class Context:
    def __init__(self, sql: Sql, session: str) -> None:
        self._sql, self._session = sql, session.strip()
        self._digest = hashlib.sha256(self._session.encode(errors="replace")).digest()
        row = sql.prepared.one(
            f"SELECT shown, compacted_at FROM hipocampo.recall_sessions WHERE {_ROW}",
            session=self._digest,
        )
        self.shown: set[int] = set(row.shown if row else ())
        self._compacted_at: datetime | None = row.compacted_at if row else None

    def has(self, memory: Dated) -> bool:
        """Whether a memory comes from this very session, and was not compacted away since."""
        if memory.session_id != self._session:
            return False
        return self._compacted_at is None or memory.time > self._compacted_at

    def claim(self, keys: Sequence[int]) -> bool:
        """Note these memories as shown. False if another hook has just shown one of them."""
        return bool(
            self._sql.prepared.run(
                """INSERT INTO hipocampo.recall_sessions AS s
                   VALUES (%(namespace)s, %(session)s, %(keys)s::bigint[], NULL, %(now)s)
                   ON CONFLICT (namespace, session) DO UPDATE
                   SET shown = s.shown || excluded.shown, active_at = excluded.active_at
                   WHERE NOT s.shown && excluded.shown""",
                session=self._digest,
                keys=list(keys),
                now=datetime.now(UTC),
            )
        )

    def empty(self) -> None:
        """Note that the context was compacted or cleared just now."""
        self._sql.run(
            """INSERT INTO hipocampo.recall_sessions
               VALUES (%(namespace)s, %(session)s, '{}', %(now)s, %(now)s)
               ON CONFLICT (namespace, session) DO UPDATE
               SET shown = '{}', compacted_at = %(now)s, active_at = %(now)s""",
            session=self._digest,
            now=datetime.now(UTC),
        )


def drop_idle(sql: Sql) -> None:
    sql.run(
        """DELETE FROM hipocampo.recall_sessions
           WHERE namespace = %(namespace)s AND active_at < %(since)s""",
        since=datetime.now(UTC) - _KEPT_FOR,
    )
