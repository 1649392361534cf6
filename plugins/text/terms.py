"""Turns text into the terms that the keyword index holds, with no need to know its language."""

from __future__ import annotations

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

import Stemmer

from hipocampo.plugins.text.wordlists import BASE_FORMS, STOP_WORDS

LONGEST_TERM = 64
LONGEST_QUERY = 128  # terms
_LONGEST_CACHED = 24  # Longer tokens seldom recur, and encoded data gives each dozens of parts.
_SHORTEST_STEM = 4  # or "redis" would be "red", and "date" "data"

_IDEOGRAPHS = "\u3400-\u9fff\U00020000-\U0002ffff"
_UNSPACED = f"\u0e01-\u0eff\u3041-\u30fa\u30fc\uac00-\ud7a3{_IDEOGRAPHS}"
_LETTER = rf"(?:[^\W{_UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])"  # \w lacks Indic vowel signs
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|{_LETTER}+(?:(?:[-./]|::?){_LETTER}+)*(?:\+\+|#(?!\w))?")
_JOINT = re.compile(r"[-./:_+#]+|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})|(?<=[a-z])(?=[A-Z])")
_PAIR = re.compile("(?=(..?))")
_ACCENTS = re.compile("[\u0300-\u036f]")
_IDEOGRAPH = re.compile(f"[{_IDEOGRAPHS}]")
_CYRILLIC = re.compile("[\u0400-\u04ff]")

_STEMMERS = {name: Stemmer.Stemmer(name, 0) for name in ("english", "spanish", "russian")}
_stemming = threading.Lock()  # a stemmer keeps state


def terms(text: str) -> list[str]:
    """The terms of a text, in order and with repeats."""
    return [term for term, _ in _weighted(text)]


def query_terms(query: str) -> dict[str, float]:
    """The first distinct terms of a query, each with how much it counts."""
    weights: dict[str, float] = {}
    for term, weight in _weighted(query):
        # A long query states its subject first, and then goes into detail.
        weights.setdefault(term, weight / (1 + max(len(weights) - 8, 0) / 16))
        if len(weights) == LONGEST_QUERY:
            break
    return weights


def matches(query: str, text: str) -> Iterator[tuple[int, str, set[str]]]:
    """Each word of a text that has terms of the query: its place, its spelling, those terms."""
    wanted = query_terms(query).keys()
    for token in _TOKEN.finditer(text):
        # A run without spaces is taken a pair of characters at a time.
        for word in _PAIR.finditer(text, *token.span()) if token[1] else [token]:
            written = word[word.lastindex or 0]
            if found := wanted & terms(written):
                yield word.start(), written, found


def words(text: str) -> list[str]:
    """The folded words of a text, none dropped and none stemmed."""
    return [token[0] for token in _TOKEN.finditer(fold(text))]


def is_phrase(text: str) -> bool:
    """Whether it seems to be several words. Where a script has no spaces, a word has two signs."""
    return " " in text or (len(text) > 2 and any(token[1] for token in _TOKEN.finditer(text)))


def fold(text: str) -> str:
    """The text without case or accents."""
    return _unaccented(text).casefold()


def fold_for_patterns(text: str) -> str:
    """The folded text with curly apostrophes made straight, so that one pattern fits both."""
    return fold(text).replace("’", "'")


def stem(word: str) -> str:
    """English and then Spanish endings come off, so a word has one stem in any sentence."""
    if not word.isalpha():
        return word
    with _stemming:
        if _CYRILLIC.match(word):
            return str(_STEMMERS["russian"].stemWord(word)) or word
        english = str(_STEMMERS["english"].stemWord(BASE_FORMS.get(word, word)))
        spanish = str(_STEMMERS["spanish"].stemWord(english))
    if english.endswith("s"):  # plurals are gone by now, so "databas" is no Spanish verb
        return english
    return spanish if len(spanish) >= _SHORTEST_STEM else english[:_SHORTEST_STEM]


def _unaccented(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))


def _weighted(text: str) -> Iterator[tuple[str, float]]:
    # No token spans a space, so the same few pieces are looked up again and again.
    return chain.from_iterable(
        _of_short_piece(piece) if len(piece) <= _LONGEST_CACHED else _of_piece(piece)
        for piece in _unaccented(text).split()
    )


def _of_piece(piece: str) -> Iterator[tuple[str, float]]:
    for token in _TOKEN.finditer(piece):
        if run := token[1]:
            yield from ((run[at : at + 2], 1.0) for at in range(max(len(run) - 1, 1)))
            yield from ((sign, 0.5) for sign in _IDEOGRAPH.findall(run) if len(run) > 1)
        elif len(token[0]) <= _LONGEST_CACHED:
            yield from _of_short_token(token[0])
        else:
            yield from _of_token(token[0][: 4 * LONGEST_TERM])


@lru_cache(maxsize=20_000)
def _of_short_piece(piece: str) -> tuple[tuple[str, float], ...]:
    """Most pieces are plain words, which need no patterns."""
    word = piece.rstrip(".,")
    if word.isascii() and word.isalpha() and (word.islower() or word.istitle()):
        word = word.lower()
        return () if word in STOP_WORDS else ((stem(word), 1.0),)
    return tuple(_of_piece(piece))


def _of_token(token: str) -> tuple[tuple[str, float], ...]:
    """The terms of an identifier are itself and its parts. A hyphenated word has only parts."""
    whole = token.casefold()
    parts = [part.casefold() for part in _JOINT.split(token) if part]
    weighted = [(part, 1.0) for part in parts]
    if parts and (parts != whole.split("-") or not "".join(parts).isalpha()) and parts != [whole]:
        weighted = [(whole, 1.0), *((part, 0.5) for part in parts)]
    return tuple(
        (stem(word)[:LONGEST_TERM], weight) for word, weight in weighted if word not in STOP_WORDS
    )


_of_short_token = lru_cache(maxsize=20_000)(_of_token)
