"""Scores passages by BM25, in proportion to how much of the query they cover."""

from __future__ import annotations

import json
import math
import re
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hipocampo import Memories, Search, read_weights
from hipocampo.plugins.search.keyword import NAME, postings
from hipocampo.plugins.search.keyword.awaiting import make_up_for_vectors
from hipocampo.plugins.search.keyword.index import saturation
from hipocampo.plugins.text.spelling import corrections
from hipocampo.plugins.text.terms import fold, query_terms, terms, words
from hipocampo.plugins.text.wordlists import STOP_WORDS
from hipocampo.services.past import past_passages
from hipocampo.services.vocabulary import Holder, Wanted

WEIGHTS = read_weights(__package__)

_BRIEF, _LONG = 14, 56  # terms
_ONE_THOUGHT = 24  # A passage with more terms than this is about several things.
_SENTENCE = 16  # terms
_LEAST_TOGETHER = 0.3
_FEW_WORDS = 3  # In a query this short, it matters how a passage spells each word.
_MISSPELT = 0.8  # A word that is one slip away counts this much.
_UNSEEN = 20  # Passages imagined beside the real ones, or a tiny store would have no rare words.
_SMALL, _NOT_SMALL = 50, 200  # passages


class KeywordPhase:
    """The phase, and the vocabulary that it offers to other phases."""

    def terms_of(self, search: Search) -> KeywordQuery:
        if not isinstance(query := search.traits.get(NAME), KeywordQuery):
            query = search.traits[NAME] = KeywordQuery(search)
        return query

    def holders(
        self, memories: Memories, phrases: Mapping[str, Sequence[str]], most: int
    ) -> dict[str, list[Holder]]:
        pairs = [{"phrase": name, "term": term} for name in phrases for term in phrases[name]]
        found: dict[str, list[Holder]] = {}
        for phrase, *holder in memories.sql.prepared.all(
            f"""SELECT rarest.phrase, p.key, p.id, p.text
                FROM (SELECT DISTINCT ON (phrase) phrase, term, coalesce((
                          SELECT passages FROM hipocampo.keyword_terms
                          WHERE namespace = %(namespace)s AND term = given.term), 0) AS passages
                      FROM json_to_recordset(%(pairs)s) AS given (phrase text, term text)
                      ORDER BY phrase, passages) rarest,
                LATERAL (SELECT passage FROM hipocampo.keyword_postings
                         WHERE namespace = %(namespace)s AND term = rarest.term
                           AND rarest.passages BETWEEN 2 AND {most:d} LIMIT {most:d}) posting,
                LATERAL (SELECT key, id, text FROM hipocampo.passages
                         WHERE namespace = %(namespace)s AND id = posting.passage LIMIT 1) p""",
            pairs=json.dumps(pairs),
        ):
            found.setdefault(phrase, []).append(Holder(*holder))
        return found

    def prepare(self, search: Search) -> None:
        query = self.terms_of(search)
        query.best_for(query.known)

    def run(self, search: Search) -> None:
        query = self.terms_of(search)
        query.match(query.known)
        make_up_for_vectors(search)
        # The kernel gives its own notice while the index is catching up on missed changes.
        if query.waiting > 0 and NAME not in search.memories.stale_indexes():
            search.memories.kernel.jobs.wake(NAME)
            search.notices.append(
                f"Search by words is incomplete: {query.waiting:,} passages of long texts await "
                "indexing. A running server is doing that; `hipocampo reindex` does it now."
            )


class KeywordQuery:
    """The terms of one search's query, weighed by their rarity in the namespace."""

    def __init__(self, search: Search) -> None:
        self._search: Search = weakref.proxy(search)  # The search holds this.
        self._past = past_passages(search)
        weights = query_terms(search.query)
        counts = self.count(weights) if weights else {}
        self._average_length = max(counts.get("", 0) / max(search.counters.live_passages, 1), 1)
        size = search.counters.live_passages + len(search.past.held) + _UNSEEN
        for term in weights:
            weights[term] *= math.log((size + 1) / (min(counts.get(term, 0), size) + 0.5))
        total = sum(weights.values())
        self._worth = math.sqrt(total)
        self.known = {
            term: Wanted(counts[term], weights[term] / total) for term in weights if term in counts
        }
        self.unknown = {term: weights[term] / total for term in weights if term not in counts}
        """The share of each term that no passage has. It counts against every match."""
        self.waiting = counts.get(" ", 0)
        """How many live passages the index lacks."""
        self.matched = False
        # In a small store every word is rare, so one word of a longer query proves nothing.
        grown = (search.counters.live_passages - _SMALL) / (_NOT_SMALL - _SMALL)
        self._lone_word = min(max(grown, 0.0), 1.0) if len(weights) >= _FEW_WORDS else 1.0
        self._short = len(weights) <= _SENTENCE
        self._best: dict[tuple[tuple[str, Wanted], ...], list[Any]] = {}
        self._seen: set[int] = set()
        self._spelt: set[int] = set()

    def count(self, terms: Iterable[str]) -> dict[str, int]:
        """How many passages have each term. Under "" is their length, under " " how many wait."""
        terms = list(terms)
        counts: dict[str, int] = dict(
            self._search.sql.prepared.all(
                """SELECT term, passages FROM hipocampo.keyword_terms
                   WHERE namespace = %(namespace)s AND term = ANY(string_to_array(%(terms)s, ' '))
                   UNION ALL
                   SELECT '', length FROM hipocampo.keyword_totals
                   WHERE namespace = %(namespace)s
                   UNION ALL
                   SELECT ' ', n.live_passages - t.passages
                   FROM hipocampo.keyword_totals t JOIN hipocampo.namespaces n USING (namespace)
                   WHERE namespace = %(namespace)s""",
                terms=" ".join(terms),
            )
        )
        for term, passages in self._past.count(terms).items() if self._past else ():
            counts[term] = counts.get(term, 0) + passages
        return counts

    def similar(self, terms: Sequence[str]) -> list[tuple[str, str, int]]:
        return self._search.sql.all(
            """SELECT typed, near.term, near.passages
               FROM json_array_elements_text(%(terms)s) typed,
               LATERAL (SELECT term, passages FROM hipocampo.keyword_terms
                        WHERE namespace = %(namespace)s AND term %% typed
                        ORDER BY similarity(term, typed) DESC, term LIMIT 8) near""",
            terms=json.dumps(terms),
        )

    def match(self, wanted: Mapping[str, Wanted]) -> None:
        """Give evidence to the best passages for these terms, and to those already found."""
        is_first, self.matched = not self.matched, True
        if not wanted:
            return
        search, places, dense = self._search, list[tuple[int, int]](), {}
        bm25, together, wordy = list[float](), list[float](), list[float]()
        best: dict[int, tuple[float, dict[str, float]]] = {}
        asked, shares = set(wanted), {term: each.share for term, each in wanted.items()}
        worth = {term: self._worth * share for term, share in shares.items()}
        for passage, key, joined in self._read(wanted):
            held = joined.split()
            length, coverage, scores = len(held) / self._average_length, 0.0, {}
            for term in asked.intersection(held):
                scores[term] = worth[term] * saturation(held.count(term), length)
                coverage += shares[term]
            if is_first and self._lone_word < 1 and len(scores) == 1:
                scores = {term: score * self._lone_word for term, score in scores.items()}
            is_new = passage not in self._seen
            if not is_new and not scores:
                continue
            self._seen.add(passage)
            places.append((key, passage))
            bm25.append(score := sum(scores.values()))
            together.append(score * coverage)
            is_wordy = is_new and len(held) > _BRIEF
            wordy.append(math.log(min(len(held), _LONG) / _BRIEF) if is_wordy else 0.0)
            if scores and (key not in best or coverage > best[key][0]):
                best[key] = coverage, scores
            if self._short and len(held) > _ONE_THOUGHT and coverage > _LEAST_TOGETHER:
                dense[key, passage] = held
        features = {"bm25": bm25, "bm25_together": together, "wordy": wordy}
        search.add_features(places, features, WEIGHTS)
        for key, (coverage, scores) in best.items():
            search.candidates[key].coverage += coverage
            search.candidates[key].words |= scores
        self._weigh_sentences(dense, wanted)
        self._weigh_spelling([place for place, each in zip(places, bm25, strict=True) if each])
        search.assess()

    def _weigh_sentences(
        self, passages: Mapping[tuple[int, int], list[str]], wanted: Mapping[str, Wanted]
    ) -> None:
        """Favour words that meet in one sentence of a long text, which its vectors hardly show."""
        search = self._search
        all_whole = search.counters.live_passages == search.counters.live_memories
        if not passages or (all_whole and not self._past):
            return
        split = search.sql.prepared.column(
            """SELECT key FROM unnest(%(keys)s::bigint[]) AS given (key),
               LATERAL (SELECT FROM hipocampo.passages
                        WHERE namespace = %(namespace)s AND key = given.key AND start > 0
                        LIMIT 1) later""",
            keys=list({key for key, _ in passages}),
        )
        split += [each.key for each in search.past.passages.values() if each.start]
        values = {
            place: self._worth * min(len(held) / _ONE_THOUGHT - 1, 1) * _densest(held, wanted) ** 2
            for place, held in passages.items()
            if place[0] in split  # A text that is short enough to stay whole is about its words.
        }
        search.add_features(list(values), {"one_sentence": list(values.values())}, WEIGHTS)

    def _weigh_spelling(self, places: Sequence[tuple[int, int]]) -> None:
        """For a query of few words, favour the passages that have those very words, not stems."""
        search = self._search
        typed = [
            word for word in dict.fromkeys(words(search.query[:200])) if word not in STOP_WORDS
        ]
        if not places or not 0 < len(typed) <= _FEW_WORDS:
            return
        # A word that some passage has is taken as meant, and has no corrections.
        slips = {w: corrections(w) if self.unknown.keys() & terms(w) else set() for w in typed}
        values = {}
        unread = [passage for _, passage in places if passage not in self._spelt]
        rows = search.sql.prepared.all(
            """SELECT key, id, text FROM hipocampo.passages
               WHERE namespace = %(namespace)s AND id = ANY(%(ids)s::bigint[])""",
            ids=unread,
        )
        rows += [(p.key, p.id, p.text) for id in unread if (p := search.past.passages.get(id))]
        for key, passage, text in rows:
            self._spelt.add(passage)
            folded = fold(text)
            value = sum(_spelling(word, slips[word], folded) for word in typed)
            values[key, passage] = value = value / len(typed) ** 3
            search.candidates[key].as_typed = max(search.candidates[key].as_typed, value)
        search.add_features(list(values), {"as_typed": list(values.values())}, WEIGHTS)

    def best_for(self, wanted: Mapping[str, Wanted]) -> list[Any]:
        """The passages whose postings weigh most for these terms. They are read once."""
        if (asked := tuple(wanted.items())) not in self._best:
            self._best[asked] = postings.best(self._search, wanted) if wanted else []
        return self._best[asked]

    def _read(self, wanted: Mapping[str, Wanted]) -> list[Any]:
        search, top = self._search, postings.depth(self._search)
        search.has_more |= sum(each.passages for each in wanted.values()) > top
        best = self.best_for(wanted)
        found = {passage for each in search.candidates.values() for passage in each.passages}
        rest = postings.terms_of(search, found.difference([row[0] for row in best]))
        rows = sorted([*best, *rest])
        if self._past:
            shares = {term: each.share for term, each in wanted.items()}
            rows += [(p.id, p.key, joined) for p, joined in self._past.with_terms(shares, top)]
        return rows


def _spelling(word: str, slips: set[str], folded: str) -> float:
    """1 if a text has this word, a little less if it has a correction of it, and otherwise 0."""
    # A script without spaces has no boundaries between words to look for.
    if re.search(rf"(?<![a-z0-9]){re.escape(word)}(?![a-z0-9])", folded):
        return 1.0
    return _MISSPELT * bool(slips and not slips.isdisjoint(re.findall(r"[^\W\d_]+", folded)))


def _densest(held: Sequence[str], wanted: Mapping[str, Wanted]) -> float:
    """The largest share of the query that lies within a sentence's length."""
    latest: dict[str, int] = {}
    best = 0.0
    for at, term in enumerate(held):
        if term in wanted:
            latest[term] = at
            near = (each for each, place in latest.items() if at - place < _SENTENCE)
            best = max(best, sum(wanted[each].share for each in near))
    return best
