"""Keeps an answer that repeats an older statement from passing for the latest word on its subject.

An exchange that only asks matches the same question better than any statement does, although its
answer may only have been read from memory.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from hipocampo import Memory
from hipocampo.plugins.automatic.recall.judging import Match, leaders
from hipocampo.plugins.text.terms import terms
from hipocampo.services.conversations import ANSWER

_LONGEST_ECHO = 400  # characters; a longer answer has more to say than what it repeats
_READ = 1500  # characters


def statements_behind(matches: Sequence[Match], chosen: Sequence[Match]) -> list[Match]:
    """If a chosen exchange only asks, the latest sure statement, and then the best ones."""
    if not any(each.passage.only_asks and not each.same_error for each in chosen):
        return []
    sure = [each for each in matches if not each.passage.only_asks and each.odds > 0]
    if not sure:
        return []
    latest = max(sure, key=lambda each: (each.passage.time, each.key, each.rank))
    return [latest, *(each for each in leaders(sure) if each.key != latest.key)]


def overtaking(
    exchange: Memory, statements: Sequence[Memory], later: Mapping[int, list[Memory]]
) -> list[Memory]:
    """The statements that may replace what an exchange's answer repeats, the latest first."""
    if len(answer := exchange.attachments.get(ANSWER, "")) > _LONGEST_ECHO:
        return []
    told, found = _terms(answer) - _terms(exchange.content), {}
    for statement in statements:
        if following := later[statement.key]:
            latest, *between = following
            present = _terms(latest.content)
            former = {term for each in (statement, *between) for term in _terms(each.content)}
            if told & (former - present) and not told & (present - former):
                found[latest.key] = latest
    return sorted(found.values(), key=lambda each: each.time, reverse=True)


def _terms(text: str) -> set[str]:
    return set(terms(text[:_READ]))
