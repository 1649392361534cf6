"""Computes a namespace's statistics, and formats them as text."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from typing import Any

from hipocampo import GOOD_MATCH, Memories, times

_HERE = "namespace = %(namespace)s"
_BUCKETS = {"minute": timedelta(minutes=1), "hour": timedelta(hours=1), "day": timedelta(days=1)}
_MOST_POINTS = 120

Figures = dict[str, Any]


def gather(memories: Memories) -> Figures:
    figures = {"memories": _memories(memories), "searches": _searches(memories)}
    if memories.operator:
        figures["server"] = _server(memories)
    return figures


def _memories(memories: Memories) -> Figures:
    sql = memories.sql
    by_status, by_table, by_type = Counter[str](), Counter[str](), Counter[str]()
    for status, target, memory_type, count in sql.all(
        f"SELECT status, target, memory_type, count(*) FROM hipocampo.memories WHERE {_HERE} "
        "GROUP BY 1, 2, 3"
    ):
        by_status[status] += count
        if status == "live":
            by_table[target] += count
            by_type[memory_type] += count
    totals = sql.one(
        f"""SELECT * FROM
            (SELECT coalesce(sum(pinned), 0)::bigint AS pinned,
                    count(DISTINCT hipocampo.label_key(project)) AS projects,
                    min(oldest) AS oldest, max(newest) AS newest
             FROM (SELECT project, count(*) FILTER (WHERE pinned) AS pinned,
                          min(time) AS oldest, max(time) AS newest
                   FROM hipocampo.memories WHERE {_HERE} AND status = 'live'
                   GROUP BY project) by_project) m,
            (SELECT count(*) AS passages, coalesce(sum(octet_length(text)), 0) AS text_bytes
             FROM hipocampo.passages WHERE {_HERE}) p"""
    )
    return {
        **{status: by_status[status] for status in ("live", "retired", "merged", "deleted")},
        "by_table": dict(by_table.most_common()),
        "by_type": dict(by_type.most_common(20)),
        **totals._asdict(),
    }


def _searches(memories: Memories) -> Figures:
    rows = memories.sql.all(
        f"""SELECT at, pipeline, confidence, milliseconds, phases, degraded,
                   opened <> '{{}}' AS opened
            FROM hipocampo.query_log WHERE {_HERE} ORDER BY at"""
    )
    pipelines = memories.kernel.pipelines.values()
    timings = {step.phase: list[float]() for steps in pipelines for step in steps}
    for row in rows:
        for phase, milliseconds in row.phases.items():
            timings.setdefault(phase, []).append(milliseconds)
    closing = {name: _after_every_gate(steps) for name, steps in memories.kernel.pipelines.items()}
    ran = (
        [name for name in row.phases if name not in closing.get(row.pipeline, ())] for row in rows
    )
    stops = Counter(phases[-1] for phases in ran if phases)
    span = rows[-1].at - rows[0].at if rows else timedelta()
    bucket = next((name for name, size in _BUCKETS.items() if span < size * _MOST_POINTS), "day")
    periods = defaultdict(list)
    for row in rows:
        periods[_floor(row.at, _BUCKETS[bucket])].append(row.milliseconds)

    def share(count: int) -> float | None:
        return round(count / len(rows), 4) if rows else None

    return {
        **_latency([row.milliseconds for row in rows]),
        "since": rows[0].at if rows else None,
        "no_good_match": share(sum(row.confidence < GOOD_MATCH for row in rows)),
        "opened": share(sum(row.opened for row in rows)),
        "degraded": share(sum(row.degraded for row in rows)),
        "phases": [
            {"phase": phase, **_latency(taken)} for phase, taken in timings.items() if taken
        ],
        "stops": [
            {"phase": phase, "count": stops[phase], "share": share(stops[phase])}
            for phase in timings
            if stops[phase]
        ],
        "bucket": bucket,
        "timeline": [{"at": at, **_latency(taken)} for at, taken in periods.items()],
    }


def _after_every_gate(steps: Sequence[Any]) -> list[str]:
    """The phases that close a pipeline. They always run, so they do not show where it stopped."""
    gated = [at for at, step in enumerate(steps) if step.run_below is not None]
    return [step.phase for step in steps[gated[-1] + 1 :]] if gated else []


def _floor(moment: datetime, size: timedelta) -> datetime:
    return moment - (moment - datetime.fromtimestamp(0, moment.tzinfo)) % size


def _latency(milliseconds: Sequence[float]) -> Figures:
    """Percentiles by nearest rank, so each is a time that was really measured."""
    ordered = sorted(milliseconds)
    return {"count": len(ordered)} | {
        f"p{rank}_ms": round(ordered[math.ceil(len(ordered) * rank / 100) - 1], 2)
        if ordered
        else None
        for rank in (50, 95)
    }


def _server(memories: Memories) -> Figures:
    size = "pg_total_relation_size(oid)"
    if memories.sql.one("SELECT 1 FROM pg_extension WHERE extname = 'citus'"):
        size = f"""CASE WHEN oid IN (SELECT logicalrelid FROM pg_dist_partition)
                   THEN citus_total_relation_size(oid) ELSE {size} END"""
    tables = dict(
        memories.sql.all(
            f"""SELECT relname, coalesce({size}, 0) FROM pg_class
               WHERE relnamespace = to_regnamespace('hipocampo') AND relkind = 'r'
               ORDER BY 2 DESC"""
        )
    )
    return {
        "namespaces": memories.sql.value("SELECT count(*) FROM hipocampo.namespaces"),
        "bytes": sum(tables.values()),
        "table_bytes": tables,
    }


def render(figures: Figures, zone: tzinfo) -> str:
    held, searches = figures["memories"], figures["searches"]
    tables = ", ".join(f"{count:,} in {table}" for table, count in held["by_table"].items())
    kinds = ("pinned", "retired", "merged", "deleted")
    lines = [
        f"Memories: {held['live']:,} live{f' ({tables})' if tables else ''}"
        + "".join(f", {held[kind]:,} {kind}" for kind in kinds if held[kind]),
        f"Projects: {held['projects']:,}. Passages: {held['passages']:,}, "
        f"with {_size(held['text_bytes'])} of text.",
    ]
    if server := figures.get("server"):
        largest = ", ".join(f"{t} {_size(n)}" for t, n in list(server["table_bytes"].items())[:3])
        lines.append(
            f"Database: {_size(server['bytes'])} ({largest}). Namespaces: {server['namespaces']:,}."
        )
    if not searches["count"]:
        return "\n".join([*lines, "Searches: none logged yet."])
    stops = ", ".join(f"{stop['phase']} {stop['share']:.0%}" for stop in searches["stops"])
    lines += [
        f"Searches since {times.day_of(searches['since'], zone)}: {_timing(searches)}",
        *(f"  {phase['phase']}: {_timing(phase)}" for phase in searches["phases"]),
        f"Stopped after: {stops or 'no phase ran'}",
        f"No good match: {searches['no_good_match']:.0%}. A hit was opened: "
        f"{searches['opened']:.0%}. A phase was down: {searches['degraded']:.0%}.",
    ]
    return "\n".join(lines)


def _timing(latency: Figures) -> str:
    return f"{latency['count']:,}, p50 {latency['p50_ms']:,.1f} ms, p95 {latency['p95_ms']:,.1f} ms"


def _size(count: int) -> str:
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:,.1f} {unit}"
    return f"{count} B"
