"""Leads from a superseded memory that matches the query to the one that holds in its place.

A correction seldom repeats its subject: "Migrated everything to Fly.io" does not say "hosted".
"""

from __future__ import annotations

from hipocampo import GOOD_MATCH, Candidate, Search, Unavailable, kinds

_LEADERS = 5
_STEP = 0.001  # This much evidence puts one candidate just above another.
_BY_WORDS = "keyword"


class SuccessorsPhase:
    def run(self, search: Search) -> None:
        if not search.past.has_others():
            return
        wider = Search(search.memories, search.request)
        wider.past.include_all()
        leaders = _leaders(wider, search.phase)
        scores = wider.scorer.scores(wider, leaders) if wider.scorer else {}
        matched = [
            each
            for each in leaders
            if (each is leaders[0] or scores.get(each.key, 0.0) >= GOOD_MATCH)
            and _is_outdated(each, wider, search)
        ]
        for old in matched:
            id, keys = search.past.in_place_of(old.key)
            # Describing them applies the filters.
            for hit in search.describe([Candidate(key) for key in keys]):
                evidence = old.score
                if (
                    old is leaders[0]
                ):  # The gates may have let other phases run in the two searches.
                    rivals = [each.score for each in search.best(1) if each.key != hit.key]
                    evidence = max([evidence, *(score + _STEP for score in rivals)])
                    search.confidence = max(search.confidence, wider.confidence)
                _stand_in(search, hit.key, old, id, evidence)
                search.remark = "followed a superseded memory"
        if search.remark and search.scorer:
            search.confidence = max(search.confidence, search.scorer.confidence(search))


def _is_outdated(candidate: Candidate, wider: Search, search: Search) -> bool:
    return candidate.key in wider.past.held and candidate.key not in search.past.held


def _leaders(wider: Search, own_phase: str) -> list[Candidate]:
    """Run the phases before this one again, as if no memory had been superseded."""
    kernel = wider.memories.kernel
    kernel.registry.hook.hipocampo_before_search(search=wider)
    for step in kernel.pipelines[wider.request.pipeline or kernel.settings.pipeline]:
        if step.phase == own_phase:
            break
        gate = wider.gates.get(step.phase, step.run_below)
        if gate is not None and wider.confidence >= gate:
            continue
        wider.phase = step.phase
        try:
            kernel.registry.get(kinds.PHASES, step.phase).run(wider)
        except Unavailable:
            continue  # The search itself has reported it.
        near = any(each.key in wider.past.held for each in wider.best(_LEADERS))
        if step.phase == _BY_WORDS and not (near or wider.verbatim):
            return []  # Most searches end here, since the remaining phases only refine the order.
    return wider.best(_LEADERS)


def _stand_in(search: Search, key: int, old: Candidate, old_id: str, evidence: float) -> None:
    """The memory that holds answers whatever the old one did, so it takes over its evidence."""
    new = search.candidates.setdefault(key, Candidate(key))
    if new.found_through or evidence <= new.score:
        return
    search.add(key, evidence - new.score)
    if not new.passages:  # Later phases read a candidate by its best passage.
        own = search.memories.catalogue.passages([key]).get(key, [])
        new.passages = {each.id: new.score for each in own[:1]}
    new.match_like(old)
    new.ceiling, new.found_through = old.ceiling, old_id
