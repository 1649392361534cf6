"""The search phase that finds memories by meaning."""

from __future__ import annotations

from datetime import timedelta
from functools import partial

import numpy as np

from hipocampo import NamedPeriod, Search, read_weights
from hipocampo.plugins.search.vector.backfill import Backfill
from hipocampo.plugins.search.vector.background import background_of
from hipocampo.plugins.search.vector.calibration import calibration_of
from hipocampo.plugins.search.vector.catching_up import CatchingUp
from hipocampo.plugins.search.vector.centred import FOUND, Found
from hipocampo.plugins.search.vector.finding import Finder
from hipocampo.plugins.search.vector.rows import Rows, Vector
from hipocampo.services.past import PastPassages, past_passages

WEIGHTS = read_weights(__package__)

_TOP = 100
_MOST = 6400
_TOP_IN_PERIOD = 20
_AROUND_PERIOD = timedelta(days=3)
_LONGEST_QUERY = 8000  # characters, which is more than a model reads
_HURRIED = 0.5  # seconds; a hook then still has time to go by words alone
_BELOW_FLOOR = 0.25
_ONE_WORD, _SENTENCE = 12, 30  # bytes
_TINY = 90  # bytes


class VectorPhase:
    def __init__(self) -> None:
        self._has_run = False
        self.catching_up = CatchingUp()

    def run(self, search: Search) -> None:
        past = past_passages(search)
        if not search.counters.live_passages and not past:
            return
        kernel, text = search.memories.kernel, search.query[:_LONGEST_QUERY]
        if search.request.hurried and (not self._has_run or kernel.embeddings.failing):
            return  # No earlier search has loaded and measured the model, or it is down.
        kernel.embeddings.load()  # A model that is not pinned gets its name from its download.
        embed = partial(kernel.embeddings.embed, [text], "query")
        embedding = kernel.jobs.alongside(embed, _HURRIED if search.request.hurried else None)
        backfill = Backfill(search.memories)
        vectors = backfill.vectors
        if not (state := self.catching_up.before(search, backfill)):
            return
        background = background_of(kernel, state.dimensions)
        vectors.check_width(state, background.queries.shape[1])
        self._has_run, span = True, calibration_of(vectors, state).span
        finder = Finder(search, vectors, state)
        search.prepare_upcoming()
        query = embedding()
        vectors.check_width(state, query.shape[1])
        [centred] = background.centre(query, [len(text.encode())], "query")
        # Centring matters most for a short query. A sentence does best with both cosines alike.
        plain_share = float(np.interp(len(text.encode()), (_ONE_WORD, _SENTENCE), (0, 0.5)))
        plain = query[0] * plain_share / span
        # HNSW is less accurate for a centred vector, so a sentence is sought by its plain one.
        sought = 2 * plain + centred * (1 - 2 * plain_share) / background.paraphrase
        found = _with_past(search, past, _nearest(search, finder, sought), sought)
        if not (top := min(len(found.keys), _TOP)):
            return
        if search.period:
            dated = _nearest_in_period(search, search.period, finder, sought)
            found = found.joined(dated.take(~np.isin(dated.passages, found.passages)))
        keys, ids, lengths = found.keys.tolist(), found.passages.tolist(), found.lengths
        passages = background.centre(found.vectors, lengths, "passage")
        search.traits[FOUND] = Found(finder, ids, passages)
        similarity = passages @ centred / background.paraphrase
        common = passages @ passages[:top].mean(axis=0) / background.paraphrase
        features = {
            "similarity": _above_floor(similarity * (1 - plain_share) + found.cosines(plain), top),
            "commonplace": (common - common[:top].mean()).tolist(),
            "tiny": np.log(np.maximum(_TINY / np.maximum(lengths, 1), 1)).tolist(),
        }
        search.add_features(list(zip(keys, ids, strict=True)), features, WEIGHTS)
        search.least_similarity = float(similarity[:top].min())
        for value, key in sorted(zip(similarity.tolist(), keys, strict=True)):
            search.candidates[key].similarity = value
        search.assess()


def _above_floor(values: Vector, top: int) -> list[float]:
    """Subtract the 10th percentile of the top, so that a memory not fetched scores about 0."""
    above = values - np.sort(values[:top])[top // 10]
    return list(np.maximum(above, _BELOW_FLOOR * above).tolist())


def _nearest(search: Search, finder: Finder, query: Vector) -> Rows:
    """Fetch passages of enough memories, even where one long memory owns most of the nearest."""
    count = max(_TOP, search.depth)
    while True:
        nearest = finder.nearest(query, count, search.scope)
        if len(nearest.keys) < count:
            return nearest
        if count >= _MOST or len(set(nearest.keys.tolist())) >= search.depth:
            search.has_more = True
            return nearest
        count = min(count * 4, _MOST)


def _with_past(search: Search, past: PastPassages | None, live: Rows, query: Vector) -> Rows:
    """The passages that would be nearest if the superseded ones that held were still live."""
    if past is None:
        return live
    count = max(len(live.keys), _TOP, search.depth)
    passages, matrix = past.nearest(query, count)
    numbers = [(each.key, each.id, len(each.text.encode())) for each in passages]
    found = live.joined(Rows.of(np.array(numbers, np.int64), matrix))
    search.has_more |= len(found.keys) >= count
    return found.nearest_first(query, count)


def _nearest_in_period(search: Search, period: NamedPeriod, finder: Finder, query: Vector) -> Rows:
    request, start, end = search.request, period.start, period.end + _AROUND_PERIOD
    bounds = {
        "created_after": max(start, request.created_after or start),
        "created_before": min(end, request.created_before or end),
    }
    return finder.nearest(query, _TOP_IN_PERIOD, search.scope_of(request.model_copy(update=bounds)))
