"""Estimates how likely it is that one passage replaces another.

One logistic model asks whether the two are on the same subject, and another whether the later
one is then a change or a neighbouring fact. The likelihood is the product of the two answers.
"""

from __future__ import annotations

import math
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from importlib.resources import files
from typing import NamedTuple

from hipocampo.plugins.search.later.pool import Pool, Remark
from hipocampo.plugins.search.later.statements import Statement, closest, is_long, read, without
from hipocampo.plugins.search.later.wording import both_hold, wording

WEIGHTS: dict[str, dict[str, float]] = tomllib.loads(
    (files(__package__) / "weights.toml").read_text("utf-8")
)
NEIGHBOURS = 40
"""How many of the passages nearest to a new one make up its pool."""
LEADERS = 60
"""How many of a search's candidates make up its pool."""

# These say from what likelihood on a pair is used. A reader can dismiss a wrong tie at a glance,
# but is misled by a missing one, so ties are made freely and the order is changed with care.
POSSIBLE = 0.04
"""It is stored, and the likeliest such statement is shown under a search's leading hit."""
PLAUSIBLE = 0.13
"""It is shown under any hit, in the reply to a save, in the briefing and in Review."""
LIKELY = 0.65
"""A search puts the later one first."""
SURE = 0.85
"""The later one may then score as a confident answer."""

_JUDGED = 5  # Of the pool, only the nearest are read closely.
_JUDGED_FOR_OTHER_HITS = 3
_UNRELATED = 0.2  # Under this similarity a pair is not worth reading.
_IN_LONG = ("new_value", "asked_in_both")
_ONE_SITTING = timedelta(hours=1)
_DISCOUNT = 0.4
_NOT_FIRST = 0.5  # This likelihood is under LIKELY.


class Pair(NamedTuple):
    earlier: Remark
    later: Remark
    features: dict[str, float]
    discount: float = 1.0
    ceiling: float = 1.0

    @property
    def likelihood(self) -> float:
        """From 0 to 1."""
        inputs = self.features | {"bias": 1.0}
        odds = (
            sum([weight * inputs.get(name, 0.0) for name, weight in model.items()])
            for model in WEIGHTS.values()
        )
        fitted = math.prod((1 + math.tanh(each / 2)) / 2 for each in odds)
        return min(fitted * self.discount, self.ceiling)


def pairs_with(pool: Pool, remark: Remark) -> Iterator[Pair]:
    """The pairs of a passage and its nearest neighbours, earlier or later, that no rule clears."""
    for earlier in pool.earlier_than(remark)[:_JUDGED]:
        yield from _pairs(pool, earlier, [remark])
    yield from _pairs(pool, remark, pool.later_than(remark)[:_JUDGED])


def pairs_in_search(
    pool: Pool, hit: Remark, asked: frozenset[str], similarity: Mapping[int, float]
) -> Iterator[Pair]:
    """The pairs of a hit and later candidates. The pool is in order of rank.

    `similarity` gives that of each candidate to the query, by key.
    """
    near, count = (
        pool.later_than(hit),
        _JUDGED if hit is pool.remarks[0] else _JUDGED_FOR_OTHER_HITS,
    )
    leading = [each for each in pool.remarks[:_JUDGED] if each in near]
    judged = {each.passage: each for each in near[:count] + leading[:count]}
    for pair in _pairs(pool, hit, judged.values(), asked):
        own = similarity.get(pair.later.key, 0.0)
        pair.features["asked_similarity"] = min(own, 1.0)
        pair.features["asked_gap"] = min(max(own - similarity.get(hit.key, 0.0), -1.5), 0.0)
        pair.features["asked_rank"] = math.log(pool.remarks.index(pair.later) + 1)
        yield pair


def _pairs(
    pool: Pool, earlier: Remark, others: Iterable[Remark], asked: frozenset[str] = frozenset()
) -> Iterator[Pair]:
    for later in others:
        if pool.similarity(earlier, later) < _UNRELATED:
            continue
        texts = closest(earlier.text, later.text, asked)
        if both_hold(*map(read, texts)) or pool.settled(earlier, later):
            continue
        common = pool.common(earlier, later)
        old, new = (read(without(text, common) if common else text) for text in texts)
        features = wording(old, new, asked) | pool.closeness(earlier, later, asked)
        # The vector of a long text says little of one sentence, so its words have to say more.
        features["long"] = float(is_long(earlier.text) or is_long(later.text))
        features |= {f"long_{name}": features["long"] * features[name] for name in _IN_LONG}
        same_session = earlier.session is not None and earlier.session == later.session
        features["goes_on"] = float(same_session and not new.changes and bool(features["long"]))
        yield _with_doubts(Pair(earlier, later, features), new, same_session)


def _with_doubts(pair: Pair, new: Statement, same_session: bool) -> Pair:
    """Allow for what real stores are full of, and the labelled pairs are not."""
    has, discount = pair.features, 1.0
    if has["no_sign"] and not has["long"]:  # Two plain facts are most often just two facts.
        discount *= _DISCOUNT
    # What is written in one sitting, as the sentences of a document are, seldom corrects itself.
    gap = pair.later.order[0][0] - pair.earlier.order[0][0]
    explicit = has["one_value"] or has["all_kept"]
    explicit = explicit or (new.changes and (has["leaves_it"] or has["own_terms"]))
    in_passing = (same_session or gap < _ONE_SITTING) and not explicit
    if in_passing and not has["says_changed"]:
        discount *= _DISCOUNT
    ceiling = PLAUSIBLE if new.tentative else _NOT_FIRST if in_passing else 1.0
    return pair._replace(discount=discount, ceiling=ceiling)
