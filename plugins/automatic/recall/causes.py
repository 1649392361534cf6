"""Tells apart two outputs that share a tool's usual lines, but give different causes.

Two runs that fail for one cause differ in numbers, paths and the names of tests, and one may have
more lines than the other. If each has a complaint that the other lacks, their causes differ.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from hipocampo.plugins.text.traces import is_from_a_program, plain_lines, reports_a_failure

_MOST_LINES = 30
_FEWEST_WORDS = 3  # Fewer stand inside another line by chance.
_QUOTED = 5  # words
_COMPLAINT = re.compile(
    r"""^\W*(?:reason|detail|help|cause|caused\ by):
      |\b(?:blocked|invalid|missing|unknown|unable|unsupported|not|\w+n't)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_CODE = re.compile(r"[\[\]{}<>=@_]|\w:\w|^(?:Can't|Cannot|Could not|Unable to) ")
_NESTED = re.compile(r"\s*> \S")  # Gradle puts each cause under the line that it explains.
_WARNING = re.compile(
    r"(?:^\W*|npm |: )warn(?:ing)?\b(?!.*(?:failed|error))|\wWarning:", re.IGNORECASE
)
_URL_PATH = re.compile(r"https?://([\w.-]+)[^\s'\"]*")
_INCIDENTAL = re.compile(
    r"""(?<![^\s'"`()])[^\s'"`()/\\]*[/\\][^\s'"`()]*?(?=:?(?:[\s'"`()]|$))  # a path
      | '(?::[\w-]+)+'  # a Gradle task
      | (?<![\w.-])[\w.-]*(?:\d|:\d)[\w.-]*  # a number, a hash or a place
      | \btest_\w+ | \bTest[A-Z]\w+ | (?<![\w.])[\w.]+[.:#]test\w*""",
    re.VERBOSE,
)
_CLAUSE = re.compile(r":\s+|\s-\s")
_PHRASE = re.compile(r"""[,;.]\s|\s\((?![^)]*['"])""")  # An aside that quotes a name stays.
_WORD = re.compile(r"\w+")
# Tools and their versions label and count the same failure in different ways.
_LABEL = re.compile(r"e|err|errors?|fatal|npm|(?:ba|z)?sh|line|fail(?:ed)?|passed|skipped|in")


class _Complaint(NamedTuple):
    """Each word here has a space on both sides."""

    words: str
    endings: tuple[str, ...]
    """What follows the line's last colon, whole and phrase by phrase. The cause stands there."""

    @classmethod
    def of(cls, line: str) -> _Complaint:
        ending = _CLAUSE.split(line.strip(" :"))[-1]
        phrases = [each for each in map(_words, _PHRASE.split(ending)) if _count(each) >= _QUOTED]
        return cls(_words(line), (_words(ending), *phrases))

    def is_part_of(self, other: _Complaint) -> bool:
        if any(each in other.words for each in self.endings if _count(each) >= _FEWEST_WORDS):
            return True
        own, rest = self.words.split(), iter(other.words.split())
        is_within = all(word in rest for word in own)  # They are in order, perhaps with gaps.
        return is_within and (len(own) >= _FEWEST_WORDS or self.words == other.words)


class Causes:
    """What the output of one failure complains of."""

    def __init__(self, output: str, is_prompt: bool) -> None:
        self._complaints = _complaints(output, has_prose=is_prompt)

    def quoted_in(self, text: str) -> list[str]:
        """The causes that a text repeats word for word."""
        said = _words(_steady(text))
        endings = (ending for each in self._complaints for ending in each.endings)
        return [each for each in endings if _count(each) >= _QUOTED and each in said]

    def differ_from(self, text: str, is_prompt: bool) -> bool:
        """A note or an answer may explain a cause in its own words, so it must quote to differ."""
        others = _complaints(text, has_prose=True)
        if not is_prompt and _runs(others).isdisjoint(_runs(self._complaints)):
            return False
        return _has_more(self._complaints, others) and _has_more(others, self._complaints)


def _runs(complaints: Sequence[_Complaint]) -> set[tuple[str, ...]]:
    lines = [each.words.split() for each in complaints]
    return {run for words in lines for run in zip(words, words[1:], words[2:], strict=False)}


def _has_more(ones: Sequence[_Complaint], others: Sequence[_Complaint]) -> bool:
    return any(not any(e.is_part_of(one) or one.is_part_of(e) for e in others) for one in ones)


def _complaints(text: str, has_prose: bool) -> list[_Complaint]:
    found, failed = list[str](), ""
    lines = plain_lines(text.strip("\n"))
    for place, line in enumerate(lines, 1):
        fails = reports_a_failure(line) or bool(_COMPLAINT.search(line))
        is_explanation = failed.endswith(":") or (failed and _NESTED.match(line))
        # A first or last line such as "the build failed again" is the user's, and was not pasted.
        may_be_prose = has_prose and place in (1, len(lines))
        is_pasted = not may_be_prose or is_from_a_program(line) or _CODE.search(line)
        if (fails or is_explanation) and is_pasted and not _WARNING.search(line):
            found.append(line)
        failed = line.rstrip() if fails else ""
    complaints = (_Complaint.of(_steady(line)) for line in found[-_MOST_LINES:])
    return [each for each in dict.fromkeys(complaints) if each.words.strip()]


def _steady(text: str) -> str:
    return _INCIDENTAL.sub(" ", _URL_PATH.sub(r"\1", text))


def _count(words: str) -> int:
    return words.count(" ") - 1


def _words(text: str) -> str:
    words = (each for each in _WORD.findall(text.casefold()) if not _LABEL.fullmatch(each))
    return f" {' '.join(words)} "
