"""Estimates how likely it is that one memory replaces another.

One logistic model asks whether the two are on the same subject, and another whether the later
one is then a change or a neighbouring fact. The likelihood is the product of the two answers.
"""

from __future__ import annotations

import math
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import TYPE_CHECKING

import numpy as np

from hipocampo.plugins.search.later.statements import closest, is_long, read
from hipocampo.plugins.search.later.wording import both_hold, wording
from hipocampo.services.vectors import Calibration

if TYPE_CHECKING:
    from numpy.typing import NDArray

Features = dict[str, float]

WEIGHTS: dict[str, Features] = tomllib.loads(
    (files(__package__) / "weights.toml").read_text("utf-8")
)
NEIGHBOURS = 12
"""How many of the memories nearest to a new one are compared with it."""
LEADERS = 30
"""How many of a search's candidates are compared with each other."""

_CROWD = slice(2, 8)  # The nearest two may be other links of the same chain.
_SPARSE, _DENSE = 0.55, 1.25  # The crowd's similarity counts only between these.
_MARGIN = 0.4
_SAME_WORDS = 1.6


class Pool:
    """Memories that lie near each other. A pair is judged by how far it stands out among them."""

    def __init__(self, vectors: Mapping[int, NDArray[np.float32]], scale: Calibration) -> None:
        self._keys = list(vectors)
        self._place = {key: place for place, key in enumerate(vectors)}
        matrix = np.array(list(vectors.values()))
        # The @ operator would start BLAS threads that busy-wait, and einsum does not.
        self._similarity = (np.einsum("ad,bd->ab", matrix, matrix) - scale.unrelated) / scale.span
        np.fill_diagonal(self._similarity, -np.inf)

    def __contains__(self, key: int) -> bool:
        return key in self._place

    def nearest(self, key: int, count: int) -> list[int]:
        order = np.argsort(-self._similarity[self._place[key]])[:-1]
        return [self._keys[place] for place in order[:count]]

    def closeness(self, earlier: int, later: int) -> Features:
        old, new = self._place[earlier], self._place[later]
        similarity = float(self._similarity[old, new])
        features = {
            "similarity": min(similarity, _SAME_WORDS),
            "dissimilarity": max(1 - similarity, 0.0),
            "nearly_the_same": max(similarity - _SAME_WORDS, 0.0),
        }
        for side, own, other in (("earlier", old, new), ("later", new, old)):
            rest = np.sort(np.delete(self._similarity[own], [own, other]))[::-1].tolist()
            crowd = rest[_CROWD] or [_SPARSE]
            margin = similarity - max([*rest[:1], _SPARSE])
            features[f"{side}_margin"] = min(max(margin, -_MARGIN), _MARGIN)
            features[f"{side}_crowd"] = min(max(sum(crowd) / len(crowd), _SPARSE), _DENSE)
        return features


def compare(earlier: str, later: str, asked: frozenset[str] = frozenset()) -> Features | None:
    """The features of two texts' wording, or None if a rule says that both hold."""
    old, new = map(read, closest(earlier, later, asked))
    if both_hold(old, new):
        return None
    features = wording(old, new, asked)
    # The vector of a long text says little of one sentence, so its words have to say more.
    long = float(is_long(earlier) or is_long(later))
    in_long = ("shared_terms", "asked_in_both")
    return features | {"long": long} | {f"long_{name}": long * features[name] for name in in_long}


def answering(earlier: float | None, later: float | None, rank: int) -> Features:
    """The features that a search adds: the similarities to its query, and the later one's rank."""
    gap = (later or 0.0) - (earlier or 0.0)
    return {
        "asked_similarity": min(later or 0.0, 2.0),
        "asked_gap": min(max(gap, -1.5), 0.0),
        "asked_rank": math.log(rank),
    }


def likelihood(features: Mapping[str, float]) -> float:
    """From 0 to 1."""
    return math.prod(
        _sigmoid(model["bias"] + sum([model.get(n, 0.0) * value for n, value in features.items()]))
        for model in WEIGHTS.values()
    )


def _sigmoid(odds: float) -> float:
    return (1 + math.tanh(odds / 2)) / 2
