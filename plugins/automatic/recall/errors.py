"""Decides whether a stored text is about the very error that has just occurred."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from hipocampo.plugins.automatic.recall.causes import Causes
from hipocampo.plugins.text.terms import terms
from hipocampo.plugins.text.traces import error_lines, pasted_errors

# These stand in errors of every kind, so they tell none from another.
_COMMON = set(
    terms(
        """error err fatal panic fail failure warning exit code status return non zero command
        process subprocess run build task test pass assert expect unexpected cannot unable find
        found open read access file directory module name type value key line abort occur went
        wrong try see log detail output above bash sh npm make runtime traceback skipped"""
    )
)
# The operating system gives these causes to every program, so the rest of the line has to agree.
_OF_THE_SYSTEM = re.compile(
    r"permission denied|not permitted|connection (?:refused|reset)|no such file|timed out"
    r"|no space left",
    re.IGNORECASE,
)
_SYSTEM_WORDS = set(
    terms(
        """permission denied operation permitted connection refused reset timed errno localhost
        space left device"""
    )
)
# A tool closes with such a line whatever went wrong.
_SUMMARY = re.compile(
    r"^\W*(?:(?:error|fatal)\W+)?failed to (?!.*:\s)|exited with|-failed$"
    r"|did not complete successfully|could not compile|execution failed for task",
    re.IGNORECASE,
)
# Errors that differ in one of these are not the same: the status, the host, the port that
# refuses, and git's reason.
_PARTICULARS = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        r"(?:http\w*|status|code|error|response|assert)\W{1,3}([45]\d\d)\b",
        r"\bstatus=(\d+)",
        r"https?://([\w.-]+\w)",
        r"^(?=.*refused).*?(?:\bport |[\w\]]:)(\d{2,5})\b",
        r"rejected\].*\(([\w -]+)\)\s*$",
    )
]
_CLAUSE = re.compile(r"(?<=[:.])\s+|\s+-\s+")
_NAME = re.compile(r"""(?<!\w)['"`‘]([^'"`’\s]+)['"`’]|\b([A-Za-z]\w*(?:_|[a-z][A-Z])\w+)""")
_CODE = re.compile(
    r"""\b(?:E(?!RROR)[A-Z]{4,} | [A-Z]{2,}_[\w.]*\w | [A-Z]{1,5}-?\d{3,5}
      | (?:[A-Z][a-z]+){4,}(?<!Error)(?<!Exception))\b""",
    re.VERBOSE,
)
_FEWEST_TERMS = 3
_MOST_OF_IT = 0.75
_MOST_LINES = 12


class _Message(NamedTuple):
    """A line of an error, or its end from some clause on. The cause stands last."""

    terms: set[str]
    telling: set[str]
    names: set[str]
    """The terms of what it quotes, and of its identifiers. With others it is another error."""
    subject: set[str]
    """If its line gives a cause of the operating system's, what else that line names."""

    def is_about(self, held: set[str]) -> bool:
        return not self.subject or 2 * len(self.subject & held) > len(self.subject)


class Error:
    """What a program reported, given as lines without paths and line numbers."""

    def __init__(self, lines: Sequence[str], output: str, is_prompt: bool = False) -> None:
        """`output` is the text that the lines were taken from."""
        self._causes = Causes(output, is_prompt)
        self.lines = [line for line in lines if _telling(_terms(line))][:_MOST_LINES]
        causes = [line for line in self.lines if not _SUMMARY.search(line)]
        self._only_sums_up, self._particulars = not causes, _particulars(self.lines)
        self._whole = [_message(line) for line in causes or self.lines]
        self._endings = [
            _message(line, start)
            for line in causes or self.lines
            for start in (0, *(gap.end() for gap in _CLAUSE.finditer(line)))
        ]
        self._telling = {term for each in self._whole for term in each.telling}
        self._codes = {code.casefold() for line in self.lines for code in _CODE.findall(line)}

    def is_in(self, text: str, held: set[str], is_prompt: bool = True) -> bool:
        """Whether a text, which has the terms `held`, reports this same error."""
        if not any(2 * len(e.telling & held) >= len(e.telling) > 0 for e in self._endings):
            return False
        reported = _terms("\n".join(error_lines(text)))
        held, stored = held | reported, _telling(reported)
        met = {term for each in self._endings if _has(held, each) for term in each.telling & held}
        if not met or self.differs_from(text, is_prompt):
            return False
        # Two errors of one tool share its closing lines, so most of either must be in the other.
        return 2 * len(met) >= len(self._telling) or 2 * len(stored & self._telling) >= len(stored)

    def is_quoted_in(self, text: str, is_prompt: bool = False) -> bool:
        """Whether a text has a cause of this error word for word, whatever stands around it."""
        quoted = self._causes.quoted_in(text)
        quoted = [e for e in quoted if not _OF_THE_SYSTEM.search(e) and not _SUMMARY.search(e)]
        is_telling = any(len(_telling(_terms(each))) >= _FEWEST_TERMS for each in quoted)
        return is_telling and not self.differs_from(text, is_prompt)

    def is_described_by(self, text: str, held: set[str], is_prompt: bool = True) -> bool:
        """Whether a text, which has the terms `held`, may speak of this error in its own words."""
        has_words = any(held.issuperset(terms(each)) for each in self._codes) or any(
            e.names <= held and e.is_about(held) and 3 * len(e.telling & held) > 2 * len(e.telling)
            for e in self._whole
        )
        return has_words and not self.differs_from(text, is_prompt)

    def differs_from(self, text: str, is_prompt: bool) -> bool:
        """Whether a text reports a cause or a particular that this error does not have."""
        if self._only_sums_up and not all(map(_SUMMARY.search, pasted_errors(text))):
            return True
        pairs = zip(self._particulars, _particulars(error_lines(text)), strict=True)
        clashes = any(own and other and own.isdisjoint(other) for own, other in pairs)
        return clashes or self._causes.differ_from(text, is_prompt)


def _particulars(lines: Sequence[str]) -> list[set[str]]:
    return [set(pattern.findall("\n".join(lines))) for pattern in _PARTICULARS]


def _has(held: set[str], message: _Message) -> bool:
    if len(message.terms) < _FEWEST_TERMS or not message.telling or not message.is_about(held):
        return False
    return message.terms <= held or (
        message.names <= held
        and len(message.telling & held) >= _FEWEST_TERMS
        and len(message.terms & held) >= _MOST_OF_IT * len(message.terms)
    )


def _message(line: str, start: int = 0) -> _Message:
    text = line[start:]
    names = _terms(" ".join(quoted or identifier for quoted, identifier in _NAME.findall(text)))
    subject = _telling(_terms(line)) - _SYSTEM_WORDS if _OF_THE_SYSTEM.search(line) else set()
    return _Message(said := _terms(text), _telling(said), _telling(names), subject)


def _terms(text: str) -> set[str]:
    """Bare numbers are left out, since ports, counts and durations change from run to run."""
    return {term for term in terms(text) if not re.fullmatch(r"[\d.:/-]+(?:m?s)?", term)}


def _telling(said: set[str]) -> set[str]:
    return {term for term in said - _COMMON if not re.search("error|except", term)}
