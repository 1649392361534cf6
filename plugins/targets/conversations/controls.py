"""The user's limits on capture. They are in the database, so every process sees them at once."""

from __future__ import annotations

import math
import struct
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from hipocampo import Sql, Tombstones
from hipocampo.plugins.targets.conversations import erased_projects, folders

# A pause that has ended is a tombstone of its two times, so that a restore cannot forget it.
_PAUSES = "capture-pause"
_TWO_TIMES = struct.Struct(">dd")


@dataclass(frozen=True)
class Controls:
    paused_since: datetime | None
    retention_days: int | None
    excluded: frozenset[bytes]
    pauses: list[tuple[float, float]]
    erased_projects: frozenset[bytes]

    @classmethod
    def read(cls, sql: Sql) -> Controls:
        here = "WHERE namespace = %(namespace)s"
        since, days, excluded, pauses, erased = sql.prepared.one(
            f"""SELECT (SELECT paused_since FROM hipocampo.capture_controls {here}) AS since,
                       (SELECT retention_days FROM hipocampo.capture_controls {here}) AS days,
                       ARRAY(SELECT path FROM hipocampo.capture_exclusions {here}) AS excluded,
                       ARRAY(SELECT digest FROM hipocampo.tombstones {here}
                             AND kind = '{_PAUSES}') AS pauses,
                       ARRAY(SELECT digest FROM hipocampo.tombstones {here}
                             AND kind = '{erased_projects.KIND}') AS erased"""
        )
        times = [_TWO_TIMES.unpack(each) for each in pauses]
        return cls(since, days, frozenset(excluded), times, frozenset(erased))

    @property
    def oldest(self) -> datetime | None:
        """The time before which nothing is kept."""
        days = self.retention_days
        return datetime.now(UTC) - timedelta(days=days) if days else None

    def excludes(self, folder: str) -> bool:
        return bool(folder and self.excluded and self.excluded & folders.enclosing(folder))

    def was_paused(self, earliest: datetime | None, latest: datetime) -> bool:
        """Whether a pause that has ended overlaps this stretch of time."""
        since = earliest.timestamp() if earliest else -math.inf
        return any(start <= latest.timestamp() and since <= end for start, end in self.pauses)

    def refusal(self, at: datetime | None, after: datetime | None, before: datetime | None) -> str:
        """Why something that was said at one time, or else between two, must stay out."""
        latest = at or before or datetime.now(UTC)
        if self.paused_since or self.was_paused(at or after, latest):
            return "paused"
        return "expired" if (oldest := self.oldest) and latest < oldest else ""


def change(sql: Sql, column: str, value: object) -> None:
    sql.insert(
        "hipocampo.capture_controls",
        [{column: value}],
        f"ON CONFLICT (namespace) DO UPDATE SET {column} = excluded.{column}",
    )


def end_pause(sql: Sql, since: datetime, now: datetime) -> None:
    Tombstones(sql, _PAUSES).add([_TWO_TIMES.pack(since.timestamp(), now.timestamp())])
    change(sql, "paused_since", None)
