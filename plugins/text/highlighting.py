"""Chooses the words of a text to mark as matches of a query."""

from __future__ import annotations

import re

from hipocampo.plugins.text.spelling import corrections
from hipocampo.plugins.text.terms import fold, matches, stem, terms, words

_WORD = re.compile(r"[^\W_]+")
_MOST_REPAIRS = 8


def words_to_mark(query: str, text: str) -> list[str]:
    """The text's words that the query has, or that a word of the query misspells, as written."""
    marked, met = list[str](), set[str]()
    for _, written, found in matches(query, text):
        met |= found
        # PAY-9999 shares only "PAY" with PAY-481, which is another identifier.
        parts = [part for part in _WORD.findall(written) if found.intersection(terms(part))]
        marked += parts if parts and not found.issuperset(terms(written)) else [written]
    unmet = [word for word in words(query) if terms(word) and met.isdisjoint(terms(word))]
    meant = {stem(each) for word in unmet[:_MOST_REPAIRS] for each in corrections(word)}
    marked += [word for word in _WORD.findall(text) if meant and stem(fold(word)) in meant]
    return list(dict.fromkeys(marked))
