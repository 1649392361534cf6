"""Sorts memories into groups by project and period, inside the database."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache, partial
from itertools import islice, pairwise
from typing import Any

from hipocampo import ConfigError, Memories, labels, times
from hipocampo.plugins.checkpoint.policies import Period, Policy
from hipocampo.services.summaries import AGING

MAX_PERIODS = 10_000
MIN_CHARACTERS = 20

_IS_DAY = times.sql_is_day("time")
# A day is stored as midnight UTC, so its place among the instants depends on the zone.
_TALLY = f"""ARRAY[min(time) FILTER (WHERE {_IS_DAY}), min(time) FILTER (WHERE NOT {_IS_DAY}),
                   max(time) FILTER (WHERE {_IS_DAY}), max(time) FILTER (WHERE NOT {_IS_DAY})
             ] AS ends, count(*) AS size, sum(hashint8extended(key, version))::text AS versions"""


def project_hash(project: str | None) -> str:
    return hashlib.sha256((project or "").encode()).hexdigest()[:32]


def within(project: str | None) -> str:
    """The SQL condition for a group's memories, with the parameters in `Group.params`."""
    same_project = labels.same("project", "project")
    if project is None:
        same_project = "hipocampo.label_key(project) IS NULL"
    return f"""{AGING} AND {same_project}
        AND time BETWEEN least(%(first)s, %(first_day)s) AND greatest(%(last)s, %(last_day)s)
        AND CASE WHEN {_IS_DAY} THEN time BETWEEN %(first_day)s AND %(last_day)s
                 ELSE time BETWEEN %(first)s AND %(last)s END"""


def _params(project: str | None, first: datetime, last: datetime, zone: tzinfo) -> dict[str, Any]:
    first, last = times.local(first, zone), times.local(last, zone)
    days = {"first_day": _first_day_from(first, zone), "last_day": times.stored(last.date(), UTC)}
    return {"project": project, "first": first, "last": last, **days}


def _first_day_from(moment: datetime, zone: tzinfo) -> datetime:
    """The stored value of the first day that begins at or after a moment."""
    day = moment.astimezone(zone).date()
    return times.stored(day + timedelta(days=times.day_start(day, zone) < moment), UTC)


def _ends(tally: Any, zone: tzinfo) -> tuple[datetime, datetime]:
    ends = sorted(filter(None, tally.ends), key=lambda each: times.order(each, zone))
    return ends[0], ends[-1]


@dataclass(frozen=True)
class Group:
    """The memories of one project in one period."""

    project: str | None
    scale: str
    items: int
    characters: int
    first: datetime
    last: datetime
    size: int
    versions: str
    """A checksum that changes whenever a memory joins the group, leaves it or is edited."""
    zone: tzinfo

    @property
    def params(self) -> dict[str, Any]:
        return _params(self.project, self.first, self.last, self.zone)

    @property
    def dates(self) -> str:
        first, last = times.day_of(self.first, self.zone), times.day_of(self.last, self.zone)
        return f"{first}" if first == last else f"{first} to {last}"

    def checkpoint_id(self, model: str) -> str:
        """A hash of everything that the summary depends on."""
        return hashlib.sha256(
            f"{model} {self.scale} {self.items} {self.characters} {self.versions}".encode()
        ).hexdigest()[:16]


def plan(memories: Memories, policy: Policy, project: str | None = None) -> list[Group]:
    """The groups that a policy makes today, latest first, of one project or of all."""
    sql, zone = memories.sql, memories.zone
    rows = f"FROM hipocampo.memories WHERE namespace = %(namespace)s AND {AGING}"
    if project:
        rows += f" AND {labels.same('project', 'project')}"
    # The oldest in the zone's order lies within a day of the lowest stored time.
    oldest = sql.one(
        f"SELECT {_TALLY} {rows} AND time <= (SELECT min(time) + interval '1 day' {rows})",
        project=project,
    )
    if not oldest.size:
        return []
    periods = _periods(policy, datetime.now(zone), times.local(_ends(oldest, zone)[0], zone))
    bounds = [bound for period in periods for bound in (period.since, period.until)]
    groups, name_of = [], cache(partial(labels.project_name, sql))
    for row in sql.all(
        f"""SELECT min(project) AS project, width_bucket(time, CASE WHEN {_IS_DAY}
                       THEN %(days)s::timestamptz[] ELSE %(bounds)s::timestamptz[] END) AS number,
                   {_TALLY}
            {rows} GROUP BY {"" if project else "hipocampo.label_key(project),"} 2 ORDER BY 1""",
        bounds=bounds,
        days=[_first_day_from(bound, zone) for bound in bounds],
        project=project,
    ):
        if row.number % 2:  # The even buckets are the gaps between periods.
            period = periods[row.number // 2]
            name = row.project and (name_of(row.project) or row.project)
            groups.append(_group(name, period, row, zone))
    return sorted(groups, key=lambda group: times.order(group.last, zone), reverse=True)


def regroup(memories: Memories, project: str | None, stored: Any) -> Group | None:
    """The group of a stored checkpoint as it is now, or None if it has no memories left."""
    tally = memories.sql.one(
        f"""SELECT {_TALLY} FROM hipocampo.memories
            WHERE namespace = %(namespace)s AND {within(project)}""",
        **_params(project, stored.first, stored.last, memories.zone),
    )
    return _group(project, stored, tally, memories.zone) if tally.size else None


def _group(project: str | None, shape: Any, tally: Any, zone: tzinfo) -> Group:
    """`shape` is a period or a stored checkpoint. Either gives the size of the summary."""
    first, last = _ends(tally, zone)
    return Group(
        project,
        shape.scale,
        shape.items,
        shape.characters,
        first,
        last,
        tally.size,
        tally.versions,
        zone,
    )


def _periods(policy: Policy, now: datetime, oldest: datetime) -> list[Period]:
    given = list(islice(policy.periods(now, oldest), MAX_PERIODS + 1))
    problem = ""
    if len(given) > MAX_PERIODS:
        problem = f"more than {MAX_PERIODS:,} periods"
    elif not all(each.since.tzinfo and each.until.tzinfo for each in given):
        problem = "a time without a time zone"
    elif any(each.items < 1 or each.characters < MIN_CHARACTERS for each in given):
        problem = f"a period with no items, or under {MIN_CHARACTERS} characters"
    else:
        periods = sorted((p for p in given if p.since < p.until), key=lambda p: p.since)
        if all(earlier.until <= later.since for earlier, later in pairwise(periods)):
            return periods
        problem = "periods that overlap"
    raise ConfigError(f"The checkpoint policy {type(policy).__name__} gave {problem}.")
