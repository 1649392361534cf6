"""Orders the passages that a search found, and decides which are sure enough to quote.

A search must answer, so its score says how good the best hit is. Recall may stay silent, and asks
another question: would this passage match the prompt so well by chance?
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from hipocampo import read_weights
from hipocampo.plugins.automatic.recall.asking import Ask
from hipocampo.plugins.text.terms import terms

WEIGHTS = read_weights(__package__)
MOST_QUOTATIONS = 3
BESIDE_A_SURE_ONE = -2.0  # the least log-odds of a further quotation

_SENTENCE = 16  # terms
_MOST_SIMILAR = 2.5
_SMALLEST_STORE = 30  # passages; no smaller store was fitted on
_NOTE_FIRST = 2.0  # A note goes before an exchange that matches a little better.
_SAME_ERROR = 10.0
_FAR_BEHIND = 6.0  # log-odds
_SAME_WORK = 0.7  # the share of a request's words that an earlier exchange must have together
# These words say that a prompt asks about the past, and not what it asks about.
_OF_REMEMBERING = set(
    terms(
        """mention say tell ever remember recall remind again earlier previous previously
        conversation session across decir dije dijiste mencioné recuerdas recordar vez vuelve
        antes anterior conversación sesión"""
    )
)
_ASIDE = 0.2


class Passage(NamedTuple):
    """A passage that the search found, with what is known of its memory."""

    key: int
    id: int
    field: str
    text: str
    start: int
    is_exchange: bool
    evidence: float
    similarity: float | None
    """None if it has no vector."""
    time: datetime
    only_asks: bool
    """True if it belongs to an exchange whose prompt states nothing."""

    @property
    def is_answer(self) -> bool:
        return self.is_exchange and self.field != "content"

    @property
    def is_prompt(self) -> bool:
        return self.is_exchange and self.field == "content"


@dataclass
class Match:
    passage: Passage
    inputs: dict[str, float]
    same_error: bool
    vetoed: bool
    seeks_fix: bool
    """True if the prompt reports a problem, so that what was done about it is to be quoted."""

    @property
    def key(self) -> int:
        return self.passage.key

    @property
    def rank(self) -> float:
        bonus = _NOTE_FIRST * (not self.passage.is_exchange) + _SAME_ERROR * self.same_error
        return self._sum("rank") + bonus

    @property
    def odds(self) -> float:
        """The log-odds that it bears on the prompt, shifted so that above 0 is sure enough."""
        odds = self._sum("words" if self.passage.similarity is None else "meaning")
        if self.same_error:
            return max(odds, 0.0) + _SAME_ERROR
        return min(odds, 2 * BESIDE_A_SURE_ONE) if self.vetoed else odds

    @property
    def score(self) -> float:
        """The odds on a scale from 0 to 100, on which 50 is sure enough."""
        return round(50 * (1 + math.tanh(self.odds / 4)), 1)

    def _sum(self, model: str) -> float:
        return sum(WEIGHTS[n] * value for n, value in self.inputs.items() if n.startswith(model))


class Judge:
    """Weighs passages against one prompt."""

    def __init__(self, ask: Ask, shares: Mapping[str, float], passages_in_scope: float) -> None:
        """`shares` has each term's share of the query, with rare terms weighing more."""
        self._ask = ask
        weights = {t: each * (_ASIDE if t in _OF_REMEMBERING else 1) for t, each in shares.items()}
        total = sum(weights.values())
        self.shares = {term: weight / total for term, weight in weights.items()}
        self._pairs = set(pairwise(terms(ask.query)))
        self._length = math.log(len(ask.query.split()) + 1)
        self._store = math.sqrt(math.log(max(passages_in_scope, _SMALLEST_STORE)))

    def match(self, passage: Passage) -> Match:
        ask, shares, held = self._ask, self.shares, terms(passage.text)
        together = self._most_together(held)
        words = together * math.log(len(shares) + 1)
        pairs = self._pairs.intersection(pairwise(held))
        inputs = {
            "rank_evidence": passage.evidence,
            "rank_together": together,
            "rank_pairs": sum(shares.get(term, 0.0) for pair in pairs for term in pair) / 2,
            "rank_own_words": float(not passage.is_answer),
            "rank_opening": float(passage.start == 0),
            "rank_asked_answer": float(ask.about_answer and passage.is_answer),
            "meaning_similarity": min(passage.similarity or 0.0, _MOST_SIMILAR),
        }
        shared = {
            "bias": 1.0,
            "words": words,
            "length": self._length,
            "store": self._store,
            "answer": float(passage.is_answer),
        }
        inputs |= {f"{m}_{name}": v for m in ("meaning", "words") for name, v in shared.items()}
        same_error = bool(ask.error and ask.error.is_in(passage.text, set(held), passage.is_prompt))
        if ask.error and not passage.is_answer:
            same_error = same_error or ask.error.is_quoted_in(passage.text, passage.is_prompt)
        vetoed = self._vetoes(passage, set(held), together)
        return Match(passage, inputs, same_error, vetoed, seeks_fix=bool(ask.error))

    def _vetoes(self, passage: Passage, held: set[str], together: float) -> bool:
        ask = self._ask
        if ask.error and ask.only_error:  # Errors resemble each other, whatever their causes.
            return not ask.error.is_described_by(passage.text, held, passage.is_prompt)
        # Most work in a project resembles some earlier work, which is no reason to quote that.
        return passage.is_exchange and not ask.seeks_facts and together < _SAME_WORK

    def _most_together(self, held: Sequence[str]) -> float:
        """The largest share of the query that lies within a sentence's length."""
        latest: dict[str, int] = {}
        best = 0.0
        for at, term in enumerate(held):
            if term in self.shares:
                latest[term] = at
                near = (each for each, place in latest.items() if at - place < _SENTENCE)
                best = max(best, sum(self.shares[each] for each in near))
        return best


def leaders(matches: Sequence[Match]) -> list[Match]:
    """The best passage of each of the best memories. Vetoed ones come last."""
    best: dict[int, Match] = {}
    for match in sorted(
        matches, key=lambda e: (e.same_error or not e.vetoed, e.rank, e.key), reverse=True
    ):
        best.setdefault(match.key, match)
    return list(best.values())[:MOST_QUOTATIONS]


def worth_quoting(matches: Sequence[Match]) -> list[Match]:
    """Nothing unless one is sure. That one vouches for the others that are not far behind it."""
    best = max((each.odds for each in matches), default=0.0)
    least = max(BESIDE_A_SURE_ONE, best - _FAR_BEHIND)
    if any(each.same_error for each in matches):
        return [each for each in matches if each.same_error]
    return [each for each in matches if each.odds > least] if best > 0 else []
