"""Decides whether a stored text is about the very error that has just occurred."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from hipocampo.plugins.text.terms import terms
from hipocampo.plugins.text.traces import error_lines

# These stand in errors of every kind, so they tell none from another.
_COMMON = set(
    terms(
        """error err fatal panic fail failure warning exit code status return non zero command
        process subprocess run build task test pass assert expect unexpected cannot unable find
        found open read access file directory module name type value key line abort occur went
        wrong try see log detail output above bash sh npm make runtime traceback skipped"""
    )
)
_CLAUSE = re.compile(r"(?<=[:.])\s+|\s+-\s+")
_NAME = re.compile(r"""(?<!\w)['"`‘]([^'"`’\s]+)['"`’]|\b([A-Za-z]\w*(?:_|[a-z][A-Z])\w+)""")
_CODE = re.compile(r"\b(?:E(?!RROR)[A-Z]{4,}|ERR_\w+|[A-Z]{1,5}-?\d{3,5})\b")
_FEWEST_TERMS = 3
_MOST_OF_IT = 0.75
_MOST_LINES = 12


class _Message(NamedTuple):
    """A line of an error, or its end from some clause on. The cause stands last."""

    terms: set[str]
    telling: set[str]
    names: set[str]
    """The terms of what it quotes, and of its identifiers. With others it is another error."""


class Error:
    """What a program reported, given as lines without paths and line numbers."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = [line for line in lines if _telling(_terms(line))][:_MOST_LINES]
        self._whole = [_message(line) for line in self.lines]
        self._endings = [
            _message(line[start:])
            for line in self.lines
            for start in (0, *(gap.end() for gap in _CLAUSE.finditer(line)))
        ]
        self._telling = {term for each in self._whole for term in each.telling}
        self._codes = {code.casefold() for line in self.lines for code in _CODE.findall(line)}

    def is_in(self, text: str, held: set[str]) -> bool:
        """Whether a text, which has the terms `held`, reports this same error."""
        if not any(2 * len(e.telling & held) >= len(e.telling) > 0 for e in self._endings):
            return False
        reported = _terms("\n".join(error_lines(text)))
        held, stored = held | reported, _telling(reported)
        met = {term for each in self._endings if _has(held, each) for term in each.telling & held}
        if not met:
            return False
        # Two errors of one tool share its closing lines, so most of either must be in the other.
        return 2 * len(met) >= len(self._telling) or 2 * len(stored & self._telling) >= len(stored)

    def is_described_by(self, held: set[str]) -> bool:
        """Whether a text with these terms may speak of this error in words of its own."""
        return not held.isdisjoint(terms(" ".join(self._codes))) or any(
            each.names <= held and 2 * len(each.telling & held) > len(each.telling)
            for each in self._whole
        )


def _has(held: set[str], message: _Message) -> bool:
    if len(message.terms) < _FEWEST_TERMS or not message.telling:
        return False
    return message.terms <= held or (
        message.names <= held
        and len(message.telling & held) >= _FEWEST_TERMS
        and len(message.terms & held) >= _MOST_OF_IT * len(message.terms)
    )


def _message(text: str) -> _Message:
    names = _terms(" ".join(quoted or identifier for quoted, identifier in _NAME.findall(text)))
    return _Message(said := _terms(text), _telling(said), _telling(names))


def _terms(text: str) -> set[str]:
    """Bare numbers are left out, since ports, counts and durations change from run to run."""
    return {term for term in terms(text) if not re.fullmatch(r"[\d.:/-]+(?:m?s)?", term)}


def _telling(said: set[str]) -> set[str]:
    return {term for term in said - _COMMON if not re.search("error|except", term)}
