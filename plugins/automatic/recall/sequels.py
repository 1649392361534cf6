"""Finds the exchanges in which a session may have taken an answer back.

"Nope, same thing" shares no word with the error that it is about, so no search finds it.
"""

from __future__ import annotations

import re
from itertools import pairwise

from hipocampo import Catalogue, Memory
from hipocampo.plugins.automatic.recall.stating import states_something
from hipocampo.plugins.text.fillers import is_filler
from hipocampo.plugins.text.terms import fold_for_patterns
from hipocampo.services.conversations import ANSWER, TARGET

_MOST_ATTEMPTS = 8
_QUOTED = 2  # The first exchange takes the third place.
_OPENING = 80  # characters
_SHORT = 4  # words; a longer thank-you often goes on to other work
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
_RELAPSE = re.compile(
    r"""(?:'s|\bis|\bcame|\bare)\sback\b|\b(?:volvio|vuelto|reaparec\w+|spoke\stoo\ssoon)\b
      | \b(?:fail|crash|brok|break|happen|down|error|fall|pas|sal|cae|cayo)\w*\s
            (?:again|otra\svez|de\snuevo)\b""",
    re.VERBOSE,
)
_MENDED = re.compile(
    r"""\b(?:fixed|worked|works|gone|did\sit|thanks?|thx|nice|great|perfect\w*|genial|gracias
      | ahora\ssi|ya\s(?:va|funciona|esta)|no\slonger)\b""",
    re.VERBOSE,
)
_DOUBTING = re.compile(r"\b(?:not|\w+n't|never|but|pero|no(?! longer| more))\b")


def sequels(catalogue: Catalogue, exchange: Memory, is_a_fix: bool) -> list[Memory]:
    """The last of the exchanges right after this one that stay on its answer, the latest first.

    People have endless ways to say that a fix did not work. So after a fix every prompt counts,
    until one asks for something else. Once a prompt has said that it worked, it takes one that
    says that the fault is back.
    """
    if not exchange.session_id or not exchange.attachments.get(ANSWER):
        return []
    following = catalogue.where(
        f"""session_id = %(session)s AND status = 'live' AND target = '{TARGET}'
            AND (time, key) > (%(time)s, %(key)s) ORDER BY time, key LIMIT {_MOST_ATTEMPTS}""",
        session=exchange.session_id,
        time=exchange.time,
        key=exchange.key,
    )
    attempts, seems_mended = [], False
    for before, each in pairwise([exchange, *following]):
        opening = _opening(each.content)
        is_rejected = not seems_mended and rejects(each.content, before.attachments.get(ANSWER, ""))
        if is_rejected or (is_a_fix and (_RELAPSE.search(opening) or _STILL_FAILS.search(opening))):
            seems_mended = False
        elif is_a_fix and _only_acknowledges(opening):
            seems_mended = True
            continue
        elif seems_mended or not is_a_fix or _moves_on(each.content):
            break
        attempts.append(each)
    return attempts[::-1][:_QUOTED]


def _only_acknowledges(opening: str) -> bool:
    return is_filler(opening) or (_is_content(opening) and len(opening.split()) <= _SHORT)


def _moves_on(prompt: str) -> bool:
    return _is_content(_opening(prompt)) or not states_something(prompt)


def _opening(prompt: str) -> str:
    return fold_for_patterns(prompt[:_OPENING]).strip()


def _is_content(opening: str) -> bool:
    return bool(_MENDED.search(opening)) and not _DOUBTING.search(opening)


def rejects(prompt: str, answer: str) -> bool:
    """Whether a prompt turns down the answer before it. A "no" to a question does not."""
    opening = _opening(prompt)
    refuses = _REFUSAL.match(opening) and not answer.rstrip().endswith("?")
    return bool(refuses or _STILL_FAILS.search(opening))
