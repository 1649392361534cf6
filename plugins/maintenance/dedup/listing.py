"""Lists candidates a page at a time, as text for agents and as data for the web page."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import tzinfo
from itertools import takewhile
from typing import Any

from hipocampo import Memories, Memory, Reply, public_id, times
from hipocampo.plugins.maintenance.dedup.merging import named
from hipocampo.plugins.maintenance.dedup.sameness import POOL, wording
from hipocampo.plugins.maintenance.dedup.similar import scan
from hipocampo.plugins.text.shortening import counted, one_line, shorten

EXACT_PER_PAGE, SIMILAR_PER_PAGE = 5, 6
_COPIES_SHOWN = 4
_QUOTE = 130
_MIXED = "dates, codes or other details differ"
_DATA_CHARACTERS = 2000


def candidates(memories: Memories, threshold: float | None, page: int, before: int | None) -> Reply:
    offset = (page - 1) * EXACT_PER_PAGE
    exact, exact_total = ([], 0) if before else same_texts(memories, offset, EXACT_PER_PAGE)
    found = scan(memories, threshold, before)
    pairs = found.pairs[(page - 1) * SIMILAR_PER_PAGE :][:SIMILAR_PER_PAGE]
    loaded = memories.catalogue.by_keys(key for pair in pairs for key in (pair.newer, pair.older))
    similar = [
        (pair.cosine, [loaded[pair.newer], loaded[pair.older]])
        for pair in pairs
        if pair.newer in loaded and pair.older in loaded
    ]
    lines = []
    if exact:
        lines.append(f"Same text ({counted(exact_total, 'group')}):")
    for size, obstacle, copies in exact:
        ids = " ".join(f"id={each.id}" for each in copies)
        more = f" and {size - len(copies):,} more" if size > len(copies) else ""
        verdict = f"only by ids: {obstacle}" if obstacle else "safe to merge"
        lines.append(f"{ids}{more} ({verdict}) {shorten(copies[0].content, 80)}")
    if similar:
        lines.append(
            f"Close in meaning, yet often different facts ({counted(len(found.pairs), 'pair')}):"
        )
    for cosine, pair in similar:
        newer, older = _contrast(pair, memories.zone)
        lines += [f"{cosine:.2f} {newer}", f"     {older}"]
    if lines:
        lines.append(
            "merge=true merges the safe ones. With ids it merges those, keeping the first."
        )
    else:
        lines.append("No duplicates found." if page == 1 else f"There is no page {page}.")
    following: dict[str, int] | None = None
    if exact_total > page * EXACT_PER_PAGE or len(found.pairs) > page * SIMILAR_PER_PAGE:
        following = {"page": page + 1} | ({"before": before} if before else {})
        lines.append(f"More with {', '.join(f'{k}={v}' for k, v in following.items())}.")
    if found.next_before:
        following = following or {"before": found.next_before}
        lines.append(
            f"Meanings were compared for {found.compared:,} memories. "
            f"For older ones, pass before={found.next_before}."
        )
    data = {
        "exact": [
            {"size": size, "safe": not obstacle, "reason": obstacle, "memories": as_data(copies)}
            for size, obstacle, copies in exact
        ],
        "similar": [
            {"similarity": round(cosine, 3), "memories": as_data(pair)} for cosine, pair in similar
        ],
        "exact_total": exact_total,
        "similar_total": len(found.pairs),
        "compared": found.compared,
        "next": following,
    }
    return Reply("\n".join(lines), data, found.notices)


def preview(memories: Memories, ids: Sequence[str]) -> Reply:
    chosen = named(memories.catalogue, ids)
    lines = [f"Nothing was changed. With merge=true, id={chosen[0].id} is kept for these:"]
    lines += _contrast(chosen[:20], memories.zone)
    if chosen[20:]:
        lines.append(f"…and {len(chosen) - 20} more.")
    same = len({wording(each) for each in chosen}) == 1
    return Reply("\n".join(lines), {"same_text": same, "memories": as_data(chosen)})


def same_texts(
    memories: Memories, offset: int, limit: int, most_copies: int = _COPIES_SHOWN
) -> tuple[list[tuple[int, str, list[Memory]]], int]:
    """A page of groups, each with its size and what forbids a safe merge, and their total."""
    rows = memories.sql.all(
        f"""SELECT wording, count(*) AS size, count(*) OVER () AS total,
                   count(variant) < count(*) AS in_profile, min(variant) <> max(variant) AS mixed
            {POOL} GROUP BY wording HAVING count(*) > 1
            ORDER BY max(key) DESC LIMIT %(limit)s OFFSET %(offset)s""",
        limit=limit,
        offset=offset,
    )
    groups = []
    for row in rows:
        keys = memories.sql.column(
            f"SELECT key {POOL} AND wording = %(wording)s ORDER BY key DESC LIMIT {most_copies}",
            wording=row.wording,
        )
        copies = sorted(memories.catalogue.by_keys(keys).values(), key=lambda each: -each.key)
        obstacle = "in the profile" if row.in_profile else _MIXED if row.mixed else ""
        if len(copies) > 1:
            groups.append((row.size, obstacle, copies))
    return groups, rows[0].total if rows else 0


def _contrast(memories: Sequence[Memory], zone: tzinfo) -> list[str]:
    """Quote each memory, starting near the first place where the texts differ."""
    texts = [one_line(each.content) for each in memories]
    agreeing = takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))
    shared, start = sum(1 for _ in agreeing), 0
    if len(set(texts)) > 1 and shared > _QUOTE - 40 and max(map(len, texts)) > _QUOTE:
        start = texts[0].rfind(" ", shared - 50, shared - 30) + 1 or shared - 40
    return [
        f"id={memory.id} {times.day_of(memory.time, zone)} "
        f"{'…' * (start > 0)}{shorten(text[start:], _QUOTE)}"
        for memory, text in zip(memories, texts, strict=True)
    ]


def as_data(memories: Sequence[Memory]) -> list[dict[str, Any]]:
    return [
        {
            "id": public_id(each.id),
            "version": each.version,
            **{name: text[:_DATA_CHARACTERS] for name, text in each.texts.items()},
            "partial": any(len(text) > _DATA_CHARACTERS for text in each.texts.values()),
            "table": each.target,
            "happened_at": each.time,
            **each.model_dump(
                include={"memory_type", "code", "categories", "project", "session_id", "pinned"}
            ),
        }
        for each in memories
    ]
