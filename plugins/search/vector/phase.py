"""The search phase that finds memories by meaning."""

from __future__ import annotations

from datetime import timedelta

import numpy as np

from hipocampo import NamedPeriod, Scope, Search, read_weights
from hipocampo.plugins.search.vector.backfill import Backfill
from hipocampo.plugins.search.vector.background import Background, load_background
from hipocampo.plugins.search.vector.calibration import calibration_of
from hipocampo.plugins.search.vector.catching_up import CatchingUp
from hipocampo.plugins.search.vector.store import Nearest, Vector, Vectors
from hipocampo.services.past import PastPassages, past_passages
from hipocampo.services.vectors import Neighbour

WEIGHTS = read_weights(__package__)

_TOP = 100
_MOST = 6400
_TOP_IN_PERIOD = 20
_AROUND_PERIOD = timedelta(days=3)
_LONGEST_QUERY = 8000  # characters, which is more than a model reads
_BELOW_FLOOR = 0.25
_ONE_WORD, _SENTENCE = 12, 30  # bytes
_TINY = 90  # bytes


class VectorPhase:
    def __init__(self) -> None:
        self._backgrounds: dict[tuple[str, int], Background] = {}
        self.catching_up = CatchingUp()

    def run(self, search: Search) -> None:
        past = past_passages(search)
        if not search.counters.live_passages and not past:
            return
        kernel, text = search.memories.kernel, search.query[:_LONGEST_QUERY]
        if search.request.hurried and (not self._backgrounds or kernel.embeddings.failing):
            return  # No earlier search has loaded and measured the model, or it is down.
        kernel.embeddings.load()  # A model that is not pinned gets its name from its download.
        backfill = Backfill(search.memories)
        vectors = backfill.vectors
        if not (state := self.catching_up.before(search, backfill)):
            return
        if (model := (vectors.name, state.dimensions)) not in self._backgrounds:
            measured = load_background(kernel, state.dimensions)
            vectors.check_width(state, measured.queries.shape[1])
            self._backgrounds[model] = measured
        background, span = self._backgrounds[model], calibration_of(vectors, state).span
        query = kernel.embeddings.embed([text], "query")
        vectors.check_width(state, query.shape[1])
        [centred] = background.centre(query, [len(text.encode())], "query")
        # Centring matters most for a short query. A sentence does best with both cosines alike.
        plain_share = float(np.interp(len(text.encode()), (_ONE_WORD, _SENTENCE), (0, 0.5)))
        plain = query[0] * plain_share / span
        # HNSW is less accurate for a centred vector, so a sentence is looked up by its plain one.
        sought = 2 * plain + centred * (1 - 2 * plain_share) / background.paraphrase
        found, matrix, lengths = _with_past(search, past, _nearest(search, vectors, sought), sought)
        if not (top := min(len(found), _TOP)):
            return
        if search.period:
            dated = _nearest_in_period(search, search.period, vectors, sought)
            seen = {each.passage for each in found}
            new = [at for at, each in enumerate(dated.found) if each.passage not in seen]
            found += [dated.found[at] for at in new]
            lengths += [dated.lengths[at] for at in new]
            matrix = np.concatenate([matrix, dated.vectors[new]])
        passages = background.centre(matrix, lengths, "passage")
        similarity = passages @ centred / background.paraphrase
        common = passages @ passages[:top].mean(axis=0) / background.paraphrase
        features = {
            "similarity": _above_floor(similarity * (1 - plain_share) + matrix @ plain, top),
            "commonplace": (common - common[:top].mean()).tolist(),
            "tiny": np.log(np.maximum(_TINY / np.maximum(lengths, 1), 1)).tolist(),
        }
        search.add_features([(each.key, each.passage) for each in found], features, WEIGHTS)
        search.least_similarity = float(similarity[:top].min())
        for value, each in sorted(zip(similarity.tolist(), found, strict=True)):
            search.candidates[each.key].similarity = value
        search.assess()


def _above_floor(values: Vector, top: int) -> list[float]:
    """Subtract the 10th percentile of the top, so that a memory not fetched scores about 0."""
    above = values - np.sort(values[:top])[top // 10]
    return list(np.maximum(above, _BELOW_FLOOR * above).tolist())


def _nearest(search: Search, vectors: Vectors, query: Vector) -> Nearest:
    """Fetch passages of enough memories, even where one long memory owns most of the nearest."""
    count = max(_TOP, search.depth)
    while True:
        nearest = vectors.nearest_vectors(query, count, search.counters.live_passages, search.scope)
        if len(nearest.found) < count:
            return nearest
        if count >= _MOST or len({each.key for each in nearest.found}) >= search.depth:
            search.has_more = True
            return nearest
        count = min(count * 4, _MOST)


def _with_past(search: Search, past: PastPassages | None, live: Nearest, query: Vector) -> Nearest:
    """The passages that would be nearest if the superseded ones that held were still live."""
    if past is None:
        return live
    count = max(len(live.found), _TOP, search.depth)
    passages, matrix = past.nearest(query, count)
    cosines = (matrix @ query).tolist()
    found = live.found + [Neighbour(p.key, p.id, c) for p, c in zip(passages, cosines, strict=True)]
    lengths = live.lengths + [len(each.text.encode()) for each in passages]
    search.has_more |= len(found) >= count
    order = sorted(range(len(found)), key=lambda at: -found[at].cosine)[:count]
    vectors = np.concatenate([live.vectors, matrix])[order]
    return Nearest([found[at] for at in order], vectors, [lengths[at] for at in order])


def _nearest_in_period(
    search: Search, period: NamedPeriod, vectors: Vectors, query: Vector
) -> Nearest:
    request, start, end = search.request, period.start, period.end + _AROUND_PERIOD
    bounds = {
        "created_after": max(start, request.created_after or start),
        "created_before": min(end, request.created_before or end),
    }
    scope = Scope(search.sql, request.model_copy(update=bounds), search.counters.live_memories)
    return vectors.nearest_vectors(query, _TOP_IN_PERIOD, search.counters.live_passages, scope)
