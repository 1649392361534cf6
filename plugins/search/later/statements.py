"""Reads from a text what is needed to compare it with another statement."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from hipocampo.plugins.search.later import cues
from hipocampo.plugins.search.later.lists import items
from hipocampo.plugins.text import people
from hipocampo.plugins.text.terms import fold, fold_for_patterns, terms, words

_SHORT = 220  # characters; a longer text is compared by one of its sentences
_LONGEST_SENTENCE = 400
_MOST_SENTENCES = 40
_OPENING = 7  # words; a past tense further on only gives a reason or a detail
_LONGEST_SUBJECT = 6  # terms
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\s*\n\s*")
_WORD = re.compile(r"\w+(?:'s)? ?")
_NAME = re.compile(r"(?<![.!?:¿¡] )(?<=\s)[A-ZÁÉÍÓÚÑ][\w.+#-]*\w")
_TICKET = re.compile(r"\b[A-Z]{2,10}-\d{2,}\b|#\d+")
_CHANGE_WORDS = re.compile(f"{cues.ENDED.pattern}|{cues.ADJUSTED.pattern}|{cues.PRESENT.pattern}")
_NO_NOUN = re.compile(f"{_CHANGE_WORDS.pattern}|{cues.VERB.pattern}|{cues.VALUE.pattern}")
_ENGLISH_COMPOUND = re.compile(r"\b(?=(\w+)(?:'s)? (\w+))")
_SPANISH_COMPOUND = re.compile(r"\b(?=(\w+) (?:del? (?:l[oa]s? |mi |su )?)?(\w+))")
_SPANISH = re.compile(r"\b(?:el|la|los|las|de|del|en|es|mi|su|se|un|una|que)\b")
_ADVERBS = re.compile(r" (?:no longer|not|now|also|ya no|ya|no|ahora|también)\b")
_FILLERS = frozenset(terms("user usuario usuaria always never siempre nunca"))


@dataclass(frozen=True, slots=True)
class Statement:
    words: tuple[str, ...]
    """Its words in order, without those of change."""
    terms: frozenset[str]
    """The terms of those words, without values."""
    verb: int | None
    """The place of its verb among the words, if one was found."""
    subject: frozenset[str]
    """The terms before that verb, or before a word of change."""
    qualifiers: dict[str, str]
    """For a term, the one that says which is meant: "team" in "team plan" or "plan de equipo"."""
    left_behind: frozenset[str]
    names: frozenset[str]
    values: frozenset[str]
    kinds: frozenset[str]
    tickets: frozenset[str]
    alternatives: frozenset[tuple[int, str]]
    roles: frozenset[str]
    person: people.Subject
    ended: bool
    """This and the flags below say whether it has such a cue."""
    adjusted: bool
    present: bool
    now: bool
    begun: bool
    news: bool
    finished: bool
    added: bool
    negated: bool
    temporary: bool
    one_of_many: bool
    event: bool
    of_origin: bool
    chore: bool
    allergy: bool
    appointment: bool
    asks: bool
    requests: bool
    tentative: bool

    @property
    def changes(self) -> bool:
        return self.ended or self.adjusted


@lru_cache(maxsize=2048)  # A statement takes about 5 KB.
def read(text: str) -> Statement:
    folded = fold_for_patterns(text)
    plain = _CHANGE_WORDS.sub(" ", folded)
    verb = cues.VERB.search(plain)
    ends = [
        each.start() for each in (cues.VERB.search(folded), _CHANGE_WORDS.search(folded)) if each
    ]
    subject = _terms(folded[: min(ends, default=0)])
    opening = " ".join(folded.split()[:_OPENING])
    return Statement(
        words=tuple(words(plain)),
        terms=_terms(plain),
        verb=len(words(plain[: verb.start()])) if verb else None,
        subject=subject if len(subject) <= _LONGEST_SUBJECT else frozenset(),
        qualifiers=_qualifiers(folded),
        left_behind=_terms(" ".join(cues.LEFT_BEHIND.findall(folded))),
        names=_terms(fold(" ".join(_NAME.findall(text)))),
        values=frozenset(cues.VALUE.findall(folded)),
        kinds=frozenset(kind for kind, pattern in cues.KINDS.items() if pattern.search(folded)),
        tickets=frozenset(_TICKET.findall(text)),
        alternatives=frozenset(
            cues.ALTERNATIVES[word]
            for word in re.findall(r"[\w-]+", folded)
            if word in cues.ALTERNATIVES
        ),
        roles=frozenset(people.roles_in(text) - {people.USER}),
        person=people.subject_of(_ADVERBS.sub("", text)),
        ended=bool(cues.ENDED.search(folded)),
        adjusted=bool(cues.ADJUSTED.search(folded)),
        now=bool(cues.NOW.search(folded)),
        present=bool(cues.PRESENT.search(folded)),
        begun=bool(cues.BEGUN.search(folded)),
        news=bool(cues.NEWS.search(folded)),
        finished=bool(cues.FINISHED.search(folded)),
        added=bool(cues.ADDED.search(folded)),
        negated=bool(cues.NEGATED.search(folded)),
        temporary=bool(cues.TEMPORARY.search(folded)),
        one_of_many=bool(cues.ONE_OF_MANY.search(folded)),
        event=bool(cues.EVENT.search(opening) or cues.PAST_TIME.search(folded)),
        chore=bool(cues.CHORE.search(folded)),
        allergy=bool(cues.ALLERGY.search(folded)),
        appointment=bool(cues.APPOINTMENT.search(folded)),
        of_origin=bool(cues.ORIGIN.search(opening)),
        asks=bool(cues.QUESTION.match(folded)),
        requests=bool(cues.REQUEST.match(folded)),
        tentative=bool(cues.TENTATIVE.search(folded)),
    )


@lru_cache(maxsize=4096)
def terms_of(text: str) -> frozenset[str]:
    """The same texts and words are compared again and again, so their terms are kept."""
    return frozenset(terms(text))


def _terms(folded: str) -> frozenset[str]:
    return frozenset(terms(cues.VALUE.sub(" ", folded))) - _FILLERS


def _qualifiers(folded: str) -> dict[str, str]:
    nouns = _NO_NOUN.sub(",", folded)
    pairs = _ENGLISH_COMPOUND.findall(nouns)
    if _SPANISH.search(folded):
        pairs = [(qualifier, noun) for noun, qualifier in _SPANISH_COMPOUND.findall(nouns)]
    stemmed = [(_stem(noun), _stem(qualifier)) for qualifier, noun in reversed(pairs)]
    return {noun: qualifier for noun, qualifier in stemmed if noun and qualifier}


@lru_cache(maxsize=8192)
def _stem(word: str) -> str:
    return next(iter(terms(word)), "")


def is_long(text: str) -> bool:
    """Whether the text is likely to state several things."""
    return len(text) > _SHORT or bool(items(text))


class _Sentence(NamedTuple):
    text: str
    terms: frozenset[str]
    asks: bool


@lru_cache(maxsize=1024)
def _sentences(text: str) -> list[_Sentence]:
    parts = _SENTENCE_END.split(text.strip()) if is_long(text) else [text]
    parts = [each for each in parts if any(map(str.isalpha, each))] or parts  # not a date alone
    return [
        _Sentence(part, frozenset(terms(part)), bool(cues.QUESTION.match(fold_for_patterns(part))))
        for part in (each[:_LONGEST_SENTENCE] for each in parts[:_MOST_SENTENCES])
    ]


def closest(earlier: str, later: str, asked: frozenset[str]) -> tuple[str, str]:
    """The sentence of each text that has most in common with the other, and with a query."""

    def worth(pair: tuple[_Sentence, _Sentence]) -> tuple[bool, float]:
        old, new = pair
        in_query = len(old.terms & asked) + len(new.terms & asked)
        return not new.asks, len(old.terms & new.terms) + in_query - old.asks

    old, new = max(product(_sentences(earlier), _sentences(later)), key=worth)
    return old.text, new.text


@lru_cache(maxsize=4096)
def tells_of_change(text: str) -> bool:
    return bool(_CHANGE_WORDS.search(fold_for_patterns(text)))


@lru_cache(maxsize=1024)
def without(text: str, common: frozenset[str]) -> str:
    """The text without the words that have these terms."""
    return _WORD.sub(lambda word: "" if common & terms_of(word[0]) else word[0], text).strip()
