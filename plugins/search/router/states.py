"""Tells a question about how things stood in a period from one about what happened in it.

"Who was my employer in March" is answered by a note from any earlier month, which does not say
"March". "Where did we travel in March" is answered by a note from that month.
"""

from __future__ import annotations

import re
from datetime import datetime, timedelta

from hipocampo import phrases

_SHORTEST = timedelta(days=27)  # With a day or a week, even "what did I have" asks for an event.
_STATE = re.compile(
    r"""\b(?:(?:was|were)\s(?:my|our)
        |(?:was\si|were\swe)\s(?:on$|\w+ed\b|living|using|driving|taking|paying|working(?!\son))
        |did\s(?:i|we)\s(?:live|own|use|drive|weigh|earn|work(?!\son))
        |(?:what|which)\s(?:\w+\s){1,3}did\s(?:i|we)\s(?:have|run|take)$
        |era[ns]?|eramos|\w{2,}(?<!ac)(?<!gr)(?<!sil)aba(?:mos|n|s)?
        |(?:ten|viv|conduc|corr|serv|pon|sol|beb|prefer|dirig)ia(?:mos|n|s)?)\b""",
    re.VERBOSE,
)
_WORD = re.compile(r"\w+")


def state_asked(query: str, now: datetime) -> tuple[str, str] | None:
    """The query without its period, and that period's words, if it asks how things stood then."""
    phrase = phrases.find_phrase(phrases.plain(query).strip("¿?¡!. "), now)
    if not phrase or phrase.end > now or phrase.end - phrase.start < _SHORTEST:
        return None
    if not _STATE.search(phrase.rest.strip()):
        return None
    # The rest is cut from the query as typed, since the model reads accents and capitals.
    words, named = list(_WORD.finditer(query)), _WORD.findall(phrase.words)
    for at in range(len(words)):
        run = words[at : at + len(named)]
        if [phrases.plain(word[0]) for word in run] == named:
            return (query[: run[0].start()].rstrip() + query[run[-1].end() :]).strip(), phrase.words
    return None
