"""Summarises a group, from its stored checkpoint if that is up to date and otherwise afresh."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from hipocampo import Memories, public_id
from hipocampo.plugins.checkpoint import store
from hipocampo.plugins.checkpoint.groups import Group, plan, project_hash, within
from hipocampo.plugins.checkpoint.highlights import SEPARATOR, Source, choose, quote
from hipocampo.plugins.checkpoint.policies import Policy
from hipocampo.plugins.text.salience import saliences
from hipocampo.plugins.text.shortening import counted, one_line, shorten
from hipocampo.services.later import MARKER, unmarked
from hipocampo.services.summaries import PastPeriod
from hipocampo.services.vectors import stored_vectors

# These bound the time and memory that a large group takes.
SKIMMED = 1024  # memories whose wording is rated, decisions first
SAMPLE = 256  # of those, the most salient, which are compared with each other
_BY_WORDS = ""  # The model name of a summary that was chosen without vectors.


@dataclass(frozen=True)
class Summary:
    group: Group
    quotes: list[tuple[str, str]]
    """Pairs of a memory's id and a quotation from it."""
    later: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For a quoted id, the ids of the statements that may replace it, each with a description."""

    @property
    def line(self) -> str:
        group = self.group
        project = shorten(group.project or "no project", 60)
        size = counted(group.size, "memory", "memories")
        quotes = SEPARATOR.join(f"id={memory_id} {text}" for memory_id, text in self.quotes)
        later = [
            f"\n  {MARKER} later, may replace id={quoted}: id={memory_id} {unmarked(text)}"
            for quoted, _ in self.quotes
            for memory_id, text in self.later.get(quoted, {}).items()
        ]
        line = unmarked(f"[{project}] {group.scale} ({group.dates}, {size}): {quotes}")
        return line + "".join(later)

    def data(self, checkpoint: str) -> dict[str, Any]:
        group = self.group
        return {
            "id": checkpoint,
            "project": group.project,
            "first": group.first,
            "last": group.last,
            "scale": group.scale,
            "sources": group.size,
            "summary": SEPARATOR.join(text for _, text in self.quotes),
            "quotes": [{"id": public_id(id), "text": text} for id, text in self.quotes],
            "later": [
                {"earlier": public_id(quoted), "id": public_id(memory_id), "text": text}
                for quoted, _ in self.quotes
                for memory_id, text in self.later.get(quoted, {}).items()
            ],
        }


class Summaries:
    def __init__(self, memories: Memories) -> None:
        self._memories, self._sql = memories, memories.sql
        self._vectors = stored_vectors(memories)
        self._model = self._vectors.name if self._vectors else _BY_WORDS

    def past(self, policy: Policy, project: str | None) -> list[PastPeriod]:
        def quotes(group: Group) -> list[tuple[str, str]]:
            return self.of(group).quotes

        return [
            PastPeriod(g.project, g.scale, g.dates, g.size, g.characters, partial(quotes, g))
            for g in plan(self._memories, policy, project)
        ]

    def of(self, group: Group) -> Summary:
        ids = [group.checkpoint_id(model) for model in (self._model, _BY_WORDS)]
        found = store.select(self._sql, "id = ANY(%(ids)s)", ids=ids)
        if stored := self.up_to_date(group, {each.id: each for each in found}):
            summary = self.read(group, stored.highlights)
            # Quotations can be missing, because a repair gives the passages new ids.
            if 0 < len(summary.quotes) == len(stored.highlights):
                return summary
        return self.read(group, self.make(group).highlights)

    def up_to_date(
        self, group: Group, by_id: Mapping[str, store.Checkpoint]
    ) -> store.Checkpoint | None:
        """The checkpoint in `by_id` that equals what `make` would return now, if any."""
        if found := by_id.get(group.checkpoint_id(self._model)):
            return found
        found = by_id.get(group.checkpoint_id(_BY_WORDS))
        if found and found.awaits and self._vectors:
            return None if self._vectors.of_memories([found.awaits]) else found
        return None

    def make(self, group: Group) -> store.Checkpoint:
        """Choose the highlights. Vectors are used only if every candidate has one."""
        # `+ 0` keeps the planner from walking all passages in the order of their ids.
        rows = self._sql.all(
            f"""SELECT s.key, s.memory_type, p.id, p.text
                FROM (SELECT key, memory_type, time FROM hipocampo.memories
                      WHERE namespace = %(namespace)s AND {within(group.project)}
                      ORDER BY memory_type = 'decision' DESC, hashint8extended(key, 0)
                      LIMIT {SKIMMED}) s,
                     LATERAL (SELECT id, text FROM hipocampo.passages
                              WHERE namespace = %(namespace)s AND key = s.key
                              ORDER BY id + 0 LIMIT 1) p
                ORDER BY s.time DESC, s.key DESC""",
            **group.params,
        )
        ratings = saliences([(row.text, row.memory_type) for row in rows])
        rated = {row.key: rating for row, rating in zip(rows, ratings, strict=True)}
        kept = set(sorted(rated, key=rated.__getitem__, reverse=True)[:SAMPLE])
        rows = [row for row in rows if row.key in kept]
        known = self._vectors.of_memories([row.key for row in rows]) if self._vectors else {}
        awaits = max((row.key for row in rows if row.key not in known), default=None)
        vectors = [] if awaits else [known[row.key] for row in rows]
        sources = [Source(row.id, one_line(row.text), rated[row.key]) for row in rows]
        return store.Checkpoint(
            group.checkpoint_id(self._model if vectors else _BY_WORDS),
            project_hash(group.project),
            group.first,
            group.last,
            group.scale,
            group.items,
            group.characters,
            choose(sources, vectors, group.items, group.characters) if rows else [],
            awaits,
        )

    def read(self, group: Group, highlights: Sequence[Sequence[int]]) -> Summary:
        """Fetch the quoted text. Passages never change, but outdated ones are deleted."""
        rows = self._sql.all(
            """SELECT p.id AS passage, p.text, m.id FROM hipocampo.passages p
               JOIN hipocampo.memories m USING (namespace, key)
               WHERE p.namespace = %(namespace)s AND p.id = ANY(%(ids)s)""",
            ids=[passage for passage, _, _ in highlights],
        )
        found = {row.passage: row for row in rows}
        quotes = [
            (row.id, quote(one_line(row.text), start, end))
            for passage, start, end in highlights
            if (row := found.get(passage))
        ]
        return Summary(group, quotes)
