"""Recognises the entries of a log that quote a memory, so that an erase can remove them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from hipocampo import Memory
from hipocampo.plugins.text.terms import fold

_SAID = {"content", "attachments", "metadata", "code", "categories", "project", "session_id"}
# Scripts that are written without spaces count each character as a word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")


class Quotations:
    """Recognises what quotes any of some memories, however many they are, in one look-up."""

    def __init__(self, versions: Iterable[Memory]) -> None:
        """`versions` are the memories, with their earlier versions."""
        self._texts = set(strings([each.model_dump(include=_SAID) for each in versions]))
        self._marks, self._short_runs, self._short_texts = set[str](), set[str](), set[str]()
        for words in map(_words, self._texts):
            self._marks.update(_marks(words))
            self._short_runs.update(_short_runs(words))
            if len(words) < 3:
                self._short_texts.add(" ".join(words))

    def has(self, typed: str) -> bool:
        if not (asked := _words(typed)):
            return any(typed in text for text in self._texts)
        # A whole query or a whole text may be too short to have a mark.
        return (
            " ".join(asked) in self._short_runs
            or not self._short_texts.isdisjoint(_short_runs(asked))
            or not self._marks.isdisjoint(_marks(asked))
        )


def strings(value: object) -> Iterator[str]:
    """Every text inside nested lists and dictionaries."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)
    elif isinstance(value, str) and value:
        yield value


def _words(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def _short_runs(words: list[str]) -> list[str]:
    return [*words, *map(" ".join, pairwise(words))]


def _marks(words: list[str]) -> Iterator[str]:
    """The signs of a quotation: three words in a row, or a word that may be a name or a code."""
    yield from map(" ".join, zip(words, words[1:], words[2:], strict=False))
    yield from (word for word in words if len(word) >= (10 if word.isalpha() else 4))
