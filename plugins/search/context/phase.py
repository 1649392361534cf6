"""Adjusts the evidence of the memories that earlier phases found, and adds their neighbours."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import combinations
from typing import Any

from hipocampo import Candidate, Hit, Search, read_weights
from hipocampo.plugins.search.context.exchanges import favour_prompts
from hipocampo.plugins.search.context.mismatches import doubt_mismatches
from hipocampo.plugins.text.terms import query_terms, terms
from hipocampo.plugins.text.topics import topics
from hipocampo.services.conversations import ANSWER

WEIGHTS = read_weights(__package__)

_LEADERS = 10
_MOST_PASSAGES = 64  # Counting stops here, so that a huge memory costs no more time.
_NEAR_PERIOD = 0.8  # Just outside a period, since things are often told a few days later.
_BEFORE_PERIOD = 0.9  # For a question about a state, which an earlier memory answers as well.
_FADING = timedelta(days=4)
_PULL = {1: 1.1, 2: 0.88, -1: 0.88, -2: 0.66}  # by the memory's place after its neighbour
_FULL_REMARK = 200  # characters
_HINT = 0.15
_BY_VALUES = 0.7  # Values give at most this coverage and similarity, short of a sure answer.
_RIVALS = 8
_SAME_WORDS = 0.7
_NEAR_TIE = 0.2
_AS_RELEVANT = 0.5  # For "latest", a memory may trail by this much and still go first.

_TIMES = """SELECT key, time FROM hipocampo.memories
            WHERE namespace = %(namespace)s AND key = ANY(%(ids)s::bigint[])"""
# An attachment's first passage does not count as length, and an exchange's answer has a cost of
# its own.
_PASSAGES = f"""
    SELECT key, (SELECT count(*) + 1
                 FROM (SELECT FROM hipocampo.passages
                       WHERE namespace = %(namespace)s AND key = given.key AND start > 0
                         AND field <> '{ANSWER}'
                       LIMIT {_MOST_PASSAGES}) later) AS passages
    FROM unnest(%(ids)s::bigint[]) AS given (key)"""


class ContextPhase:
    def run(self, search: Search) -> None:
        latest, keys = search.traits.get("latest"), list(search.candidates)
        if search.counters.live_passages > search.counters.live_memories:
            favour_prompts(search)
            long = [e for e in search.look_up(_PASSAGES, keys, "key").values() if e.passages > 1]
            chance = {"many_passages": [math.sqrt(math.log(row.passages)) for row in long]}
            search.add_features([(row.key, None) for row in long], chance, WEIGHTS)
        dated = search.sql.prepared.all(_TIMES, ids=keys) if search.period or latest else []
        timely = _favour_period(search, dated)
        leaders = search.describe(search.best(_LEADERS))
        _favour_neighbours(search, leaders, timely)
        _favour_hints(search, leaders)
        _favour_values(search, leaders)
        doubt_mismatches(search, leaders)
        if latest:
            _put_latest_first(search, dated)
        elif not search.period:
            _favour_newer(search)
        search.assess()


def _favour_period(search: Search, dated: Sequence[Any]) -> dict[int, float]:
    """Give evidence to the memories in or near the named period, and return that feature."""
    if not (period := search.period):
        return {}
    timely = {}
    for row in dated:
        if distance := period.distance(row.time):
            timely[row.key] = _NEAR_PERIOD * math.exp(-distance / _FADING)
        else:
            timely[row.key] = 1.0
            search.candidates[row.key].coverage += period.share
    if words := search.traits.get("state_in"):
        for key in _stood_then(search, dated, period.start, words):
            timely[key] = max(timely.get(key, 0.0), _BEFORE_PERIOD)
    else:
        timely |= dict.fromkeys(_held_then(search, dated, period.start), 1.0)
    search.add_features([(key, None) for key in timely], {"in_period": [*timely.values()]}, WEIGHTS)
    return timely


def _stood_then(search: Search, dated: Sequence[Any], start: datetime, words: str) -> set[int]:
    """The memories that may tell how things stood in the period, although dated outside it.

    Those are the earlier ones, the later ones that name the period, and the successors of what
    held then, which hand their place to their predecessors at the end of the search.
    """
    named, leaders = set(terms(words)), search.describe(search.best(_LEADERS))
    keys = {row.key for row in dated if row.time < start}
    keys |= {hit.key for hit in leaders if named and named <= set(terms(hit.content))}
    return keys | (search.candidates.keys() & {*search.past.held, *search.past.premature})


def _held_then(search: Search, dated: Sequence[Any], start: datetime) -> list[int]:
    """The superseded memories that held in the period, and that count as dated inside it.

    Live memories from before the period held too, so these must not overtake any of them.
    """
    if search.request.as_of or not (held := search.past.held):
        return []
    scores = {row.key: search.candidates[row.key].score for row in dated if row.time < start}
    best_live = max((score for key, score in scores.items() if key not in held), default=0.0)
    return [
        key
        for key in held.keys() & search.candidates.keys()
        if search.candidates[key].score > best_live
    ]


def _favour_neighbours(search: Search, leaders: Sequence[Hit], timely: dict[int, float]) -> None:
    """In a conversation, the answer often stands beside the remark that matches the query."""
    # An exchange holds its own answer, so its match says little of the exchanges around it.
    if not (keys := [hit.key for hit in leaders if hit.session_id and ANSWER not in hit.attached]):
        return
    windows = defaultdict(list)
    for row in search.neighbours(keys, reach=2, in_scope=True):
        windows[row.origin].append(row)
    # For each memory, the keys of its neighbours, by the memory's place after that neighbour.
    around: dict[int, dict[int, int]] = defaultdict(dict)
    texts = {row.key: row.first_passage for window in windows.values() for row in window}
    long = {
        e.key for window in windows.values() for e in window if e.first_passage != e.last_passage
    }
    for window in windows.values():
        for (at, earlier), (to, later) in combinations(enumerate(window), 2):
            if to - at in _PULL:
                around[later.key][to - at], around[earlier.key][at - to] = earlier.key, later.key
    found = {key: search.candidates.get(key) or Candidate(key) for key in around}
    # A period lifts a whole session alike, so it is no reason to lift a neighbour further.
    scores = {
        key: max(each.score - WEIGHTS["in_period"] * timely.get(key, 0.0), 0.0)
        for key, each in found.items()
    }
    # A long memory holds its own context, and takes nothing from its neighbours.
    around = {key: each for key, each in around.items() if key not in long}
    features = defaultdict(list)
    for key, neighbours in around.items():
        leads = (
            _PULL[place] * (scores[other] - scores[key]) for place, other in neighbours.items()
        )
        asked = 1 in neighbours and texts[neighbours[1]].rstrip().endswith(("?", "？"))
        borrowed = {
            term: weight
            for other in neighbours.values()
            for term, weight in found[other].words.items()
            if term not in found[key].words
        }
        features["neighbour_ahead"].append(max(0.0, *leads))
        features["follows_question"].append(scores[neighbours[1]] if asked else 0.0)
        features["neighbours_words"].append(sum(borrowed.values()))
        features["terse"].append(math.log(min(len(texts[key]) / _FULL_REMARK, 1.0)))
        shared = max(timely.get(other, 0.0) for other in neighbours.values())
        features["in_period"].append(0.0 if key in timely else shared)
    search.add_features([(key, None) for key in around], features, WEIGHTS)


def _favour_hints(search: Search, leaders: Sequence[Hit]) -> None:
    """Of two fixes for one error, prefer the one that names a function or file of the trace."""
    hints = search.traits.get("hints", ())
    for hit in leaders if hints else ():
        if not set(re.findall(r"\w+", hit.content)).isdisjoint(hints):
            search.add(hit.key, _HINT)


def _favour_values(search: Search, leaders: Sequence[Hit]) -> None:
    """A memory that says "Zed" has the word "editor" of a query, in effect."""
    asked = topics(search.query)
    if not (wanted := asked.touched - {topic for topic, _ in asked.values}):
        return
    share = 1 / max(len(query_terms(search.query)), 1)
    for hit in leaders:
        said, candidate = topics(hit.content), search.candidates[hit.key]
        named = wanted & {topic for topic, _ in said.values}
        if named and candidate.coverage < _BY_VALUES:
            candidate.coverage = min(candidate.coverage + share, _BY_VALUES)
            search.add(hit.key, _HINT)
            if candidate.similarity is not None:
                lacking = max(_BY_VALUES * min(2 * share, 1.0) - candidate.similarity, 0.0)
                candidate.similarity += lacking
                search.add(hit.key, lacking / 2)


def _put_latest_first(search: Search, dated: Sequence[Any]) -> None:
    """Order by time the memories that match about as well as the best."""
    for best in search.best(1):
        top, least_coverage = best.score, best.coverage - 1e-6
        rivals = [
            search.candidates[row.key] for row in sorted(dated, key=lambda row: (row.time, row.key))
        ]
        margin = _AS_RELEVANT if best.coverage else _NEAR_TIE
        rivals = [e for e in rivals if e.score > top - margin and e.coverage >= least_coverage]
        for place, rival in enumerate(rivals, 1):
            search.add(rival.key, top - rival.score + place / len(rivals) * _NEAR_TIE)


def _favour_newer(search: Search) -> None:
    """Of two statements that say nearly the same, put the later just above the earlier."""
    leaders = search.describe(search.best(_LEADERS))  # The reply will want these described too.
    hits = sorted(leaders[:_RIVALS], key=lambda hit: (hit.stated_at, hit.key))
    said = {hit.key: set(re.findall(r"\w+", hit.content.casefold())) for hit in hits}
    scores = {hit.key: search.candidates[hit.key].score for hit in hits}
    for earlier, later in combinations(hits, 2):
        old, new = search.candidates[earlier.key], search.candidates[later.key]
        shared = 2 * len(said[old.key] & said[new.key])
        if (
            shared >= _SAME_WORDS * (len(said[old.key]) + len(said[new.key]))
            and old.words.keys() <= new.words.keys()  # Else the query asks for the earlier one.
            and scores[old.key] - scores[new.key] < _NEAR_TIE
            and old.score >= new.score
            and new.ceiling >= old.ceiling
        ):
            search.add(new.key, old.score - new.score + 0.001)
