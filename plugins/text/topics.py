"""Reads which common topics a text touches, and which of their values it names.

A small embedding model does not know that Zed is an editor, or that "CI runs on Travis" and
"ported the pipelines to GitHub Actions" are on one subject.
"""

from __future__ import annotations

import re
import tomllib
from collections import defaultdict
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

from hipocampo.plugins.text.terms import fold

_LONGEST = 220  # characters; a longer text touches too many topics for them to say anything
_WORD = re.compile(r"\w+(?:[-./:']\w+)*")


class Topics(NamedTuple):
    touched: frozenset[str] = frozenset()
    values: frozenset[tuple[str, str]] = frozenset()
    """Each is a topic, and the value that the text names for it."""


def topics(text: str) -> Topics:
    # The length is checked first, so that the cache never holds a long text.
    return _of_short_text(text) if len(text) <= _LONGEST else Topics()


@lru_cache(maxsize=4096)
def _of_short_text(text: str) -> Topics:
    words, known, openers = _WORD.findall(fold(text)), _lexicon(), _openers()
    phrases = [
        "_".join(words[at : at + length])
        for at, word in enumerate(words)
        if word in openers
        for length in (2, 3)
    ]
    found = [each for phrase in known.keys() & {*words, *phrases} for each in known[phrase]]
    return Topics(frozenset(each[0] for each in found), frozenset(e for e in found if e[1]))


@cache
def _openers() -> frozenset[str]:
    """How the phrases start. A word of a text may have an underscore too."""
    return frozenset(
        phrase[:at] for phrase in _lexicon() for at, sign in enumerate(phrase) if sign == "_"
    )


@cache
def _lexicon() -> dict[str, list[tuple[str, str]]]:
    """For each word or phrase, its topics, each with the value that it names, if any."""
    known = defaultdict(list)
    listed = tomllib.loads((files(__package__) / "topics.toml").read_text("utf-8"))
    for topic, entry in listed.items():
        words, *values = re.split(r"(?<!\S):\s", entry)
        for word in words.split():
            known[word].append((topic, ""))
        for value in "".join(values).split():
            for word in value.split("|"):
                known[word].append((topic, value))
    return known
