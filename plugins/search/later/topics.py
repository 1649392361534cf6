"""Reads which common topics a text touches, and which of their values it names.

A change is often told in other words than the fact: "CI runs on Travis", and then "ported the
pipelines to GitHub Actions". A small embedding model misses that these are one subject.
"""

from __future__ import annotations

import re
import tomllib
from collections import defaultdict
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise
from typing import NamedTuple

from hipocampo.plugins.text.terms import fold

_WORD = re.compile(r"\w+(?:[-./:']\w+)*")


class Topics(NamedTuple):
    touched: frozenset[str] = frozenset()
    values: frozenset[tuple[str, str]] = frozenset()
    """Each is a topic, and the value that the text names for it."""


@lru_cache(maxsize=4096)
def topics(text: str) -> Topics:
    words, known = _WORD.findall(fold(text)), _lexicon()
    twos = [f"{first}_{second}" for first, second in pairwise(words)]
    threes = [f"{two}_{third}" for two, third in zip(twos, words[2:], strict=False)]
    found = [each for phrase in (*words, *twos, *threes) for each in known.get(phrase, ())]
    return Topics(frozenset(each[0] for each in found), frozenset(e for e in found if e[1]))


def compare(old: Topics, new: Topics) -> dict[str, float]:
    """The features of a pair. `weights.toml` says what each means."""
    gained = {topic for topic, _ in new.values - old.values} & old.touched
    features = {
        "other_topics": old.touched and new.touched and old.touched.isdisjoint(new.touched),
        "names_value": gained,
        "other_value": gained & {topic for topic, _ in old.values - new.values},
        "same_value": old.values & new.values and not gained,
    }
    return {name: float(bool(value)) for name, value in features.items()}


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
