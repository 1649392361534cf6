"""Searches for a hook that is waiting: only the quick phases, and only what may be injected."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from hipocampo import (
    GOOD_MATCH,
    Hit,
    Memories,
    Search,
    SearchRequest,
    SearchResult,
    Unavailable,
    kinds,
)
from hipocampo.plugins.automatic.recall.asking import Ask
from hipocampo.plugins.automatic.recall.judging import Judge, Match, Passage
from hipocampo.plugins.automatic.recall.reach import IN_REACH, narrow
from hipocampo.plugins.automatic.recall.stating import states_something
from hipocampo.plugins.text.shortening import one_line
from hipocampo.plugins.text.terms import query_terms
from hipocampo.plugins.text.traces import pasted_errors
from hipocampo.services.conversations import ANSWER, TARGET
from hipocampo.services.vocabulary import AWAITING, VOCABULARY

_NOTES, _PROMPTS, _ANSWERS = 8, 12, 5  # So many of the best passages of each sort are read closely.
_STATEMENTS = 4  # So many prompts that state something are read, whatever questions outrank them.
_JUST_AHEAD = 0.001
_PASSAGES = f"""
    SELECT p.id, p.key, p.field, p.start, p.text, f.target, f.session_id, f.time, f.pinned,
           CASE WHEN p.field = 'content' OR f.target <> %(exchanges)s THEN p.text ELSE (
               SELECT text FROM hipocampo.passages
               WHERE namespace = %(namespace)s AND key = p.key AND field = 'content'
               ORDER BY start LIMIT 1
           ) END AS prompt,
           f.target = %(exchanges)s AND NOT EXISTS (
               SELECT FROM hipocampo.passages
               WHERE namespace = %(namespace)s AND key = p.key AND field = %(answer)s
           ) AS unanswered
    FROM unnest(%(ids)s::bigint[]) AS given (id),
    LATERAL (SELECT * FROM hipocampo.passages
             WHERE namespace = %(namespace)s AND id = given.id LIMIT 1) p,
    LATERAL (SELECT * FROM hipocampo.memories
             WHERE namespace = %(namespace)s AND key = p.key LIMIT 1) f
    WHERE {IN_REACH}"""

log = logging.getLogger(__name__)


class Finding:
    """One search, and the passages of it that were read closely."""

    def __init__(
        self, memories: Memories, project: str, ask: Ask, in_context: Callable[[Any], bool]
    ) -> None:
        """`in_context` says of a row with `session_id` and `time` whether the agent has it."""
        search, in_reach = _searched(memories, project, ask.query)
        self._search, self.ask = search, ask
        self.used_vectors = search.least_similarity is not None
        passages_each = search.counters.live_passages / max(search.counters.live_memories, 1)
        self.judge = Judge(ask, self._shares(), in_reach * passages_each)
        evidence = {p: e for each in search.candidates.values() for p, e in each.passages.items()}
        found = memories.sql.prepared.all(
            _PASSAGES, ids=list(evidence), exchanges=TARGET, answer=ANSWER, project=project
        )
        self.pinned = {row.key for row in found if row.pinned}
        rows = [
            row
            for row in sorted(found, key=lambda row: (evidence[row.id], row.id), reverse=True)
            if not in_context(row) and _has_something_to_tell(row, ask)
        ]
        notes = [row for row in rows if row.target != TARGET][:_NOTES]
        prompts = [row for row in rows if row.target == TARGET and row.field != ANSWER]
        answers = [row for row in rows if row.target == TARGET and row.field == ANSWER]
        stating = islice((row for row in prompts if not _only_asks(row)), _STATEMENTS)
        prompts = list({row.id: row for row in (*prompts[:_PROMPTS], *stating)}.values())
        rows = notes + prompts + answers[:_ANSWERS]
        similarities = self._similarities(rows)
        self.matches = [
            self.judge.match(
                Passage(
                    row.key,
                    row.id,
                    row.field,
                    row.text,
                    row.start,
                    is_exchange=row.target == TARGET,
                    evidence=evidence[row.id],
                    similarity=similarities.get(row.id),
                    time=row.time,
                    only_asks=_only_asks(row),
                )
            )
            for row in rows
        ]

    def hits(self, matches: Sequence[Match]) -> list[Hit]:
        """The matches that no phase doubts, as hits with what other plugins relate to them."""
        # The matches are known to be in reach, and statements without filters are much quicker.
        found = self._search
        request = found.request.model_copy(update={"project": None})
        search = Search(found.memories, request, counters=found.counters)
        search.query, search.candidates = found.query, found.candidates
        search.least_similarity = found.least_similarity
        _put_first(search, matches)
        if not all(each.passage.is_exchange for each in matches):
            _run(search, "context")  # It doubts a note that is about another person, for example.
            _put_first(search, matches)
        candidates = [search.candidates[each.key] for each in matches]
        trusted = [each for each in candidates if each.ceiling >= GOOD_MATCH]
        hits = search.describe(trusted, {each.key: each.score for each in matches})
        result = SearchResult(hits, max(each.score for each in matches), "recall", [], 0.0, [])
        search.memories.kernel.registry.hook.hipocampo_after_search(search=search, result=result)
        # If a plugin reports trouble, a hit may lack its correction, and must not be quoted.
        return [] if result.notices else result.hits

    def _shares(self) -> dict[str, float]:
        search = self._search
        if vocabulary := search.memories.kernel.registry.service(VOCABULARY):
            asked = vocabulary.terms_of(search)
            return {term: each.share for term, each in asked.known.items()} | asked.unknown
        return query_terms(search.query)

    def _similarities(self, rows: Sequence[Any]) -> dict[int, float]:
        """By passage. One without a vector is left out, since its similarity is an estimate."""
        search = self._search
        if (least := search.least_similarity) is None:
            return {}
        lacking = search.traits.get(AWAITING)
        waiting = lacking([row.id for row in rows]) if lacking else []
        # A memory that was not found by meaning is no nearer than the farthest that was.
        return {
            row.id: search.candidates[row.key].similarity or least
            for row in rows
            if row.id not in waiting
        }


def _only_asks(row: Any) -> bool:
    return row.target == TARGET and not states_something(row.prompt or "")


def _has_something_to_tell(row: Any, ask: Ask) -> bool:
    """With no answer, a prompt must state something that the present one does not.

    An error then has no fix to offer, and a question or a request tells nothing.
    """
    if not row.unanswered:
        return True
    if ask.only_error or (ask.error and pasted_errors(row.text)):
        return False
    return states_something(row.text) and one_line(row.text).casefold() not in ask.query.casefold()


def warm_up(memories: Memories) -> None:
    """Search once with no hook waiting, so that the phases load the model and measure it."""
    _searched(memories, "", "What was decided about the release?", hurried=False)


def _searched(
    memories: Memories, project: str, query: str, hurried: bool = True
) -> tuple[Search, float]:
    """The search after its phases, and about how many memories it could have returned."""
    registry = memories.kernel.registry
    request = SearchRequest(query=query, project=project or None, probe=True, hurried=hurried)
    search = Search(memories, request)
    in_reach = narrow(search)
    registry.hook.hipocampo_before_search(search=search)
    search.upcoming = [name for name in ["keyword"] if name in registry.offers(kinds.PHASES)]
    _run(search, "vector")
    _run(search, "keyword")
    return search, in_reach


def _run(search: Search, phase: str) -> None:
    registry, search.phase = search.memories.kernel.registry, phase
    try:
        if phase in registry.offers(kinds.PHASES):
            registry.get(kinds.PHASES, phase).run(search)
    except Unavailable as error:
        log.debug("Recall goes on without the %s phase. %s", phase, error)


def _put_first(search: Search, matches: Sequence[Match]) -> None:
    """The other plugins look hardest at the leading candidates."""
    search.phase = "recall"
    for match in reversed(matches):
        candidate = search.candidates[match.key]
        candidate.passages = {match.passage.id: candidate.score}
        search.add(match.key, search.best(1)[0].score - candidate.score + _JUST_AHEAD)
