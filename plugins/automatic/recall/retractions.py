"""Finds the exchange in which a session took an answer back.

"Nope, same thing" shares no word with the error that it is about, so no search finds it.
"""

from __future__ import annotations

import re
from itertools import pairwise

from hipocampo import Catalogue, Memory
from hipocampo.plugins.automatic.recall.stating import states_something
from hipocampo.plugins.text.terms import fold_for_patterns
from hipocampo.services.conversations import ANSWER, TARGET

_MOST_ATTEMPTS = 8
_OPENING = 80  # characters
_REFUSAL = re.compile(
    r"\W*(?:nope?|nah|wrong|(?:pues|que) no|(?:no|nada|same|igual)(?=\s*(?:[,.!]|$)))\b"
)
_STILL_FAILS = re.compile(
    r"""\b(?:(?<!the\s)same\s(?:thing|result)|same\s(?:error|problem|issue)
      | no\s(?:luck|change|difference|dice)|still\b(?!\s(?:need|want|have|use|to)\b)(?!.*\?)
      | (?:^|(?:that|it|this)\s)(?:did|does)(?:n'?t|\snot)\s(?:work|help|fix|change)|^not\swork\w*
      | siguen?\s(?:igual|sin|rot[oa]|\w+ndo(?:se|me|le)?)|mismo\s(?:error|problema|fallo)
      | (?:^|eso\s)no\s(?:ha\s)?(?:funcion\w+|sirv\w+|servido|anda|va)|tampoco|(?:aun|todavia)\sno
      | (?<!haz\s)lo\smismo$|igual(?:mente)?$|igual\sque\santes
      | vuelve\sa\s(?:salir|fallar|pasar|dar|petar)|like\sbefore)\b""",
    re.VERBOSE,
)
# A word for failing that comes with a word that points back tells of the same failure.
_FAILING = re.compile(
    r"\b(?:fail|crash|error|exception|blew|bl[oe]ws|die[sd]|broke|hang|falla|peta|cae)\w*"
)
_POINTING_BACK = re.compile(r"\b(?:it|that|again|before|es[ae]|otra vez|de nuevo|antes)\b")
_MENDED = re.compile(
    r"\b(?:fixed|worked|works|gone|thanks?|no longer|no more|ya no|ya va|gracias)\b"
)


def last_attempt(catalogue: Catalogue, exchange: Memory) -> Memory | None:
    """The last of the exchanges right after this one that each reject the answer before."""
    if not exchange.session_id or not exchange.attachments.get(ANSWER):
        return None
    following = catalogue.where(
        f"""session_id = %(session)s AND status = 'live' AND target = '{TARGET}'
            AND (time, key) > (%(time)s, %(key)s) ORDER BY time, key LIMIT {_MOST_ATTEMPTS}""",
        session=exchange.session_id,
        time=exchange.time,
        key=exchange.key,
    )
    last = None
    for before, each in pairwise([exchange, *following]):
        if not rejects(each.content, before.attachments.get(ANSWER, "")):
            break
        last = each
    return last


def rejects(prompt: str, answer: str) -> bool:
    """Whether a prompt turns down the answer before it. A "no" to a question does not."""
    opening = fold_for_patterns(prompt[:_OPENING]).strip()
    refuses = _REFUSAL.match(opening) and not answer.rstrip().endswith("?")
    if refuses or _STILL_FAILS.search(opening):
        return True
    recurs = _FAILING.search(opening) and _POINTING_BACK.search(opening)
    return bool(recurs) and states_something(opening) and not _MENDED.search(opening)
