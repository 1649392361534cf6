"""In a search, puts a likely correction first, and ties each hit to what may replace it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter

from hipocampo import GOOD_MATCH, Candidate, Hit, Search, SearchRequest, Unavailable, labels
from hipocampo.plugins.search.later import cues
from hipocampo.plugins.search.later.judging import LEADERS, pairs_in_search
from hipocampo.plugins.search.later.lens import lens_of
from hipocampo.plugins.search.later.pool import Pool, remarks_in
from hipocampo.plugins.search.later.scanning import JOB, is_short, scan_queue
from hipocampo.plugins.search.later.stored import Tie, likeliest, ties_of, with_successors
from hipocampo.plugins.search.later.thresholds import (
    IN_DOUBT,
    LIKELY,
    PLAUSIBLE,
    POSSIBLE,
    RIVAL,
    SURE,
)
from hipocampo.plugins.text.terms import fold_for_patterns, query_terms
from hipocampo.services import conversations
from hipocampo.services.later import RELATION
from hipocampo.services.vectors import CENTRED

_JUDGED_HITS = 2
_GUESSES, _MOST_LATER = 2, 3
_LEADING, _CLOSE_BEHIND = 2, 10.0  # The second hit leads too, if it is within these points.
_UNSURE, _OUTDATED = 65.0, 55.0  # the highest scores
_STORED = "stored_ties"
_CATCH_UP_SECONDS = 0.5
_MOST_NAMESPACES = 10_000
_STATED = attrgetter("stated_at", "key")
_STEP = 0.001  # This much evidence puts one candidate just above another.


class LaterPhase:
    def __init__(self) -> None:
        self._last_passage: dict[str, int] = {}

    def run(self, search: Search) -> None:
        self._compare_newcomers(search)
        if search.period or cues.ASKS_OF_THE_PAST.search(fold_for_patterns(search.query)):
            return
        leaders = [each.key for each in search.best(search.request.k)]
        judged, stored = _judged(search), _stored(search, leaders)
        if not (ties := [tie for tie in (*judged, *stored) if tie.likelihood >= IN_DOUBT]):
            return
        if likely := [tie for tie in judged if tie.likelihood >= LIKELY]:
            self._reorder(search, likely)
        for tie in ties:
            earlier = search.candidates[tie.earlier]
            earlier.ceiling = min(earlier.ceiling, _UNSURE)
        # Doubt only lowers the confidence, which an earlier phase may have set by its own rule.
        search.confidence = min(search.confidence, search.best(1)[0].ceiling)

    def _compare_newcomers(self, search: Search) -> None:
        """What another process has imported may still be in the queue, with no job awake for it."""
        memories, last = search.memories, search.counters.last_passage
        if len(self._last_passage) > _MOST_NAMESPACES:
            self._last_passage.clear()
        if self._last_passage.get(memories.namespace) == last or search.request.hurried:
            return
        memories.kernel.jobs.wake(JOB)
        if not is_short(memories.sql):
            self._last_passage[memories.namespace] = last
            return
        with suppress(Unavailable):  # The next search looks again, as vectors may be missing yet.
            scan_queue(memories, _CATCH_UP_SECONDS)

    def _reorder(self, search: Search, ties: list[Tie]) -> None:
        ties = [t for t in with_successors(search.memories, ties) if t.likelihood >= LIKELY**2]
        involved = {key: _candidate(search, key) for tie in ties for key in tie[:2]}
        hits = {hit.key: hit for hit in search.describe(list(involved.values()))}
        ties = [tie for tie in ties if tie.earlier in hits and tie.later in hits]
        # In order of time, so that the last link of a chain ends up on top.
        for tie in sorted(ties, key=lambda tie: (hits[tie.later].stated_at, tie.later)):
            if not (hits[tie.earlier].pinned and hits[tie.later].target == conversations.TARGET):
                _put_first(search, tie)
        for tie in ties:
            if search.candidates[tie.earlier].score < _candidate(search, tie.later).score:
                earlier = search.candidates[tie.earlier]
                earlier.ceiling = min(earlier.ceiling, _OUTDATED)


def _candidate(search: Search, key: int) -> Candidate:
    return search.candidates.get(key) or Candidate(key)


def _put_first(search: Search, tie: Tie) -> None:
    """The later one answers whatever the earlier did, so it takes over that one's evidence."""
    old = search.candidates[tie.earlier]
    behind = old.score + _STEP - _candidate(search, tie.later).score
    if behind <= 0:
        return
    lifted = sum(search.phase in each.evidence for each in search.best(LEADERS))
    search.add(tie.later, behind + _STEP * lifted)
    new = search.candidates[tie.later]
    new.passages = new.passages or {tie.passage: new.score}
    if old.similarity is not None:
        new.similarity = max(old.similarity, new.similarity or 0.0)
    new.coverage, new.as_typed = max(old.coverage, new.coverage), max(old.as_typed, new.as_typed)
    new.ceiling = old.ceiling if tie.likelihood >= SURE else min(old.ceiling, _UNSURE)
    search.remark = "put a later statement first"


def _judged(search: Search) -> list[Tie]:
    """The ties of the leading candidates, judged with the query in view."""
    if RELATION not in search.traits:
        # Where every hit is weak, the stored pairs will do.
        ranked = search.listing is None and search.confidence >= GOOD_MATCH
        search.traits[RELATION] = _judge(search) if ranked else []
    ties: list[Tie] = search.traits[RELATION]
    return ties


def _stored(search: Search, keys: Sequence[int]) -> list[Tie]:
    """The stored ties of these memories. Each memory's are read once in a search."""
    known: dict[int, list[Tie]] = search.traits.setdefault(_STORED, {})
    if unknown := [key for key in keys if key not in known]:
        ties = ties_of(search.memories, "earlier", unknown, POSSIBLE)
        known |= {key: [tie for tie in ties if tie.earlier == key] for key in unknown}
    return [tie for key in keys for tie in known[key]]


def _judge(search: Search) -> list[Tie]:
    memories, leaders = search.memories, [each for each in search.best(LEADERS) if each.passage > 0]
    if len(leaders) < 2:
        return []
    passages, vectors = [each.passage for each in leaders], {}
    service = memories.kernel.registry.service(CENTRED)
    if service and search.least_similarity is not None:
        with suppress(Unavailable):
            vectors = service.in_search(search, passages)
    pool = Pool(remarks_in(search, passages), vectors, lens_of(memories) if vectors else None)
    asked = frozenset(query_terms(search.query))
    similarity = {each.key: each.similarity or 0.0 for each in leaders}
    return likeliest(
        [
            Tie(hit.key, pair.later.key, pair.later.passage, likelihood)
            for hit in pool.remarks[:_JUDGED_HITS]
            for pair in pairs_in_search(pool, hit, asked, similarity)
            if (likelihood := pair.likelihood) >= POSSIBLE
        ]
    )


def tie_hits(search: Search, hits: Sequence[Hit]) -> None:
    """Give each hit its later statements, also those that the search's filters would leave out."""
    stored = _stored(search, [hit.key for hit in hits])
    known = likeliest([*_judged(search), *stored])
    ties = []
    for place, hit in enumerate(hits, search.request.offset):
        # The more a reader will rely on a hit, the less it takes to warn of a later statement.
        leads = place < _LEADING and hit.score >= hits[0].score - _CLOSE_BEHIND
        least = POSSIBLE if leads and search.listing is None else PLAUSIBLE
        least = least if hit.score >= GOOD_MATCH else LIKELY
        own = [tie for tie in known if tie.earlier == hit.key and tie.likelihood >= least]
        best = own[0].likelihood if own else 0.0
        # While no guess is a likely one, the first hit gets the second best too.
        guesses = _GUESSES if place == 0 and best < LIKELY else 1
        close = max(PLAUSIBLE, min(RIVAL * best, LIKELY))
        ties += [tie for at, tie in enumerate(own) if at < guesses or tie.likelihood >= close]
    if not (ties := with_successors(search.memories, ties)):
        return
    unfiltered = SearchRequest.model_construct(as_of=search.request.as_of)
    everything = search
    if search.scope.filtered:
        everything = Search(search.memories, unfiltered, counters=search.counters)
    candidates = {tie.later: Candidate(tie.later, passages={tie.passage: 1.0}) for tie in ties}
    scores = {hit.key: hit.score for hit in hits}
    later = {
        each.key: replace(each, related={})
        for each in everything.describe(list(candidates.values()), scores)
        if _concerns(search, each)
    }
    items = {tie[:2]: tie.item for tie in (*ties, *stored) if tie.item}
    for hit in hits:
        own = [tie for tie in ties if tie.earlier == hit.key and tie.later in later][:_MOST_LATER]
        if found := [_narrowed(later[tie.later], items.get(tie[:2])) for tie in own]:
            hit.related[RELATION] = sorted(found, key=_STATED, reverse=True)


def _narrowed(later: Hit, item: str | None) -> Hit:
    return replace(later, content=item, partial=True, attachment=None) if item else later


def _concerns(search: Search, later: Hit) -> bool:
    """A general rule is not replaced, in one project, by what was said in another."""
    asked = search.request.project
    return not (asked and later.project) or labels.key(asked) == labels.key(later.project or "")
