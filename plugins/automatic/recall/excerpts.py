"""Chooses the stretch of a text that is worth quoting, and makes it safe to show to a model."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence

from hipocampo import Memory
from hipocampo.plugins.text.permissions import GAP, SENTENCE_END, without_permissions
from hipocampo.plugins.text.shortening import one_line, shorten
from hipocampo.plugins.text.terms import fold_for_patterns, terms
from hipocampo.services.later import unmarked

_READ = 1500  # Of a longer text, only so many characters from the match on are read.
_LONGEST_PIECE = 110  # characters
# A long sentence is cut after a clause, or else after a word, so that a quotation can enter it.
_PIECE = re.compile(
    rf"""\S.{{0,{_LONGEST_PIECE}}}$ | \S.{{30,{_LONGEST_PIECE}}}[,;](?=\s)
       | \S.{{0,{_LONGEST_PIECE}}}(?=\s) | \S{{1,{_LONGEST_PIECE}}}""",
    re.VERBOSE,
)
_DECORATION = re.compile(r"^\s*(?:#{1,6}\s+|```\w*\s*$)|\*\*(?=\w)(?!kw)|(?<=[\w:])\*\*(?!\w)")
_REMEDY = re.compile(
    r"""\b(?:fix(?:ed|es)?|solution|(?:re)?solved?|workaround|instead|soluci\w+|arregl\w+|resuel\w+)\b"""
)
_ACTION = re.compile(
    r"""`|^(?:\$|sudo|export)\s|\b(?:because|caused?|set|add(?:ed)?|install(?:ed|ing)?|ran|run|use
      |changed?|pin(?:ned)?|(?:up|down)graded?|removed?|replaced?|now|porque|causa|puse|pon|anad\w+
      |instal\w+|ejecut\w+|usa|cambi\w+|quit[ae]|ahora)\b""",
    re.VERBOSE,
)
# A closing tag, or a tag such as those with which clients mark their own messages.
_TAG = re.compile(
    r"[<＜﹤](?=\s*[/／|]|\s*(?:hipocampo|private|system|user|assistant|human)|[a-z]+[-_][a-z])",
    re.IGNORECASE,
)
_FRAME_MARKS = str.maketrans("«»", '""')


class Excerpt:
    """A text in short pieces, of which the best run that fits a given room is quoted."""

    def __init__(self, text: str, around: int = 0, with_end: bool = False) -> None:
        """`around` is the offset of the passage that matched. An answer's end may hold its fix."""
        start = max(min(around, len(text) - _READ), 0)
        # The start of the sentence is read too, since it may be the start of a permission.
        lead_in = text[max(start - _READ // 3, 0) : start]
        start -= len(SENTENCE_END.split(lead_in)[-1])
        read, rest = text[start : around + _READ], text[around + _READ :]
        if with_end and rest:
            whole = len(rest) <= _READ
            read, rest = read + (rest if whole else f"\n{GAP}\n{rest[-_READ:]}"), ""
        self._cut_before, self._cut_after = start > 0, bool(rest)
        self._pieces: list[str] = []
        for sentence in SENTENCE_END.split(read):
            sentence = _harmless(_DECORATION.sub("", sentence))
            self._pieces += _PIECE.findall(without_permissions(sentence))
        self.length = len(" ".join(self._pieces)) + 2

    def __bool__(self) -> bool:
        return any(map(terms, self._pieces))

    def about(self, shares: Mapping[str, float], room: int) -> str:
        """The stretch that has the largest share of a query's terms."""
        found = [{t: shares[t] for t in terms(piece) if t in shares} for piece in self._pieces]
        return self._best(found, room)

    def remedy(self, room: int) -> str:
        """The stretch that says most plainly what was done about a problem."""
        worth = map(_as_remedy, self._pieces)
        return self._best([{str(at): e} if e else {} for at, e in enumerate(worth)], room)

    def _best(self, gains: Sequence[Mapping[str, float]], room: int) -> str:
        """Each piece has named gains, and a run of pieces gains each name once."""
        pieces, room = self._pieces, room - 2

        def end_of(first: int) -> int:
            last, size = first + 1, len(pieces[first])
            while last < len(pieces) and (size := size + len(pieces[last]) + 1) <= room:
                last += 1
            return last

        def worth(first: int) -> float:
            merged = {name: e for gain in gains[first : end_of(first)] for name, e in gain.items()}
            return round(sum(merged.values()), 6)

        if not pieces:
            return ""
        # What matters tends to follow the matching words, so a run begins with some of them.
        first = max([at for at, gain in enumerate(gains) if gain] or [0], key=worth)
        last = end_of(first)
        while first and len(" ".join(pieces[first - 1 : last])) <= room:
            first -= 1
        text = shorten(" ".join(pieces[first : last + 1]), room)
        before = "…" if first or self._cut_before else ""
        is_cut = last + 1 < len(pieces) or self._cut_after
        return before + text + ("…" if is_cut and not text.endswith("…") else "")


def tells_remedy(text: str) -> bool:
    """Whether a text says what was done about a problem."""
    return bool(_as_remedy(text[:_READ]) or _as_remedy(text[-_READ:]))


def _as_remedy(text: str) -> int:
    folded = fold_for_patterns(text)
    return 3 * bool(_REMEDY.search(folded)) + min(len(_ACTION.findall(folded)), 2)


def _harmless(text: str) -> str:
    """One line that can close neither its quotation marks nor a tag, and hides no characters."""
    text = one_line(text)
    if not text.isprintable():
        text = "".join(each for each in text if unicodedata.category(each) not in ("Cc", "Cf"))
    return _TAG.sub("‹", unmarked(text)).translate(_FRAME_MARKS)


def only_permits(memory: Memory) -> bool:
    """Whether nothing is left of a memory's content once its permissions are taken out."""
    return len(memory.content) < _READ and not Excerpt(memory.content)
