"""Tells decisions and fixes from routine work by their wording, in English and Spanish."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import IntEnum

from hipocampo.plugins.text.terms import fold_for_patterns

_READ = 200  # A note says what it is about in its first characters.
_SERIES = 8  # This many notes from one template make a chore.
_WORD = re.compile(r"[^\W\d]+")


class Salience(IntEnum):
    """How much a note is likely to matter later, from least to most."""

    ROUTINE = 0
    PLAIN = 1
    FIX = 2
    CONVENTION = 3
    """It says how things are done, or changes that, without calling that a decision."""
    DECISION = 4


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.VERBOSE | re.ASCII)


_DECISION = _words(
    r"""^(?:decision|adr)|decided|we\s(?:chose|agreed|picked|went\swith)|^(?:chose|agreed)
    |(?:settled|standardi[sz]ed?)\son|opted\s(?:for|to)|from\snow\son|breaking\schange
    |decid(?:i|io|imos|ido|ieron)|elegimos|acordamos|optamos|a\spartir\sde\sahora"""
)
_UNDECIDED = _words(
    r"""undecided|(?:not|\w+n't|never)\s(?:yet\s|been\s)*decided|to\sbe\sdecided|^(?:maybe|todo)
    |(?:no|sin)\s(?:\w+\s){0,2}decid\w+|por\sdecidir|^quizas?"""
)
_ROUTINE = _words(
    r"""^(?:chore|style|ci|docs?|tests?|(?:build|fix)(?=\(deps))(?=[(:])
    |^(?:bump\w*|wip|tidy|tidied|clean\s?up|(?:re)?format\w*|regenerat\w+|tweak\w*|minor|polish\w*)
    |^merged?\s(?:branch|pull|remote|tag|main|master)|^(?:released?|version|tag)\sv?\d[\w.]*$
    |^(?:upd|upgr|refresh|sync)\w*\s(?:\S+\s){0,2}(?:dep(?:s|endenc\w+)|lock\s?file|readme|changelog
        |snapshots?|translations|copyright|submodules?|\S+\.lock|(?:to|from)\sv?\d+\.\d)
    |^(?:renam|renombr|reorder|reorden)\w*\s(?:some|a\sfew|several|algun[oa]s|un[oa]s|vari[oa]s)
    |typos?|whitespace|lint(?:ing|er)?|prettier|unused\s(?:imports?|variables?)|review\scomments
    |^(?:actualiz|sub[ei])\w*\s(?:\S+\s){0,2}(?:dependencias?|version|readme|traducciones)
    |erratas?|^(?:limpieza|formate\w+|retoques?)"""
)
_FIX = _words(
    r"""(?:hot|bug)?fix(?:e[sd])?|(?:re)?solved?|root\scause|caused\sby|workaround|regression|crash\w*
    |deadlock|race\scondition|leak\w*|outage|incident|vulnerab\w+|data\sloss|^(?:prevent|stop)\w*
    |arregl\w+|corr(?:eg|ig)\w+|solucion\w*|resuelt[oa]|resolv\w+|causa|caida|fuga|^evit\w+"""
)
_STANDING = _words(
    r"""(?:^|we\s|is\s|are\s)(?:always|never)|must|convention|policy\sis|source\sof\struth
    |(?:is|are)\s(?:stored|kept|held|saved|expressed)\s(?:in|as)|we\s(?:will\s|now\s|only\s)?use
    |^(?:store|keep|represent)\s(?:\S+\s){1,4}(?:in|as)|^use\s(?:\S+\s){1,3}(?:for|as|everywhere)
    |^(?:siempre|nunca)|deben?|convencion|se\s(?:guardan?|almacenan?)\s(?:en|como)|usa(?:re)?mos"""
)
_CHANGE_OF_COURSE = _words(
    r"""instead\sof|rather\sthan|in\sfavou?r\sof|no\slonger|^replaced?\s(?:\S+\s){1,3}with
    |^(?:we\s)?(?:adopt|abandon|deprecat|dropp?|revert)(?:e|ed)?
    |(?:switch|migrat)(?:e|ed)?\s(?:\S+\s){0,4}to|moved?\s(?:\S+\s){0,2}from\s(?:\S+\s){1,2}to
    |en\s(?:vez|lugar)\sde|(?:migr|pas|cambi)amos\s(?:de|a)|(?:adopt|descart|abandon)amos|ya\sno"""
)
_COMMIT_TYPE = re.compile(r"^(?:feat|refactor|perf|build)(?:\([^)]*\))?: ")


def _opening(text: str) -> str:
    return _COMMIT_TYPE.sub("", fold_for_patterns(text[:_READ]).lstrip())


def salience(text: str, memory_type: str = "") -> Salience:
    """Rate a note by its type and by the start of its text."""
    if memory_type == "decision":
        return Salience.DECISION
    opening = _opening(text)
    if _UNDECIDED.search(opening):
        return Salience.PLAIN
    if _DECISION.search(opening):
        return Salience.DECISION
    if _ROUTINE.search(opening.partition("\n")[0]):
        return Salience.ROUTINE
    if _FIX.search(opening):
        return Salience.FIX
    if _STANDING.search(opening) or _CHANGE_OF_COURSE.search(opening):
        return Salience.CONVENTION
    return Salience.PLAIN


def saliences(notes: Sequence[tuple[str, str]]) -> list[Salience]:
    """Rate pairs of a text and a type together, which also finds chores that no word gives away.

    Plain notes are routine if many follow one template, unless most of the notes do.
    """
    rated = [salience(text, memory_type) for text, memory_type in notes]
    series: dict[tuple[str, ...], dict[int, set[str]]] = defaultdict(dict)
    for number, (text, _) in enumerate(notes):
        if rated[number] == Salience.PLAIN and (words := _WORD.findall(text[:_READ].lower())):
            series[tuple(words[:2])][number] = set(words)
    for members in series.values():
        if _SERIES <= len(members) <= len(notes) / 2:
            counts = Counter(word for said in members.values() for word in said)
            template = {word for word, count in counts.items() if count >= 0.8 * len(members)}
            for number, said in members.items():
                if len(said & template) >= 0.8 * len(said):
                    rated[number] = Salience.ROUTINE
    return rated


def states_convention(text: str) -> bool:
    """Whether a text says how things are done, as opposed to what was done once."""
    return bool(_STANDING.search(_opening(text)))
