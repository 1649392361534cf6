"""Splits a memory that is written as one Markdown page into single facts."""

from __future__ import annotations

import re
from collections.abc import Iterator

_FRONT_MATTER = re.compile(r"\A---\n(?:\w+:.*\n)+---\n")
_HEADING = re.compile(r"#{1,6} +(.+)|([*_]{1,2})([^*_]{0,80}[^*_.!?])\2:?")
_BULLET = re.compile(r"(?:[-*+•]|\d+[.)]) +")
_RULE = re.compile(r"[-*_]{3,}")
_SENTENCE_END = re.compile(r"(?<=[.!?]) +(?=[^\W\d_]|[*\"¿¡])|(?<=[。！？])")
_ABBREVIATION = re.compile(r"\b(?:[^\W\d]|Mr|Mrs|Ms|Dr|Dra|Prof|Sr|Sra|Jr|St|Mt|vs|Inc|Ltd|Co)\.$")
# A sentence that starts like this makes no sense without the one before it.
_CONTINUES = re.compile(r"(?:It|Its|This|That|These|Those|Both|However)\b")


def facts(page: str) -> Iterator[tuple[str, str]]:
    """Yield each item of a list, and each sentence of a paragraph, with its heading."""
    heading, block, is_item = "", list[str](), False
    for line in [*map(str.strip, _FRONT_MATTER.sub("", page).splitlines()), ""]:
        titled, bullet = _HEADING.fullmatch(line), _BULLET.match(line)
        is_break = not line or bool(titled or _RULE.fullmatch(line))
        if block and (is_break or bullet):
            whole = " ".join(block)
            yield from ((heading, fact) for fact in ([whole] if is_item else _sentences(whole)))
            block = []
        if titled:
            heading = (titled[1] or titled[3]).strip("*_:# ")
        elif not is_break:
            is_item = bool(bullet) or (is_item and bool(block))
            block.append(line[bullet.end() :] if bullet else line)


def _sentences(paragraph: str) -> Iterator[str]:
    start = 0
    for gap in _SENTENCE_END.finditer(paragraph):
        following = paragraph[gap.end() : gap.end() + 10]
        goes_on = following[:1].islower() or _CONTINUES.match(following)
        if not goes_on and not _ABBREVIATION.search(
            paragraph, max(0, gap.start() - 6), gap.start()
        ):
            yield paragraph[start : gap.start()]
            start = gap.end()
    if rest := paragraph[start:].strip():
        yield rest
