"""Estimates from their words the evidence of meaning for passages that have no vector yet.

Without this, whatever happens to be embedded already would outrank a better match that is not.
"""

from __future__ import annotations

from hipocampo import Search
from hipocampo.plugins.search.keyword import NAME
from hipocampo.services.vocabulary import AWAITING

_TOP = 20  # memories
# These follow least-squares lines through the best matches by words in embedded conversations.
_MEANING_PER_WORDS = 0.75
_BASE_SIMILARITY, _SIMILARITY_PER_WORDS = 0.5, 1.35
_MOST_SIMILAR = 1.2  # An estimate never claims much more than a paraphrase.


def make_up_for_vectors(search: Search) -> None:
    if (lacking := search.traits.get(AWAITING)) is None or search.least_similarity is None:
        return
    leaders = sorted(search.candidates.values(), key=lambda each: -each.evidence.get(NAME, 0.0))
    # A passage without a vector has only the evidence of its words so far.
    found = {
        passage: (each, evidence)
        for each in leaders[:_TOP]
        for passage, evidence in each.passages.items()
        if evidence > 0
    }
    for passage in lacking(list(found)):
        candidate, evidence = found[passage]
        search.add_passages([(candidate.key, passage, _MEANING_PER_WORDS * evidence)])
        estimate = min(_BASE_SIMILARITY + _SIMILARITY_PER_WORDS * evidence, _MOST_SIMILAR)
        candidate.similarity = max(estimate, candidate.similarity or 0.0)
    search.assess()
