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
from itertools import islice
from typing import NamedTuple

from hipocampo.plugins.search.later.pool import Pool, Remark
from hipocampo.plugins.search.later.statements import (
    Statement,
    closest,
    is_long,
    read,
    tells_of_change,
    terms_of,
    without,
)
from hipocampo.plugins.search.later.thresholds import NOT_FIRST, PLAUSIBLE, RIVAL, SURE
from hipocampo.plugins.search.later.wording import (
    about_two_people,
    both_hold,
    may_be_one_person,
    wording,
)
from hipocampo.plugins.text.fillers import says_nothing
from hipocampo.plugins.text.traces import pasted_errors

WEIGHTS: dict[str, dict[str, float]] = tomllib.loads(
    (files(__package__) / "weights.toml").read_text("utf-8")
)
NEIGHBOURS = 40
"""How many of the passages nearest to a new one make up its pool."""
LEADERS = 60
"""How many of a search's candidates make up its pool."""

_OUTDONE = -0.15  # With a lower margin, the later one is about some other passage.
_CONSIDERED = 5  # Of the pool, this many of the nearest are weighed by their closeness alone.
_READ = 2  # Reading costs more, so only this many of those are then read.
_HOPELESS = -4.0  # No wording makes up for these log-odds.
_UNRELATED = 0.2  # Under this similarity a pair is not worth reading.
_IN_LONG = ("new_value", "asked_in_both")
_NOTE = 120  # characters; a longer text is prose, in which words of change are common
_ONE_SITTING = timedelta(hours=1)
_DISCOUNT = 0.4
_NEWSY = 0.3  # A text that sounds this much like an update needs no word of change.
_MUCH_OF_THE_QUERY, _BOTH_ANSWER = 0.4, 0.35
_RARE = 0.3  # Up to three earlier passages have the topic.
_CLOSE, _VERY_CLOSE = 1.0, 1.4  # similarities
_IN_SEARCH_ONLY = 0.1  # This likelihood is under PLAUSIBLE.
_ON_ITS_TOPIC = 0.15  # This likelihood is just over PLAUSIBLE.


class Pair(NamedTuple):
    earlier: Remark
    later: Remark
    features: dict[str, float]
    discount: float = 1.0
    floor: float = 0.0
    ceiling: float = 1.0

    @property
    def likelihood(self) -> float:
        """From 0 to 1."""
        fitted = math.prod(
            (1 + math.tanh(_odds(model, self.features) / 2)) / 2 for model in WEIGHTS
        )
        return min(max(fitted * self.discount, self.floor), self.ceiling)


def pairs_with(pool: Pool, remark: Remark, narrow: bool = True) -> Iterator[Pair]:
    """The pairs of a passage and its nearest neighbours, earlier or later, that no rule clears.

    A fit needs the unlikely ones too, and turns `narrow` off.
    """
    before = [(each, remark) for each in pool.earlier_than(remark)[:_CONSIDERED]]
    after = [(remark, each) for each in pool.later_than(remark)[:_CONSIDERED]]
    earlier, later = (
        list(_read_best(pool, _close(pool, side, frozenset()), frozenset(), _READ + 1))
        for side in (before, after)
    )
    # One statement tells of one change, so only what is about as likely as the best is kept.
    least = RIVAL * max((pair.likelihood for pair in earlier), default=0.0)
    yield from (pair for pair in earlier if pair.likelihood >= least or not narrow)
    yield from (pair for pair in later if pair.features["later_margin"] > _OUTDONE)


def pairs_in_search(
    pool: Pool, hit: Remark, asked: frozenset[str], similarity: Mapping[int, float]
) -> Iterator[Pair]:
    """The pairs of a hit and later candidates. The pool is in order of rank.

    `similarity` gives that of each candidate to the query, by key.
    """
    # Closeness says less of a long message, in which the fact is one sentence of many.
    breadth = 2 if is_long(hit.text) else 1
    near, leaders = pool.later_than(hit), {e.passage for e in pool.remarks[: breadth * _CONSIDERED]}
    chosen = [e for at, e in enumerate(near) if at < _CONSIDERED or e.passage in leaders]
    pairs = _close(pool, [(hit, each) for each in chosen], asked)
    for pair in pairs:
        own = similarity.get(pair.later.key, 0.0)
        pair.features["asked_similarity"] = min(own, 1.0)
        pair.features["asked_gap"] = min(max(own - similarity.get(hit.key, 0.0), -1.5), 0.0)
    return _read_best(pool, pairs, asked, breadth * _READ + (hit is pool.remarks[0]))


def _odds(model: str, features: Mapping[str, float]) -> float:
    weights = WEIGHTS[model]
    return weights["bias"] + sum(
        [weights.get(n, 0.0) * each for n, each in features.items() if each]
    )


def _close(pool: Pool, both: Iterable[tuple[Remark, Remark]], asked: frozenset[str]) -> list[Pair]:
    """The pairs that are related at all, with the features that need no reading of both."""
    pairs = []
    for old, new in both:
        if pool.similarity(old, new) >= _UNRELATED or pool.share_a_topic(old, new):
            features = pool.closeness(old, new, asked)
            long = is_long(old.text) or is_long(new.text)
            in_both = asked & terms_of(old.text) & terms_of(new.text)
            # Reading corrects the last two, which here come from the whole texts.
            features["long"] = long
            features["says_changed"] = tells_of_change(new.text)
            features["long_asked_in_both"] = long * len(in_both) / max(len(asked), 1)
            pairs.append(Pair(old, new, features))
    return pairs


def _read_best(pool: Pool, pairs: list[Pair], asked: frozenset[str], count: int) -> Iterator[Pair]:
    ranked = sorted((-_odds("same_subject", pair.features), at) for at, pair in enumerate(pairs))
    hopeful = (
        pairs[at]
        for odds, at in ranked[: 2 * count]
        if -odds > _HOPELESS or pairs[at].features["same_topic"] == 1
    )
    return islice(filter(None, (_read(pool, pair, asked) for pair in hopeful)), count)


def _read(pool: Pool, pair: Pair, asked: frozenset[str]) -> Pair | None:
    """Add the features of the wording, or return None if a rule says that both hold."""
    earlier, later, features = pair[:3]
    texts = closest(earlier.text, later.text, asked)
    # A bare "OK" states nothing, and a pasted error does not age.
    if earlier.captured and (says_nothing(texts[0]) or pasted_errors(texts[0])):
        return None
    if later.captured and says_nothing(texts[1]):
        return None
    old, new = map(read, texts)
    # In a note, "Run make dev" is a rule. In a conversation, it states nothing that could age.
    if earlier.captured and (old.asks or old.requests):
        return None
    if both_hold(old, new) or pool.settled(earlier, later):
        return None
    if about_two_people(old, new):
        # "Eats fish" has no subject, and the name in "Nuria is vegetarian" may be the user's own.
        if not (features["other_value"] and may_be_one_person(old, new)):
            return None
        pair = pair._replace(ceiling=_IN_SEARCH_ONLY)
    if not features["long"] and (common := pool.common(earlier, later)):
        old, new = (read(without(text, common)) for text in texts)
    features |= wording(old, new, asked)
    if new.one_of_many and not features["says_changed"]:  # "I speak Portuguese" adds a language.
        features |= {"names_value": 0.0, "other_value": 0.0}
    # The vector of a long text says little of one sentence, so its words have to say more.
    features |= {f"long_{name}": features["long"] * features[name] for name in _IN_LONG}
    same_session = earlier.session is not None and earlier.session == later.session
    features["goes_on"] = float(same_session and not new.changes and bool(features["long"]))
    pair = _with_doubts(pair, old, new, same_session)
    if asked & (old.values - new.values):  # "What runs on port 5433?" asks about the earlier one.
        return pair._replace(ceiling=min(pair.ceiling, NOT_FIRST))
    return pair


def _with_doubts(pair: Pair, old: Statement, new: Statement, same_session: bool) -> Pair:
    """Allow for what real stores are full of, and the labelled pairs are not."""
    has, is_note = pair.features, len(pair.later.text) <= _NOTE
    explicit = has["one_value"] or has["all_kept"] or (new.changes and has["leaves_it"])
    explicit = explicit or (is_note and new.changes and has["own_terms"])
    gap = pair.later.order[0][0] - pair.earlier.order[0][0]
    in_one_sitting = same_session or gap < _ONE_SITTING
    in_passing = in_one_sitting and not explicit
    # Two plain facts are most often just two facts.
    plain = has["no_sign"] and not (has["long"] or has["names_value"] or has["sounds_new"] > _NEWSY)
    doubts = [
        # What is written in one sitting, as a document's sentences are, seldom corrects itself.
        in_passing and not (is_note and has["says_changed"]),
        in_passing and not is_note,
        # Several likes or skills that are told together, in the same words, are a list.
        *[in_one_sitting and has["one_case"] and has["one_of_many"] and not new.changes] * 4,
        *[old.appointment != new.appointment and not (new.changes or has["same_kind"])] * 3,
        # Work that was done stays done, and most of it changes no fact.
        *[old.chore and not has["one_value"]] * 3,
        new.chore and not explicit and not old.temporary,
        # With nothing in common but a resemblance, a change is more often about something else.
        has["unanchored"] and not has["long"] and has["similarity"] < _VERY_CLOSE,
        *[pair.later.superseding and not (explicit or has["same_topic"])] * 2,
        # In a request, "now" only means "next".
        *[pair.later.captured and new.requests and not explicit] * 2,
    ]
    # Cues mislead in long messages. If both speak to the query on different days, both are shown.
    both_answer = has["long_asked_in_both"] >= _MUCH_OF_THE_QUERY and not in_passing
    floor = _BOTH_ANSWER * has["long_asked_in_both"] if both_answer else 0.0
    # The only earlier note on a topic that has now changed is worth a look, however it is worded.
    if has["same_topic"] == 1 and (has["says_changed"] or new.news) and not any(doubts):
        floor = max(floor, _ON_ITS_TOPIC * (not has["qualifier_differs"] and not old.event))
    # So is another name on a rare topic, and what follows closely on a state that was to end.
    another_name = has["same_topic"] > _RARE and old.names - new.terms and new.names - old.terms
    follows = old.temporary and has["similarity"] >= _VERY_CLOSE
    if (another_name or follows) and has["similarity"] >= _CLOSE and not any(doubts):
        floor = max(floor, _ON_ITS_TOPIC * (not has["qualifier_differs"] and not new.one_of_many))
    pair = pair._replace(discount=_DISCOUNT ** sum(map(bool, [plain, *doubts])), floor=floor)
    if new.tentative:
        return pair._replace(ceiling=min(pair.ceiling, PLAUSIBLE))
    says_so = new.changes or new.now or explicit or has["same_kind"]
    needs_more = has["long"] or has["unanchored"] or not says_so
    stays_behind = in_passing or (needs_more and pair.likelihood < SURE)
    return pair._replace(ceiling=min(pair.ceiling, NOT_FIRST)) if stays_behind else pair
