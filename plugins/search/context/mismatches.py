"""Catches memories that resemble the answer, but are about another person or another attribute.

No benchmark labels these cases, so they are rules rather than fitted features.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from hipocampo import GOOD_MATCH, Hit, Search
from hipocampo.plugins.text import people
from hipocampo.plugins.text.terms import fold_for_patterns, terms

_WEAK = GOOD_MATCH - 10
_UNSURE = GOOD_MATCH + 15
_DEMOTION = 0.7  # the share of its evidence that a mismatch loses
_LONGEST_QUESTION = 120  # characters
_LONGEST_FACT = 300  # A longer memory may speak of several people and things.
_MOST_MENTIONS = 30
_PARAPHRASE = 1.0
_SAME_MEANING = 1.9  # At this similarity, a missing word is most likely there as a synonym.

# These words say what sort of attribute is meant, but not which: blood type, shoe size.
_SORTS = frozenset(
    terms(
        """favourite favorite preferred type size number name address date
        favorito preferido tipo grupo talla número nombre llama dirección fecha"""
    )
)
_LIKES = re.compile(r"\b(?:liked?|loved?|enjoy(?:ed)?|gust(?:an?|o|aron)|encant(?:an?|o|aron))\b")
_DISLIKES = re.compile(
    r"(?:\bnot|n't|\bnever) (?:really )?(?:like|love|enjoy)|\b(?:dislike|hate)[ds]?\b"
    r"|\bno (?:me|nos|le) (?:gust|encant)|\b(?:odi[oae]|detest[oae])\b"
)
_CHANGED = re.compile(r"\b(?:any ?more|no longer|ya no)\b")
_OPEN_QUESTION = re.compile(r"\b(?:all|every|list|which|what|where|tod[oa]s|que|cuales|donde)\b")


def doubt_mismatches(search: Search, leaders: Sequence[Hit]) -> None:
    """Lower the evidence and the highest possible score of each leader that misses the question."""
    if len(search.query) > _LONGEST_QUESTION:
        return
    asked, query = people.asked_about(search.query), fold_for_patterns(search.query)
    wants_likes = _LIKES.search(query) and _OPEN_QUESTION.search(query)
    for hit in leaders if asked or wants_likes else ():
        if hit.partial or len(hit.content) > _LONGEST_FACT:
            continue
        candidate, text = search.candidates[hit.key], fold_for_patterns(hit.content)
        opposite = wants_likes and not _DISLIKES.search(query) and _only_dislikes(text)
        if opposite or (asked and _about_another(search, asked, hit.content)):
            candidate.ceiling = _WEAK
            search.add(hit.key, -_DEMOTION * max(candidate.score, 0.0))
        elif asked and (candidate.similarity or 0.0) < _SAME_MEANING:
            candidate.ceiling = min(candidate.ceiling, _ceiling_for_attribute(query, text))
    # If the query's words were found, but in the wrong memory, a faint resemblance is no answer.
    candidates = [search.candidates[hit.key] for hit in leaders]
    if asked and any(each.ceiling == _WEAK and each.coverage for each in candidates):
        for each in candidates:
            if not each.coverage and (each.similarity or 0.0) < _PARAPHRASE:
                each.ceiling = _WEAK


def _only_dislikes(text: str) -> bool:
    """A change of taste is left alone, since it corrects the memory that would otherwise lead."""
    rest, count = _DISLIKES.subn(" ", text)
    return bool(count) and not _LIKES.search(rest) and not _CHANGED.search(text)


def _about_another(search: Search, asked: set[str], text: str) -> bool:
    subject = people.subject_of(text)
    if asked & people.roles_in(text):
        return False
    if subject.name:
        return _names_another(search, asked, subject.name)
    if people.USER not in asked and people.roles_in(text) - {people.USER}:
        return True
    return bool(subject.role) and subject.role not in asked


def _names_another(search: Search, asked: set[str], name: str) -> bool:
    """Judge a bare name by what the other memories say of that person."""
    texts = search.sql.column(
        f"""SELECT text FROM hipocampo.passages
            WHERE namespace = %(namespace)s AND text LIKE %(pattern)s LIMIT {_MOST_MENTIONS}""",
        pattern=f"%{name}%",
    )
    is_user = any(people.introduces_user(text, name) for text in texts)
    if people.USER in asked:
        return not is_user
    roles = set().union(*map(people.roles_in, texts)) - {people.USER}
    # A brother-in-law is usually described through someone else, as "married to my sister".
    return is_user or bool(roles and not roles & asked and not asked & people.INDIRECT)


def _ceiling_for_attribute(query: str, text: str) -> float:
    """A memory that shares only the person or the sort of attribute may be about another one."""
    asked, said = set(terms(people.without_roles(query))), set(terms(text))
    if not (attribute := asked - _SORTS) or attribute & said:
        return 100.0
    named_person = query != people.without_roles(query)
    return _WEAK if asked & said and not named_person else _UNSURE
