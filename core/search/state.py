"""The state that phases share during one search."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal

from hipocampo.core.assembly import kinds
from hipocampo.core.db.sql import Sql
from hipocampo.core.errors import DatabaseDown
from hipocampo.core.memory.catalogue import Counters
from hipocampo.core.parts import Scorer
from hipocampo.core.search import describing
from hipocampo.core.search.filters import Filters, Scope
from hipocampo.core.search.listing import keys_by_time
from hipocampo.core.search.lookups import Lookup, Lookups
from hipocampo.core.search.past import Past, Period
from hipocampo.core.search.request import NamedPeriod, SearchRequest, Verbatim
from hipocampo.core.search.results import Hit

if TYPE_CHECKING:
    from hipocampo.core.memory.memories import Memories

GOOD_MATCH = 40.0
"""On the scale from 0 to 100, a hit that scores less than this is weak."""
ALWAYS = 101.0
"""A gate that no confidence reaches."""

FIRST_DEPTH = 10

_SCORE, _KEY = attrgetter("score"), attrgetter("key")

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Candidate:
    """A memory that some phase found. Its score is the sum of its evidence."""

    key: int
    score: float = 0.0
    evidence: dict[str, float] = field(default_factory=dict)
    """The evidence from each phase."""
    passages: dict[int, float] = field(default_factory=dict)
    """The evidence for each passage, by id. The best passage is the one shown."""
    similarity: float | None = None
    """Similarity in meaning, on one scale for all models: 0 is unrelated and 1 a paraphrase."""
    coverage: float = 0.0
    """The share of the query's words that it has, with rare words weighing more."""
    words: dict[str, float] = field(default_factory=dict)
    """The BM25 score of each term of the query that it has."""
    as_typed: float = 0.0
    """Up to 1, for a query of one word that it spells the same. It is far less for longer ones."""
    ceiling: float = 100.0
    """The highest score that it may get. A phase lowers this when it has reason to doubt it."""
    linked_from: int | None = None
    """The key of a better candidate that leads to this one, as the first step of an answer."""
    found_through: str | None = None
    """The id of the superseded memory whose evidence it has taken over."""

    @property
    def passage(self) -> int:
        """The id of the passage that matched best, or 0."""
        if len(self.passages) < 2:
            return next(iter(self.passages), 0)
        return max(self.passages, key=self.passages.__getitem__)

    def match_like(self, other: Candidate) -> None:
        """Count as matching the query at least as well as a memory that this one stands in for."""
        if other.similarity is not None:
            self.similarity = max(other.similarity, self.similarity or 0.0)
        self.coverage = max(other.coverage, self.coverage)
        self.as_typed = max(other.as_typed, self.as_typed)


Place = tuple[int, int | None]
"""A memory's key, and the id of one of its passages or None for the whole memory."""


class Search:
    """One search in progress. The phases read and change it in turn."""

    def __init__(
        self,
        memories: Memories,
        request: SearchRequest,
        depth: int = FIRST_DEPTH,
        counters: Counters | None = None,
    ) -> None:
        """Pass the `counters` of another search for the same call, so that they are read once."""
        memories.kernel.jobs.make_way()
        self.memories = memories
        self.sql = memories.sql
        self.request = request
        self.query = request.query
        self.depth = depth
        """How many memories a phase should find at least. It is the same for every page."""
        self.has_more = False
        """Set by a phase that would have found more memories at a greater depth."""
        self.counters = counters or memories.catalogue.counters()
        self.cache = memories.kernel.caches.of(memories.namespace, self.counters)
        self.candidates: dict[int, Candidate] = {}
        self.features: list[tuple[Sequence[Place], Mapping[str, Sequence[float]]]] = []
        """What `add_features` was given, so that the weights can be fitted."""
        self.confidence = 0.0
        """From 0 to 100: how sure it is that the best candidate answers the query."""
        self.gates = dict(request.gates)
        self.verbatim: list[Verbatim] = []
        self.period: NamedPeriod | None = None
        self.past = Past(self)
        """The earlier time that is asked about, if any, and what held then."""
        self.favoured: dict[str, float] = {}
        """Evidence by target, which that target's memories get after the last phase."""
        self.least_similarity: float | None = None
        """The lowest similarity among the passages fetched by meaning, or None if none were."""
        self.traits: dict[str, Any] = {}
        """Anything else that one phase has learnt and a later one may use."""
        self.finished = False
        """Set by a phase whose answer is exact, so that no other runs."""
        self.listing: str | None = None
        """What `list_by_time` listed, in words."""
        self.notices: list[str] = []
        self.phase = ""
        self.upcoming: list[str] = []
        """The phases after the running one that have no gate."""
        self.remark = ""
        """What the running phase has to say for `explain`."""
        self._assessed = 0.0
        self._descriptions = describing.Descriptions()

    @cached_property
    def scorer(self) -> Scorer | None:
        """None if the configured scorer's plugin is switched off."""
        registry, name = self.memories.kernel.registry, self.memories.kernel.settings.scorer
        return registry.get(kinds.SCORERS, name) if name in registry.offers(kinds.SCORERS) else None

    @cached_property
    def scope(self) -> Scope:
        return self.scope_of(self.request)

    def scope_of(self, filters: Filters, condition: str = "") -> Scope:
        """A scope that later searches find in the cache. `condition` is as for `Scope`."""
        size, revision = self.counters.live_memories, self.counters.last_revision
        return Scope(self.sql, filters, size, condition, self.cache, revision)

    @property
    def scoped_sql(self) -> Sql:
        """Runs statements that use `scope.test`, and prepares them if one plan suits them all."""
        return self.sql.prepared if self.scope.is_cheap else self.sql

    def prepare_upcoming(self) -> None:
        """Let the upcoming phases read what they can already, while this one waits for a model."""
        self._lookups  # noqa: B018 - After a write, this reads what has changed.
        for name in self.upcoming:
            try:
                phase = self.memories.kernel.registry.get(kinds.PHASES, name)
                if prepare := getattr(phase, "prepare", None):
                    prepare(self)
            except DatabaseDown:
                raise
            except Exception as error:  # The phase meets it again in its turn, and is named for it.
                log.debug("The %s phase failed to prepare", name, exc_info=error)

    def add(self, key: int, weight: float, passage: int | None = None) -> None:
        """Give a memory evidence from the running phase. A strong match weighs about 1."""
        candidate = self.candidates.get(key) or self.candidates.setdefault(key, Candidate(key))
        candidate.score += weight
        candidate.evidence[self.phase] = candidate.evidence.get(self.phase, 0.0) + weight
        if passage is not None:
            candidate.passages[passage] = candidate.passages.get(passage, 0.0) + weight

    def add_passages(self, scored: Iterable[tuple[int, int, float]]) -> None:
        """Add (key, passage, weight) rows, so that each memory is as good as its best passage."""
        candidates, phase = self.candidates, self.phase
        for key, passage, weight in scored:
            if (known := candidates.get(key)) is None:
                candidates[key] = Candidate(key, weight, {phase: weight}, {passage: weight})
            elif len(passages := known.passages) > (passage in passages):  # It has other passages.
                before = max(passages.values())
                passages[passage] = passages.get(passage, 0.0) + weight
                self.add(key, max(passages.values()) - before)
            else:  # This is `add`, written out because it runs for every passage of a search.
                known.score += weight
                known.evidence[phase] = known.evidence.get(phase, 0.0) + weight
                passages[passage] = passages.get(passage, 0.0) + weight

    def add_features(
        self,
        places: Sequence[Place],
        features: Mapping[str, Sequence[float]],
        weights: Mapping[str, float],
    ) -> None:
        """Give each place the weighted sum of its features. Each feature has a value for each."""
        self.features.append((places, features))
        totals = [0.0] * len(places)
        for name, values in features.items():
            weight = weights[name]
            totals = [total + weight * value for total, value in zip(totals, values, strict=True)]
        by_passage = []
        for (key, passage), total in zip(places, totals, strict=True):
            if passage is None:
                self.add(key, total)
            else:
                by_passage.append((key, passage, total))
        self.add_passages(by_passage)

    def best(self, count: int | None = None) -> list[Candidate]:
        """The leading candidates so far. In a tie, the one saved last goes first."""
        # Two stable sorts by a number are quicker than one by a pair.
        ranked = sorted(self.candidates.values(), key=_KEY, reverse=True)
        ranked.sort(key=_SCORE, reverse=True)
        return ranked[:count]

    def assess(self) -> None:
        """Set the confidence to what the scorer makes of the evidence so far.

        A confidence that a phase has set itself is only ever raised.
        """
        if self.scorer:
            set_by_phase = self.confidence if self.confidence != self._assessed else 0.0
            self._assessed = self.scorer.confidence(self)
            self.confidence = max(set_by_phase, self._assessed)

    def join(self, other: Search) -> Search:
        """A finished search with the candidates of this one and of one in the other targets."""
        request = self.request.model_copy(update={"targets": []})
        whole = Search(self.memories, request, self.depth, self.counters)
        whole.query, whole.period, whole.verbatim = self.query, self.period, self.verbatim
        whole.candidates = self.candidates | other.candidates
        whole.confidence = max(self.confidence, other.confidence)
        whole.least_similarity = self.least_similarity
        whole.notices = list(dict.fromkeys([*self.notices, *other.notices]))
        return whole

    def force(self, phase: str) -> None:
        """Have a later phase run, whatever the confidence is by then."""
        self.gates[phase] = ALWAYS

    def list_by_time(
        self,
        description: str = "",
        since: datetime | None = None,
        until: datetime | None = None,
        soonest_first: bool = False,
    ) -> None:
        """Finish the search with the memories in scope between two inclusive bounds, latest first.

        The description completes "Nothing is stored", as "for 2026-03-14" does.
        """
        self.candidates, self.favoured = {}, {}
        self.past.listed = Period(since, until) if since and until else None
        for place, key in enumerate(keys_by_time(self, since, until, soonest_first)):
            self.add(key, 1 / (place + 1))
        self.confidence = 100.0 if self.candidates else 0.0
        self.listing, self.finished = description, True

    def look_up(
        self,
        query: str,
        ids: Collection[int],
        by: Literal["key", "passage"] = "passage",
        ahead: bool = True,
    ) -> dict[int, Any]:
        """A row for each of these passages or keys, from the cache or else from a statement.

        The statement takes the array `%(ids)s`. A row starts with its id, has its memory's `key`,
        and depends only on that memory and on those that it replaced. With `ahead`, a server may
        read the rows of a whole namespace before they are asked for.
        """
        return self._lookups.get(Lookup(query, by, ahead), ids)

    @cached_property
    def _lookups(self) -> Lookups:
        return Lookups(self)

    def neighbours(self, keys: Sequence[int], reach: int, in_scope: bool) -> list[Any]:
        """The live memories that lie up to `reach` places from each of these in its session.

        Each row has the given key as `origin`, and the neighbour's `key`, `first_passage` and
        `last_passage`. The given memory is among them, and they come in order of time.
        """
        return describing.neighbours(self, keys, reach, in_scope)

    def describe(
        self, candidates: Sequence[Candidate], scores: Mapping[int, float] = {}
    ) -> list[Hit]:
        """A `Hit`, with its text, for each of these candidates that the search may return."""
        hits = {
            key: replace(hit, score=scores.get(key, 0.0))
            for key, hit in self.past.describe(candidates).items()
        }
        hits |= self._descriptions.hits(self, candidates, scores)
        return self.past.as_dated_then([hits[each.key] for each in candidates if each.key in hits])
