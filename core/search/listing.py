"""Answers a search that has no subject, with the memories in scope in order of time."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

from hipocampo.core.memory import times

if TYPE_CHECKING:
    from hipocampo.core.search.state import Search


def keys_by_time(
    search: Search, since: datetime | None, until: datetime | None, soonest_first: bool
) -> list[int]:
    """The keys up to the end of the page asked for. Both bounds are inclusive."""
    conditions, params = ["true"], dict(search.scope.params)
    for name, side, bound in (("since", ">=", since), ("until", "<=", until)):
        if bound:
            condition, values = times.sql_bound("m.time", side, name, bound)
            conditions.append(condition)
            params |= values
    order, reach = (
        ("ASC", "<= (SELECT max(time) +") if soonest_first else ("DESC", ">= (SELECT min(time) -")
    )

    def first(condition: str) -> str:
        return f"""(SELECT m.key, m.time FROM hipocampo.memories m
                    WHERE m.namespace = %(namespace)s AND m.status = 'live' AND {condition}
                      AND {search.scope.condition("m.key")} AND {" AND ".join(conditions)}
                    ORDER BY m.time {order}, m.key {order} LIMIT %(wanted)s)"""

    # A day begins up to 14 hours away from the midnight UTC that stands for it. So days and
    # instants are fetched apart, a little beyond the page, and then put in the zone's order.
    near, is_day = f"m.time {reach} interval '1 day' FROM page)", times.sql_is_day("m.time")
    wanted = search.request.offset + search.request.k
    rows = search.sql.all(
        f"""WITH page AS {first("true")}
            {first(f"{near} AND {is_day}")} UNION ALL {first(f"{near} AND NOT {is_day}")}""",
        wanted=wanted,
        **params,
    )
    if held := search.past.held:
        rows += search.sql.all(
            f"""SELECT m.key, m.time FROM hipocampo.memories m WHERE m.namespace = %(namespace)s
                AND m.key = ANY(%(held)s::bigint[]) AND {" AND ".join(conditions)}""",
            held=list(held),
            **params,
        )
    zone = search.memories.zone
    rows.sort(key=lambda row: (times.order(row.time, zone), row.key), reverse=not soonest_first)
    return [row.key for row in rows[:wanted]]
